package engine_test

import (
	"context"
	"fmt"
	"log"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
)

func ExampleSession() {
	ctx, session := context.Background(), engine.NewSession()
	defer session.Close(ctx)

	input, output := memory.NewStream("id BIGINT, name STRING"), memory.NewSink()
	query, err := session.ReadStream().From(input).
		GroupBy("id").Agg("count(*)").
		WriteStream().QueryName("counts").OutputMode(engine.Complete).
		To(output).Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := input.AddData(data.Row{1, "A"}, data.Row{1, "B"}); err != nil {
		log.Fatal(err)
	}
	if err := query.ProcessAllAvailable(ctx); err != nil {
		log.Fatal(err)
	}
	fmt.Println(output.Rows(), query.LastProgress().StateOperators[0].NumRowsTotal)
	// Output: [[1 2]] 1
}
