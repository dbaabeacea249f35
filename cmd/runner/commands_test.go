package main

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"
)

const printing = sources + `parameters: {least: 0}
views:
  - {name: positive, sql: "SELECT * FROM events WHERE n > :least", observe: {name: seen, metrics: ["max(n) AS top"]}}
queries:
  - name: q
    sql: SELECT n, array(s) AS a FROM positive
    checkpointLocation: ck
    sink: {format: console, options: {style: json}}
`

func TestRunToTheEndAndResume(t *testing.T) {
	path := project(t, printing)
	log := filepath.Join(t.TempDir(), "progress.jsonl")
	args := []string{"run", path, "--trigger", "available-now", "--progress-log", log}
	run := invoke(t, args...).expect(t, 0, "batch done  query=q batch=1 rowsIn=1 rowsOut=1")
	want := `{"query":"q","batchId":0,"row":{"n":1,"a":["7"]}}` + "\n" + `{"query":"q","batchId":1,"row":{"n":2,"a":["x"]}}` + "\n"
	if got := run.stdout.String(); got != want {
		t.Errorf("printed %s", got)
	}
	again := invoke(t, append(args, "--log-level", "warn")...).expect(t, 0)
	if output := again.stdout.String() + again.stderr.String(); output != "" {
		t.Errorf("the second run printed %s", output)
	}
	if lines, _ := os.ReadFile(log); strings.Count(string(lines), "\n") != 2 || !strings.Contains(string(lines), `"seen":{"top":2}`) {
		t.Errorf("progress log: %s", lines)
	}
}

func TestCommandsThatStartNothing(t *testing.T) {
	path := project(t, printing)
	before := countFiles(filepath.Dir(path))
	for want, args := range map[string][]string{
		`{"query":"q","columns":[{"name":"n","type":"int"},{"name":"a","type":"array<string>"}]}` + "\n": {"validate", path, "--json"},
		"q is valid: n int, a array<string>\n": {"validate", path},
		"== q ==\n":                            {"explain", path},
		"sparkline ":                           {"version"},
	} {
		if got := invoke(t, args...).expect(t, 0).stdout.String(); !strings.HasPrefix(got, want) {
			t.Errorf("%v printed %s", args, got)
		}
	}
	for want, args := range map[string][]string{
		"no valid host and port":    {"run", path, "--engine", "sc://"},
		"Did you mean `--trigger`?": {"run", path, "--triger", "available-now"},
		"`available-now`":           {"run", path, "--trigger", "once"},
		"one pipeline file":         {"validate"},
		"cannot be read":            {"run", path + ".absent"},
		"--progress-log":            {"run", path, "--progress-log", path + "/below/a/file"},
		"Give --listen another":     {"run", path, "--listen", "127.0.0.1:99999"},
		"validate":                  {"valdate", path},
	} {
		invoke(t, args...).expect(t, 2, want)
	}
	if countFiles(filepath.Dir(path)) != before {
		t.Error("something was written")
	}
}

func TestRefusalsPointIntoTheFile(t *testing.T) {
	const valid = "queries:\n  - {sql: SELECT * FROM events, checkpointLocation: ck, sink: {format: json, options: {path: out}}}\n"
	query := func(lines ...string) string { return sources + valid + "  - " + strings.Join(lines, "\n    ") + "\n" }
	source := func(body string) string { return "sources:\n  events:\n    " + body + "\n" + valid }
	const noop, all = "sink: {format: noop}", "sql: SELECT * FROM events"
	// A ‸ marks the place that the error must give.
	for _, c := range [][2]string{
		{query(noop, "sql: |", "  SELECT n,", "         ‸tz FROM events"), "[UNRESOLVED_COLUMN.WITH_SUGGESTION]"},
		{query(noop, `sql: "SELECT 'é\\n',\n ‸uper(s) FROM events"`), "`upper`"},
		{query(noop, "sql: SELECT n FROM ‸evnts"), "`events`"},
		{query(noop, "sql: SELECT n FROM events WHERE‸"), "[PARSE_SYNTAX_ERROR]"},
		{query(noop, "sql: SELECT ‸:absent FROM events"), "[UNBOUND_SQL_PARAMETER]"},
		{query(noop, all, "outputMode: ‸complete"), "[STREAMING_OUTPUT_MODE"},
		{query(noop, all, `observe: {name: m, metrics: ["count(*) AS a", "max(‸m) AS b"]}`), "[UNRESOLVED_COLUMN"},
		{query(noop, all, "trigger: ‸{continuous: 0 seconds}"), "time between checkpoints"},
		{query("‸"+noop, all, "onFailure: restart"), "needs a checkpoint"},
		{query("‸"+all, "sink: {format: csv, options: {path: o}}"), "spark.sql.streaming.checkpointLocation"},
		{query(all, "sink: {format: ‸consol}"), "Did you mean `console`?"},
		{query(all, "sink: {format: console, options: {‸stile: json}}"), "`style`"},
		{query(all, "sink: {format: console, options: {numRows: ‸many}}"), "numRows"},
		{source("{format: json, options: {path: in}, schema: 'n INT, s ‸STRNG'}"), "STRNG"},
		{source("{format: json, schema: n INT, options: {‸path: absent}}"), "[PATH_NOT_FOUND]"},
		{source("{format: rate, watermark: {column: ‸time, delay: 1 second}}"), "`timestamp`"},
		{source("{format: rate, watermark: {column: timestamp, delay: ‸soon}}"), "soon"},
		{sources + "views: [{name: v, sql: SELECT n FROM events, dropDuplicates: ‸[s]}]\n" + valid, "`s`"},
		{sources + "conf: {spark.sql.ansi.enabled: ‸maybe}\n" + valid, "true or false"},
		{sources + "conf: {‸spark.sql.caseSensitive: true}\n" + valid, "not supported"},
	} {
		path := project(t, strings.Replace(c[0], "‸", "", 1))
		dir := filepath.Dir(path)
		before := countFiles(dir)
		run := invoke(t, "run", path, "--progress-log", filepath.Join(dir, "log"), "--log-format", "json")
		time.AfterFunc(30*time.Second, run.stop) // in case it is not refused
		run.expect(t, 2, c[1])

		var got, want struct{ Line, Column int }
		above, _, _ := strings.Cut(c[0], "‸")
		want.Line, want.Column = strings.Count(above, "\n")+1, len([]rune(above[strings.LastIndex(above, "\n"):]))
		if err := json.Unmarshal([]byte(run.stderr.String()), &got); err != nil || got != want {
			t.Errorf("want %v in\n%s\ngot %s", want, c[0], &run.stderr)
		}
		if countFiles(dir) != before {
			t.Errorf("something was written for\n%s", c[0])
		}
	}
}

func failing(onFailure string) string {
	return sources + `queries:
  - {name: healthy, sql: SELECT n FROM events, sink: {format: noop}}
  - {name: broken, sql: SELECT CAST(s AS INT) FROM events, checkpointLocation: ck, sink: {format: noop}, onFailure: ` + onFailure + "}\n"
}

func TestAFailureStopsTheOthers(t *testing.T) {
	invoke(t, "run", project(t, failing("exit"))).
		expect(t, 1, "p.yaml:5:32: The query `broken` failed in batch 1: [CAST_INVALID_INPUT]", "query stopped  query=healthy")
}

func TestContinueLeavesTheOthersRunning(t *testing.T) {
	path := project(t, failing("continue"))
	run := invoke(t, "run", path)
	run.stderr.await(t, "query failed")
	write(t, filepath.Join(filepath.Dir(path), "in", "3.json"), "{}")
	run.stderr.await(t, "query=healthy batch=2")
	run.stop()
	run.expect(t, 1, "[CAST_INVALID_INPUT]")
}

func TestRestartBacksOffAndGivesUp(t *testing.T) {
	run := invoke(t, "run", project(t, failing("{action: restart, initialBackoff: 1 millisecond, maxBackoff: 3 milliseconds, maxRestarts: 3}"))).
		expect(t, 1, "in=1ms attempt=1", "in=2ms attempt=2", "in=3ms attempt=3", "giving up")
	if starts := strings.Count(run.stderr.String(), "query started  query=broken"); starts != 4 {
		t.Errorf("%d starts", starts)
	}
}

func TestRestartMendsAQuery(t *testing.T) {
	path := project(t, failing("{action: restart, initialBackoff: 10 milliseconds}"))
	run := invoke(t, "run", path, "--trigger", "available-now")
	run.stderr.await(t, "restarting")
	write(t, filepath.Join(filepath.Dir(path), "in", "2.json"), `{"n":2,"s":"8"}`)
	run.expect(t, 0, "batch done  query=broken batch=1")
}

func TestSecretsStayOutOfLogsAndErrors(t *testing.T) {
	const secret = "Hunter2-xyz"
	t.Setenv("VALUE", secret)
	for status, pipeline := range map[int]string{
		1: sources + "parameters: {p: '${VALUE}'}\nqueries: [{sql: 'SELECT CAST(concat(:p, s) AS INT) FROM events', sink: {format: noop}}]",
		2: sources + "queries: [{sql: SELECT n FROM events, sink: {format: console, options: {numRows: '${VALUE}'}}}]",
	} {
		for _, format := range []string{"text", "json"} {
			run := invoke(t, "run", project(t, pipeline), "--log-format", format, "--log-level", "debug").expect(t, status, "${VALUE}")
			if strings.Contains(run.stderr.String(), secret) {
				t.Errorf("the secret shows:\n%s", &run.stderr)
			}
		}
	}
}

func TestTracesAreFlushedAndNamedInJSONLogs(t *testing.T) {
	var exports atomic.Int32
	collector := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { exports.Add(1) }))
	defer collector.Close()
	t.Setenv("OTEL_EXPORTER_OTLP_TRACES_ENDPOINT", collector.URL+"/v1/traces")
	run := invoke(t, "run", project(t, printing), "--trigger", "available-now", "--log-format", "json").expect(t, 0)

	traces := map[string]bool{}
	for line := range strings.Lines(run.stderr.String()) {
		var record struct {
			Msg   string
			Trace string `json:"trace_id"`
		}
		if err := json.Unmarshal([]byte(line), &record); err != nil {
			t.Fatalf("%v: %s", err, line)
		}
		if record.Msg == "batch done" && len(record.Trace) == 32 {
			traces[record.Trace] = true
		}
	}
	if len(traces) != 2 || exports.Load() == 0 {
		t.Errorf("%d exports, and the traces %v in:\n%s", exports.Load(), traces, &run.stderr)
	}
}

func TestMetricsAreServed(t *testing.T) {
	run := invoke(t, "run", project(t, printing), "--listen", "127.0.0.1:0")
	run.stderr.await(t, "batch=1")
	response, err := http.Get(regexp.MustCompile(`http://127\.0\.0\.1:\d+`).FindString(run.stderr.String()) + "/metrics")
	if err != nil {
		t.Fatal(err)
	}
	defer response.Body.Close()
	body, _ := io.ReadAll(response.Body)
	for _, want := range []string{`sparkline_source_rows_total{query="q",source="events"} 2`, "go_goroutines"} {
		if !strings.Contains(string(body), want) {
			t.Errorf("/metrics lacks %s", want)
		}
	}
	run.stop()
	run.expect(t, 0, "query stopped")
}
