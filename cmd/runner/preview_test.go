package main

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

const timedSource = `sources:
  events:
    format: json
    schema: n INT, s STRING, ts TIMESTAMP
    options: {path: timed}
    watermark: {column: ts, delay: 5 minutes}
`

// timedProject is project with a folder of one event a minute, in files of ten.
func timedProject(t *testing.T, pipeline string, events int) string {
	path := project(t, pipeline)
	for first := 0; first < events; first += 10 {
		var text strings.Builder
		for n := first; n < min(first+10, events); n++ {
			fmt.Fprintf(&text, `{"n":%d,"s":"k%d","ts":%d}`+"\n", n, n%2, 1704067200+60*n)
		}
		write(t, filepath.Join(filepath.Dir(path), "timed", fmt.Sprintf("%05d.json", first)), text.String())
	}
	return path
}

func TestPreviewShowsOpenWindowsAndTouchesNothing(t *testing.T) {
	path := timedProject(t, timedSource+`queries:
  - name: q
    sql: SELECT minute(window.start) AS m, count(*) AS c FROM events GROUP BY window(ts, '10 minutes')
    checkpointLocation: checkpoint
    sink: {format: json, options: {path: out}}
`, 23)
	files := countFiles(filepath.Dir(path))
	got := invoke(t, "preview", path, "--json").expect(t, 0, "Read 23 rows of `events`", "Still open, and not written yet: 2 rows", "2024-01-01T00:17:00.000Z").stdout.String()
	want := `{"query":"q","open":false,"row":{"m":0,"c":10}}
{"query":"q","open":true,"row":{"m":10,"c":10}}
{"query":"q","open":true,"row":{"m":20,"c":3}}
`
	if got != want {
		t.Errorf("got\n%swant\n%s", got, want)
	}
	if left, _ := os.ReadDir(os.TempDir()); len(left) > 0 || countFiles(filepath.Dir(path)) != files {
		t.Errorf("files were left, in the project or among %v", left)
	}
}

func TestPreviewWritesNoDeadLetter(t *testing.T) {
	path := project(t, sources+`queries:
  - sql: SELECT CAST(s AS INT) AS i FROM events
    checkpointLocation: checkpoint
    sink: {format: noop}
    deadLetter: {format: json, options: {path: dead}, failedRows: true}
`)
	files := countFiles(filepath.Dir(path))
	got := invoke(t, "preview", path, "--json").expect(t, 0, "Dead letters, which were not written: 1 row.").stdout.String()
	if got != `{"query":null,"open":false,"row":{"i":7}}`+"\n" || countFiles(filepath.Dir(path)) != files {
		t.Errorf("got %s, and %d files for %d", got, countFiles(filepath.Dir(path)), files)
	}
}

func TestPreview(t *testing.T) {
	const rate = "sources:\n  events: {format: %s, options: {%s}}\n"
	for _, c := range []struct {
		name, source, sql, mode string
		flags                   []string
		status                  int
		want                    []string
	}{
		{"more input than the sample", timedSource, "SELECT count(*) AS c FROM events", "complete", []string{"--input-rows", "655"}, 0, []string{"the first 655 rows", "|655|"}},
		{"more rows than are shown", timedSource, "SELECT n FROM events", "append", []string{"--rows", "2"}, 0, []string{"700 rows (2 shown)"}},
		{"complete mode keeps its order", timedSource, "SELECT s, count(*) AS c FROM events GROUP BY s ORDER BY s DESC", "complete", nil, 0, []string{"write 2 rows", "|k1 |350|\n|k0 |350|"}},
		{"an open session", timedSource, "SELECT s, count(*) AS c FROM events GROUP BY s, session_window(ts, '3 minutes')", "append", nil, 0, []string{"write 0 rows", "not written yet: 2 rows", "|k0 |350|"}},
		{"an outer join's waiting rows", timedSource, "SELECT l.n, r.n FROM events l LEFT JOIN events r ON l.n = r.n + 1000 AND r.ts BETWEEN l.ts AND l.ts + INTERVAL 1 MINUTE", "append", nil, 0, []string{"Read 700 rows", "not written yet: 7 rows"}},
		{"an empty folder", strings.Replace(timedSource, "path: timed", "path: timed, pathGlobFilter: '*.csv'", 1), "SELECT n FROM events", "append", nil, 0, []string{"Read 0 rows", "|n  |"}},
		{"an endless source", fmt.Sprintf(rate, "rate-micro-batch", "rowsPerBatch: 7"), "SELECT max(value) AS m FROM events", "update", []string{"--input-rows", "30"}, 0, []string{"|29 |"}},
		{"a huge batch", fmt.Sprintf(rate, "rate-micro-batch", "rowsPerBatch: 1000000000"), "SELECT max(value) AS m FROM events", "update", nil, 0, []string{"|999|"}},
		{"a silent source", fmt.Sprintf(rate, "rate", "rampUpTime: 1h"), "SELECT value FROM events", "append", []string{"--wait", "30ms"}, 0, []string{"Read 0 rows"}},
		{"a failing row", timedSource, "SELECT 1 / (n - 12) FROM events", "append", nil, 1, []string{"DIVIDE_BY_ZERO", "p.yaml:9:", "line 3 of", "00010.json"}},
		{"a refused query", timedSource, "SELECT count(*) FROM events", "append", nil, 2, []string{"STREAMING_OUTPUT_MODE"}},
		{"an unknown query", timedSource, "SELECT n FROM events", "append", []string{"--query", "qq"}, 2, []string{"no query named `qq`"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			path := timedProject(t, fmt.Sprintf("%squeries:\n  - name: q\n    sql: %s\n    outputMode: %s\n    sink: {format: noop}\n", c.source, c.sql, c.mode), 700)
			run := invoke(t, append([]string{"preview", path}, c.flags...)...).expect(t, c.status)
			for _, text := range c.want {
				if got := run.stdout.String() + run.stderr.String(); !strings.Contains(got, text) {
					t.Errorf("no %q in:\n%s", text, got)
				}
			}
		})
	}
}
