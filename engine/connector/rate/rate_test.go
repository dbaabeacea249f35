package rate

import (
	"fmt"
	"testing"
	"time"

	"github.com/sparkline/sparkline/engine/connector"
	ct "github.com/sparkline/sparkline/engine/connector/internal/connectortest"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

func brief(rows []data.Row) (text []string) {
	for _, row := range rows {
		text = append(text, fmt.Sprintf("%d@%d", row[1], row[0].(time.Time).UnixMilli()))
	}
	return text
}

func TestRateFollowsTheClockAcrossARestart(t *testing.T) {
	m := vfs.NewMemory()
	defer m.Mount()()
	now := time.UnixMilli(10_000)
	source, err := newClockSource(connector.Config{Options: ct.Options("rowsPerSecond=3", "numPartitions=2")})
	ct.Must(t, err)
	run := connector.SourceRun{Checkpoint: m.URL("/s"), Now: func() time.Time { return now }}
	reader := ct.Open(t, source, run)
	now = now.Add(1500 * time.Millisecond)
	ct.Equal(t, brief(reader.Next(t)), "[0@10000 1@10333 2@10667]")

	m.Crash()
	now = now.Add(time.Second)
	reader = ct.Open(t, source, run)
	reader.Offset = "1"
	ct.Must(t, reader.Stream.(connector.BoundedStream).FreezeAvailable(t.Context(), "1"))
	now = now.Add(2 * time.Second)
	ct.Equal(t, brief(reader.Next(t)), "[3@11000 4@11333 5@11667]")
	ct.Equal(t, *reader.Lag().Rows, "6")
	now = now.Add(-time.Hour)
	ct.Equal(t, reader.Next(t), "[]")
	ct.Equal(t, reader.Offset, "2")
}

func TestRampUp(t *testing.T) {
	source := clockSource{rowsPerSecond: 10, rampUpSeconds: 4}
	for seconds, want := range []string{"0", "2", "6", "12", "20", "30", "40"} {
		ct.Equal(t, source.rowsBy(int64(seconds)), want)
	}
}

func TestRateMicroBatch(t *testing.T) {
	source, err := newBatchSource(connector.Config{Options: ct.Options("rowsPerBatch=2", "startTimestamp=5")})
	ct.Must(t, err)
	reader := ct.Open(t, source, connector.SourceRun{})
	ct.Equal(t, brief(reader.Next(t)), "[0@5 1@5]")
	ct.Equal(t, reader.Offset, `{"offset":2,"timestamp":1005}`)
	ct.Must(t, reader.Stream.(connector.BoundedStream).FreezeAvailable(t.Context(), reader.Offset))
	ct.Equal(t, brief(reader.Next(t)), "[2@1005 3@1005]")
	ct.Equal(t, reader.Next(t), "[]")
}

func TestRefusals(t *testing.T) {
	for option, want := range map[string]string{"rowsPerSecond=0": "at least 1", "rampUpTime=1 week": "units", "rowPerSecond=1": "Did you mean"} {
		_, err := newClockSource(connector.Config{Options: ct.Options(option)})
		ct.Refused(t, err, want)
	}
	_, err := newBatchSource(connector.Config{})
	ct.Refused(t, err, "rowsPerBatch")
	_, err = newClockSource(connector.Config{Schema: ct.Schema(t, "a INT")})
	ct.Refused(t, err, "Remove the schema")
}
