package runner

import (
	"context"
	"log/slog"
	"time"

	"github.com/sparkline/sparkline/reporter"
)

// eventLog is the observer that logs each start, batch and end.
type eventLog struct {
	reporter.NopObserver
	logger *slog.Logger
}

func (l eventLog) QueryStarted(q *reporter.Query, _ time.Time) {
	l.logger.Info("query started", "query", q.Label(), "id", q.ID, "runId", q.RunID, "mode", q.OutputMode, "trigger", q.Trigger)
}

func (l eventLog) QueryIdle(q *reporter.Query, _ time.Time) {
	l.logger.Debug("waiting for data", "query", q.Label())
}

func (l eventLog) QueryTerminated(q *reporter.Query, _ time.Time, err error) {
	if err != nil {
		l.logger.Error("query failed", "query", q.Label(), "error", err)
	} else {
		l.logger.Info("query stopped", "query", q.Label())
	}
}

func (l eventLog) TriggerFinished(q *reporter.Query, t reporter.Trigger) {
	level, message := slog.LevelInfo, "batch done"
	if t.Outcome == reporter.OutcomeFailed {
		level, message = slog.LevelError, "batch failed"
	}
	if t.Outcome == reporter.OutcomeIdle || !l.logger.Enabled(context.Background(), level) {
		return
	}
	var rows, malformed, stateRows, late int64
	for _, source := range t.Sources {
		rows, malformed = rows+source.Rows, malformed+source.MalformedRows.Value
	}
	for _, state := range t.State {
		stateRows, late = stateRows+state.RowsTotal, late+state.LateRows.Value
	}
	var slowest reporter.PhaseRun
	for _, run := range t.Phases {
		if run.Duration() >= slowest.Duration() {
			slowest = run
		}
	}

	attrs := make([]slog.Attr, 0, 11)
	add := func(shown bool, attr slog.Attr) {
		if shown {
			attrs = append(attrs, attr)
		}
	}
	attrs = append(attrs, slog.String("query", q.Label()), slog.Int64("batch", t.BatchID), slog.Int64("rowsIn", rows))
	add(t.Sink.Rows.Known, slog.Int64("rowsOut", t.Sink.Rows.Value))
	attrs = append(attrs, slog.Float64("ms", float64(t.Duration().Microseconds()/100)/10), slog.String("slowest", string(slowest.Phase)))
	add(malformed > 0, slog.Int64("malformed", malformed))
	add(late > 0, slog.Int64("late", late))
	add(len(t.State) > 0, slog.Int64("stateRows", stateRows))
	add(t.Watermark.Known, slog.String("watermark", reporter.FormatTimestamp(t.Watermark.Value)))
	add(t.TraceID != "", slog.String(traceKey, t.TraceID))
	l.logger.LogAttrs(context.Background(), level, message, attrs...)
}
