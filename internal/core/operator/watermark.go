package operator

import (
	"math"
	"slices"
	"sync"
	"time"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/datetime"
	"github.com/sparkline/sparkline/internal/core/plan"
	"github.com/sparkline/sparkline/internal/core/state"
	"github.com/sparkline/sparkline/internal/core/vector"
	"github.com/sparkline/sparkline/reporter"
)

// Watermark measures the event times that pass. It drops nothing.
type Watermark struct {
	node *plan.Node
	op   *plan.Watermark

	mu      sync.Mutex
	batch   timeStats
	horizon int64                    // the latest event time that counts in this batch
	future  int64                    // the rows beyond it
	newest  reporter.Optional[int64] // of all batches, in microseconds
}

// timeStats summarises event times in microseconds.
type timeStats struct {
	rows     int64
	min, max int64
	sum      float64
	lateness reporter.Lateness
}

func noTimes() timeStats { return timeStats{min: math.MaxInt64, max: math.MinInt64} }

func (w *Watermark) BeginBatch(times Times) {
	w.batch, w.horizon, w.future = noTimes(), state.Never, 0
	w.op.Newest.Store(math.MinInt64)
	if w.op.MaxFutureSkewMs > 0 {
		w.horizon = micros(times.Batch + w.op.MaxFutureSkewMs)
	}
}

// IdleTimeoutMs returns 0 if the input never counts as idle.
func (w *Watermark) IdleTimeoutMs() int64 { return w.op.IdleTimeoutMs }

func (w *Watermark) Pusher(link Link) Pusher {
	at := w.node.Output().Index(w.op.Time.Column)
	var plausible []int64
	return Pusher{Push: func(in *vector.Chunk) error {
		times := timesOf(in.Columns[at])
		if w.horizon == state.Never {
			w.measure(times, in.Rows)
		} else {
			plausible = w.dropFuture(append(plausible[:0], times.micros[:in.Rows]...))
			w.measure(eventTimes{plausible}, len(plausible))
		}
		return link.Emit(in)
	}}
}

// dropFuture removes and counts the times beyond the horizon.
func (w *Watermark) dropFuture(times []int64) []int64 {
	kept := slices.DeleteFunc(times, func(at int64) bool { return at > w.horizon && at != state.Never })
	w.mu.Lock()
	defer w.mu.Unlock()
	w.future += int64(len(times) - len(kept))
	return kept
}

func (w *Watermark) measure(times eventTimes, rows int) {
	seen, newest := noTimes(), int64(math.MinInt64)
	w.mu.Lock()
	if w.newest.Known {
		newest = w.newest.Value
	}
	w.mu.Unlock()
	for row := range int32(rows) {
		micros := times.at(row)
		if micros == state.Never { // Spark's figures count a NULL as the epoch
			micros = 0
		} else {
			newest = max(newest, micros)
			seen.lateness.Add(newest - micros)
		}
		seen.min, seen.max, seen.sum = min(seen.min, micros), max(seen.max, micros), seen.sum+float64(micros)
	}
	w.mu.Lock()
	defer w.mu.Unlock()
	all := &w.batch
	all.rows, all.sum, all.min, all.max = all.rows+int64(rows), all.sum+seen.sum, min(all.min, seen.min), max(all.max, seen.max)
	all.lateness.Merge(&seen.lateness)
	for shared := w.op.Newest.Load(); shared < seen.max && !w.op.Newest.CompareAndSwap(shared, seen.max); {
		shared = w.op.Newest.Load()
	}
	if !w.newest.Known || newest > w.newest.Value {
		w.newest = reporter.Known(newest)
	}
}

// Result describes the batch's event times, and gives the watermark, in milliseconds, that they alone call for.
func (w *Watermark) Result() (reporter.EventTime, reporter.Optional[int64]) {
	seen := w.batch
	result := reporter.EventTime{Rows: seen.rows, Lateness: &seen.lateness}
	if w.op.MaxFutureSkewMs > 0 {
		result.FutureRows = reporter.Known(w.future)
	}
	millis := func(micros int64) int64 { return datetime.FloorDiv(micros, datetime.MicrosPerMilli) }
	if seen.rows > 0 {
		result.Min, result.Max = time.UnixMilli(millis(seen.min)), time.UnixMilli(millis(seen.max))
		result.Avg = time.UnixMilli(millis(int64(math.Round(seen.sum / float64(seen.rows)))))
	}
	if newest := w.op.Newest.Load(); newest > math.MinInt64 {
		return result, reporter.Known(millis(newest) - w.op.DelayMs)
	}
	return result, reporter.Optional[int64]{}
}

// eventTimes reads a timestamp column, or the ends of a column of windows. The zero value has no times.
type eventTimes struct{ micros []int64 }

func timesOf(column *vector.Vector) eventTimes {
	values := column
	if column.Kind() == data.KindStruct {
		values = column.Child(1)
	}
	micros := vector.Values[int64](values)
	if column.MayHaveNulls() || values.MayHaveNulls() {
		micros = slices.Clone(micros)
		for row := range micros {
			if column.IsNull(row) || values.IsNull(row) {
				micros[row] = state.Never
			}
		}
	}
	return eventTimes{micros}
}

// timesAt is timesOf for the column at a position, which is negative if there is none.
func timesAt(columns []*vector.Vector, at int) eventTimes {
	if at < 0 {
		return eventTimes{}
	}
	return timesOf(columns[at])
}

// at returns a row's time, or state.Never: a row without one is never late and never expires.
func (t *eventTimes) at(row int32) int64 {
	if int(row) >= len(t.micros) {
		return state.Never
	}
	return t.micros[row]
}

// onTime returns, in the memory of rows, those of n rows whose time is after a watermark in milliseconds.
func (t *eventTimes) onTime(rows []int32, n int, watermarkMs int64) []int32 {
	rows, kept, limit := sized(rows, n), 0, micros(watermarkMs)
	for row := range int32(n) {
		if rows[kept] = row; t.at(row) > limit {
			kept++
		}
	}
	return rows[:kept]
}

// micros converts milliseconds, and stays below state.Never.
func micros(ms int64) int64 {
	const limit = math.MaxInt64 / datetime.MicrosPerMilli
	return max(-limit, min(ms, limit)) * datetime.MicrosPerMilli
}
