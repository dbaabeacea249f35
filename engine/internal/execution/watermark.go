package execution

import "github.com/sparkline/sparkline/reporter"

// watermarkTracker makes the global watermark from those of the operators. As in Spark, only
// the global one survives a restart: each operator's starts again from the epoch.
type watermarkTracker struct {
	useMax    bool
	globalMs  int64
	operators []int64
}

// advance takes in each operator's newest event time less its delay, where it saw any.
func (w *watermarkTracker) advance(seen []reporter.Optional[int64]) {
	if len(seen) == 0 {
		return
	}
	if w.operators == nil {
		w.operators = make([]int64, len(seen))
	}
	chosen := int64(0)
	for i, candidate := range seen {
		if candidate.Known {
			w.operators[i] = max(w.operators[i], candidate.Value)
		}
		if i == 0 || (w.operators[i] > chosen) == w.useMax {
			chosen = w.operators[i]
		}
	}
	w.globalMs = max(w.globalMs, chosen)
}
