package prom_test

import (
	"context"
	"fmt"
	"log"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/exporters/prom"
)

func ExampleNewObserver() {
	registry := prometheus.NewRegistry()
	metrics, err := prom.NewObserver(registry, prom.Options{})
	if err != nil {
		log.Fatal(err)
	}

	ctx, session := context.Background(), engine.NewSession(engine.WithObservers(metrics))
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

	families, err := registry.Gather()
	if err != nil {
		log.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == "sparkline_source_rows_total" {
			fmt.Println(family.GetMetric()[0].GetCounter().GetValue())
		}
	}
	// Output: 2
}
