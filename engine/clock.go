package engine

import (
	"context"
	"slices"
	"sync"
	"time"
)

// Clock paces triggers, dates batches and times their phases. It is used from many goroutines.
type Clock interface {
	// Now never returns the zero time.
	Now() time.Time
	// SleepUntil returns nil once Now has reached t, or ctx's error if that ends first.
	SleepUntil(ctx context.Context, t time.Time) error
}

type systemClock struct{}

func (systemClock) Now() time.Time { return time.Now() }

func (systemClock) SleepUntil(ctx context.Context, t time.Time) error {
	timer := time.NewTimer(time.Until(t))
	defer timer.Stop()
	select {
	case <-timer.C:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

// ManualClock is a Clock for tests, which moves only when it is told to. A query with a
// ProcessingTime interval runs one trigger when it starts, and then sleeps on the clock:
//
//	clock.AwaitSleepers(ctx, 1) // the first trigger is over
//	clock.Advance(time.Second)
//	clock.AwaitSleepers(ctx, 1) // so is the second
type ManualClock struct {
	mu       sync.Mutex
	now      time.Time
	sleepers []*sleeper
	joined   chan struct{} // closed and replaced when a sleeper comes
}

type sleeper struct {
	until time.Time
	woken chan struct{}
}

// NewManualClock returns a clock that stands at start; the zero time means the Unix epoch.
func NewManualClock(start time.Time) *ManualClock {
	if start.IsZero() {
		start = time.Unix(0, 0)
	}
	return &ManualClock{now: start, joined: make(chan struct{})}
}

// Now returns the clock's time.
func (c *ManualClock) Now() time.Time {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.now
}

// Advance moves the clock by d. The sleepers whose time has come no longer count once it returns.
func (c *ManualClock) Advance(d time.Duration) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.now = c.now.Add(d)
	c.sleepers = slices.DeleteFunc(c.sleepers, func(s *sleeper) bool {
		due := !s.until.After(c.now)
		if due {
			close(s.woken)
		}
		return due
	})
}

// SleepUntil returns when the clock has been advanced to t, or ctx ends.
func (c *ManualClock) SleepUntil(ctx context.Context, t time.Time) error {
	c.mu.Lock()
	if !t.After(c.now) {
		c.mu.Unlock()
		return nil
	}
	self := &sleeper{until: t, woken: make(chan struct{})}
	c.sleepers = append(c.sleepers, self)
	close(c.joined)
	c.joined = make(chan struct{})
	c.mu.Unlock()

	select {
	case <-self.woken:
		return nil
	case <-ctx.Done():
		c.mu.Lock()
		defer c.mu.Unlock()
		c.sleepers = slices.DeleteFunc(c.sleepers, func(s *sleeper) bool { return s == self })
		return ctx.Err()
	}
}

// AwaitSleepers returns when at least n goroutines sleep on the clock, or ctx ends.
func (c *ManualClock) AwaitSleepers(ctx context.Context, n int) error {
	for {
		c.mu.Lock()
		enough, joined := len(c.sleepers) >= n, c.joined
		c.mu.Unlock()
		if enough {
			return nil
		}
		select {
		case <-joined:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}
