package prom

import (
	"context"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"github.com/sparkline/sparkline/reporter"
)

func TestLagMovesWhileABatchHangs(t *testing.T) {
	registry, observer := setUp(t, Options{})
	var r *reporter.ProgressReporter
	var waiting int64
	r = reporter.New(reporter.Config{
		Query: reporter.Query{Name: "q"}, Observers: []reporter.Observer{observer},
		Refresh: func() {
			waiting += 10
			r.SetLag("in", []reporter.Lag{{Partition: "t-0", Rows: reporter.Known(waiting)}})
		},
	})
	r.Start()
	r.StartTrigger(0)
	_ = r.ReportTimeTaken(t.Context(), reporter.AddBatch, func(context.Context) error {
		expect(t, registry, map[string]float64{"source_lag_rows t-0 in": 10})
		expect(t, registry, map[string]float64{"source_lag_rows t-0 in": 20, "query_silent": absent})
		return nil
	})
	r.Terminate(nil)
	if scrape(t, registry); waiting != 20 {
		t.Error("a scrape asked the sources of a query that has ended")
	}
}

func TestRetriesBeforeTheStartAreCounted(t *testing.T) {
	registry, observer := setUp(t, Options{})
	r := reporter.New(reporter.Config{Query: reporter.Query{Name: "q"}, Observers: []reporter.Observer{observer}})
	r.Retried("s3")
	r.Start()
	r.Retried("s3")
	r.Retried("kafka")
	r.Terminate(nil)
	r.Retried("kafka")
	expect(t, registry, map[string]float64{"service_retries_total s3": 2, "service_retries_total kafka": 1})
}

func TestApplicationsKeepTheirSeriesApart(t *testing.T) {
	now, registry := epoch, prometheus.NewRegistry()
	observer, err := NewObserver(registry, Options{Now: func() time.Time { return now }})
	if err != nil {
		t.Fatal(err)
	}
	a, b := &reporter.Query{Name: "q", App: "a"}, &reporter.Query{Name: "q", App: "b"}
	observer.QueryStarted(a, now)
	observer.QueryStarted(b, now)
	observer.(reporter.Sampler).Sample(b, func() reporter.Snapshot { return reporter.Snapshot{HeardAt: epoch, Silent: true} })
	observer.TriggerFinished(a, reporter.Trigger{Batch: reporter.Batch{Outcome: reporter.OutcomeData}, Missed: 3})
	observer.QueryTerminated(a, now, nil)
	expect(t, registry, map[string]float64{
		"missed_batches_total a": 3, "missed_batches_total b": 0, "query_active a": 0, "query_active b": 1,
		"query_silent a": absent, "query_silent b": 1, "query_heard_timestamp_seconds b": float64(epoch.Unix()),
	})
	now = now.Add(defaultExpiry)
	expect(t, registry, map[string]float64{"query_active a": absent, "query_active b": 1})
}
