package parquet_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/parquet"
	"github.com/sparkline/sparkline/engine/data"
)

func ExampleFormat() {
	dir, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer os.RemoveAll(dir)
	input := memory.NewStream("id BIGINT, country STRING")
	if err := input.AddData(data.Row{1, "NZ"}); err != nil {
		log.Fatal(err)
	}

	ctx, session := context.Background(), engine.NewSession(engine.WithFormats(parquet.Format()))
	defer session.Close(ctx)
	query, err := session.ReadStream().From(input).
		WriteStream().Format("parquet").PartitionBy("country").
		Option("path", filepath.Join(dir, "out")).Option("checkpointLocation", filepath.Join(dir, "checkpoint")).
		Trigger(engine.AvailableNow()).Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := query.AwaitTermination(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(session.Read().Format("parquet").Option("path", filepath.Join(dir, "out")).Load().Schema())
	// Output: struct<id:bigint,country:string> <nil>
}
