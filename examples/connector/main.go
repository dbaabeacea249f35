// Command connector runs a query between a source and a sink of its own.
package main

import (
	"context"
	"log"

	"github.com/sparkline/sparkline/engine"
)

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	session := engine.NewSession()
	defer session.Close(ctx)
	query, err := session.ReadStream().From(numbers{last: 7, perBatch: 4}).
		Filter("n % 2 = 1").Select("n * n AS square").
		WriteStream().Trigger(engine.AvailableNow()).To(printer{}).Start(ctx)
	if err != nil {
		return err
	}
	return query.AwaitTermination(ctx)
}
