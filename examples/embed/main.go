// Command embed runs a streaming count inside a Go program, with the program's own Prometheus registry.
package main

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

func main() {
	if err := run(context.Background()); err != nil {
		log.Fatal(err)
	}
}

func run(ctx context.Context) error {
	registry := prometheus.NewRegistry() // a service would serve it with promhttp.HandlerFor
	metrics, err := prom.NewObserver(registry, prom.Options{})
	if err != nil {
		return err
	}
	session := engine.NewSession(engine.WithObservers(metrics))
	defer session.Close(ctx)

	input, output := memory.NewStream("id BIGINT, name STRING"), memory.NewSink()
	query, err := session.ReadStream().From(input).
		GroupBy("id").Agg("count(*) AS n").OrderBy("id").
		WriteStream().QueryName("counts").OutputMode(engine.Complete).
		To(output).Start(ctx)
	if err != nil {
		return err
	}
	if err := input.AddData(data.Row{1, "A"}, data.Row{2, "B"}, data.Row{1, "C"}); err != nil {
		return err
	}
	if err := query.ProcessAllAvailable(ctx); err != nil {
		return err
	}
	fmt.Println("counts:", output.Rows())

	families, err := registry.Gather()
	for _, family := range families {
		if family.GetName() == "sparkline_state_rows" {
			fmt.Println(family.GetName(), family.GetMetric()[0].GetGauge().GetValue())
		}
	}
	return err
}
