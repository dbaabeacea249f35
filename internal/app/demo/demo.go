// Package demo is a workload that needs no file, server or network: a made-up shop's
// orders, and a windowed query over them.
package demo

import (
	"time"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/internal/app/runner"
)

const (
	watermarkDelay = "10 seconds"

	revenueSQL = `
SELECT window(placed_at, '10 seconds') AS period, country, category,
       count(*) AS orders, sum(quantity * price) AS revenue
FROM orders
WHERE status <> 'cancelled'
GROUP BY window(placed_at, '10 seconds'), country, category`
)

// Workload returns the demo. It runs until it is stopped, and then removes its checkpoint.
func Workload() runner.Workload {
	return runner.Workload{Conf: map[string]string{"spark.sql.session.timeZone": "UTC"}, Prepare: prepare}
}

func prepare(session *engine.Session) ([]runner.Job, error) {
	orders := session.ReadStream().Name("orders").From(source{}).WithWatermark("placed_at", watermarkDelay)
	if err := orders.CreateOrReplaceTempView("orders"); err != nil {
		return nil, err
	}
	writer := session.SQL(revenueSQL).WriteStream().QueryName("revenue").
		OutputMode(engine.Update).Trigger(engine.ProcessingTime(time.Second)).Format("noop")
	return []runner.Job{{Writer: writer}}, nil
}
