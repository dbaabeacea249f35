package reporter

import (
	"iter"
	"math"
	"math/bits"
)

const (
	// firstLatenessMicros is the first bucket's bound, 2^-3 s. Each later bound
	// is twice the one before, so the buckets are also those of a native histogram.
	firstLatenessMicros = 125_000
	// latenessBuckets is enough for any int64 of microseconds.
	latenessBuckets = 48
)

// Lateness counts rows by how far their event time was behind the newest one
// seen. The zero value is empty. It is not safe for concurrent use: give each
// worker its own and Merge them.
type Lateness struct {
	counts    [latenessBuckets]uint64
	sumMicros float64
}

// Add counts one row that was this many microseconds behind. A row that was
// not behind counts as 0. Add is cheap enough to call for every row.
func (l *Lateness) Add(micros int64) {
	if micros <= 0 {
		l.counts[0]++
		return
	}
	l.counts[bits.Len64(uint64(micros-1)/firstLatenessMicros)]++
	l.sumMicros += float64(micros)
}

// Merge adds other's rows to l.
func (l *Lateness) Merge(other *Lateness) {
	for i, n := range other.counts {
		l.counts[i] += n
	}
	l.sumMicros += other.sumMicros
}

// Count returns the number of rows counted.
func (l *Lateness) Count() uint64 {
	var total uint64
	for _, n := range l.counts {
		total += n
	}
	return total
}

// SumSeconds returns the total lateness of the rows counted.
func (l *Lateness) SumSeconds() float64 { return l.sumMicros / 1e6 }

// Buckets yields, in ascending order, each bucket's inclusive upper bound in
// seconds and the number of rows in that bucket alone.
func (l *Lateness) Buckets() iter.Seq2[float64, uint64] {
	return func(yield func(float64, uint64) bool) {
		for i, n := range l.counts {
			if !yield(math.Ldexp(firstLatenessMicros/1e6, i), n) {
				return
			}
		}
	}
}
