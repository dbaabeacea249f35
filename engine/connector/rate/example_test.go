package rate_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/rate"
)

func ExampleFormats() {
	ctx, session := context.Background(), engine.NewSession(engine.WithFormats(rate.Formats()...))
	defer session.Close(ctx)
	output := memory.NewSink()
	query, err := session.ReadStream().Format("rate-micro-batch").Option("rowsPerBatch", "3").Load().
		Select("value").WriteStream().Trigger(engine.Once()).To(output).Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := query.AwaitTermination(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(output.Rows())
	// Output: [[0] [1] [2]]
}
