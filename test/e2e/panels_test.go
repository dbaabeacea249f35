//go:build e2e

package e2e

import (
	"context"
	"net/http/httptest"
	"regexp"
	"strings"
	"testing"
	"time"

	promclient "github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/sparkline/sparkline/exporters/prom"
	"github.com/sparkline/sparkline/reporter"
)

// beyondTheDemo matches the panels' queries that the demo has no figures for.
var beyondTheDemo = regexp.MustCompile(`runContinuous|service_retries|missed_batches`)

func TestPanelsBeyondTheDemoHaveData(t *testing.T) {
	registry := promclient.NewRegistry()
	observer := must(prom.NewObserver(registry, prom.Options{}))(t)
	target := httptest.NewServer(promhttp.HandlerFor(registry, promhttp.HandlerOpts{}))
	defer target.Close()
	server := startPrometheus(t, runner{url: target.URL})

	r := reporter.New(reporter.Config{Query: reporter.Query{Name: "staged", Engine: "spark", Trigger: "continuous"}, Observers: []reporter.Observer{observer}})
	r.Start()
	var epoch int64
	runEpoch := func() {
		r.StartTrigger(epoch)
		_ = r.ReportTimeTaken(t.Context(), reporter.RunContinuous, func(context.Context) error {
			r.Retried("kafka")
			time.Sleep(time.Millisecond)
			return nil
		})
		lag := []reporter.Lag{{Partition: "t-0", Rows: reporter.Known[int64](90)}, {Partition: "t-1", Rows: reporter.Known[int64](10)}}
		r.FinishTrigger(t.Context(), reporter.Batch{Outcome: reporter.OutcomeData, Sources: []reporter.Source{{Name: "in", Lag: lag}}})
		epoch++
	}

	variables := strings.NewReplacer("$__rate_interval", "1m", "$job", "sparkline", "$instance", ".*", "$app", ".*", "$query", "staged")
	conditions := map[string]string{"Lag by partition": " == 90", "Partition skew": " == 0.9", "Batches missed": " == 0"}
	checked := 0
	for _, p := range panels(t) {
		for _, target := range p.Targets {
			condition, listed := conditions[p.Title]
			if !listed && !beyondTheDemo.MatchString(target.Expr) {
				continue
			} else if !listed {
				condition = " > 0"
			}
			checked++
			eventually(t, func() error {
				runEpoch()
				return server.hasData("(" + variables.Replace(target.Expr) + ")" + condition)
			})
		}
	}
	if checked <= len(conditions) {
		t.Errorf("only %d queries were checked", checked)
	}
}
