package reporter

import (
	"slices"
	"time"
)

// Snapshot is a query's state at one moment. Readers must not change what it
// refers to.
type Snapshot struct {
	Query Query
	// Status has no message if it is not known.
	Status Status
	// Active is true from Start to Terminate, which set the two times.
	Active             bool
	StartedAt, EndedAt time.Time
	// BatchID is that of the current or latest trigger.
	BatchID int64
	// InFlight is the innermost phase that is running, or nil.
	InFlight *PhaseRun
	// Lag holds the latest lag of each source that has reported one.
	Lag []SourceLag
	// LastBatch is the latest executed batch, or nil.
	LastBatch *Trigger
	// Err is the latest failure, or nil.
	Err error
	// HeardAt is when a query that runs elsewhere last gave a sign of life, and zero for one in this process.
	HeardAt time.Time
	// Silent marks an active query that has given none for too long.
	Silent bool
}

// Sampler is an Observer that shows figures which change while a batch hangs, such as lag.
type Sampler interface {
	Observer
	// Sample comes after QueryStarted. Any goroutine may call snapshot, outside the observer's own methods.
	Sample(q *Query, snapshot func() Snapshot)
}

// RetryObserver is an Observer that hears of the faults that a query rides out.
type RetryObserver interface {
	Observer
	// Retried says that a call to a service failed and will be tried again. It may come from any goroutine.
	Retried(q *Query, service string)
}

// SourceLag is one source's lag, by partition.
type SourceLag struct {
	Source     string `json:"source"`
	Partitions []Lag  `json:"partitions"`
}

// Snapshot returns the query's state now. It works while a batch hangs.
func (r *ProgressReporter) Snapshot() Snapshot {
	if r.refresh != nil {
		r.refresh()
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	s := Snapshot{
		Query: *r.query, Status: r.status,
		Active: !r.startedAt.IsZero() && !r.terminated, StartedAt: r.startedAt, EndedAt: r.endedAt,
		BatchID: r.batchID, Lag: slices.Clone(r.lag), LastBatch: r.lastBatch, Err: r.err,
	}
	if n := len(r.inFlight); n > 0 {
		innermost := r.inFlight[n-1]
		s.InFlight = &innermost
	}
	return s
}

// SetLag updates a source's lag in snapshots without waiting for the trigger
// to finish. The reporter keeps the slice; nil changes nothing.
func (r *ProgressReporter) SetLag(source string, lag []Lag) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.setLag(source, lag)
}

func (r *ProgressReporter) setLag(source string, lag []Lag) {
	if lag == nil {
		return
	}
	for i := range r.lag {
		if r.lag[i].Source == source {
			r.lag[i].Partitions = lag
			return
		}
	}
	r.lag = append(r.lag, SourceLag{Source: source, Partitions: lag})
}

// Retried counts a call to a service that failed and will be tried again.
func (r *ProgressReporter) Retried(service string) {
	r.mu.Lock()
	started := !r.startedAt.IsZero()
	if !started {
		r.earlyRetries = append(r.earlyRetries, service)
	}
	r.mu.Unlock()
	if started {
		eachOf(&r.out, func(o RetryObserver) { o.Retried(r.query, service) })
	}
}

// Status returns what the query is doing now.
func (r *ProgressReporter) Status() Status {
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.status
}

// SetStatusMessage sets the status's message, unless the run has ended.
func (r *ProgressReporter) SetStatusMessage(message string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.terminated {
		r.status.Message = message
	}
}

// SetDataAvailable sets the status's IsDataAvailable, unless the run has ended.
func (r *ProgressReporter) SetDataAvailable(available bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if !r.terminated {
		r.status.IsDataAvailable = available
	}
}

// LastProgress returns the newest report, or nil if there is none.
func (r *ProgressReporter) LastProgress() *StreamingQueryProgress {
	r.mu.Lock()
	defer r.mu.Unlock()
	if len(r.recent) == 0 {
		return nil
	}
	return r.recent[len(r.recent)-1]
}

// RecentProgress returns the buffered reports, oldest first.
func (r *ProgressReporter) RecentProgress() []*StreamingQueryProgress {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.Clone(r.recent)
}
