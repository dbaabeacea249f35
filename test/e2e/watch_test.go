//go:build e2e

package e2e

import (
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
)

// seriesValue returns the value of one series in /metrics, or NaN.
func seriesValue(metrics []byte, series string) float64 {
	for line := range strings.Lines(string(metrics)) {
		if text, found := strings.CutPrefix(line, series+" "); found {
			value, _ := strconv.ParseFloat(strings.TrimSpace(text), 64)
			return value
		}
	}
	return math.NaN()
}

// sumDurations adds up the durationMs of the batches in a file of Spark's reports, under the runner's names for the phases.
func sumDurations(t *testing.T, path string) (sums map[string]float64, batches float64) {
	sums = map[string]float64{}
	for line := range strings.Lines(string(must(os.ReadFile(path))(t))) {
		var report struct{ DurationMs map[string]float64 }
		if err := json.Unmarshal([]byte(line), &report); err != nil {
			t.Fatal(err)
		}
		if _, ran := report.DurationMs["addBatch"]; ran {
			batches++
			for phase, ms := range report.DurationMs {
				sums[strings.Replace(phase, "latestOffset", "getOffset", 1)] += ms
			}
		}
	}
	return sums, batches
}

func TestWatchFollowsALiveSparkJob(t *testing.T) {
	dir := t.TempDir()
	events := filepath.Join(dir, "events")
	if err := os.Mkdir(events, 0o700); err != nil {
		t.Fatal(err)
	}
	process := start(t, nil, runnerBinary, "watch", events, "--listen", "127.0.0.1:0", "--interval", "200ms")
	watcher := runner{process: process, url: process.await(t, `(http://127\.0\.0\.1:\d+)/`)}
	server := startPrometheus(t, watcher)
	// The driver's zone differs from the runner's, and its log does not name it.
	job := start(t, append(sparkEnv(t), "TZ=Asia/Kolkata"), sparkSubmit(t), must(filepath.Abs("testdata/watched_job.py"))(t), dir)

	const labels = `{app="shop",query="counts"}`
	value := func(series string) float64 { return seriesValue(must(get(watcher.url+"/metrics"))(t), series) }
	until := func(series string, least float64) {
		t.Helper()
		eventually(t, func() error {
			if got := value(series); !(got >= least) {
				return fmt.Errorf("%s is %v, not yet %v", series, got, least)
			}
			return nil
		})
	}
	// Each wait has its own patience, and a busy machine needs it for each step of the start.
	for _, step := range []string{"Submitted application", "Logging events to", "Starting counts", "made progress"} {
		job.await(t, step)
	}
	until("sparkline_batch_id"+labels, 1)
	writeFile(t, filepath.Join(dir, "roll"), "")
	eventually(t, func() error {
		if len(must(filepath.Glob(events+"/*/events_2_*"))(t)) == 0 {
			return errors.New("the log has not rolled")
		}
		return nil
	})
	until("sparkline_batch_id"+labels, value("sparkline_batch_id"+labels)+3)

	t.Run("the trigger breakdown has data", func(t *testing.T) {
		variables := strings.NewReplacer("$__rate_interval", "1m", "$job", "sparkline", "$instance", ".*", "$app", "shop", "$query", "counts")
		unreported := regexp.MustCompile(`operator_busy|phase_start|phase_failures|trigger_interval|runContinuous`)
		var board panel
		if err := json.Unmarshal(must(os.ReadFile(root+"/dashboards/grafana/sparkline-triggers.json"))(t), &board); err != nil {
			t.Fatal(err)
		}
		answered := 0
		for _, p := range board.Panels {
			for _, target := range p.Targets {
				if expression := variables.Replace(target.Expr); !unreported.MatchString(expression) {
					eventually(t, func() error { return server.hasData(expression) })
					answered++
				} else if server.hasData(expression) == nil {
					t.Errorf("%s has data that Spark does not report", p.Title)
				}
			}
		}
		if t.Logf("%d queries gave data", answered); answered == 0 {
			t.Error("the dashboard has no queries")
		}
	})

	writeFile(t, filepath.Join(dir, "stop"), "")
	job.await(t, "Starting broken")
	if status := job.exitStatus(t); status != 0 {
		t.Fatalf("the job exited with %d", status)
	}
	until(`sparkline_query_failed{app="shop",query="broken"}`, 1)
	sums, batches := sumDurations(t, filepath.Join(dir, "progress.jsonl"))

	t.Run("the histograms hold the job's own durations", func(t *testing.T) {
		metrics := must(get(watcher.url + "/metrics"))(t)
		for phase, ms := range sums {
			series := `sparkline_phase_duration_seconds_%s{app="shop",phase="` + phase + `",query="counts"}`
			if phase == "triggerExecution" {
				series = "sparkline_trigger_duration_seconds_%s" + labels
			}
			sum, count := seriesValue(metrics, fmt.Sprintf(series, "sum")), seriesValue(metrics, fmt.Sprintf(series, "count"))
			if !(math.Abs(1000*sum-ms) < 1e-3) || count != batches {
				t.Errorf("%s: %v s in %v samples, and the job had %v ms in %v batches", phase, sum, count, ms, batches)
			}
		}
		if len(sums) != 7 || seriesValue(metrics, "sparkline_missed_batches_total"+labels) != 0 || seriesValue(metrics, "sparkline_query_active"+labels) != 0 ||
			!(seriesValue(metrics, `sparkline_observed_value{app="shop",column="windows",observation="totals",query="counts"}`) > 0) {
			t.Errorf("the job had %v, and the metrics are\n%s", sums, metrics)
		}
		t.Logf("%v batches: %v", batches, sums)
		if why := output(t, command(t, nil, runnerBinary, "why", "broken", "--url", watcher.url)); !strings.Contains(why, "CAST_INVALID_INPUT") {
			t.Error(why)
		}
	})

	t.Run("the driver log tells the same", func(t *testing.T) {
		driverLog := writeFile(t, filepath.Join(dir, "driver.log"), job.log())
		once := func(paths ...string) string {
			return string(must(command(t, nil, runnerBinary, append([]string{"watch", "--once"}, paths...)...).Output())(t))
		}
		// A driver log's times are whole seconds.
		times := regexp.MustCompile(`(from|to|at) [\d\-T:.Z]+`)
		fromEvents, fromDriver, fromBoth := once(events), once(driverLog), once(events, driverLog)
		tables := func(text string) string { return times.ReplaceAllString(text[:strings.Index(text, "(failed)")+1], "") }
		for _, text := range []string{fromEvents, fromDriver, fromBoth} {
			total := fmt.Sprintf(`(?s)counts, in shop: stopped.*triggerExecution +%.0f .*bounded, in shop: stopped.*broken, in shop: failed.*CAST_INVALID_INPUT`, sums["triggerExecution"])
			if !regexp.MustCompile(total).MatchString(text) || tables(text) != tables(fromEvents) {
				t.Errorf("got\n%s\nwant %s, as in\n%s", text, total, fromEvents)
			}
		}
		t.Log(fromDriver)
	})
}
