package reporter

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"runtime/pprof"
	"slices"
	"strings"
	"testing"
	"time"
)

const ms = time.Millisecond

// recorder is a tracer that writes down what it hears.
type recorder struct {
	events   []string
	triggers []Trigger
	traces   []Trigger
	opened   []time.Time
}

func (r *recorder) QueryStarted(*Query, time.Time) { r.events = append(r.events, "started") }
func (r *recorder) PhaseStarted(_ *Query, p PhaseRun) {
	r.events = append(r.events, "+"+string(p.Phase))
}
func (r *recorder) PhaseEnded(_ *Query, p PhaseRun) { r.events = append(r.events, "-"+string(p.Phase)) }
func (r *recorder) QueryIdle(*Query, time.Time)     { r.events = append(r.events, "idle event") }
func (r *recorder) QueryTerminated(_ *Query, _ time.Time, err error) {
	r.events = append(r.events, fmt.Sprint("terminated ", err))
}
func (r *recorder) TriggerFinished(_ *Query, t Trigger) {
	r.events = append(r.events, string(t.Outcome))
	r.triggers = append(r.triggers, t)
}
func (r *recorder) OpenTrace(_ context.Context, _ *Query, _ int64, start time.Time) Trace {
	r.opened = append(r.opened, start)
	return r
}
func (r *recorder) ID() string { return fmt.Sprint("trace", len(r.opened)) }
func (r *recorder) StartPhase(ctx context.Context, _ int, _ PhaseRun) context.Context {
	return ctx
}
func (r *recorder) Finish(t Trigger) { r.traces = append(r.traces, t) }

type fixture struct {
	*ProgressReporter
	heard *recorder
	clock time.Time
}

func newFixture(config Config) *fixture {
	f := &fixture{heard: &recorder{}, clock: time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC)}
	config.Query.Name = "q"
	config.Now = func() time.Time { return f.clock }
	config.Observers = append(config.Observers, f.heard)
	f.ProgressReporter = New(config)
	f.Start()
	return f
}

func (f *fixture) advance(d time.Duration) { f.clock = f.clock.Add(d) }

func (f *fixture) phase(phase Phase, d time.Duration, err error) error {
	return f.ReportTimeTaken(context.Background(), phase, func(context.Context) error { f.advance(d); return err })
}

func (f *fixture) trigger(id int64, batch Batch) Report {
	f.StartTrigger(id)
	_ = f.phase(GetOffset, 0, nil)
	return f.FinishTrigger(context.Background(), batch)
}

func TestExecutedBatch(t *testing.T) {
	f := newFixture(Config{})
	f.trigger(0, Batch{Outcome: OutcomeIdle})
	f.advance(4 * time.Second)
	start := f.clock

	f.StartTrigger(0)
	_ = f.ReportTimeTaken(t.Context(), TriggerExecution, func(context.Context) error {
		_ = f.phase(GetOffset, 1600*time.Microsecond, nil)
		_ = f.phase(GetOffset, 1600*time.Microsecond, nil)
		return f.phase(AddBatch, 400*ms, nil)
	})
	f.clock = start.Add(500 * ms)
	report := f.FinishTrigger(t.Context(), Batch{
		Outcome:    OutcomeData,
		Sources:    []Source{{Rows: 100}, {Rows: 20}},
		State:      []State{{Name: "aggregate", SparkName: "stateStoreSave", RowsTotal: 3, CommitTime: 2500 * time.Microsecond}},
		Watermark:  Known(time.Unix(0, 0)),
		EventTimes: []EventTime{{}, {Rows: 1, Min: time.Unix(1, 0), Avg: time.Unix(2, 0), Max: time.Unix(3, 0)}},
		Observed:   []Observed{{Name: "m", Row: []byte(`{"n":2}`)}},
	})

	p := report.Progress
	if report.Notice != NoticeProgress || p != f.LastProgress() || report.TraceID != "trace1" {
		t.Fatalf("report %+v", report)
	}
	if want := map[string]int64{"getOffset": 3, "latestOffset": 3, "addBatch": 400, "triggerExecution": 403}; !maps.Equal(p.DurationMs, want) {
		t.Errorf("durationMs %v, want %v", p.DurationMs, want)
	}
	if p.BatchDuration != 500 || p.NumInputRows != 120 || p.InputRowsPerSecond != 30 || p.ProcessedRowsPerSecond != 240 || !p.Timestamp.Equal(start) {
		t.Errorf("totals: %+v", p)
	}
	if want := map[string]string{
		"watermark": "1970-01-01T00:00:00.000Z", "min": "1970-01-01T00:00:01.000Z", "avg": "1970-01-01T00:00:02.000Z", "max": "1970-01-01T00:00:03.000Z",
	}; !maps.Equal(p.EventTime, want) {
		t.Errorf("eventTime %v", p.EventTime)
	}
	if s := p.StateOperators[0]; s.OperatorName != "stateStoreSave" || s.NumRowsTotal != 3 || s.CommitTimeMs != 2 {
		t.Errorf("state %+v", s)
	}
	if p.Sink.NumOutputRows != -1 || string(p.ObservedMetrics["m"]) != `{"n":2}` {
		t.Errorf("sink %+v, observed %s", p.Sink, p.ObservedMetrics)
	}
	if !slices.Equal(f.heard.opened, []time.Time{start}) {
		t.Errorf("traces opened at %v, want one dated back to %v", f.heard.opened, start)
	}
	want := "started +getOffset -getOffset idle +triggerExecution +getOffset -getOffset +getOffset -getOffset +addBatch -addBatch -triggerExecution data"
	if got := strings.Join(f.heard.events, " "); got != want {
		t.Errorf("events %s", got)
	}

	f.trigger(1, Batch{Outcome: OutcomeNoData})
	if kept := f.heard.triggers[1].Phases[0]; kept.Duration() != 1600*time.Microsecond {
		t.Errorf("a later trigger changed a kept phase: %+v", kept)
	}
}

func TestFirstBatchHasNoInputRateAndAFiniteProcessedRate(t *testing.T) {
	p := newFixture(Config{}).trigger(0, Batch{Outcome: OutcomeData, Sources: []Source{{Rows: 3}}}).Progress
	if p.InputRowsPerSecond != 0 || p.ProcessedRowsPerSecond != 3000 {
		t.Errorf("rates %v and %v", p.InputRowsPerSecond, p.ProcessedRowsPerSecond)
	}
}

func TestIdleReports(t *testing.T) {
	f := newFixture(Config{})
	for i, step := range []struct {
		after    time.Duration
		outcome  Outcome
		notice   Notice
		buffered int
	}{
		{0, OutcomeIdle, NoticeNone, 1},
		{9999 * ms, OutcomeIdle, NoticeNone, 1},
		{ms, OutcomeIdle, NoticeIdle, 2},
		{9 * time.Second, OutcomeData, NoticeProgress, 3},
		{9 * time.Second, OutcomeIdle, NoticeNone, 3},
		{time.Second, OutcomeIdle, NoticeIdle, 4},
	} {
		f.advance(step.after)
		batch := Batch{Outcome: step.outcome}
		if step.outcome == OutcomeData {
			batch.State = []State{{RowsTotal: 5, RowsUpdated: 2, RowsDroppedByWatermark: 1, CommitTime: 7 * ms}}
		}
		if report := f.trigger(0, batch); report.Notice != step.notice || len(f.RecentProgress()) != step.buffered {
			t.Errorf("step %d: notice %d with %d buffered, want %+v", i, report.Notice, len(f.RecentProgress()), step)
		}
	}
	last := f.LastProgress()
	if s := last.StateOperators[0]; s.NumRowsTotal != 5 || s.CommitTimeMs != 7 || s.NumRowsUpdated != 0 || s.NumRowsDroppedByWatermark != 0 || last.Sink.NumOutputRows != 0 {
		t.Errorf("idle report %+v", last)
	}
	if idle := strings.Count(strings.Join(f.heard.events, ","), "idle event"); idle != 2 || len(f.heard.opened) != 1 {
		t.Errorf("%d idle events and %d traces, want 2 and 1", idle, len(f.heard.opened))
	}
}

func TestZeroIntervalReportsEveryIdleTriggerIntoABoundedBuffer(t *testing.T) {
	f := newFixture(Config{NumRecentProgressUpdates: 4, NoDataProgressEventInterval: Known(time.Duration(0))})
	for id := range int64(10) {
		f.trigger(id, Batch{})
	}
	if recent := f.RecentProgress(); len(recent) != 3 || recent[0].BatchID != 7 || recent[2].BatchID != 9 {
		t.Errorf("buffer %+v", recent)
	}
}

func TestFailureIsTracedAndNotBuffered(t *testing.T) {
	f := newFixture(Config{})
	cause := errors.New("no such folder")
	f.StartTrigger(0)
	err := f.phase(GetOffset, ms, cause)
	report := f.FinishTrigger(t.Context(), Batch{Outcome: OutcomeData, Err: err})
	f.Terminate(err)
	f.Terminate(nil)
	f.SetStatusMessage(StatusWaitingForData)

	if report != (Report{TraceID: "trace1"}) || f.LastProgress() != nil {
		t.Errorf("report %+v", report)
	}
	if len(f.heard.traces) != 1 || f.heard.traces[0].Outcome != OutcomeFailed || !errors.Is(f.heard.traces[0].Phases[0].Err, cause) {
		t.Errorf("traces %+v", f.heard.traces)
	}
	if s := f.Snapshot(); s.Active || !errors.Is(s.Err, cause) || s.Status != (Status{Message: "Terminated with exception: no such folder"}) {
		t.Errorf("snapshot %+v", s)
	}
}

func TestPanicInAPhaseIsRecordedAndContinues(t *testing.T) {
	f := newFixture(Config{})
	f.StartTrigger(0)
	func() {
		defer func() {
			if cause := recover(); cause != "boom" {
				t.Errorf("recovered %v", cause)
			}
		}()
		_ = f.ReportTimeTaken(t.Context(), AddBatch, func(context.Context) error { panic("boom") })
	}()
	f.Terminate(errors.New("panicked"))
	got := f.heard.triggers[0]
	if got.Outcome != OutcomeFailed || !strings.Contains(got.Phases[0].Err.Error(), "boom") || f.Snapshot().InFlight != nil {
		t.Errorf("trigger %+v", got)
	}
}

func TestStopInMidBatchEndsTheTraceAndCountsNothing(t *testing.T) {
	f := newFixture(Config{})
	f.StartTrigger(0)
	_ = f.phase(AddBatch, ms, context.Canceled)
	f.Terminate(nil)
	if len(f.heard.traces) != 1 || len(f.heard.triggers) != 0 || f.Status() != (Status{Message: StatusStopped}) {
		t.Errorf("%d traces, %d triggers, status %+v", len(f.heard.traces), len(f.heard.triggers), f.Status())
	}
}

func TestSnapshotWhileABatchHangs(t *testing.T) {
	f := newFixture(Config{Query: Query{Plan: []PlanNode{{Name: "read"}}}})
	f.trigger(6, Batch{Outcome: OutcomeData, Sources: []Source{{Name: "in", Lag: []Lag{{Rows: Known[int64](1)}}}}})
	f.StartTrigger(7)
	f.SetLag("in", []Lag{{Rows: Known[int64](9)}})
	f.SetStatusMessage(StatusProcessing)
	f.SetDataAvailable(true)
	hanging, release, done := make(chan context.Context), make(chan struct{}), make(chan error)
	go func() {
		done <- f.ReportTimeTaken(t.Context(), TriggerExecution, func(ctx context.Context) error {
			return f.ReportTimeTaken(ctx, AddBatch, func(ctx context.Context) error { hanging <- ctx; <-release; return nil })
		})
	}()
	ctx := <-hanging
	s := f.Snapshot()
	close(release)
	if err := <-done; err != nil {
		t.Fatal(err)
	}

	if !s.Active || s.BatchID != 7 || s.InFlight.Phase != AddBatch || s.Lag[0].Partitions[0].Rows.Value != 9 ||
		s.LastBatch.BatchID != 6 || len(s.Query.Plan) != 1 || s.Status != (Status{StatusProcessing, true, true}) {
		t.Errorf("snapshot %+v", s)
	}
	if phase, _ := pprof.Label(ctx, "phase"); phase != "addBatch" || TraceID(ctx) != "trace2" {
		t.Errorf("the body's context has phase %q and trace %q", phase, TraceID(ctx))
	}
}

// broken panics on every call, through its nil interface.
type broken struct{ Tracer }

func TestPanickingObserverHarmsNothing(t *testing.T) {
	var log bytes.Buffer
	f := newFixture(Config{Observers: []Observer{broken{}}, Logger: slog.New(slog.NewTextHandler(&log, nil))})
	report := f.trigger(0, Batch{Outcome: OutcomeData})
	f.Terminate(nil)
	if report.TraceID != "trace1" || len(f.heard.events) != 5 || strings.Count(log.String(), "an observer panicked") != 1 {
		t.Errorf("report %+v, events %v, log %s", report, f.heard.events, &log)
	}
}
