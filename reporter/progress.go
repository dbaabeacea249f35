package reporter

import (
	"encoding/json"
	"time"

	"github.com/google/uuid"
)

// StreamingQueryProgress is Spark's report of one trigger. Its JSON is what
// Spark's StreamingQueryProgress.json gives. Reports are shared between their
// readers, who must not change them.
type StreamingQueryProgress struct {
	ID    uuid.UUID
	RunID uuid.UUID
	// Name is empty, and null in JSON, for an unnamed query.
	Name string
	// Timestamp is when the trigger started.
	Timestamp time.Time
	BatchID   int64
	// BatchDuration is in milliseconds.
	BatchDuration int64

	// These three are sums over Sources.
	NumInputRows           int64
	InputRowsPerSecond     float64
	ProcessedRowsPerSecond float64

	// DurationMs has an entry for each phase that ran. The time of getOffset is
	// also under "latestOffset".
	DurationMs map[string]int64
	// EventTime has "watermark" if the query has one, and "min", "max" and "avg"
	// if the batch had rows with an event time, as ISO 8601 times in UTC.
	EventTime      map[string]string
	StateOperators []StateOperatorProgress
	Sources        []SourceProgress
	Sink           SinkProgress
	// ObservedMetrics holds a JSON object for each named observation.
	ObservedMetrics map[string]json.RawMessage
}

// StateOperatorProgress is Spark's report of one stateful operator.
type StateOperatorProgress struct {
	OperatorName              string           `json:"operatorName"`
	NumRowsTotal              int64            `json:"numRowsTotal"`
	NumRowsUpdated            int64            `json:"numRowsUpdated"`
	AllUpdatesTimeMs          int64            `json:"allUpdatesTimeMs"`
	NumRowsRemoved            int64            `json:"numRowsRemoved"`
	AllRemovalsTimeMs         int64            `json:"allRemovalsTimeMs"`
	CommitTimeMs              int64            `json:"commitTimeMs"`
	MemoryUsedBytes           int64            `json:"memoryUsedBytes"`
	NumRowsDroppedByWatermark int64            `json:"numRowsDroppedByWatermark"`
	NumShufflePartitions      int64            `json:"numShufflePartitions"`
	NumStateStoreInstances    int64            `json:"numStateStoreInstances"`
	CustomMetrics             map[string]int64 `json:"customMetrics,omitempty"`
}

// SourceProgress is Spark's report of one source.
type SourceProgress struct {
	Description string
	// The offsets are JSON values; nil is null.
	StartOffset, EndOffset, LatestOffset json.RawMessage

	NumInputRows int64
	// InputRowsPerSecond is over the time since the previous trigger started,
	// and ProcessedRowsPerSecond over this trigger's own time.
	InputRowsPerSecond     float64
	ProcessedRowsPerSecond float64
	Metrics                map[string]string
}

// SinkProgress is Spark's report of the sink.
type SinkProgress struct {
	Description string `json:"description"`
	// NumOutputRows is -1 if it is not known.
	NumOutputRows int64             `json:"numOutputRows"`
	Metrics       map[string]string `json:"metrics,omitempty"`
}

// FormatTimestamp writes a time as Spark's reports and events do: ISO 8601 in
// UTC, with milliseconds.
func FormatTimestamp(t time.Time) string { return t.UTC().Format("2006-01-02T15:04:05.000Z") }
