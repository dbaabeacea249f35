package reporter

import (
	"encoding/json"
	"slices"
	"time"
)

// newProgress builds the report of an executed or idle trigger that ended at end.
func (r *ProgressReporter) newProgress(t *Trigger, end time.Time) *StreamingQueryProgress {
	elapsed := Interval{r.triggerStart, end}.Duration()
	p := &StreamingQueryProgress{
		ID: r.query.ID, RunID: r.query.RunID, Name: r.query.Name,
		Timestamp:     r.triggerStart.UTC().Truncate(time.Millisecond),
		BatchID:       t.BatchID,
		BatchDuration: elapsed.Milliseconds(),
		DurationMs:    durationsMs(t),
		EventTime:     eventTimeStats(&t.Batch),
		Sink:          SinkProgress{Description: t.Sink.Description, Metrics: t.Sink.Metrics},
	}

	sincePrevious := Interval{r.previousStart, r.triggerStart}.Duration()
	for _, source := range t.Sources {
		s := SourceProgress{
			Description: source.Description, Metrics: source.Metrics,
			StartOffset: source.StartOffset, EndOffset: source.EndOffset, LatestOffset: source.LatestOffset,
			NumInputRows:           source.Rows,
			ProcessedRowsPerSecond: perSecond(source.Rows, elapsed),
		}
		if !r.previousStart.IsZero() {
			s.InputRowsPerSecond = perSecond(source.Rows, sincePrevious)
		}
		p.Sources = append(p.Sources, s)
		p.NumInputRows += s.NumInputRows
		p.InputRowsPerSecond += s.InputRowsPerSecond
		p.ProcessedRowsPerSecond += s.ProcessedRowsPerSecond
	}

	if !t.Outcome.Executed() {
		p.StateOperators = idleStateProgress(r.lastState)
		return p
	}
	p.StateOperators = stateProgress(t.State)
	p.Sink.NumOutputRows = -1
	if t.Sink.Rows.Known {
		p.Sink.NumOutputRows = t.Sink.Rows.Value
	}
	if len(t.Observed) > 0 {
		p.ObservedMetrics = make(map[string]json.RawMessage, len(t.Observed))
		for _, observed := range t.Observed {
			p.ObservedMetrics[observed.Name] = observed.Row
		}
	}
	return p
}

// perSecond counts less than a millisecond as one, which keeps a rate finite.
func perSecond(rows int64, over time.Duration) float64 {
	return float64(rows) / max(over, time.Millisecond).Seconds()
}

func durationsMs(t *Trigger) map[string]int64 {
	durations := map[string]int64{string(TriggerExecution): t.Duration().Milliseconds()}
	for _, run := range t.Phases {
		total, _ := t.PhaseDuration(run.Phase)
		durations[string(run.Phase)] = total.Milliseconds()
		if run.Phase == GetOffset {
			durations[latestOffsetKey] = total.Milliseconds()
		}
	}
	return durations
}

func eventTimeStats(b *Batch) map[string]string {
	stats := map[string]string{}
	if b.Watermark.Known {
		stats["watermark"] = FormatTimestamp(b.Watermark.Value)
	}
	if b.Outcome != OutcomeData {
		return stats
	}
	if i := slices.IndexFunc(b.EventTimes, func(e EventTime) bool { return e.Rows > 0 }); i >= 0 {
		stats["min"] = FormatTimestamp(b.EventTimes[i].Min)
		stats["max"] = FormatTimestamp(b.EventTimes[i].Max)
		stats["avg"] = FormatTimestamp(b.EventTimes[i].Avg)
	}
	return stats
}

func stateProgress(states []State) []StateOperatorProgress {
	operators := make([]StateOperatorProgress, len(states))
	for i, s := range states {
		name := s.SparkName
		if name == "" {
			name = s.Name
		}
		operators[i] = StateOperatorProgress{
			OperatorName: name,
			NumRowsTotal: s.RowsTotal, NumRowsUpdated: s.RowsUpdated, NumRowsRemoved: s.RowsRemoved,
			AllUpdatesTimeMs:  s.UpdateTime.Milliseconds(),
			AllRemovalsTimeMs: s.RemovalTime.Milliseconds(),
			CommitTimeMs:      s.CommitTime.Milliseconds(),
			MemoryUsedBytes:   s.MemoryBytes, NumRowsDroppedByWatermark: s.RowsDroppedByWatermark,
			NumShufflePartitions: s.Partitions, NumStateStoreInstances: s.Stores,
			CustomMetrics: s.CustomMetrics,
		}
	}
	return operators
}

// idleStateProgress repeats the last batch's statistics, less the two counts
// that Spark clears when nothing ran.
func idleStateProgress(last []State) []StateOperatorProgress {
	operators := stateProgress(last)
	for i := range operators {
		operators[i].NumRowsUpdated = 0
		operators[i].NumRowsDroppedByWatermark = 0
	}
	return operators
}
