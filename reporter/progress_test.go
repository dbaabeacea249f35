package reporter

import (
	"encoding/json"
	"math"
	"os"
	"strings"
	"testing"

	"pgregory.net/rapid"
)

// The files under testdata were written by Spark 4.1.2.
func sparkLines(t *testing.T, name string) []string {
	t.Helper()
	text, err := os.ReadFile("testdata/" + name)
	if err != nil || len(text) == 0 {
		t.Fatal("no samples: ", err)
	}
	return strings.Split(strings.TrimSpace(string(text)), "\n")
}

func TestProgressJSONIsSparksByteForByte(t *testing.T) {
	for _, line := range sparkLines(t, "spark-progress.jsonl") {
		var p StreamingQueryProgress
		if err := json.Unmarshal([]byte(line), &p); err != nil {
			t.Fatal(err)
		}
		if got, err := p.MarshalJSON(); err != nil || string(got) != line {
			t.Errorf("got  %s (%v)\nwant %s", got, err, line)
		}
	}
}

func TestWhatAReportLeavesOutStaysUnknown(t *testing.T) {
	var p StreamingQueryProgress
	if err := json.Unmarshal([]byte(`{"timestamp":"2030-01-01T00:00:00.000Z","sources":[{"inputRowsPerSecond":"Infinity"}],"sink":{}}`), &p); err != nil {
		t.Fatal(err)
	}
	if text, err := p.MarshalJSON(); err != nil || strings.Contains(string(text), "PerSecond") || p.Sink.NumOutputRows != -1 {
		t.Errorf("got %s (%v)", text, err)
	}
}

func TestProgressJSONEdges(t *testing.T) {
	tests := []struct {
		name     string
		progress StreamingQueryProgress
		want     string
	}{
		{"no name", StreamingQueryProgress{}, `"name":null`},
		{"empty lists and maps", StreamingQueryProgress{EventTime: map[string]string{}}, `0.0,"stateOperators":[],"sources":[],"sink":{"description":"","numOutputRows":0}}`},
		{"markup", StreamingQueryProgress{Name: "<a&b>"}, `"name":"<a&b>"`},
		{"half up", StreamingQueryProgress{InputRowsPerSecond: 0.25, ProcessedRowsPerSecond: 0.35}, `"inputRowsPerSecond":0.3,"processedRowsPerSecond":0.4`},
		{"large rate", StreamingQueryProgress{InputRowsPerSecond: 12345678.96}, `"inputRowsPerSecond":12345679.0`},
		{"rates that are not finite", StreamingQueryProgress{InputRowsPerSecond: math.NaN(), ProcessedRowsPerSecond: math.Inf(1)}, `"numInputRows":0,"stateOperators"`},
		{"offsets", StreamingQueryProgress{Sources: []SourceProgress{{StartOffset: []byte{}, EndOffset: []byte("not json"), LatestOffset: []byte("{\n\"a\": 1}")}}},
			`"startOffset":null,"endOffset":"not json","latestOffset":{"a":1}`},
		{"observed", StreamingQueryProgress{ObservedMetrics: map[string]json.RawMessage{"m": []byte(`{"n":2}`)}}, `},"observedMetrics":{"m":{"n":2}}}`},
	}
	for _, test := range tests {
		if got, err := test.progress.MarshalJSON(); err != nil || !strings.Contains(string(got), test.want) {
			t.Errorf("%s: got %s (%v), want it to hold %s", test.name, got, err, test.want)
		}
	}
}

func TestStatusIsSparks(t *testing.T) {
	known := map[string]bool{}
	for _, message := range []string{
		StatusInitializing, StatusInitializingSources, StatusWritingOffsets, StatusProcessing,
		StatusCleaningState, StatusWaitingForData, StatusWaitingForTrigger, StatusStopped,
	} {
		known[message] = true
	}
	for _, line := range sparkLines(t, "spark-status.jsonl") {
		var status Status
		if err := json.Unmarshal([]byte(line), &status); err != nil {
			t.Fatal(err)
		}
		if got, _ := json.Marshal(status); string(got) != line {
			t.Errorf("got %s, want %s", got, line)
		}
		if m := status.Message; !known[m] && !strings.HasPrefix(m, StatusGettingOffsets("")) && !strings.HasPrefix(m, statusFailedPrefix) {
			t.Errorf("no constant for %q", m)
		}
	}
}

func TestOptionalJSON(t *testing.T) {
	want := Lag{Rows: Known[int64](0), Seconds: Known(1.5)}
	text, _ := json.Marshal(want)
	var got Lag
	if err := json.Unmarshal(text, &got); err != nil || got != want || string(text) != `{"partition":"","rows":0,"bytes":null,"seconds":1.5}` {
		t.Errorf("%s gave %+v, %v", text, got, err)
	}
}

func TestLatenessBuckets(t *testing.T) {
	for micros, want := range map[int64]float64{
		math.MinInt64: 0.125, 0: 0.125, 1: 0.125, 125_000: 0.125, 125_001: 0.25, 1_000_000: 1, 1_000_001: 2,
		40_000_000: 64, math.MaxInt64: 1 << 44,
	} {
		var l Lateness
		l.Add(micros)
		var got float64
		for bound, n := range l.Buckets() {
			got += bound * float64(n)
		}
		if got != want || l.SumSeconds() != float64(max(0, micros))/1e6 {
			t.Errorf("%d µs: bound %v and sum %v, want bound %v", micros, got, l.SumSeconds(), want)
		}
	}
}

func TestLatenessMergeEqualsCountingTogether(t *testing.T) {
	var parts [3]Lateness
	var whole, merged Lateness
	for i := range 300 {
		micros := rapid.Int64Range(-10, 1<<40).Example(i)
		parts[i%3].Add(micros)
		whole.Add(micros)
	}
	for i := range parts {
		merged.Merge(&parts[i])
	}
	if merged != whole || merged.Count() != 300 {
		t.Errorf("merged %v, whole %v", merged, whole)
	}
}
