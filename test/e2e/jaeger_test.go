//go:build e2e

package e2e

import (
	"fmt"
	"math"
	"slices"
	"testing"
)

// jaeger holds the URLs of a server that has the deployed settings.
type jaeger struct{ query, http, grpc string }

func startJaeger(t *testing.T) jaeger {
	t.Helper()
	addresses := freeAddresses(t, 4)
	config := deployed(t, "deploy/jaeger.yml", t.TempDir(),
		"0.0.0.0:16686", addresses[0], "0.0.0.0:4318", addresses[1], "0.0.0.0:4317", addresses[2], "0.0.0.0:16685", addresses[3],
		// Jaeger would send traces of itself to the default port.
		"  jaeger_query:\n", "  jaeger_query:\n    enable_tracing: false\n")
	start(t, []string{"OTEL_TRACES_SAMPLER=always_off"}, "jaeger", "--config", config).await(t, "Everything is ready")
	return jaeger{"http://" + addresses[0], "http://" + addresses[1], "http://" + addresses[2]}
}

// span has Jaeger's times, which are in microseconds.
type span struct {
	SpanID, OperationName string
	StartTime, Duration   int64
	References            []struct{ SpanID string }
}

// trace returns a trace's spans once its root, which is sent last, has come.
func (j jaeger) trace(t *testing.T, id string) (root span, spans []span) {
	t.Helper()
	eventually(t, func() error {
		var answer struct{ Data []struct{ Spans []span } }
		if err := getJSON(j.query+"/api/traces/"+id, &answer); err != nil {
			return err
		}
		for _, trace := range answer.Data {
			if i := slices.IndexFunc(trace.Spans, func(s span) bool { return len(s.References) == 0 }); i >= 0 {
				root, spans = trace.Spans[i], trace.Spans
				return nil
			}
		}
		return fmt.Errorf("the trace %s has no root", id)
	})
	return root, spans
}

func TestAnExemplarOpensItsTrace(t *testing.T) {
	for _, protocol := range []string{"http/protobuf", "grpc"} {
		t.Run(protocol, func(t *testing.T) {
			jaeger := startJaeger(t)
			endpoint := map[string]string{"http/protobuf": jaeger.http, "grpc": jaeger.grpc}[protocol]
			demo := startRunner(t, []string{
				"OTEL_EXPORTER_OTLP_ENDPOINT=" + endpoint, "OTEL_EXPORTER_OTLP_PROTOCOL=" + protocol, "OTEL_METRICS_EXPORTER=none",
				// Longer than the test, so that only the flush at exit can deliver the spans.
				"OTEL_BSP_SCHEDULE_DELAY=3600000",
			}, "demo", "--log-format", "json")
			prometheus := startPrometheus(t, demo)

			var id string
			var seconds float64
			eventually(t, func() (err error) {
				id, seconds, err = prometheus.exemplar("sparkline_trigger_duration_seconds_bucket")
				return err
			})
			demo.await(t, `"trace_id":"`+id+`"`)
			if status := demo.stop(t); status != 0 {
				t.Fatalf("exit status %d", status)
			}

			root, spans := jaeger.trace(t, id)
			if root.OperationName != "triggerExecution" || math.Abs(float64(root.Duration)-seconds*1e6) > 1 {
				t.Errorf("the exemplar of %v s opens %+v", seconds, root)
			}
			checkNesting(t, spans)
		})
	}
}

func checkNesting(t *testing.T, spans []span) {
	// A start and a duration are each cut to whole microseconds.
	const rounding = 2
	byID := map[string]span{}
	for _, s := range spans {
		byID[s.SpanID] = s
	}
	slices.SortStableFunc(spans, func(a, b span) int { return int(a.StartTime - b.StartTime) })
	children := map[string][]string{}
	for _, s := range spans {
		if len(s.References) == 0 {
			continue
		}
		parent := byID[s.References[0].SpanID]
		children[parent.OperationName] = append(children[parent.OperationName], s.OperationName)
		if s.StartTime < parent.StartTime || s.StartTime+s.Duration > parent.StartTime+parent.Duration+rounding {
			t.Errorf("%+v is not within its parent %+v", s, parent)
		}
	}
	if got, want := children["triggerExecution"], phases; !slices.Equal(got, want) {
		t.Errorf("the phases are %v, want %v", got, want)
	}
	for _, want := range []string{"aggregate", "stateCommit"} {
		if !slices.Contains(children["addBatch"], want) {
			t.Errorf("addBatch has the children %v, and no %s", children["addBatch"], want)
		}
	}
}

var phases = []string{"getOffset", "walCommit", "getBatch", "queryPlanning", "addBatch", "commitOffsets"}
