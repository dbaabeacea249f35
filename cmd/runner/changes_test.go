package main

import (
	"strings"
	"testing"
)

// These are the rows of "Changing a query" in docs/checkpoints.md.
func TestChangedQueries(t *testing.T) {
	const (
		grouped = "SELECT s, sum(n) AS total, percentile(n, 0.5) FROM events WHERE n >= 0 GROUP BY s, window(ts, '10 minutes')"
		joined  = "SELECT l.n FROM events l INNER JOIN events r ON l.s = r.s AND r.ts BETWEEN l.ts AND l.ts + INTERVAL 1 HOUR"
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
			if changed := invoke(t, "run", path, "--trigger", "available-now"); c.refusal == "" {
				changed.expect(t, 0)
			} else {
				changed.expect(t, 2, c.refusal)
			}
		})
	}
}
