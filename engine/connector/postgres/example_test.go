package postgres_test

import (
	"context"
	"log"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/postgres"
	"github.com/sparkline/sparkline/engine/connector/rate"
)

// This keeps a table of counts up to date. It needs a server, whose password may come from PGPASSWORD.
func ExampleFormats() {
	ctx := context.Background()
	session := engine.NewSession(engine.WithFormats(rate.Formats()...), engine.WithFormats(postgres.Formats()...))
	defer session.Close(ctx)
	query, err := session.ReadStream().Format("rate").Load().
		GroupBy("value % 10 AS digit").Agg("count(*) AS n").
		WriteStream().OutputMode(engine.Update).Format("postgres").
		Options(map[string]string{"url": "postgres://shop@localhost:5432/shop", "dbtable": "digits", "keyColumns": "digit"}).
		Option("checkpointLocation", "checkpoints/digits").Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := query.AwaitTermination(ctx); err != nil {
		log.Fatal(err)
	}
}
