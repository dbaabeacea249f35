package engine_test

import (
	"math"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/exporters/otel"
	"github.com/sparkline/sparkline/exporters/prom"
	"github.com/sparkline/sparkline/reporter"
)

// slowPhases makes each phase take a time of its own on a manual clock.
type slowPhases struct {
	reporter.NopObserver
	clock *engine.ManualClock
}

var phaseMs = map[string]int64{"getOffset": 2, "walCommit": 3, "getBatch": 5, "queryPlanning": 7, "addBatch": 11, "commitOffsets": 13}

func (s *slowPhases) PhaseStarted(_ *reporter.Query, run reporter.PhaseRun) {
	s.clock.Advance(time.Duration(phaseMs[string(run.Phase)]) * time.Millisecond)
}

func TestClassicExample(t *testing.T) {
	ctx, clock := t.Context(), engine.NewManualClock(second(1_700_000_000))
	registry, spans := prometheus.NewRegistry(), tracetest.NewSpanRecorder()
	metrics, err := prom.NewObserver(registry, prom.Options{})
	must(t, err)
	tracing := otel.NewObserver(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(spans)))
	session := newSession(t, engine.WithClock(clock), engine.WithObservers(metrics, tracing, &slowPhases{clock: clock}))

	input, writer := memory.NewStream("id BIGINT, name STRING"), &collector{}
	query := start(t, session.ReadStream().From(input).
		GroupBy("id").Agg("count(*)").
		WriteStream().QueryName("counts").
		OutputMode(engine.Complete).Trigger(engine.ProcessingTime(time.Second)).
		Foreach(writer))

	must(t, clock.AwaitSleepers(ctx, 1))
	first := query.LastProgress()
	if first == nil || first.NumInputRows != 0 || first.BatchID != 0 {
		t.Fatalf("before any data, the progress is %+v", first)
	}
	equal(t, "status", query.Status(), reporter.Status{Message: "Waiting for next trigger"})

	for _, rows := range [][]data.Row{{{1, "A"}, {2, "B"}}, {{1, "C"}, {2, "D"}, {3, "E"}}} {
		must(t, input.AddData(rows...))
		clock.Advance(time.Second)
		must(t, clock.AwaitSleepers(ctx, 1))

		progress := query.LastProgress()
		equal(t, "input rows", progress.NumInputRows, int64(len(rows)))
		for phase, ms := range phaseMs {
			equal(t, phase, progress.DurationMs[phase], ms)
		}
		equal(t, "triggerExecution", progress.DurationMs["triggerExecution"], 41)
		equal(t, "state operators", len(progress.StateOperators), 1)
		state := progress.StateOperators[0]
		if state.NumRowsTotal != int64(len(rows)) || state.NumRowsUpdated != state.NumRowsTotal || state.MemoryUsedBytes <= 0 {
			t.Errorf("state: %+v", state)
		}
		equal(t, "sources", len(progress.Sources), 1)
		equal(t, "sink", progress.Sink, reporter.SinkProgress{Description: "ForeachSink", NumOutputRows: int64(len(rows))})
	}
	equal(t, "batch", query.LastProgress().BatchID, 1)
	equal(t, "start offset of batch 1", string(query.LastProgress().Sources[0].StartOffset), "0")
	equal(t, "output", writer.take(), []string{"0: [1 1] [2 1]", "1: [1 2] [2 2] [3 1]"})
	must(t, query.Stop(ctx))

	// Each view gives a phase's samples and total milliseconds. The idle trigger is in none.
	type total struct{ samples, ms int64 }
	reported, traced, measured := map[string]total{}, map[string]total{}, map[string]total{}
	for _, progress := range query.RecentProgress()[1:] {
		for phase, ms := range progress.DurationMs {
			reported[phase] = total{reported[phase].samples + 1, reported[phase].ms + ms}
		}
	}
	delete(reported, "latestOffset")
	for _, span := range spans.Ended() {
		if name := span.Name(); reported[name].samples > 0 {
			traced[name] = total{traced[name].samples + 1, traced[name].ms + span.EndTime().Sub(span.StartTime()).Milliseconds()}
		}
	}
	families, err := registry.Gather()
	must(t, err)
	for _, family := range families {
		for _, series := range family.GetMetric() {
			phase := map[string]string{"sparkline_trigger_duration_seconds": "triggerExecution"}[family.GetName()]
			for _, label := range series.GetLabel() {
				if family.GetName() == "sparkline_phase_duration_seconds" && label.GetName() == "phase" {
					phase = label.GetValue()
				}
			}
			if h := series.GetHistogram(); phase != "" && h.GetSampleCount() > 0 {
				measured[phase] = total{int64(h.GetSampleCount()), int64(math.Round(h.GetSampleSum() * 1000))}
			}
		}
	}
	equal(t, "phases", len(reported), 7)
	equal(t, "spans against durationMs", traced, reported)
	equal(t, "histograms against durationMs", measured, reported)
}
