package runner

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/sparkline/sparkline/reporter"
)

func TestTheBarFollowsTheBacklog(t *testing.T) {
	backlog := func(bytes int64) []reporter.Snapshot {
		return []reporter.Snapshot{{Lag: []reporter.SourceLag{{Source: "in", Partitions: []reporter.Lag{{Bytes: reporter.Known(bytes)}}}}}}
	}
	bar := &progressBar{}
	if got, want := bar.frame(nil, time.Second), "0 batches  0 rows  0 rows/s  1.0s"; got != want {
		t.Errorf("with no backlog known: %q", got)
	}
	bar.frame(backlog(400), time.Second)
	bar.TriggerFinished(nil, reporter.Trigger{
		Batch: reporter.Batch{Outcome: reporter.OutcomeData}, Progress: &reporter.StreamingQueryProgress{NumInputRows: 1_500_000},
	})
	if got, want := bar.frame(backlog(300), 2*time.Second), "[======                  ]  25%  1 batches  1.5M rows  750k rows/s  2.0s"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestTheStatusLineStaysBelowWholeLines(t *testing.T) {
	var out strings.Builder
	s := &screen{out: &out}
	s.setStatus("1%")
	fmt.Fprint(s, "a ")
	s.setStatus("2%")
	fmt.Fprint(s, "line\n")
	s.setStatus("")
	if got, want := strings.ReplaceAll(out.String(), eraseLine, "|"), "|1%|a line\n2%|"; got != want {
		t.Errorf("got %q, want %q", got, want)
	}
}
