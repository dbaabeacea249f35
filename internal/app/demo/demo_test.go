package demo

import (
	"bytes"
	"encoding/json"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/noop"
	"github.com/sparkline/sparkline/reporter"
)

func TestEveryOrderIsReadOrCountedAsMalformed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		opened, err := source{}.Open(t.Context(), connector.SourceRun{Now: time.Now})
		if err != nil {
			t.Fatal(err)
		}
		s := opened.(*stream)
		defer s.Close()
		first := time.Now()
		time.Sleep(2 * time.Second)
		synctest.Wait()

		var lines, size, broken int64
		for _, d := range s.waiting() {
			for line := range bytes.Lines(d.text) {
				lines, size = lines+1, size+int64(len(line))
				if json.Unmarshal(line, new(struct{ Price float64 })) != nil {
					broken++
				}
			}
		}
		if lag := s.Lag()[0]; *lag.Rows != lines || *lag.Bytes != size || *lag.Age != 2*time.Second {
			t.Errorf("the lag is %d rows, %d bytes and %v; want %d and %d", *lag.Rows, *lag.Bytes, *lag.Age, lines, size)
		}

		end, _ := s.LatestOffset(t.Context(), "", connector.ReadAll)
		splits, err := s.Splits(t.Context(), "", end, []int{2, 5})
		if err != nil {
			t.Fatal(err)
		}
		var rows, malformed int64
		for i, split := range splits {
			stats, err := split.Read(t.Context(), func(record arrow.RecordBatch) error {
				rows += record.NumRows()
				return nil
			})
			if err != nil || stats.Dropped != stats.Malformed || stats.Arrival.Sub(first) != time.Duration(i*deliveriesPerSplit)*tick {
				t.Errorf("split %d: %+v, %v", i, stats, err)
			}
			malformed += stats.Malformed
		}
		if broken == 0 || malformed != broken || rows != lines-broken {
			t.Errorf("%d rows and %d malformed, from %d lines with %d broken", rows, malformed, lines, broken)
		}
		if err := s.Commit(t.Context(), end); err != nil || *s.Lag()[0].Rows != 0 {
			t.Errorf("after the commit the lag is %d, %v", *s.Lag()[0].Rows, err)
		}
	})
}

type batches struct {
	reporter.NopObserver
	all []reporter.Trigger
}

func (b *batches) TriggerFinished(_ *reporter.Query, t reporter.Trigger) { b.all = append(b.all, t) }

func TestABurstBuildsLagThatDrains(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var seen batches
		session := engine.NewSession(engine.WithConf(Workload(t.Context(), "").Conf), engine.WithFormats(noop.Format()),
			engine.WithObservers(&seen), engine.WithLogger(slog.New(slog.DiscardHandler)))
		jobs, err := Workload(t.Context(), "").Prepare(session)
		if err != nil {
			t.Fatal(err)
		}
		query, err := jobs[0].Writer.Start(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		time.Sleep(30 * time.Second)
		if err := query.StopAfterBatch(t.Context()); err != nil || query.Exception() != nil {
			t.Fatal(err, query.Exception())
		}

		var rows, late, malformed, evicted, lag, worstLag int64
		for _, b := range seen.all {
			if b.Outcome.Executed() {
				rows, malformed = rows+b.Sources[0].Rows, malformed+b.Sources[0].MalformedRows.Value
				late, evicted = late+b.State[0].LateRows.Value, evicted+b.State[0].EvictedRows.Value
				lag = b.Sources[0].Lag[0].Rows.Value
				worstLag = max(worstLag, lag)
			}
		}
		// One in a hundred would set off an alert.
		if late == 0 || late > rows/100 || malformed == 0 || malformed > rows/100 || evicted == 0 {
			t.Errorf("of %d rows, %d were late and %d malformed; %d left the state", rows, late, malformed, evicted)
		}
		if worstLag < maxOrdersPerBatch || lag > 2*ordersPerTick {
			t.Errorf("the lag rose to %d and ended at %d", worstLag, lag)
		}
	})
}
