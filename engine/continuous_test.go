package engine_test

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/console"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/rate"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/reporter"
)

// hourly is a trigger whose epochs no test waits out.
var hourly = engine.Continuous(time.Hour)

// tap is a ForeachWriter that sends each row's last value to the test.
type tap struct {
	values chan int64
	close  func() error
}

func newTap() *tap { return &tap{values: make(chan int64, 10_000)} }

func (*tap) Open(context.Context, int64) (bool, error) { return true, nil }

func (t *tap) Process(_ context.Context, row data.Row) error {
	t.values <- row[len(row)-1].(int64)
	return nil
}

func (t *tap) Close(_ context.Context, cause error) error {
	if cause != nil || t.close == nil {
		return nil
	}
	return t.close()
}

// next waits for so many values.
func (t *tap) next(count int) (values []int64) {
	for range count {
		values = append(values, <-t.values)
	}
	return values
}

// rest returns the values that have come and were not taken.
func (t *tap) rest() []int64 { return t.next(len(t.values)) }

// progressFeed sends each report to the test.
type progressFeed struct {
	engine.NopListener
	reports chan *reporter.StreamingQueryProgress
}

func (f progressFeed) OnQueryProgress(e engine.QueryProgressEvent) { f.reports <- e.Progress }

func TestContinuousRowsDoNotWaitForTheEpochWhichReportsThem(t *testing.T) {
	ctx, clock, checkpoint := t.Context(), engine.NewManualClock(time.Time{}), t.TempDir()
	session, input, sink := newSession(t, engine.WithClock(clock)), memory.NewStream("unused STRING, n BIGINT"), newTap()
	feed := progressFeed{reports: make(chan *reporter.StreamingQueryProgress, 10)}
	session.Streams().AddListener(feed)
	query := start(t, session.ReadStream().From(input).Filter("n > 1").Select("n * 10").
		WriteStream().Option("checkpointLocation", checkpoint).Trigger(engine.Continuous(time.Second)).Foreach(sink))
	must(t, input.AddData(data.Row{"a", 1}, data.Row{"b", 2}))
	equal(t, "first", sink.next(1), []int64{20})
	must(t, input.AddData(data.Row{"c", 3}))
	equal(t, "second", sink.next(1), []int64{30})
	equal(t, "phase in flight", query.Snapshot().InFlight.Phase, reporter.RunContinuous)
	equal(t, "batches so far", len(query.RecentProgress()), 0)

	for id, want := range []struct {
		in, out int64
		start   string
	}{{3, 2, ""}, {0, 0, "1"}} {
		must(t, clock.AwaitSleepers(ctx, 1))
		clock.Advance(time.Second)
		p := <-feed.reports
		equal(t, "epoch", []any{p.BatchID, p.NumInputRows, p.Sink.NumOutputRows, p.DurationMs["runContinuous"]}, []any{int64(id), want.in, want.out, int64(1000)})
		equal(t, "offsets", []string{string(p.Sources[0].StartOffset), string(p.Sources[0].EndOffset)}, []string{want.start, "1"})
	}
	must(t, query.StopAfterBatch(ctx))
	must(t, query.Exception())
	_, err := os.Stat(filepath.Join(checkpoint, "commits", "1"))
	must(t, err)
}

func TestACheckpointChangesBetweenTheModes(t *testing.T) {
	ctx, input, sink := t.Context(), memory.NewStream("n BIGINT"), newTap()
	writer := newSession(t).ReadStream().From(input).WriteStream().Option("checkpointLocation", t.TempDir()).Foreach(sink)
	must(t, input.AddData(data.Row{1}))
	first := finish(t, writer)

	must(t, input.AddData(data.Row{2}))
	query := start(t, writer.Trigger(hourly))
	must(t, input.AddData(data.Row{3}))
	must(t, query.ProcessAllAvailable(ctx))
	must(t, query.StopAfterBatch(ctx))
	equal(t, "id", query.ID(), first.ID())
	equal(t, "first epoch", query.RecentProgress()[0].BatchID, 1)

	must(t, input.AddData(data.Row{4}))
	equal(t, "next batch", batchIDs(finish(t, writer)), []int64{query.LastProgress().BatchID + 1})
	equal(t, "rows", sink.rest(), []int64{1, 2, 3, 4})
}

func TestTheRateSourceChangesModesWithinASecond(t *testing.T) {
	ctx, clock, sink := t.Context(), engine.NewManualClock(second(100)), newTap()
	session := newSession(t, engine.WithClock(clock), engine.WithFormats(rate.Formats()...))
	// The value, and in the last four digits the milliseconds of its timestamp.
	writer := session.ReadStream().Format("rate").Option("rowsPerSecond", "4").Load().Select("value * 10000 + unix_millis(timestamp) - 100000").
		WriteStream().Option("checkpointLocation", t.TempDir()).Foreach(sink)
	query := start(t, writer.Trigger(hourly))
	clock.Advance(1300 * time.Millisecond)
	equal(t, "as they fall due", sink.next(6), []int64{0, 10250, 20500, 30750, 41000, 51250})
	must(t, query.StopAfterBatch(ctx))
	equal(t, "offset", string(query.LastProgress().Sources[0].EndOffset), `{"seconds":1,"rows":2}`)

	finish(t, writer)
	equal(t, "within the second", sink.rest(), nil)
	clock.Advance(800 * time.Millisecond)
	finish(t, writer)
	equal(t, "the rest of the second", sink.rest(), []int64{61500, 71750})

	query = start(t, writer.Trigger(hourly))
	equal(t, "continuous again", sink.next(1), []int64{82000})
	must(t, query.StopAfterBatch(ctx))
	equal(t, "ahead of the clock", sink.rest(), nil)
}

func TestAnEpochThatIsNotCommittedComesAgain(t *testing.T) {
	ctx, checkpoint, input, sink := t.Context(), t.TempDir(), memory.NewStream("n BIGINT"), newTap()
	writer := newSession(t).ReadStream().From(input).WriteStream().Option("checkpointLocation", checkpoint).Foreach(sink)
	must(t, input.AddData(data.Row{1}))
	query := start(t, writer.Trigger(hourly))
	equal(t, "before the interruption", sink.next(1), []int64{1})
	must(t, query.Stop(ctx))
	must(t, query.Exception())

	full := errors.New("full")
	sink.close = func() error { return full }
	query = start(t, writer.Trigger(hourly))
	if err := query.ProcessAllAvailable(ctx); !errors.Is(err, full) {
		t.Fatalf("got %v", err)
	}
	equal(t, "before the sink's failure", sink.rest(), []int64{1})

	// The epoch reaches offsets/ and not commits/.
	blocker := filepath.Join(checkpoint, "commits")
	sink.close = func() error { return errors.Join(os.RemoveAll(blocker), os.WriteFile(blocker, nil, 0o600)) }
	query = start(t, writer.Trigger(hourly))
	if err := query.ProcessAllAvailable(ctx); err == nil || !strings.Contains(err.Error(), "recording epoch 0") {
		t.Fatalf("got %v", err)
	}
	equal(t, "before the checkpoint's failure", sink.rest(), []int64{1})
	must(t, os.Remove(blocker))

	sink.close = nil
	must(t, input.AddData(data.Row{2}))
	query = start(t, writer.Trigger(hourly))
	must(t, query.ProcessAllAvailable(ctx))
	equal(t, "in the end", sink.rest(), []int64{1, 2})
	equal(t, "replayed as a batch", batchIDs(query), []int64{0})
}

func TestAFailureOfTheCheckpointDoesNotWaitForTheNextEpochsEnd(t *testing.T) {
	clock, checkpoint, sink := engine.NewManualClock(time.Time{}), t.TempDir(), newTap()
	sink.close = func() error { return os.WriteFile(filepath.Join(checkpoint, "offsets"), nil, 0o600) }
	query := start(t, newSession(t, engine.WithClock(clock)).ReadStream().From(memory.NewStream("n BIGINT")).
		WriteStream().Option("checkpointLocation", checkpoint).Trigger(hourly).Foreach(sink))
	must(t, clock.AwaitSleepers(t.Context(), 1))
	clock.Advance(time.Hour)
	if err := query.AwaitTermination(t.Context()); err == nil || !strings.Contains(err.Error(), "recording epoch 0") {
		t.Errorf("got %v", err)
	}
}

type writerFunc func(text string)

func (w writerFunc) Write(text []byte) (int, error) {
	w(string(text))
	return len(text), nil
}

func TestConsoleAndMemoryShowRowsWithinTheEpoch(t *testing.T) {
	printed, input, table := make(chan string, 1), memory.NewStream("n BIGINT"), memory.NewSink()
	session := newSession(t, engine.WithFormats(console.FormatTo(writerFunc(func(text string) { printed <- text }))))
	writer := session.ReadStream().From(input).WriteStream().Trigger(hourly)
	start(t, writer.QueryName("q").Format("console").Option("style", "json"))
	query := start(t, writer.To(table))
	must(t, input.AddData(data.Row{7}))
	equal(t, "printed", <-printed, `{"query":"q","batchId":0,"row":{"n":7}}`+"\n")
	for len(table.Rows()) == 0 {
		time.Sleep(time.Millisecond)
	}
	must(t, query.StopAfterBatch(t.Context()))
	equal(t, "kept", table.Rows(), []data.Row{{int64(7)}})
}

func TestContinuousJoinsAStaticTableAndExplodes(t *testing.T) {
	session, input, sink, table := newSession(t), memory.NewStream("n BIGINT"), newTap(), filepath.Join(t.TempDir(), "table.json")
	must(t, os.WriteFile(table, []byte(`{"id":2,"scores":[20,21]}`), 0o600))
	scores := session.Read().Format("json").Schema("id BIGINT, scores ARRAY<BIGINT>").Option("path", table).Load()
	query := start(t, session.ReadStream().From(input).Observe("seen", "count(*) AS n").Join(scores, engine.InnerJoin, "n = id").Select("explode(scores)").
		WriteStream().Trigger(hourly).Foreach(sink))
	must(t, input.AddData(data.Row{1}, data.Row{2}))
	equal(t, "within the epoch", sink.next(2), []int64{20, 21})
	must(t, query.StopAfterBatch(t.Context()))
	equal(t, "observed", string(query.LastProgress().ObservedMetrics["seen"]), `{"n":2}`)
}

func TestWhatContinuousProcessingRefuses(t *testing.T) {
	session, dir := newSession(t, engine.WithFormats(rate.Formats()...)), t.TempDir()
	stream := func() *engine.DataFrame { return session.ReadStream().From(memory.NewStream("n BIGINT")) }
	to := func(df *engine.DataFrame) engine.DataStreamWriter {
		return df.WriteStream().Format("noop").Trigger(hourly).Option("checkpointLocation", dir+"/checkpoint")
	}
	for want, writer := range map[string]engine.DataStreamWriter{
		"Aggregate operations":     to(stream().GroupBy("n").Agg("count(*)")).OutputMode(engine.Update),
		"Deduplicate operations":   to(stream().DropDuplicates("n")),
		"stream-stream Join":       to(stream().Join(stream().Select("n AS m"), engine.InnerJoin, "n = m")),
		"Union operations":         to(stream().Union(stream())),
		"`current_timestamp`":      to(stream().Select("n", "now()")),
		"`in`, of the format json": to(session.ReadStream().Name("in").Format("json").Schema("n INT").Option("path", t.TempDir()).Load()),
		"`rate-micro-batch`":       to(session.ReadStream().Format("rate-micro-batch").Option("rowsPerBatch", "1").Load()),
		"the sink `json`":          to(stream()).Format("json").Option("path", dir+"/out"),
		"the sink `foreachBatch`":  to(stream()).ForeachBatch(func(context.Context, int64, []arrow.RecordBatch) error { return nil }),
		"dead-letter sink":         to(stream()).DeadLetter(engine.DeadLetterSink{Format: "noop"}),
		"interval is 0s":           to(stream()).Trigger(engine.Continuous(0)),
	} {
		equal(t, "the option at fault for "+want, refusalOf(t, writer, want).Option, "trigger")
	}
	equal(t, "files", filesUnder(t, dir), nil)
}

// stopwatch is a ForeachWriter that notes how long after its timestamp each row comes, until it is full.
type stopwatch struct {
	delays []time.Duration
	full   chan struct{}
}

func (*stopwatch) Open(context.Context, int64) (bool, error) { return true, nil }
func (*stopwatch) Close(context.Context, error) error        { return nil }

func (s *stopwatch) Process(_ context.Context, row data.Row) error {
	if len(s.delays) < cap(s.delays) {
		if s.delays = append(s.delays, time.Since(row[0].(time.Time))); len(s.delays) == cap(s.delays) {
			close(s.full)
		}
	}
	return nil
}

// BenchmarkContinuousLatency takes a second of rows for each iteration, after one that it leaves out.
func BenchmarkContinuousLatency(b *testing.B) {
	const perSecond = 50_000
	sink := &stopwatch{delays: make([]time.Duration, 0, (b.N+1)*perSecond), full: make(chan struct{})}
	query := start(b, newSession(b, engine.WithFormats(rate.Formats()...)).ReadStream().Format("rate").Option("rowsPerSecond", strconv.Itoa(perSecond)).Load().
		WriteStream().Option("checkpointLocation", b.TempDir()).Trigger(engine.Continuous(time.Second)).Foreach(sink))
	<-sink.full
	must(b, query.Stop(b.Context()))
	delays := sink.delays[perSecond:]
	slices.Sort(delays)
	b.ReportMetric(delays[len(delays)/2].Seconds()*1000, "p50-ms")
	b.ReportMetric(delays[len(delays)*99/100].Seconds()*1000, "p99-ms")
}
