package mirror

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/google/uuid"

	"github.com/sparkline/sparkline/reporter"
)

// longestTrigger bounds a reported duration, in milliseconds, so that no sum of them overflows.
const longestTrigger = 366 * 24 * 3600 * 1000

// progressJSON covers both shapes: the classic one of progress.json, and the bean of the event log.
type progressJSON struct {
	Progress *progressJSON `json:"progress"`

	ID              uuid.UUID                        `json:"id"`
	RunID           uuid.UUID                        `json:"runId"`
	Name            string                           `json:"name"`
	Timestamp       time.Time                        `json:"timestamp"`
	BatchID         *int64                           `json:"batchId"`
	BatchDuration   *int64                           `json:"batchDuration"`
	NumInputRows    *int64                           `json:"numInputRows"` // only in the classic shape
	InputRate       rate                             `json:"inputRowsPerSecond"`
	ProcessedRate   rate                             `json:"processedRowsPerSecond"`
	DurationMs      map[string]int64                 `json:"durationMs"`
	EventTime       map[string]string                `json:"eventTime"`
	StateOperators  []reporter.StateOperatorProgress `json:"stateOperators"`
	Sources         []sourceJSON                     `json:"sources"`
	Sink            sinkJSON                         `json:"sink"`
	ObservedMetrics map[string]json.RawMessage       `json:"observedMetrics"`
}

type sourceJSON struct {
	Description   string            `json:"description"`
	StartOffset   json.RawMessage   `json:"startOffset"`
	EndOffset     json.RawMessage   `json:"endOffset"`
	LatestOffset  json.RawMessage   `json:"latestOffset"`
	NumInputRows  int64             `json:"numInputRows"`
	InputRate     rate              `json:"inputRowsPerSecond"`
	ProcessedRate rate              `json:"processedRowsPerSecond"`
	Metrics       map[string]string `json:"metrics"`
}

type sinkJSON struct {
	Description   string            `json:"description"`
	NumOutputRows *int64            `json:"numOutputRows"`
	Metrics       map[string]string `json:"metrics"`
}

// rate is one that may not be finite, which the classic shape leaves out and the bean writes as a string.
type rate struct{ reporter.Optional[float64] }

func (r *rate) UnmarshalJSON(text []byte) error {
	value, err := strconv.ParseFloat(string(bytes.Trim(text, `"`)), 64)
	r.Value, r.Known = value, err == nil && !math.IsInf(value, 0)
	return nil
}

// orNaN gives what a progress report holds for a rate that its JSON leaves out.
func (r rate) orNaN() float64 {
	if !r.Known {
		return math.NaN()
	}
	return r.Value
}

// ParseProgress reads a progress report of Spark 3.3 or later in either shape, bare or as an event's "progress".
func ParseProgress(text []byte) (*reporter.StreamingQueryProgress, error) {
	wire := &progressJSON{}
	err := json.Unmarshal(text, wire)
	if wire.Progress != nil {
		wire = wire.Progress
	}
	if err == nil {
		err = wire.check()
	}
	if err != nil {
		return nil, fmt.Errorf("this is not a progress report of Spark: %w", err)
	}
	return wire.report(), nil
}

func (w *progressJSON) check() error {
	switch {
	case w.ID == uuid.Nil || w.RunID == uuid.Nil:
		return errors.New("it lacks its id or runId")
	case !Plausible(w.Timestamp):
		return errors.New("its timestamp is missing or out of range")
	case w.BatchID == nil || *w.BatchID < -1 || *w.BatchID == math.MaxInt64:
		return errors.New("its batchId is missing or out of range")
	case w.BatchDuration != nil && *w.BatchDuration > longestTrigger:
		return errors.New("its batchDuration is out of range")
	}
	var total int64
	for phase, ms := range w.DurationMs {
		if total += max(0, ms); ms > longestTrigger || total > 4*longestTrigger {
			return fmt.Errorf("the duration of %.40q is out of range", phase)
		}
	}
	return nil
}

// Plausible reports whether a time is within what spans and the API can hold.
func Plausible(t time.Time) bool { return t.Year() >= 1970 && t.Year() < 2200 }

func (w *progressJSON) report() *reporter.StreamingQueryProgress {
	p := &reporter.StreamingQueryProgress{
		ID: w.ID, RunID: w.RunID, Name: w.Name, Timestamp: w.Timestamp.UTC(), BatchID: *w.BatchID,
		BatchDuration: w.DurationMs[string(reporter.TriggerExecution)],
		DurationMs:    w.DurationMs, EventTime: w.EventTime, StateOperators: w.StateOperators,
		Sink:            reporter.SinkProgress{Description: w.Sink.Description, NumOutputRows: -1, Metrics: w.Sink.Metrics},
		ObservedMetrics: w.ObservedMetrics,
	}
	if w.BatchDuration != nil {
		p.BatchDuration = *w.BatchDuration
	}
	if w.Sink.NumOutputRows != nil {
		p.Sink.NumOutputRows = *w.Sink.NumOutputRows
	}
	bean := w.NumInputRows == nil
	for _, s := range w.Sources {
		p.Sources = append(p.Sources, reporter.SourceProgress{
			Description: s.Description, Metrics: s.Metrics,
			StartOffset: offset(s.StartOffset, bean), EndOffset: offset(s.EndOffset, bean), LatestOffset: offset(s.LatestOffset, bean),
			NumInputRows: s.NumInputRows, InputRowsPerSecond: s.InputRate.orNaN(), ProcessedRowsPerSecond: s.ProcessedRate.orNaN(),
		})
		p.NumInputRows += s.NumInputRows
		p.InputRowsPerSecond += s.InputRate.orNaN()
		p.ProcessedRowsPerSecond += s.ProcessedRate.orNaN()
	}
	if !bean {
		p.NumInputRows, p.InputRowsPerSecond, p.ProcessedRowsPerSecond = *w.NumInputRows, w.InputRate.orNaN(), w.ProcessedRate.orNaN()
		return p
	}
	for name, row := range p.ObservedMetrics {
		p.ObservedMetrics[name] = observedRow(row)
	}
	return p
}

// offset returns an offset as compact JSON, or nil. The bean holds that JSON in a string.
func offset(raw json.RawMessage, bean bool) json.RawMessage {
	var inner string
	if bean && json.Unmarshal(raw, &inner) == nil && json.Valid([]byte(inner)) {
		raw = json.RawMessage(inner)
	}
	var compact bytes.Buffer
	if json.Compact(&compact, raw) != nil || compact.String() == "null" {
		return nil
	}
	return compact.Bytes()
}

// observedRow turns the bean's values and schema into an object of columns.
func observedRow(raw json.RawMessage) json.RawMessage {
	var row struct {
		Values []json.RawMessage
		Schema struct{ Fields []struct{ Name string } }
	}
	if json.Unmarshal(raw, &row) != nil || len(row.Values) == 0 || len(row.Values) != len(row.Schema.Fields) {
		return raw
	}
	members := make([]string, len(row.Values))
	for i, value := range row.Values {
		name, _ := json.Marshal(row.Schema.Fields[i].Name) // A string always marshals.
		members[i] = string(name) + ":" + string(value)
	}
	return json.RawMessage("{" + strings.Join(members, ",") + "}")
}

// Event is a started, idle or terminated event.
type Event struct {
	ID, RunID uuid.UUID
	// Name is only in a started event.
	Name string
	// At is zero in a terminated event.
	At time.Time
	// Err is why a query terminated, or nil.
	Err error
}

// ParseEvent reads the JSON of a started, idle or terminated event.
func ParseEvent(text []byte) (Event, error) {
	var wire struct {
		ID, RunID       uuid.UUID
		Name, Exception string
		Timestamp       time.Time
	}
	err := json.Unmarshal(text, &wire)
	switch {
	case err != nil:
	case wire.ID == uuid.Nil || wire.RunID == uuid.Nil:
		err = errors.New("it lacks its id or runId")
	case !wire.Timestamp.IsZero() && !Plausible(wire.Timestamp):
		err = errors.New("its timestamp is out of range")
	}
	if err != nil {
		return Event{}, fmt.Errorf("this is not a streaming event of Spark: %w", err)
	}
	return Event{ID: wire.ID, RunID: wire.RunID, Name: wire.Name, At: wire.Timestamp.UTC(), Err: Failure(wire.Exception)}, nil
}

// Failure makes an error of a JVM exception's text, with its causes but without the frames. It is nil for "".
func Failure(exception string) error {
	const longest = 8 << 10
	if exception == "" {
		return nil
	}
	var kept strings.Builder
	for line := range strings.Lines(exception) {
		bare := strings.TrimLeft(line, "\t ")
		frame := bare != line && (strings.HasPrefix(bare, "at ") || strings.HasPrefix(bare, "... "))
		if !frame && strings.TrimSpace(bare) != "" {
			kept.WriteString(line)
		}
	}
	text := strings.TrimSpace(kept.String())
	if len(text) > longest {
		text = text[:longest] + "…"
	}
	if text == "" {
		text = "Spark gave no cause"
	}
	return errors.New(strings.ToValidUTF8(text, "\uFFFD"))
}
