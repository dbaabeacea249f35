package execution

import (
	"encoding/json"
	"slices"

	"github.com/sparkline/sparkline/reporter"
)

// watermarkInputsKey holds, in the offsets' conf, what the guard idleTimeout knew before the batch.
const watermarkInputsKey = "sparkline.watermark.inputs"

// watermarkTracker makes the global watermark from those of the operators. As in Spark, only the global one
// survives a restart and each operator's starts again from the epoch, unless an input has an idle timeout.
type watermarkTracker struct {
	useMax   bool
	globalMs int64
	// idleTimeoutsMs has an entry for each operator, which is 0 if it is never idle.
	idleTimeoutsMs []int64
	inputs         []watermarkInput
}

// watermarkInput is what is known of one watermark operator.
type watermarkInput struct {
	WatermarkMs int64 `json:"watermarkMs"`
	// ActiveMs is the time of the last batch in which it saw an event time, or else of its first batch.
	ActiveMs *int64 `json:"activeMs"`
}

// newWatermarkTracker goes on from what saved gave, if that is of as many operators.
func newWatermarkTracker(useMax bool, globalMs int64, idleTimeoutsMs []int64, saved string) watermarkTracker {
	w := watermarkTracker{useMax: useMax, globalMs: globalMs, idleTimeoutsMs: idleTimeoutsMs}
	if !w.guarded() || json.Unmarshal([]byte(saved), &w.inputs) != nil || len(w.inputs) != len(idleTimeoutsMs) {
		w.inputs = make([]watermarkInput, len(idleTimeoutsMs))
	}
	return w
}

func (w *watermarkTracker) guarded() bool {
	return slices.ContainsFunc(w.idleTimeoutsMs, func(ms int64) bool { return ms > 0 })
}

// saved returns what must survive a restart besides the global watermark, or "".
func (w *watermarkTracker) saved() string {
	if !w.guarded() {
		return ""
	}
	encoded, _ := json.Marshal(w.inputs) // numbers cannot fail
	return string(encoded)
}

// advance takes in each operator's newest event time less its delay, where it saw any in the batch of that time.
func (w *watermarkTracker) advance(seen []reporter.Optional[int64], batchMs int64) {
	for i, candidate := range seen {
		input := &w.inputs[i]
		if candidate.Known {
			input.WatermarkMs = max(input.WatermarkMs, candidate.Value)
		}
		if candidate.Known || input.ActiveMs == nil {
			input.ActiveMs = &batchMs
		}
	}
	w.choose(batchMs)
}

// passTime lets inputs fall idle at a time when no source has new rows. With rows waiting, only their batch can tell.
func (w *watermarkTracker) passTime(nowMs int64) {
	if w.guarded() {
		w.choose(nowMs)
	}
}

func (w *watermarkTracker) isIdle(input int, nowMs int64) bool {
	timeout, active := w.idleTimeoutsMs[input], w.inputs[input].ActiveMs
	return timeout > 0 && active != nil && nowMs-*active >= timeout
}

// choose takes the least watermark of the inputs that are not idle, and the greatest if all are.
func (w *watermarkTracker) choose(nowMs int64) {
	var least reporter.Optional[int64]
	var chosen int64
	for i, input := range w.inputs {
		chosen = max(chosen, input.WatermarkMs)
		if !w.isIdle(i, nowMs) && (!least.Known || input.WatermarkMs < least.Value) {
			least = reporter.Known(input.WatermarkMs)
		}
	}
	if least.Known && !w.useMax {
		chosen = least.Value
	}
	w.globalMs = max(w.globalMs, chosen)
}
