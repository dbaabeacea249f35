//go:build e2e

package e2e

import (
	"bytes"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

// copyExamples copies examples/ into dir, without what running them in the checkout has left, and returns the copy.
func copyExamples(t *testing.T, dir string) string {
	t.Helper()
	examples := filepath.Join(dir, "examples")
	if err := os.CopyFS(examples, os.DirFS(root+"/examples")); err != nil {
		t.Fatal(err)
	}
	for _, left := range []string{"out", "checkpoints"} {
		for _, path := range must(filepath.Glob(filepath.Join(examples, "*", left)))(t) {
			if err := os.RemoveAll(path); err != nil {
				t.Fatal(err)
			}
		}
	}
	return examples
}

// sinkLines returns the sorted lines of a file sink's folder.
func sinkLines(t *testing.T, dir string) (lines []string) {
	t.Helper()
	for _, path := range must(filepath.Glob(filepath.Join(dir, "part-*")))(t) {
		lines = append(lines, strings.FieldsFunc(string(must(os.ReadFile(path))(t)), func(r rune) bool { return r == '\n' })...)
	}
	slices.Sort(lines)
	return lines
}

func TestWeblogsExampleGivesErrorRates(t *testing.T) {
	dir := filepath.Join(copyExamples(t, t.TempDir()), "weblogs")
	output(t, within(dir, command(t, nil, runnerBinary, "run", "pipeline.yaml", "--trigger", "available-now", "--listen", "off")))
	// The sample's last minute is still open.
	want := []string{
		`{"minute":"2026-01-15T09:00:00.000Z","route":"/","requests":2,"errors":0,"error_rate":0.0}`,
		`{"minute":"2026-01-15T09:00:00.000Z","route":"/checkout","requests":2,"errors":0,"error_rate":0.0}`,
		`{"minute":"2026-01-15T09:00:00.000Z","route":"/items/:id","requests":3,"errors":1,"error_rate":0.333}`,
		`{"minute":"2026-01-15T09:01:00.000Z","route":"","requests":1,"errors":0,"error_rate":0.0}`,
		`{"minute":"2026-01-15T09:01:00.000Z","route":"/checkout","requests":3,"errors":2,"error_rate":0.667}`,
		`{"minute":"2026-01-15T09:01:00.000Z","route":"/items/:id","requests":2,"errors":0,"error_rate":0.0}`,
	}
	if got := sinkLines(t, dir+"/out/error_rates"); !slices.Equal(got, want) {
		t.Errorf("the rates are\n%s", strings.Join(got, "\n"))
	}
	if got := sinkLines(t, dir+"/out/server_errors"); len(got) != 3 {
		t.Errorf("the server errors are %q", got)
	}
	if got := sinkLines(t, dir+"/out/unparsed"); !slices.Equal(got, []string{"192.0.2.31 - - [15/Jan/2026:10:01"}) {
		t.Errorf("the unparsed lines are %q", got)
	}
}

func TestWeblogsExampleAlerts(t *testing.T) {
	dir := filepath.Join(copyExamples(t, t.TempDir()), "weblogs")
	running := startRunner(t, nil, "run", filepath.Join(dir, "pipeline.yaml"))
	deployed(t, "examples/weblogs/alerts.yml", dir, "for: 2m", "for: 1s")
	config := writeFile(t, filepath.Join(dir, "prometheus.yml"), fmt.Sprintf(`
global: {scrape_interval: 1s, evaluation_interval: 1s}
rule_files: [alerts.yml]
scrape_configs: [{job_name: weblogs, static_configs: [{targets: [%q]}]}]
`, strings.TrimPrefix(running.url, "http://")))
	scraper := start(t, nil, "prometheus", "--config.file="+config, "--storage.tsdb.path="+filepath.Join(dir, "data"), "--web.listen-address=127.0.0.1:0")
	server := prometheus("http://" + scraper.await(t, `msg="Listening on".* address=(127\.0\.0\.1:\d+)`))
	await := func(expression string) {
		t.Helper()
		eventually(t, func() error { return server.hasData(expression) })
	}
	rotate := func(name string, good, bad int) {
		const line = `192.0.2.1 - - [15/Jan/2026:10:04:00 +0100] "GET / HTTP/1.1" %d 512 "-" "curl/8.5.0"` + "\n"
		written := writeFile(t, filepath.Join(dir, name), strings.Repeat(fmt.Sprintf(line, 200), good)+strings.Repeat(fmt.Sprintf(line, 503), bad))
		if err := os.Rename(written, filepath.Join(dir, "logs", name)); err != nil {
			t.Fatal(err)
		}
	}

	await(`sparkline_sink_rows_total{query="server_errors"} == 3`)
	rotate("access-2.log", 98, 2)
	// Three scrapes later, the rule has seen those rows.
	await(`sparkline_sink_rows_total{query="server_errors"} offset 3s == 5`)
	await(`absent_over_time(ALERTS[1h])`)
	rotate("access-3.log", 70, 30)
	await(`ALERTS{alertname="HighErrorRate", alertstate="firing"}`)
}

func TestPySparkExampleGivesThePortsRows(t *testing.T) {
	dir := filepath.Join(copyExamples(t, t.TempDir()), "pyspark")
	env := append(sparkEnv(t), "PYSPARK_SUBMIT_ARGS=--master local[2] --conf spark.ui.enabled=false pyspark-shell")
	output(t, within(dir, command(t, env, sparkPython(t), "job.py")))
	output(t, within(dir, command(t, nil, runnerBinary, "run", "pipeline.yaml", "--listen", "off")))
	if original, port := sinkLines(t, dir+"/out/spark"), sinkLines(t, dir+"/out/port"); len(original) == 0 || !slices.Equal(port, original) {
		t.Errorf("Spark wrote\n%s\nand the port\n%s", strings.Join(original, "\n"), strings.Join(port, "\n"))
	}
}

func TestServiceExampleOutsideTheCheckout(t *testing.T) {
	dir := filepath.Join(copyExamples(t, t.TempDir()), "service")
	output(t, within(dir, command(t, nil, "go", "mod", "edit", "-replace", module+"="+must(filepath.Abs(root))(t))))
	output(t, within(dir, command(t, nil, "go", "build", "-o", "service", ".")))
	service := start(t, nil, filepath.Join(dir, "service"), "-listen", "127.0.0.1:0")
	url := service.await(t, `serving on (http://127\.0\.0\.1:\d+)/`)

	for _, order := range []string{`{"country":"FR","cents":300}`, `{"country":"DE","cents":1250}`, `{"country":"FR","cents":99}`} {
		response, err := client.Post(url+"/orders", "application/json", strings.NewReader(order))
		if err != nil {
			t.Fatal(err)
		}
		response.Body.Close()
		if response.StatusCode != http.StatusAccepted {
			t.Fatalf("an order got %s", response.Status)
		}
	}
	if totals := bytes.TrimSpace(must(get(url + "/totals"))(t)); string(totals) != `[["DE",1250],["FR",399]]` {
		t.Errorf("the totals are %s", totals)
	}
	eventually(t, func() error {
		metrics := must(get(url + "/metrics"))(t)
		for _, series := range []string{`shop_orders_total 3`, `sparkline_source_rows_total\{query="totals".*\} 3`, `sparkline_state_rows\{.*\} 2`} {
			if !regexp.MustCompile(`(?m)^` + series + `$`).Match(metrics) {
				return fmt.Errorf("no %s in\n%s", series, metrics)
			}
		}
		return nil
	})
	if status := service.stop(t); status != 0 {
		t.Errorf("exit status %d", status)
	}
	for _, span := range []string{"POST /orders", "triggerExecution", "addBatch"} {
		if !strings.Contains(service.log(), `{"Name":"`+span+`"`) {
			t.Errorf("the service's provider exported no span %q", span)
		}
	}
}
