package reporter

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/pprof"
	"slices"
	"sync"
	"sync/atomic"
	"time"
)

// DefaultNumRecentProgressUpdates is Spark's bound on the progress buffer.
const DefaultNumRecentProgressUpdates = 100

const defaultIdleInterval = 10 * time.Second

// Config sets up a ProgressReporter.
type Config struct {
	Query     Query
	Observers []Observer
	// Now is the trigger clock, which times every phase. The default is
	// time.Now. It must not return the zero time.
	Now func() time.Time
	// NumRecentProgressUpdates bounds the progress buffer, which as in Spark
	// holds one report fewer, though always the last. Below 1 it is the default.
	NumRecentProgressUpdates int
	// NoDataProgressEventInterval is the least time from any report to an idle
	// one. If it is absent it is 10 seconds; 0 reports every idle trigger.
	NoDataProgressEventInterval Optional[time.Duration]
	// Refresh is called before each snapshot, from any goroutine, and may call SetLag. It may be nil.
	Refresh func()
	// Logger hears of observers' panics. The default is slog.Default().
	Logger *slog.Logger
}

// Notice says which event a trigger owes to the query's listeners.
type Notice uint8

// What listeners get after a trigger.
const (
	NoticeNone Notice = iota
	NoticeProgress
	NoticeIdle
)

// Report is the result of FinishTrigger.
type Report struct {
	Notice Notice
	// Progress is what was added to the buffer, or nil. It is always set with
	// NoticeProgress and NoticeIdle.
	Progress *StreamingQueryProgress
	// TraceID is the trigger's, or empty.
	TraceID string
}

// ProgressReporter times the triggers of one run of a query, keeps its status
// and recent progress, and tells the observers.
//
// Start, StartTrigger, ReportTimeTaken, FinishTrigger and Terminate belong to
// the execution and must not be called concurrently with each other. All other
// methods are safe from any goroutine and never wait for a phase or an observer.
type ProgressReporter struct {
	query        *Query
	label        string
	now          func() time.Time
	refresh      func()
	retention    int
	idleInterval time.Duration
	out          fanout

	// These belong to the execution's goroutine.
	triggerOpen   bool
	triggerStart  time.Time
	previousStart time.Time
	execution     Interval // of TriggerExecution, if it was timed
	phases        []PhaseRun
	lastReportAt  time.Time
	lastState     []State

	mu         sync.Mutex
	status     Status
	batchID    int64
	startedAt  time.Time
	endedAt    time.Time
	terminated bool
	inFlight   []PhaseRun
	recent     []*StreamingQueryProgress
	lag        []SourceLag
	lastBatch  *Trigger
	err        error
	// earlyRetries holds those from before Start.
	earlyRetries []string
}

// New returns a reporter whose status is StatusInitializing.
func New(config Config) *ProgressReporter {
	r := &ProgressReporter{
		query:        &config.Query,
		label:        config.Query.Label(),
		now:          config.Now,
		refresh:      config.Refresh,
		retention:    config.NumRecentProgressUpdates,
		idleInterval: defaultIdleInterval,
		status:       Status{Message: StatusInitializing},
		out: fanout{
			query:     &config.Query,
			observers: slices.Clone(config.Observers),
			panicked:  make([]atomic.Bool, len(config.Observers)),
			logger:    cmp.Or(config.Logger, slog.Default()),
		},
	}
	if r.now == nil {
		r.now = time.Now
	}
	if r.retention < 1 {
		r.retention = DefaultNumRecentProgressUpdates
	}
	if config.NoDataProgressEventInterval.Known {
		r.idleInterval = config.NoDataProgressEventInterval.Value
	}
	return r
}

// Start tells the observers that the query has started, and returns when. Call
// it once, before the first trigger.
func (r *ProgressReporter) Start() time.Time {
	at := r.now()
	r.out.each(func(o Observer) { o.QueryStarted(r.query, at) })
	r.mu.Lock()
	r.startedAt = at
	early := r.earlyRetries
	r.earlyRetries = nil
	r.mu.Unlock()
	eachOf(&r.out, func(s Sampler) { s.Sample(r.query, r.Snapshot) })
	for _, service := range early {
		r.Retried(service)
	}
	return at
}

// StartTrigger begins a trigger that will run the given batch, if it runs any.
func (r *ProgressReporter) StartTrigger(batchID int64) {
	r.abandonTrigger()
	r.triggerOpen = true
	r.previousStart, r.triggerStart = r.triggerStart, r.now()
	r.execution = Interval{}
	r.phases = r.phases[:0]

	r.mu.Lock()
	defer r.mu.Unlock()
	r.batchID = batchID
	r.status.IsTriggerActive = true
}

var errPhaseExited = errors.New("the phase's goroutine exited")

// ReportTimeTaken runs body as a phase of the current trigger and returns its
// error. The one measurement gives the durationMs entry, the span and the
// histogram sample; the runs of a repeated phase are summed. A panic is
// recorded as the phase's failure and then continues.
//
// Other phases nest in TriggerExecution. If that is not timed, it runs from
// StartTrigger to FinishTrigger. After getOffset, body's context carries the
// phase's span and [TraceID]. CPU profiles get the labels query and phase.
// Outside a trigger, body runs untimed.
func (r *ProgressReporter) ReportTimeTaken(ctx context.Context, phase Phase, body func(context.Context) error) (err error) {
	if !r.triggerOpen {
		return body(ctx)
	}
	run := PhaseRun{Phase: phase, Interval: Interval{Start: r.now()}}
	index := len(r.phases)
	bodyCtx := ctx
	if phase == TriggerExecution {
		r.execution.Start = cmp.Or(r.execution.Start, run.Start)
	} else {
		r.phases = append(r.phases, run)
		if phase != GetOffset {
			r.out.openTraces(ctx, r.batchID, r.executionStart())
		}
		bodyCtx = r.out.phaseContext(ctx, index, run)
	}
	r.mu.Lock()
	r.inFlight = append(r.inFlight, run)
	r.mu.Unlock()
	r.out.each(func(o Observer) { o.PhaseStarted(r.query, run) })

	run.Err = errPhaseExited
	defer func() {
		cause := recover()
		if cause != nil {
			run.Err = fmt.Errorf("panic in %s: %v", phase, cause)
		}
		r.endPhase(index, run)
		if cause != nil {
			panic(cause)
		}
	}()
	pprof.Do(bodyCtx, pprof.Labels("query", r.label, "phase", string(phase)), func(ctx context.Context) {
		err = body(ctx)
	})
	run.Err = err
	return err
}

func (r *ProgressReporter) endPhase(index int, run PhaseRun) {
	run.End = r.now()
	if run.Phase == TriggerExecution {
		r.execution.End = run.End
	} else if index < len(r.phases) {
		r.phases[index] = run
	}
	r.mu.Lock()
	r.inFlight = r.inFlight[:len(r.inFlight)-1]
	r.mu.Unlock()
	r.out.each(func(o Observer) { o.PhaseEnded(r.query, run) })
}

func (r *ProgressReporter) executionStart() time.Time {
	return cmp.Or(r.execution.Start, r.triggerStart)
}

// FinishTrigger ends the current trigger, after its phases have returned.
//
// An executed batch adds a report to the buffer and owes listeners a progress
// event. An idle trigger adds one if there has been none, and then owes
// nothing, or if the last is NoDataProgressEventInterval old, and then owes an
// idle event. A failed trigger adds none and is always traced.
func (r *ProgressReporter) FinishTrigger(ctx context.Context, batch Batch) Report {
	if !r.triggerOpen {
		return Report{}
	}
	end := r.now()
	if batch.Err != nil {
		batch.Outcome = OutcomeFailed
	}
	batch.Outcome = cmp.Or(batch.Outcome, OutcomeIdle)
	if batch.Outcome != OutcomeIdle {
		r.out.openTraces(ctx, r.batchID, r.executionStart())
	}
	t := r.closeTrigger(batch, end)

	notice := NoticeNone
	switch {
	case t.Outcome.Executed():
		notice = NoticeProgress
		r.lastState = t.State
		t.Progress = r.newProgress(&t, end)
	case t.Outcome == OutcomeFailed:
	case r.lastReportAt.IsZero():
		t.Progress = r.newProgress(&t, end)
	case end.Sub(r.lastReportAt) >= r.idleInterval:
		notice = NoticeIdle
		t.Progress = r.newProgress(&t, end)
	}
	if t.Progress != nil {
		r.lastReportAt = end
	}

	r.out.finishTraces(t)
	r.record(&t)
	r.out.each(func(o Observer) { o.TriggerFinished(r.query, t) })
	if notice == NoticeIdle {
		r.out.each(func(o Observer) { o.QueryIdle(r.query, r.triggerStart) })
	}
	return Report{Notice: notice, Progress: t.Progress, TraceID: t.TraceID}
}

func (r *ProgressReporter) closeTrigger(batch Batch, end time.Time) Trigger {
	r.triggerOpen = false
	t := Trigger{
		Batch: batch, BatchID: r.batchID, Phases: r.phases, TraceID: r.out.traceID,
		Interval: Interval{Start: r.executionStart(), End: cmp.Or(r.execution.End, end)},
	}
	if batch.Outcome != OutcomeIdle {
		t.Phases = slices.Clone(r.phases)
	}
	return t
}

// abandonTrigger ends the spans of a trigger that was never finished.
func (r *ProgressReporter) abandonTrigger() {
	if r.triggerOpen {
		r.out.finishTraces(r.closeTrigger(Batch{}, r.now()))
	}
}

// record makes a finished trigger visible to other goroutines.
func (r *ProgressReporter) record(t *Trigger) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.status.IsTriggerActive = false
	for i := range t.Sources {
		r.setLag(t.Sources[i].Name, t.Sources[i].Lag)
	}
	if t.Err != nil {
		r.err = t.Err
	}
	if t.Outcome.Executed() {
		kept := *t
		r.lastBatch = &kept
	}
	if t.Progress != nil {
		if len(r.recent) == max(1, r.retention-1) {
			r.recent[0] = nil
			r.recent = r.recent[1:]
		}
		r.recent = append(r.recent, t.Progress)
	}
}

// Terminate ends the run: cleanly if err is nil. A trigger that is still open
// fails with err; after a clean stop it is not counted, so an execution that
// is stopped in mid-batch skips FinishTrigger. Later calls do nothing.
func (r *ProgressReporter) Terminate(err error) {
	if r.terminated {
		return
	}
	status := Status{Message: StatusStopped}
	if err != nil {
		status.Message = statusFailedPrefix + err.Error()
		r.FinishTrigger(context.Background(), Batch{Err: err})
	}
	r.abandonTrigger()

	at := r.now()
	r.mu.Lock()
	r.status, r.terminated, r.endedAt = status, true, at
	if err != nil {
		r.err = err
	}
	r.mu.Unlock()
	r.out.each(func(o Observer) { o.QueryTerminated(r.query, at, err) })
}
