package jsonl_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"log"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/exporters/jsonl"
	"github.com/sparkline/sparkline/reporter"
)

func ExampleNew() {
	var lines bytes.Buffer
	progressLog := jsonl.New(&lines, nil)
	defer progressLog.Close()

	ctx, session := context.Background(), engine.NewSession(engine.WithObservers(progressLog))
	defer session.Close(ctx)
	input, output := memory.NewStream("id BIGINT"), memory.NewSink()
	if err := input.AddData(data.Row{7}, data.Row{7}); err != nil {
		log.Fatal(err)
	}
	query, err := session.ReadStream().From(input).WriteStream().Trigger(engine.AvailableNow()).To(output).Start(ctx)
	if err != nil {
		log.Fatal(err)
	}
	if err := query.AwaitTermination(ctx); err != nil {
		log.Fatal(err)
	}

	var progress reporter.StreamingQueryProgress
	if err := json.NewDecoder(&lines).Decode(&progress); err != nil {
		log.Fatal(err)
	}
	fmt.Println(progress.BatchID, progress.NumInputRows)
	// Output: 0 2
}
