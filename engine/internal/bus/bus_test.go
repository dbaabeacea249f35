package bus

import (
	"log/slog"
	"runtime"
	"slices"
	"testing"
	"testing/synctest"
)

type recorder struct {
	gate chan struct{}
	seen []int
}

func event(n int) func(*recorder) {
	return func(r *recorder) {
		if r.gate != nil {
			<-r.gate
		}
		r.seen = append(r.seen, n)
	}
}

func newBus(listeners ...*recorder) *Bus[*recorder] {
	b := New[*recorder](slog.New(slog.DiscardHandler))
	for _, listener := range listeners {
		b.Add(listener)
	}
	return b
}

func TestASlowListenerMissesOnlyOfferedEvents(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		slow, quick := &recorder{gate: make(chan struct{})}, &recorder{}
		b := newBus(slow, quick)
		for n := range Capacity + 50 {
			b.Offer(event(n))
			synctest.Wait()
		}
		b.Post(event(-1))
		synctest.Wait()
		if len(quick.seen) != Capacity+51 {
			t.Errorf("the quick listener saw %d events", len(quick.seen))
		}
		close(slow.gate)
		synctest.Wait()
		if n := len(slow.seen); n != Capacity+2 || slow.seen[n-1] != -1 || !slices.IsSorted(slow.seen[:n-1]) {
			t.Errorf("the slow listener saw %d events, the last %d", n, slow.seen[n-1])
		}
	})
}

func TestAReservedEventComesFirst(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := &recorder{}
		b := newBus(r)
		deliver := b.Reserve()
		b.Post(event(2))
		synctest.Wait()
		deliver(event(1))
		synctest.Wait()
		if !slices.Equal(r.seen, []int{1, 2}) {
			t.Errorf("saw %v", r.seen)
		}
	})
}

func TestAQueueSurvivesPanicAndGoexit(t *testing.T) {
	kept, removed := &recorder{}, &recorder{}
	b := newBus(kept, removed)
	b.Remove(removed)
	b.Post(func(*recorder) { panic("listener") })
	b.Post(func(*recorder) { runtime.Goexit() })
	b.Post(event(1))
	if err := b.Flush(t.Context()); err != nil || !slices.Equal(kept.seen, []int{1}) || removed.seen != nil {
		t.Errorf("saw %v and %v, with error %v", kept.seen, removed.seen, err)
	}
}
