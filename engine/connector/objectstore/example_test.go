package objectstore_test

import (
	"context"
	"log"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/file"
	"github.com/sparkline/sparkline/engine/connector/objectstore"
)

// This turns a bucket's JSON into CSV. It needs the bucket, and signs in as the environment says.
func ExampleRegister() {
	objectstore.Register()
	ctx, session := context.Background(), engine.NewSession(engine.WithFormats(file.Formats()...))
	defer session.Close(ctx)
	query, err := session.ReadStream().Format("json").Schema("id BIGINT").Option("path", "s3a://your-bucket/in").Load().
		WriteStream().Format("csv").Option("path", "s3a://your-bucket/out").
		Option("checkpointLocation", "s3a://your-bucket/checkpoint").Trigger(engine.AvailableNow()).Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := query.AwaitTermination(ctx); err != nil {
		log.Fatal(err)
	}
}
