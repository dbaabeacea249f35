package file

import (
	"slices"
	"sync"
	"time"

	"github.com/sparkline/sparkline/engine/connector"
)

// weight sums up some files.
type weight struct {
	bytes  int64
	oldest time.Time // zero if there are none
}

func (w weight) plus(other weight) weight {
	if w.oldest.IsZero() || !other.oldest.IsZero() && other.oldest.Before(w.oldest) {
		w.oldest = other.oldest
	}
	return weight{w.bytes + other.bytes, w.oldest}
}

// lagGauge holds the files that are known and not yet processed. It is safe for concurrent use.
type lagGauge struct {
	mu      sync.Mutex
	known   bool
	waiting weight
	running []runningBatch
}

type runningBatch struct {
	id int64
	weight
}

func (g *lagGauge) setWaiting(waiting weight) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting, g.known = waiting, true
}

func (g *lagGauge) begin(id int64, size weight) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running = append(g.running, runningBatch{id, size})
}

func (g *lagGauge) finish(id int64) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.running = slices.DeleteFunc(g.running, func(batch runningBatch) bool { return batch.id <= id })
}

func (g *lagGauge) read() []connector.Lag {
	g.mu.Lock()
	defer g.mu.Unlock()
	if !g.known {
		return nil
	}
	total := g.waiting
	for _, batch := range g.running {
		total = total.plus(batch.weight)
	}
	var age time.Duration
	if !total.oldest.IsZero() {
		age = max(0, time.Since(total.oldest))
	}
	return []connector.Lag{{Bytes: &total.bytes, Age: &age}}
}
