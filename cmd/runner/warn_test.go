package main

import (
	"fmt"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
)

var warningLine = regexp.MustCompile(`WARN .*p\.yaml:(\d+):\d+: .* kind=(\w+)`)

// warningsOf returns each warning's line and kind.
func warningsOf(t *testing.T, args ...string) (found []string) {
	for _, match := range warningLine.FindAllStringSubmatch(invoke(t, args...).expect(t, 0).stderr.String(), -1) {
		found = append(found, match[1]+" "+match[2])
	}
	return found
}

func TestWarningsBeforeStart(t *testing.T) {
	const views = `views:
  - {name: by_n, sql: SELECT * FROM events, dropDuplicates: [n]}
  - {name: by_time, sql: SELECT * FROM events, dropDuplicates: [n, ts]}
  - {name: within, sql: SELECT * FROM events, dropDuplicatesWithinWatermark: [n]}
queries:
`
	const windowed, join = "SELECT count(*) FROM events GROUP BY window(ts, '1 minute')", "SELECT l.n FROM events l JOIN events r ON l.n = r.n"
	for _, c := range []struct {
		mode string
		sql  []string
		want []string
	}{
		{"append", []string{windowed}, nil},
		{"update", []string{windowed}, nil},
		{"append", []string{"SELECT count(*) FROM events GROUP BY s, session_window(ts, '1 minute')"}, nil},
		{"append", []string{"SELECT sum(c) FROM (SELECT window(ts, '1 minute') w, count(*) c FROM events GROUP BY 1) GROUP BY window(w, '1 hour')"}, nil},
		{"append", []string{"SELECT n FROM by_time", "SELECT n FROM within"}, nil},
		{"append", []string{join + " AND r.ts BETWEEN l.ts AND l.ts + INTERVAL 1 HOUR", join + " AND l.ts = r.ts"}, nil},
		{"append", []string{"SELECT n FROM events", windowed}, nil},
		{"append", []string{"SELECT n FROM events UNION ALL " + windowed}, nil},
		{"append", []string{"SELECT n FROM events"}, []string{"6 unused_watermark"}},
		{"update", []string{"SELECT count(*) FROM events GROUP BY n > 1"}, []string{"6 unused_watermark"}},
		{"update", []string{"SELECT count(*) FROM events GROUP BY date_trunc('HOUR', ts)"}, []string{"6 unused_watermark", "12 unbounded_state"}},
		{"complete", []string{windowed}, []string{"6 unused_watermark", "12 unbounded_state"}},
		{"append", []string{"SELECT n, ts FROM by_n"}, []string{"8 unbounded_state"}},
		// With the event time pruned, no late row is dropped either.
		{"append", []string{"SELECT n FROM by_n"}, []string{"6 unused_watermark", "8 unbounded_state"}},
		{"append", []string{"SELECT n FROM events UNION ALL SELECT n FROM events"}, []string{"6 unused_watermark"}},
		{"append", []string{windowed, join + " AND r.ts > l.ts"}, []string{"15 unbounded_join"}},
	} {
		text := timedSource + views
		for _, sql := range c.sql {
			text += fmt.Sprintf("  - sql: %s\n    outputMode: %s\n    sink: {format: noop}\n", sql, c.mode)
		}
		path := timedProject(t, text, 1)
		for _, args := range [][]string{{"validate", path}, {"run", path, "--trigger", "available-now"}} {
			if got := warningsOf(t, args...); !slices.Equal(got, c.want) {
				t.Errorf("%s of %q in %s mode warns %q, want %q", args[0], c.sql, c.mode, got, c.want)
			}
		}
	}
}

func TestWarnsOfAnUncappedBacklog(t *testing.T) {
	const uncapped = `sources:
  events: {format: json, schema: n INT, options: {path: in}}
queries:
  - {sql: SELECT n FROM events, checkpointLocation: checkpoint, sink: {format: noop}}
`
	path := project(t, uncapped)
	grow := func(name string) {
		if err := os.Truncate(filepath.Join(filepath.Dir(path), "in", name), 1<<30); err != nil {
			t.Fatal(err)
		}
	}
	if got := warningsOf(t, "run", path, "--trigger", "available-now"); got != nil {
		t.Errorf("a small backlog warns %q", got)
	}
	grow("1.json")
	if got := warningsOf(t, "validate", path); got != nil {
		t.Errorf("files that were read warn %q", got)
	}
	write(t, path, strings.Replace(uncapped, ": checkpoint", ": another", 1))
	if got := warningsOf(t, "validate", path); !slices.Equal(got, []string{"2 uncapped_backlog"}) {
		t.Errorf("a large backlog warns %q", got)
	}
	write(t, path, strings.NewReplacer(": checkpoint", ": another", "path: in", "path: in, maxFilesPerTrigger: 1").Replace(uncapped))
	if got := warningsOf(t, "validate", path); got != nil {
		t.Errorf("a capped backlog warns %q", got)
	}
}
