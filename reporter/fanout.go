package reporter

import (
	"context"
	"log/slog"
	"runtime/debug"
	"sync/atomic"
	"time"
)

// fanout calls observers and tracers, and contains their panics.
type fanout struct {
	query     *Query
	observers []Observer
	logger    *slog.Logger
	// panicked keeps an observer that fails on every poll from flooding the log.
	panicked []atomic.Bool
	traces   []openTrace
	traced   bool
	traceID  string
}

type openTrace struct {
	Trace
	observer int
}

func (f *fanout) each(call func(Observer)) {
	for i, observer := range f.observers {
		f.guard(i, func() { call(observer) })
	}
}

// eachOf calls the observers that implement an optional interface.
func eachOf[T Observer](f *fanout, call func(T)) {
	f.each(func(o Observer) {
		if able, ok := o.(T); ok {
			call(able)
		}
	})
}

func (f *fanout) guard(observer int, call func()) {
	defer func() {
		if cause := recover(); cause != nil && !f.panicked[observer].Swap(true) {
			f.logger.Error("an observer panicked; the query goes on, and its further panics are not logged",
				"query", f.query.Label(), "observer", observer, "panic", cause, "stack", string(debug.Stack()))
		}
	}()
	call()
}

// openTraces opens the trigger's traces unless they are open already.
func (f *fanout) openTraces(ctx context.Context, batchID int64, start time.Time) {
	if f.traced {
		return
	}
	f.traced = true
	for i, observer := range f.observers {
		tracer, ok := observer.(Tracer)
		if !ok {
			continue
		}
		f.guard(i, func() {
			trace := tracer.OpenTrace(ctx, f.query, batchID, start)
			f.traces = append(f.traces, openTrace{trace, i})
			if f.traceID == "" {
				f.traceID = trace.ID()
			}
		})
	}
}

// phaseContext returns ctx with the phase's span and the trace id, if a trace is open.
func (f *fanout) phaseContext(ctx context.Context, index int, run PhaseRun) context.Context {
	for _, trace := range f.traces {
		f.guard(trace.observer, func() {
			if traced := trace.StartPhase(ctx, index, run); traced != nil {
				ctx = traced
			}
			if messages, ok := trace.Trace.(MessageTrace); ok {
				ctx = withMessageTrace(ctx, messages)
			}
		})
	}
	if f.traceID != "" {
		ctx = context.WithValue(ctx, traceIDKey{}, f.traceID)
	}
	return ctx
}

func (f *fanout) finishTraces(t Trigger) {
	for _, trace := range f.traces {
		f.guard(trace.observer, func() { trace.Finish(t) })
	}
	f.traces, f.traced, f.traceID = nil, false, ""
}
