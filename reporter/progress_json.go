package reporter

import (
	"bytes"
	"encoding/json"
	"fmt"
	"math"
	"math/big"
	"strconv"
	"time"

	"github.com/google/uuid"
)

// progressJSON has the fields of Spark's JSON, in its order.
type progressJSON struct {
	ID                     uuid.UUID                  `json:"id"`
	RunID                  uuid.UUID                  `json:"runId"`
	Name                   *string                    `json:"name"`
	Timestamp              string                     `json:"timestamp"`
	BatchID                int64                      `json:"batchId"`
	BatchDuration          int64                      `json:"batchDuration"`
	NumInputRows           int64                      `json:"numInputRows"`
	InputRowsPerSecond     rate                       `json:"inputRowsPerSecond,omitzero"`
	ProcessedRowsPerSecond rate                       `json:"processedRowsPerSecond,omitzero"`
	DurationMs             map[string]int64           `json:"durationMs,omitempty"`
	EventTime              map[string]string          `json:"eventTime,omitempty"`
	StateOperators         []StateOperatorProgress    `json:"stateOperators"`
	Sources                []SourceProgress           `json:"sources"`
	Sink                   SinkProgress               `json:"sink"`
	ObservedMetrics        map[string]json.RawMessage `json:"observedMetrics,omitempty"`
}

type sourceJSON struct {
	Description            string            `json:"description"`
	StartOffset            json.RawMessage   `json:"startOffset"`
	EndOffset              json.RawMessage   `json:"endOffset"`
	LatestOffset           json.RawMessage   `json:"latestOffset"`
	NumInputRows           int64             `json:"numInputRows"`
	InputRowsPerSecond     rate              `json:"inputRowsPerSecond,omitzero"`
	ProcessedRowsPerSecond rate              `json:"processedRowsPerSecond,omitzero"`
	Metrics                map[string]string `json:"metrics,omitempty"`
}

// rate is written with one decimal, and left out if it is not finite.
type rate float64

var unknownRate = rate(math.NaN())

func (r rate) IsZero() bool { return math.IsNaN(float64(r)) || math.IsInf(float64(r), 0) }

// MarshalJSON rounds the shortest decimal form half up, so 0.25 and 0.35 give 0.3 and 0.4.
func (r rate) MarshalJSON() ([]byte, error) {
	exact, ok := new(big.Rat).SetString(strconv.FormatFloat(float64(r), 'g', -1, 64))
	if !ok {
		return []byte("null"), nil
	}
	return []byte(exact.FloatString(1)), nil
}

// UnmarshalJSON also takes a string, as which Spark's event log writes a rate that is not finite. What is no finite number becomes NaN.
func (r *rate) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	if *r = rate(value); err != nil || r.IsZero() {
		*r = unknownRate
	}
	return nil
}

// MarshalJSON writes the report on one line, as Spark does.
func (p StreamingQueryProgress) MarshalJSON() ([]byte, error) {
	wire := progressJSON{
		ID: p.ID, RunID: p.RunID, Timestamp: FormatTimestamp(p.Timestamp),
		BatchID: p.BatchID, BatchDuration: p.BatchDuration, NumInputRows: p.NumInputRows,
		InputRowsPerSecond: rate(p.InputRowsPerSecond), ProcessedRowsPerSecond: rate(p.ProcessedRowsPerSecond),
		DurationMs: p.DurationMs, EventTime: p.EventTime,
		StateOperators: append([]StateOperatorProgress{}, p.StateOperators...),
		Sources:        append([]SourceProgress{}, p.Sources...),
		Sink:           p.Sink,
	}
	if p.Name != "" {
		wire.Name = &p.Name
	}
	wire.ObservedMetrics = make(map[string]json.RawMessage, len(p.ObservedMetrics))
	for name, row := range p.ObservedMetrics {
		wire.ObservedMetrics[name] = jsonValue(row)
	}
	return marshalUnescaped(wire)
}

// UnmarshalJSON reads what MarshalJSON writes. A rate that is left out becomes NaN, and the sink's rows -1.
func (p *StreamingQueryProgress) UnmarshalJSON(text []byte) error {
	wire := progressJSON{InputRowsPerSecond: unknownRate, ProcessedRowsPerSecond: unknownRate, Sink: SinkProgress{NumOutputRows: -1}}
	if err := json.Unmarshal(text, &wire); err != nil {
		return err
	}
	timestamp, err := time.Parse(time.RFC3339, wire.Timestamp)
	if err != nil {
		return fmt.Errorf("the progress report's timestamp: %w", err)
	}
	*p = StreamingQueryProgress{
		ID: wire.ID, RunID: wire.RunID, Timestamp: timestamp,
		BatchID: wire.BatchID, BatchDuration: wire.BatchDuration, NumInputRows: wire.NumInputRows,
		InputRowsPerSecond: float64(wire.InputRowsPerSecond), ProcessedRowsPerSecond: float64(wire.ProcessedRowsPerSecond),
		DurationMs: wire.DurationMs, EventTime: wire.EventTime, StateOperators: wire.StateOperators,
		Sources: wire.Sources, Sink: wire.Sink, ObservedMetrics: wire.ObservedMetrics,
	}
	if wire.Name != nil {
		p.Name = *wire.Name
	}
	return nil
}

// MarshalJSON writes the source's report as Spark does. An offset that is not
// JSON is written as a string.
func (s SourceProgress) MarshalJSON() ([]byte, error) {
	return marshalUnescaped(sourceJSON{
		Description: s.Description,
		StartOffset: jsonValue(s.StartOffset), EndOffset: jsonValue(s.EndOffset), LatestOffset: jsonValue(s.LatestOffset),
		NumInputRows:       s.NumInputRows,
		InputRowsPerSecond: rate(s.InputRowsPerSecond), ProcessedRowsPerSecond: rate(s.ProcessedRowsPerSecond),
		Metrics: s.Metrics,
	})
}

// UnmarshalJSON reads what MarshalJSON writes. A rate that is left out becomes NaN.
func (s *SourceProgress) UnmarshalJSON(text []byte) error {
	wire := sourceJSON{InputRowsPerSecond: unknownRate, ProcessedRowsPerSecond: unknownRate}
	if err := json.Unmarshal(text, &wire); err != nil {
		return err
	}
	*s = SourceProgress{
		Description: wire.Description,
		StartOffset: nilIfNull(wire.StartOffset), EndOffset: nilIfNull(wire.EndOffset), LatestOffset: nilIfNull(wire.LatestOffset),
		NumInputRows:       wire.NumInputRows,
		InputRowsPerSecond: float64(wire.InputRowsPerSecond), ProcessedRowsPerSecond: float64(wire.ProcessedRowsPerSecond),
		Metrics: wire.Metrics,
	}
	return nil
}

// jsonValue makes any bytes safe to embed: empty is null, and what is not JSON is quoted.
func jsonValue(raw json.RawMessage) json.RawMessage {
	if len(raw) == 0 {
		return nil
	}
	if json.Valid(raw) {
		return raw
	}
	quoted, _ := marshalUnescaped(string(raw)) // A string always marshals.
	return quoted
}

func nilIfNull(raw json.RawMessage) json.RawMessage {
	if string(raw) == "null" {
		return nil
	}
	return raw
}

// marshalUnescaped leaves <, > and & alone, as Spark does. An outer encoder
// that escapes HTML still escapes them.
func marshalUnescaped[T progressJSON | sourceJSON | string](value T) ([]byte, error) {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(value); err != nil {
		return nil, err
	}
	return bytes.TrimSuffix(out.Bytes(), []byte("\n")), nil
}
