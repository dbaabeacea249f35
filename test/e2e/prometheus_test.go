//go:build e2e

package e2e

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// prometheus is the URL of a server that has the deployed settings and rules.
type prometheus string

func startPrometheus(t *testing.T, target runner) prometheus {
	t.Helper()
	dir := t.TempDir()
	deployed(t, "dashboards/alerts/rules.yml", dir)
	config := deployed(t, "deploy/prometheus.yml", dir,
		"runner:9464", strings.TrimPrefix(target.url, "http://"),
		"scrape_interval: 5s", "scrape_interval: 1s",
		"evaluation_interval: 15s", "evaluation_interval: 1s")
	server := start(t, nil, "prometheus", "--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"),
		"--web.listen-address=127.0.0.1:0", "--enable-feature=exemplar-storage")
	address := server.await(t, `msg="Listening on".* address=(127\.0\.0\.1:\d+)`)
	server.await(t, "Server is ready")
	return prometheus("http://" + address)
}

// hasData fails unless an expression gives a number.
func (p prometheus) hasData(expression string) error {
	var answer struct {
		Data struct{ Result []struct{ Value [2]any } }
	}
	if err := getJSON(string(p)+"/api/v1/query?query="+url.QueryEscape(expression), &answer); err != nil {
		return err
	}
	for _, series := range answer.Data.Result {
		if value, err := strconv.ParseFloat(fmt.Sprint(series.Value[1]), 64); err == nil && !math.IsNaN(value) && !math.IsInf(value, 0) {
			return nil
		}
	}
	return fmt.Errorf("no data from %s", expression)
}

// exemplar returns the trace id and the value of an exemplar of the series that an expression reads.
func (p prometheus) exemplar(expression string) (traceID string, seconds float64, err error) {
	var answer struct {
		Data []struct {
			Exemplars []struct {
				Labels map[string]string
				Value  float64 `json:",string"`
			}
		}
	}
	if err := getJSON(string(p)+"/api/v1/query_exemplars?query="+url.QueryEscape(expression), &answer); err != nil {
		return "", 0, err
	}
	for _, series := range answer.Data {
		for _, exemplar := range series.Exemplars {
			if id := exemplar.Labels["trace_id"]; id != "" {
				return id, exemplar.Value, nil
			}
		}
	}
	return "", 0, fmt.Errorf("no exemplar from %s", expression)
}

type panel struct {
	Title, Type string
	Panels      []panel
	Targets     []struct {
		Expr     string
		Exemplar bool
	}
}

// panels returns every panel of every dashboard, those within rows too.
func panels(t *testing.T) []panel {
	var all []panel
	for _, file := range must(filepath.Glob(root + "/dashboards/grafana/*.json"))(t) {
		var board panel
		if err := json.Unmarshal(must(os.ReadFile(file))(t), &board); err != nil {
			t.Fatal(err)
		}
		for _, p := range board.Panels {
			all = append(append(all, p), p.Panels...)
		}
	}
	return all
}

func TestPrometheusScrapesTheDemo(t *testing.T) {
	// Exemplars need spans that go somewhere.
	jaeger := startJaeger(t)
	demo := startRunner(t, []string{"OTEL_EXPORTER_OTLP_TRACES_ENDPOINT=" + jaeger.http + "/v1/traces"}, "demo")
	server := startPrometheus(t, demo)

	t.Run("every panel has data", func(t *testing.T) {
		variables := strings.NewReplacer("$__rate_interval", "1m", "$job", "sparkline", "$instance", ".*", "$app", ".*", "$query", "revenue")
		var queries, withExemplars int
		eventually(t, func() error {
			queries, withExemplars = 0, 0
			var errs []error
			for _, p := range panels(t) {
				if len(p.Targets) == 0 && p.Type != "row" && p.Type != "text" {
					t.Fatalf("the panel %q has no query", p.Title)
				}
				for _, target := range p.Targets {
					if beyondTheDemo.MatchString(target.Expr) {
						continue
					}
					queries++
					err := server.hasData(variables.Replace(target.Expr))
					if err == nil && target.Exemplar {
						withExemplars++
						_, _, err = server.exemplar(variables.Replace(target.Expr))
					}
					if err != nil {
						errs = append(errs, fmt.Errorf("%s: %w", p.Title, err))
					}
				}
			}
			return errors.Join(errs...)
		})
		if withExemplars == 0 {
			t.Errorf("none of the %d queries asks for exemplars", queries)
		}
		t.Logf("%d queries gave data, and %d of them exemplars", queries, withExemplars)
	})

	t.Run("the demo has what it promises", func(t *testing.T) {
		for _, expression := range []string{
			"sparkline_late_rows_total > 0", "sparkline_malformed_rows_total > 0", "sparkline_state_evicted_rows_total > 0",
			"sparkline_source_lag_rows > 0", "sparkline_source_lag_bytes > 0", "sparkline_source_lag_seconds > 0",
			"histogram_count(sparkline_trigger_duration_seconds) > 0", "go_goroutines", "process_cpu_seconds_total",
		} {
			eventually(t, func() error { return server.hasData(expression) })
		}
	})

	t.Run("the rules are evaluated and none fires", func(t *testing.T) {
		want := len(regexp.MustCompile(`- (alert|record):`).FindAll(must(os.ReadFile(root+"/dashboards/alerts/rules.yml"))(t), -1))
		eventually(t, func() error {
			var answer struct {
				Data struct {
					Groups []struct {
						Rules []struct{ Name, Health, State, LastError string }
					}
				}
			}
			if err := getJSON(string(server)+"/api/v1/rules", &answer); err != nil {
				return err
			}
			healthy := 0
			for _, group := range answer.Data.Groups {
				for _, rule := range group.Rules {
					if rule.Health != "ok" || rule.State == "firing" {
						return fmt.Errorf("%+v", rule)
					}
					healthy++
				}
			}
			if healthy == 0 || healthy != want {
				return fmt.Errorf("%d of %d rules are loaded", healthy, want)
			}
			return nil
		})
	})

	t.Run("promtool finds nothing in the metrics", func(t *testing.T) {
		metrics := must(get(demo.url + "/metrics"))(t)
		check := command(t, nil, "promtool", "check", "metrics")
		check.Stdin = bytes.NewReader(metrics)
		if findings := output(t, check); findings != "" || !bytes.Contains(metrics, []byte("sparkline_phase_duration_seconds_bucket")) {
			t.Errorf("%s\nin\n%s", findings, metrics)
		}
	})
}

func TestAlertRules(t *testing.T) {
	if out := output(t, command(t, nil, "promtool", "test", "rules", root+"/dashboards/alerts/rules_test.yml")); !strings.Contains(out, "SUCCESS") {
		t.Error(out)
	}
}
