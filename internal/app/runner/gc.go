package runner

import (
	"runtime"
	"runtime/debug"
	"runtime/metrics"
)

// PaceCollector lets the heap grow by a quarter between collections, or by 16 MiB if that is more.
// A large heap is state without pointers, which is cheap to collect often; a small one is not.
func PaceCollector() {
	sample := []metrics.Sample{{Name: "/gc/heap/live:bytes"}}
	metrics.Read(sample)
	debug.SetGCPercent(gcPercent(sample[0].Value.Uint64()))
	// The next collection frees this object, and so sets the pace again.
	runtime.AddCleanup(new(*byte), func(struct{}) { PaceCollector() }, struct{}{})
}

func gcPercent(liveBytes uint64) int {
	const leastGrowth, leastHeap, leastPercent = 16 << 20, 4 << 20, 25
	return int(max(leastPercent, 100*leastGrowth/max(liveBytes, leastHeap)))
}
