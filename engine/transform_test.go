package engine_test

import (
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/reporter"
)

// processorRig restarts a query from one checkpoint for each step, so every step also tests recovery.
type processorRig struct {
	*testing.T
	input      *memory.Stream
	clock      *engine.ManualClock
	checkpoint string
	processor  engine.Processor
	after      func(*engine.DataFrame) *engine.DataFrame
	last       *reporter.StreamingQueryProgress
}

func newProcessorRig(t *testing.T, p engine.Processor) *processorRig {
	return &processorRig{
		T: t, input: memory.NewStream("k STRING, ts TIMESTAMP, v BIGINT"), clock: engine.NewManualClock(second(1000)),
		checkpoint: t.TempDir(), processor: p, after: func(df *engine.DataFrame) *engine.DataFrame { return df },
	}
}

func (r *processorRig) writer(out *collector) engine.DataStreamWriter {
	df := newSession(r, engine.WithClock(r.clock)).ReadStream().From(r.input).WithWatermark("ts", "0 seconds")
	return r.after(df.GroupBy("k").TransformWithState(r.processor)).WriteStream().Option("checkpointLocation", r.checkpoint).Foreach(out)
}

func (r *processorRig) step(rows ...data.Row) []string {
	r.Helper()
	must(r, r.input.AddData(rows...))
	var out collector
	r.last = finish(r.T, r.writer(&out)).LastProgress()
	return out.take()
}

func TestProcessorKeepsValueListAndMapState(t *testing.T) {
	type summary struct{ Calls, Sum int64 }
	total, recent, seen := engine.ValueState[summary]{Name: "s"}, engine.ListState[int64]{Name: "s"}, engine.MapState[int64, int]{Name: "s"}
	rig := newProcessorRig(t, engine.Processor{
		Output: "k STRING, calls BIGINT, sum BIGINT, recent ARRAY<BIGINT>, seen INT",
		OnRows: func(g *engine.Group, rows []data.Row) error {
			s, _ := total.Get(g)
			s.Calls++
			for _, row := range rows {
				switch v := row[2].(int64); {
				case v == 0:
					total.Clear(g)
					recent.Clear(g)
					seen.Clear(g)
					return nil
				case v < 0:
					seen.Delete(g, -v)
					recent.Set(g, nil)
				default:
					n, _ := seen.Get(g, v)
					seen.Set(g, v, n+1)
					recent.Append(g, v)
					s.Sum += v
				}
			}
			total.Set(g, s)
			weight := 0
			for v, n := range maps.Collect(seen.All(g)) {
				weight += int(v) * n
			}
			g.Emit(data.Row{g.Key()[0], s.Calls, s.Sum, append([]int64{}, recent.Get(g)...), weight})
			return nil
		},
	})
	at := second(5)
	equal(t, "first", rig.step(data.Row{"a", at, 2}, data.Row{"b", at, 7}, data.Row{"a", at, 1}, data.Row{"a", at, 2}), []string{"0: [a 1 5 [2 1 2] 5] [b 1 7 [7] 7]"})
	equal(t, "second", rig.step(data.Row{"a", at, -2}, data.Row{"a", at, 4}, data.Row{"b", at, 0}), []string{"1: [a 2 9 [4] 5]"})
	stats := rig.last.StateOperators[0]
	equal(t, "state", []any{stats.OperatorName, stats.NumRowsTotal, stats.NumRowsUpdated, stats.NumRowsRemoved}, []any{"transformWithStateExec", int64(1), int64(1), int64(1)})
	equal(t, "third", rig.step(data.Row{"b", at, 3}), []string{"2: [b 1 3 [3] 3]"})
}

// silence emits a key once ten seconds have passed without a row of it.
func silence(mode engine.TimeMode) engine.Processor {
	return engine.Processor{
		Output: "k STRING, at TIMESTAMP", TimeMode: mode,
		OnRows: func(g *engine.Group, rows []data.Row) error {
			for _, timer := range g.Timers() {
				g.DeleteTimer(timer)
			}
			from := g.ProcessingTime()
			if mode == engine.TimeModeEvent {
				from = rows[len(rows)-1][1].(time.Time)
			}
			g.SetTimer(from.Add(10 * time.Second))
			return nil
		},
		OnTimer: func(g *engine.Group, at time.Time) error {
			g.Emit(data.Row{g.Key()[0], at})
			return nil
		},
	}
}

func inSeconds(df *engine.DataFrame) *engine.DataFrame { return df.Select("k", "unix_seconds(at)") }

func TestEventTimeTimersFollowTheWatermark(t *testing.T) {
	rig := newProcessorRig(t, silence(engine.TimeModeEvent))
	rig.after = inSeconds
	equal(t, "set", rig.step(data.Row{"a", second(5), 1}, data.Row{"b", second(6), 1}), []string{"0: ", "1: "})
	equal(t, "moved and reached", rig.step(data.Row{"a", second(16), 1}), []string{"2: ", "3: [b 16]"})
	equal(t, "late", rig.step(data.Row{"c", second(1), 1}), []string{"4: "})
	equal(t, "dropped", rig.last.StateOperators[0].NumRowsDroppedByWatermark, 1)
	equal(t, "fired once", rig.step(data.Row{"d", second(99), 1}), []string{"5: ", "6: [a 26]"})
}

func TestProcessingTimeTimerFiresWithoutInput(t *testing.T) {
	rig := newProcessorRig(t, silence(engine.TimeModeProcessing))
	rig.after = inSeconds
	equal(t, "set", rig.step(data.Row{"a", second(5), 1}), []string{"0: "})

	var out collector
	query := start(t, rig.writer(&out).Trigger(engine.ProcessingTime(5*time.Second)))
	for _, want := range [][]string{nil, nil, {"1: [a 1010]"}, nil} {
		must(t, rig.clock.AwaitSleepers(t.Context(), 1))
		equal(t, rig.clock.Now().String(), out.take(), want)
		rig.clock.Advance(5 * time.Second)
	}
	must(t, query.Stop(t.Context()))
}

func TestStateExpiresByItsTTL(t *testing.T) {
	list := engine.ListState[int64]{Name: "l", TTL: 10 * time.Second}
	rig := newProcessorRig(t, engine.Processor{Output: "l ARRAY<BIGINT>", OnRows: func(g *engine.Group, rows []data.Row) error {
		list.Append(g, rows[0][2].(int64))
		g.Emit(data.Row{list.Get(g)})
		return nil
	}})
	rig.step(data.Row{"a", second(1), 1}, data.Row{"idle", second(1), 9})
	rig.clock.Advance(6 * time.Second)
	equal(t, "before", rig.step(data.Row{"a", second(1), 2}), []string{"1: [[1 2]]"})
	rig.clock.Advance(4 * time.Second)
	equal(t, "after", rig.step(data.Row{"a", second(1), 3}), []string{"2: [[2 3]]"})
	equal(t, "keys left", rig.last.StateOperators[0].NumRowsTotal, 1)
}

func TestProcessorOutputFeedsAWindow(t *testing.T) {
	p := silence(engine.TimeModeEvent)
	p.EventTimeColumn = "at"
	rig := newProcessorRig(t, p)
	rig.after = func(df *engine.DataFrame) *engine.DataFrame {
		return df.GroupBy("window(at, '1 minute')").Agg("count(*) AS n").Select("unix_seconds(window.end)", "n")
	}
	rig.step(data.Row{"a", second(5), 1}, data.Row{"b", second(6), 1})
	equal(t, "window", rig.step(data.Row{"c", second(60), 1}), []string{"2: ", "3: [60 2]"})
}

func TestProcessorFaultsFailTheQuery(t *testing.T) {
	type private struct{ count int }
	for want, onRows := range map[string]func(g *engine.Group){
		"count of":          func(g *engine.Group) { engine.ValueState[private]{}.Set(g, private{count: 1}) },
		"not valid UTF-8":   func(g *engine.Group) { engine.ValueState[string]{}.Set(g, "\xff") },
		"INVALID_TIME_MODE": func(g *engine.Group) { g.SetTimer(second(1)) },
		"does not fit":      func(g *engine.Group) { g.Emit(data.Row{"text"}) },
		"boom":              func(*engine.Group) { panic("boom") },
		"another type": func(g *engine.Group) {
			engine.ValueState[string]{}.Set(g, "x")
			engine.ValueState[int]{}.Get(g)
		},
	} {
		rig := newProcessorRig(t, engine.Processor{Output: "n INT", OnRows: func(g *engine.Group, _ []data.Row) error {
			onRows(g)
			return nil
		}})
		must(t, rig.input.AddData(data.Row{"a", second(1), 1}))
		if err := start(t, rig.writer(&collector{})).AwaitTermination(t.Context()); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
	refused(t, newProcessorRig(t, engine.Processor{Output: "n INT"}).writer(&collector{}), "OnRows")
}
