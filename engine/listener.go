package engine

import (
	"time"

	"github.com/google/uuid"

	"github.com/sparkline/sparkline/reporter"
)

// StreamingQueryListener hears of the queries of a session. For each run it gets started, then
// progress and idle events, then terminated, in order and one at a time.
//
// OnQueryStarted is called by the goroutine that called Start, so it may overlap with the events
// of other runs. The rest come from a queue that each listener has to itself: one that is slow
// delays nothing else, and misses progress and idle events while 10,000 are waiting. A panic is
// logged and harms nothing. A listener may start and stop queries.
//
// The interface never gains a method; a further event would get an optional interface.
type StreamingQueryListener interface {
	OnQueryStarted(QueryStartedEvent)
	OnQueryProgress(QueryProgressEvent)
	OnQueryIdle(QueryIdleEvent)
	OnQueryTerminated(QueryTerminatedEvent)
}

// QueryStartedEvent says that a run has started.
type QueryStartedEvent struct {
	ID, RunID uuid.UUID
	Name      string
	Timestamp time.Time
}

// QueryProgressEvent reports a batch. Listeners must not change the report.
type QueryProgressEvent struct {
	Progress *reporter.StreamingQueryProgress
}

// QueryIdleEvent says that a run has had nothing to do for spark.sql.streaming.noDataProgressEventInterval.
type QueryIdleEvent struct {
	ID, RunID uuid.UUID
	Timestamp time.Time
}

// QueryTerminatedEvent says that a run has ended, and that its name and checkpoint are free.
type QueryTerminatedEvent struct {
	ID, RunID uuid.UUID
	// Exception is a *QueryError, or nil after a clean stop.
	Exception error
}

// NopListener ignores every event. Embed it to handle only some.
type NopListener struct{}

// OnQueryStarted does nothing.
func (NopListener) OnQueryStarted(QueryStartedEvent) {}

// OnQueryProgress does nothing.
func (NopListener) OnQueryProgress(QueryProgressEvent) {}

// OnQueryIdle does nothing.
func (NopListener) OnQueryIdle(QueryIdleEvent) {}

// OnQueryTerminated does nothing.
func (NopListener) OnQueryTerminated(QueryTerminatedEvent) {}
