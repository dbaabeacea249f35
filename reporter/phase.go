package reporter

import (
	"time"
)

// Phase names a timed part of a trigger. It is the key in durationMs, the
// span's name and the value of the phase label.
type Phase string

// TriggerExecution spans a whole trigger. The others are its children, in the
// order in which a micro-batch runs them; RunContinuous is a continuous epoch.
const (
	TriggerExecution Phase = "triggerExecution"
	GetOffset        Phase = "getOffset"
	WALCommit        Phase = "walCommit"
	GetBatch         Phase = "getBatch"
	QueryPlanning    Phase = "queryPlanning"
	AddBatch         Phase = "addBatch"
	CommitOffsets    Phase = "commitOffsets"
	RunContinuous    Phase = "runContinuous"
)

// latestOffsetKey is current Spark's name for GetOffset. durationMs has both.
const latestOffsetKey = "latestOffset"

// MicroBatchPhases returns the children of TriggerExecution in a micro-batch,
// in order.
func MicroBatchPhases() []Phase {
	return []Phase{GetOffset, WALCommit, GetBatch, QueryPlanning, AddBatch, CommitOffsets}
}

// Interval is a measured stretch of time. The zero value is absent.
type Interval struct {
	Start time.Time `json:"start,omitzero"`
	End   time.Time `json:"end,omitzero"`
}

// Known reports whether both ends were measured.
func (i Interval) Known() bool { return !i.Start.IsZero() && !i.End.IsZero() }

// Duration returns the interval's length, or 0 if it is absent or reversed.
func (i Interval) Duration() time.Duration {
	if !i.Known() {
		return 0
	}
	return max(0, i.End.Sub(i.Start))
}

// PhaseRun is one run of a phase. End is zero while it is in flight.
type PhaseRun struct {
	Phase Phase `json:"phase"`
	Interval
	// Err is what the phase returned, or describes its panic.
	Err error `json:"-"`
}

// Outcome says how a trigger ended. It is the value of the outcome label.
type Outcome string

// The outcomes of a trigger.
const (
	// OutcomeData is a batch that ran over new offsets.
	OutcomeData Outcome = "data"
	// OutcomeNoData is a batch that ran without new offsets, to expire state.
	OutcomeNoData Outcome = "no_data"
	// OutcomeIdle is a poll that found nothing to do and ran no batch.
	OutcomeIdle Outcome = "idle"
	// OutcomeFailed is a trigger that ended with an error.
	OutcomeFailed Outcome = "failed"
)

// Executed reports whether a batch ran and was committed.
func (o Outcome) Executed() bool { return o == OutcomeData || o == OutcomeNoData }
