// Package bus delivers events to users' listeners. Each listener has a bounded queue of
// its own, so that one that is slow or panics harms neither queries nor other listeners.
package bus

import (
	"context"
	"fmt"
	"log/slog"
	"reflect"
	"runtime/debug"
	"slices"
	"sync"
)

// Capacity is the number of events that may wait for one listener before reports are dropped.
const Capacity = 10_000

// Bus holds listeners of type L. It has a goroutine only while a listener has events waiting.
type Bus[L any] struct {
	logger *slog.Logger
	mu     sync.Mutex
	queues []*queue[L] // replaced, never changed
}

// New returns a bus with no listeners.
func New[L any](logger *slog.Logger) *Bus[L] { return &Bus[L]{logger: logger} }

// Add registers a listener, for the events from now on.
func (b *Bus[L]) Add(listener L) {
	b.mu.Lock()
	defer b.mu.Unlock()
	logger := b.logger.With("listener", fmt.Sprintf("%T", listener))
	b.queues = append(slices.Clip(b.queues), &queue[L]{listener: listener, logger: logger})
}

// Remove unregisters a listener. It still gets the events that were posted before.
func (b *Bus[L]) Remove(listener L) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !reflect.ValueOf(listener).Comparable() {
		b.logger.Warn("a listener that cannot be compared cannot be removed; add and remove a pointer to it", "listener", fmt.Sprintf("%T", listener))
		return
	}
	b.queues = slices.DeleteFunc(slices.Clone(b.queues), func(q *queue[L]) bool { return any(q.listener) == any(listener) })
}

func (b *Bus[L]) current() []*queue[L] {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.queues
}

// Post queues an event that no listener may miss. It never blocks.
func (b *Bus[L]) Post(event func(L)) {
	for _, q := range b.current() {
		q.push(event, false)
	}
}

// Offer queues an event for each listener whose queue has room. It never blocks.
func (b *Bus[L]) Offer(event func(L)) {
	for _, q := range b.current() {
		q.push(event, true)
	}
}

// Reserve holds back what is posted from now on until the returned function has delivered an
// event to the listener. That function calls the listeners itself, not through their queues,
// so it may be called from within a listener. It must be called, once.
func (b *Bus[L]) Reserve() (deliver func(event func(L))) {
	queues := b.current()
	delivered := make(chan struct{})
	for _, q := range queues {
		q.push(func(L) { <-delivered }, false)
	}
	return func(event func(L)) {
		defer close(delivered)
		for _, q := range queues {
			q.call(event)
		}
	}
}

// Flush waits until the listeners have handled what was posted before.
func (b *Bus[L]) Flush(ctx context.Context) error {
	for _, q := range b.current() {
		reached := make(chan struct{})
		q.push(func(L) { close(reached) }, false)
		select {
		case <-reached:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return nil
}

type queue[L any] struct {
	listener L
	logger   *slog.Logger

	mu       sync.Mutex
	waiting  []func(L)
	draining bool
	dropped  int
}

func (q *queue[L]) push(event func(L), droppable bool) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if droppable && len(q.waiting) >= Capacity {
		if q.dropped++; q.dropped == 1 {
			q.logger.Warn("a listener is too slow; it misses progress and idle events until its queue has room", "capacity", Capacity)
		}
		return
	}
	q.waiting = append(q.waiting, event)
	if !q.draining {
		q.draining = true
		go q.drain()
	}
}

func (q *queue[L]) pop() func(L) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if len(q.waiting) == 0 {
		if q.dropped > 0 {
			q.logger.Warn("a slow listener has caught up", "missedEvents", q.dropped)
		}
		q.waiting, q.draining, q.dropped = nil, false, 0
		return nil
	}
	event := q.waiting[0]
	q.waiting[0], q.waiting = nil, q.waiting[1:]
	return event
}

func (q *queue[L]) drain() {
	var event func(L)
	defer func() {
		if event != nil { // the listener called runtime.Goexit
			go q.drain()
		}
	}()
	for event = q.pop(); event != nil; event = q.pop() {
		q.call(event)
	}
}

func (q *queue[L]) call(event func(L)) {
	defer func() {
		if cause := recover(); cause != nil {
			q.logger.Error("a listener panicked; queries go on", "panic", fmt.Sprint(cause), "stack", string(debug.Stack()))
		}
	}()
	event(q.listener)
}
