package reporter

import (
	"context"
	"time"
)

// Observer receives the events of any number of queries.
//
// Calls are made in line, so they must not block. Those for one run come in
// order, one at a time, with the same *Query; those for different runs may be
// concurrent. An observer must not change what it is given. A panic is logged
// and harms neither the query nor other observers. Embed [NopObserver] to
// handle only some events.
//
// The interface never gains a method. Further events have optional interfaces
// of their own: [Tracer], [Sampler] and [RetryObserver].
type Observer interface {
	// QueryStarted comes first.
	QueryStarted(q *Query, at time.Time)
	// PhaseStarted and PhaseEnded bracket each phase, TriggerExecution too. They
	// also come for idle polls, up to a hundred times a second: use them to show
	// what is in flight, and take samples from TriggerFinished.
	PhaseStarted(q *Query, run PhaseRun)
	PhaseEnded(q *Query, run PhaseRun)
	// TriggerFinished comes for every trigger, whatever its outcome. The Phases
	// of an idle trigger are valid only during the call; all else may be kept.
	TriggerFinished(q *Query, t Trigger)
	// QueryIdle comes when listeners get an idle event.
	QueryIdle(q *Query, at time.Time)
	// QueryTerminated comes last. err is nil after a clean stop.
	QueryTerminated(q *Query, at time.Time, err error)
}

// Trigger is a finished trigger.
type Trigger struct {
	Batch
	// BatchID is the batch that ran; for an idle trigger, the one that is next.
	BatchID int64
	// Missed counts the batches just before this one that ran but were never reported.
	Missed int64
	// Interval is that of TriggerExecution. It has no End if only the time of a failure is known.
	Interval
	// Phases holds each run of a child phase, in the order of their starts.
	Phases []PhaseRun
	// Reconstructed marks phases that were laid out from their durations,
	// because the producer did not measure when they started.
	Reconstructed bool
	// TraceID is in hexadecimal. It is empty if the trigger has no trace, or
	// one that was not sampled.
	TraceID string
	// Progress is set for every executed batch, and for an idle trigger that
	// added a report to the buffer.
	Progress *StreamingQueryProgress
}

// PhaseDuration returns the time spent in a phase, summed over its runs, and
// whether it ran.
func (t *Trigger) PhaseDuration(phase Phase) (total time.Duration, ran bool) {
	if phase == TriggerExecution {
		return t.Duration(), true
	}
	for _, run := range t.Phases {
		if run.Phase == phase {
			total += run.Duration()
			ran = true
		}
	}
	return total, ran
}

// NopObserver ignores every event.
type NopObserver struct{}

// QueryStarted does nothing.
func (NopObserver) QueryStarted(*Query, time.Time) {}

// PhaseStarted does nothing.
func (NopObserver) PhaseStarted(*Query, PhaseRun) {}

// PhaseEnded does nothing.
func (NopObserver) PhaseEnded(*Query, PhaseRun) {}

// TriggerFinished does nothing.
func (NopObserver) TriggerFinished(*Query, Trigger) {}

// QueryIdle does nothing.
func (NopObserver) QueryIdle(*Query, time.Time) {}

// QueryTerminated does nothing.
func (NopObserver) QueryTerminated(*Query, time.Time, error) {}

// Tracer is an Observer that also makes traces. The reporter opens and
// finishes a trace before any observer hears that the trigger has finished, so
// the order of the observers does not matter.
type Tracer interface {
	Observer
	// OpenTrace starts a trigger's trace, dated back to start. It is called once
	// the trigger is known not to be an idle poll.
	OpenTrace(ctx context.Context, q *Query, batchID int64, start time.Time) Trace
}

// Trace is the open trace of one trigger.
type Trace interface {
	// ID returns the trace id in hexadecimal, or "" if it is not sampled.
	ID() string
	// StartPhase opens the span of what will be Trigger.Phases[index], and
	// returns a context that carries it. Phases that started before the trace
	// was opened get no such call.
	StartPhase(ctx context.Context, index int, run PhaseRun) context.Context
	// Finish records the trigger and ends all its spans. t.Outcome is empty if
	// a clean stop cut the trigger short.
	Finish(t Trigger)
}

type traceIDKey struct{}

// TraceID returns the id of the batch's trace, given the context of a phase's
// body or one derived from it. It returns "" if there is no sampled trace, as
// during getOffset, when the trigger may still turn out to be idle.
func TraceID(ctx context.Context) string {
	id, _ := ctx.Value(traceIDKey{}).(string)
	return id
}
