package main

import (
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// These are the rows of "Changing a query" in docs/checkpoints.md.
func TestChangedQueries(t *testing.T) {
	const (
		grouped = "SELECT s, sum(n) AS total, percentile(n, 0.5) FROM events WHERE n >= 0 GROUP BY s, window(ts, '10 minutes')"
		joined  = "SELECT l.n FROM events l INNER JOIN events r ON l.s = r.s AND r.ts BETWEEN l.ts AND l.ts + INTERVAL 1 HOUR"
		paired  = "SELECT min(n), min(-n) FROM events GROUP BY n % 2, n % 3, window(ts, '10 minutes')"
		keys    = "STATE_STORE_KEY_SCHEMA_NOT_COMPATIBLE"
		values  = "STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE"
	)
	for _, c := range []struct{ sql, from, to, refusal string }{
		{grouped, "n >= 0", "n > 3", ""},
		{grouped, "AS total", "* 2 AS twice", ""},
		{grouped, "5 minutes", "1 hour", ""},
		{grouped, "name: q", "name: renamed", ""},
		{grouped, "sum(n)", "sum(n + 1) FILTER (WHERE n > 1)", ""},
		{grouped, "0.5", "0.9", ""},
		{grouped, "FROM events WHERE", "FROM (SELECT DISTINCT * FROM events) WHERE", "STREAMING_STATEFUL_OPERATOR_NOT_MATCH_IN_STATE_METADATA"},
		{grouped, "'10 minutes'", "'20 minutes'", keys},
		{grouped, "s, window(ts, '10 minutes')", "window(ts, '10 minutes'), s", keys},
		{grouped, "sum(n)", "max(n)", values},
		{grouped, "sum(n)", "sum(n / 2)", values},
		{grouped, "AS total", "AS total, count(*)", values},
		{paired, "GROUP BY n % 2, n % 3", "GROUP BY n % 3, n % 2", keys},
		{paired, "min(n), min(-n)", "min(-n), min(n)", values},
		{"SELECT n, ts FROM events", "SELECT n", "SELECT DISTINCT n", "STREAMING_STATEFUL_OPERATOR_NOT_MATCH_IN_STATE_METADATA"},
		{"SELECT DISTINCT n % 2, n % 3, ts FROM events", "n % 2, n % 3", "n % 3, n % 2", keys},
		{"SELECT DISTINCT n, ts FROM events", "DISTINCT ", "", "STREAMING_STATEFUL_OPERATOR_NOT_MATCH_IN_STATE_METADATA"},
		{"SELECT 1 FROM events l JOIN events r ON l.n % 2 = r.n % 2 AND l.n % 3 = r.n % 3", "r.n % 2 AND l.n % 3 = r.n % 3", "r.n % 3 AND l.n % 3 = r.n % 2", keys},
		{"SELECT count(*) FROM events GROUP BY s, session_window(ts, '1 minute')", "BY s", "BY upper(s)", keys},
		{joined, "1 HOUR", "2 HOURS", ""},
		{joined, "INNER", "LEFT", values},
		{joined, "SELECT l.n", "SELECT l.n, r.n", values},
		{joined, " AND r.ts BETWEEN l.ts AND l.ts + INTERVAL 1 HOUR", " AND r.ts > l.ts", values},
	} {
		t.Run(c.to, func(t *testing.T) {
			text := timedSource + "queries:\n  - name: q\n    sql: " + c.sql + "\n    checkpointLocation: checkpoint\n    sink: {format: noop}\n"
			path := timedProject(t, text, 5)
			invoke(t, "run", path, "--trigger", "available-now").expect(t, 0)
			write(t, path, strings.Replace(text, c.from, c.to, 1))
			if c.refusal == "" {
				invoke(t, "run", path, "--trigger", "available-now").expect(t, 0)
				return
			}
			old := filepath.Join(filepath.Dir(path), "checkpoint")
			before := contentsOf(t, old)
			invoke(t, "validate", path).expect(t, 2, c.refusal, "checkpoint fork")
			invoke(t, "run", path, "--trigger", "available-now").expect(t, 2, c.refusal)
			invoke(t, "checkpoint", "fork", old, old+"-2").expect(t, 0)
			write(t, path, strings.NewReplacer(c.from, c.to, "Location: checkpoint", "Location: checkpoint-2").Replace(text))
			invoke(t, "run", path, "--trigger", "available-now").expect(t, 0)
			if !maps.Equal(before, contentsOf(t, old)) {
				t.Error("the old checkpoint was changed")
			}
		})
	}
}

func TestASourceOfAnotherKindIsRefused(t *testing.T) {
	const query = "queries:\n  - {sql: SELECT * FROM events, checkpointLocation: checkpoint, sink: {format: noop}}\n"
	const rate = "sources:\n  events: {format: rate-micro-batch, options: {rowsPerBatch: 1}}\n"
	for from, to := range map[string]string{sources: rate, rate: sources} {
		path := project(t, from+query)
		invoke(t, "run", path, "--trigger", "available-now").expect(t, 0)
		write(t, path, to+query)
		invoke(t, "validate", path).expect(t, 2, "Put back the source")
		invoke(t, "run", path, "--trigger", "available-now").expect(t, 2, "Put back the source")
	}
}

// contentsOf returns the content of each file in and below a folder.
func contentsOf(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	if err := filepath.WalkDir(dir, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			var content []byte
			content, err = os.ReadFile(name)
			files[name] = string(content)
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}
