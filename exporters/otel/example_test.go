package otel_test

import (
	"context"
	"fmt"
	"log"

	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/exporters/otel"
)

func ExampleNewObserver() {
	recorder := tracetest.NewSpanRecorder() // a service would export its spans instead
	tracing := otel.NewObserver(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))

	ctx, session := context.Background(), engine.NewSession(engine.WithObservers(tracing))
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

	spans := recorder.Ended()
	fmt.Println(spans[len(spans)-1].Name())
	// Output: triggerExecution
}
