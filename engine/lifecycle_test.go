package engine_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/reporter"
)

func idleWriter(session *engine.Session) engine.DataStreamWriter {
	return session.ReadStream().From(&counter{}).WriteStream().Format("noop")
}

func TestNamesAndIDsOfActiveQueries(t *testing.T) {
	session, checkpoint := newSession(t), t.TempDir()
	streams := session.Streams()
	first := start(t, idleWriter(session).QueryName("a").Option("checkpointLocation", checkpoint))
	if err := refusalOf(t, idleWriter(session).QueryName("a"), "`a`"); !errors.Is(err, engine.ErrAlreadyActive) {
		t.Errorf("got %v", err)
	}
	refused(t, idleWriter(newSession(t)).Option("checkpointLocation", checkpoint), "in use", first.RunID().String())
	if !first.IsActive() || streams.Get(first.ID()) != first || len(streams.Active()) != 1 {
		t.Fatal("the refused starts disturbed the active query")
	}

	second := start(t, idleWriter(session).QueryName("b").Option("checkpointLocation", checkpoint))
	if first.IsActive() || first.Exception() != nil || second.ID() != first.ID() || second.RunID() == first.RunID() {
		t.Error("a start on an active checkpoint must stop that run cleanly, and keep only its id")
	}
	must(t, second.Stop(t.Context()))
	must(t, second.Stop(t.Context()))
	equal(t, "status", second.Status(), reporter.Status{Message: "Stopped"})
	if streams.Get(second.ID()) != nil || len(streams.Active()) != 0 {
		t.Error("a stopped query is still registered")
	}

	strict := newSession(t, conf(streaming+"stopActiveRunOnRestart", "false"))
	kept := start(t, idleWriter(strict).Option("checkpointLocation", checkpoint))
	if err := refusalOf(t, idleWriter(strict).Option("checkpointLocation", checkpoint), kept.ID().String()); !errors.Is(err, engine.ErrAlreadyActive) || !kept.IsActive() {
		t.Errorf("got %v", err)
	}
}

func TestAFailedStartUnregistersAndLeavesNothing(t *testing.T) {
	session, dir := newSession(t), t.TempDir()
	opened, broken := &counter{}, &counter{on: func(string) error { return errors.New("no route") }}
	frame := session.ReadStream().From(opened).Union(session.ReadStream().Name("broken").From(broken))
	refusal := refusalOf(t, frame.WriteStream().QueryName("a").Format("noop").Option("checkpointLocation", dir+"/deep/ck"), "no route")
	equal(t, "source at fault", refusal.Source, "broken")
	equal(t, "files", filesUnder(t, dir), nil)
	equal(t, "closes of the source that opened", opened.closed, 1)

	ended, cancel := context.WithCancel(t.Context())
	cancel()
	if err := session.Streams().AwaitAnyTermination(ended); !errors.Is(err, context.Canceled) {
		t.Errorf("a failed start counts as a termination: %v", err)
	}
	start(t, idleWriter(session).QueryName("a"))
}

func TestAwaitAnyTermination(t *testing.T) {
	session, failure := newSession(t), errors.New("full")
	streams, bystander := session.Streams(), start(t, idleWriter(session))
	sink := &collector{before: func(context.Context, int64) error { return failure }}
	failing := start(t, session.ReadStream().From(&counter{last: 1}).WriteStream().QueryName("f").Foreach(sink))
	for range 2 {
		err := streams.AwaitAnyTermination(t.Context())
		if got, ok := errors.AsType[*engine.QueryError](err); !ok || !errors.Is(err, failure) || got.RunID != failing.RunID() || got.Name != "f" {
			t.Fatalf("got %v", err)
		}
	}
	equal(t, "status", failing.Status().Message, "Terminated with exception: full")

	streams.ResetTerminated()
	awaited := make(chan error)
	go func() { awaited <- streams.AwaitAnyTermination(t.Context()) }()
	must(t, bystander.Stop(t.Context()))
	must(t, <-awaited)
}

func TestAFaultInUsersCodeFailsOnlyItsQuery(t *testing.T) {
	session := newSession(t)
	bystander := start(t, idleWriter(session))
	for kind, fault := range map[string]func() error{"error": func() error { return errors.New("boom") }, "panic": func() error { panic("boom") }} {
		for _, method := range []string{"FreezeAvailable", "LatestOffset", "Splits", "Read", "Commit", "Close", "sink"} {
			on := func(called string) error {
				if called == method {
					return fault()
				}
				return nil
			}
			source := &counter{last: 1, on: on}
			query := start(t, session.ReadStream().From(source).WriteStream().Trigger(engine.AvailableNow()).Option("checkpointLocation", t.TempDir()).
				ForeachBatch(func(context.Context, int64, []arrow.RecordBatch) error { return on("sink") }))
			if err := query.AwaitTermination(t.Context()); err == nil || !strings.Contains(err.Error(), "boom") || source.closed != 1 {
				t.Errorf("%s in %s: got %v, and %d closes", kind, method, err, source.closed)
			}
		}
	}
	exiting := &counter{on: func(method string) error {
		if method == "LatestOffset" {
			runtime.Goexit()
		}
		return nil
	}}
	query := start(t, session.ReadStream().From(exiting).WriteStream().Format("noop").Option("checkpointLocation", t.TempDir()))
	if err := query.AwaitTermination(t.Context()); err == nil || !strings.Contains(err.Error(), "Goexit") {
		t.Errorf("got %v", err)
	}
	must(t, bystander.ProcessAllAvailable(t.Context()))
	equal(t, "the bystander is active", bystander.IsActive(), true)
}

// heldBatch starts a query and returns once batch 0 waits in the sink, for release or an interruption.
func heldBatch(t *testing.T, writer engine.DataStreamWriter, release <-chan struct{}) (*engine.StreamingQuery, *collector) {
	entered := make(chan struct{})
	sink := &collector{before: func(ctx context.Context, _ int64) error {
		close(entered)
		select {
		case <-release:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}}
	query := start(t, writer.Foreach(sink))
	<-entered
	return query, sink
}

func TestStopInterruptsAndStopAfterBatchFinishes(t *testing.T) {
	writer := newSession(t).ReadStream().From(&counter{last: 2}).WriteStream().Option("checkpointLocation", t.TempDir())
	query, sink := heldBatch(t, writer, nil)
	equal(t, "status", query.Status(), reporter.Status{Message: "Processing new data", IsDataAvailable: true, IsTriggerActive: true})
	equal(t, "phase in flight", query.Snapshot().InFlight.Phase, reporter.AddBatch)
	must(t, query.Stop(t.Context()))
	must(t, query.Exception())
	equal(t, "interrupted", sink.take(), []string{"0: [1]!"})

	release := make(chan struct{})
	query, sink = heldBatch(t, writer, release)
	impatient, cancel := context.WithCancel(t.Context())
	cancel()
	if err := query.StopAfterBatch(impatient); !errors.Is(err, context.Canceled) || !query.IsActive() {
		t.Errorf("StopAfterBatch did not wait for the batch: %v", err)
	}
	close(release)
	must(t, query.AwaitTermination(t.Context()))
	equal(t, "finished", sink.take(), []string{"0: [1]"})

	sink = &collector{}
	finish(t, writer.Foreach(sink))
	equal(t, "after the restart", sink.take(), []string{"1: [2]"})
}

func TestStopTimeout(t *testing.T) {
	session := newSession(t, conf(streaming+"stopTimeout", "1ms"))
	release := make(chan struct{})
	query, _ := heldBatch(t, session.ReadStream().From(&counter{last: 1}).WriteStream(), release)
	if err := query.StopAfterBatch(t.Context()); !errors.Is(err, context.DeadlineExceeded) || !strings.Contains(err.Error(), "stopTimeout") {
		t.Errorf("got %v", err)
	}
	close(release)
	must(t, query.AwaitTermination(t.Context()))
}

func TestTheEndOfStartsContextStopsTheQuery(t *testing.T) {
	session := newSession(t)
	ctx, cancel := context.WithCancel(t.Context())
	query, err := idleWriter(session).Trigger(engine.ProcessingTime(time.Hour)).Start(ctx)
	must(t, err)
	cancel()
	must(t, query.AwaitTermination(t.Context()))
	must(t, session.Close(t.Context()))
	refused(t, idleWriter(session), "closed")
}

func TestASinkCanStopItsOwnQuery(t *testing.T) {
	session := newSession(t)
	query := start(t, session.ReadStream().From(&counter{last: 5}).WriteStream().
		ForeachBatch(func(ctx context.Context, _ int64, _ []arrow.RecordBatch) error {
			self := session.Streams().Active()[0]
			if self.ProcessAllAvailable(ctx) == nil {
				t.Error("a query waited for itself")
			}
			return self.StopAfterBatch(ctx)
		}))
	must(t, query.AwaitTermination(t.Context()))
	equal(t, "batches", batchIDs(query), []int64{0})
}

func TestProcessAllAvailableIgnoresAPollThatWasUnderWay(t *testing.T) {
	polling, resume := make(chan struct{}), make(chan struct{})
	var once sync.Once
	source := &counter{}
	source.on = func(method string) error {
		if method == "LatestOffset" {
			once.Do(func() { close(polling); <-resume })
		}
		return nil
	}
	sink := &collector{}
	query := start(t, newSession(t).ReadStream().From(source).WriteStream().Foreach(sink))
	<-polling // the poll has found nothing, and has not said so yet
	source.last = 2
	time.AfterFunc(5*time.Millisecond, func() { close(resume) })
	must(t, query.ProcessAllAvailable(t.Context()))
	equal(t, "batches", sink.take(), []string{"0: [1]", "1: [2]"})
}

// journal is a listener that notes its events, and runs hooks after some.
type journal struct {
	onStarted, onTerminated func()
	mu                      sync.Mutex
	events                  []string
}

func (j *journal) note(event string, hook func()) {
	j.mu.Lock()
	j.events = append(j.events, event)
	j.mu.Unlock()
	if hook != nil {
		hook()
	}
}

func (j *journal) seen() string {
	j.mu.Lock()
	defer j.mu.Unlock()
	return strings.Join(j.events, ", ")
}

func (j *journal) OnQueryStarted(e engine.QueryStartedEvent) { j.note("started "+e.Name, j.onStarted) }
func (j *journal) OnQueryIdle(engine.QueryIdleEvent)         { j.note("idle", nil) }

func (j *journal) OnQueryProgress(e engine.QueryProgressEvent) {
	j.note(fmt.Sprint("batch ", e.Progress.BatchID), nil)
}

func (j *journal) OnQueryTerminated(e engine.QueryTerminatedEvent) {
	j.note(fmt.Sprint("terminated ", e.Exception), j.onTerminated)
}

func TestListenersHearEventsInOrder(t *testing.T) {
	ctx, clock := t.Context(), engine.NewManualClock(time.Time{})
	session := newSession(t, engine.WithClock(clock), conf(streaming+"numRecentProgressUpdates", "3"))
	listener, removed := &journal{}, &journal{}
	for _, l := range []*journal{{onStarted: func() { panic("listener") }}, listener, removed} {
		session.Streams().AddListener(l)
	}
	session.Streams().RemoveListener(removed)

	query := start(t, session.ReadStream().From(&counter{last: 2}).WriteStream().QueryName("q").Format("noop").Trigger(engine.ProcessingTime(6*time.Second)))
	if !strings.HasPrefix(listener.seen(), "started q") {
		t.Error("Start returned before the started event")
	}
	for range 3 {
		must(t, clock.AwaitSleepers(ctx, 1))
		clock.Advance(6 * time.Second)
	}
	must(t, clock.AwaitSleepers(ctx, 1))
	must(t, session.Close(ctx))
	equal(t, "events", listener.seen(), "started q, batch 0, batch 1, idle, terminated <nil>")
	equal(t, "events of the removed listener", removed.seen(), "")
	equal(t, "reports kept, which as in Spark is one fewer", len(query.RecentProgress()), 2)
}

func TestAListenerCanStartAndStopQueries(t *testing.T) {
	session := newSession(t)
	restarts, done := 0, make(chan struct{})
	listener := &journal{onStarted: func() {
		for _, query := range session.Streams().Active() {
			if err := query.Stop(t.Context()); err != nil {
				t.Error(err)
			}
		}
	}}
	listener.onTerminated = func() {
		if restarts++; restarts == 2 {
			close(done)
		} else if _, err := idleWriter(session).QueryName("q").Start(t.Context()); err != nil {
			t.Error(err)
		}
	}
	session.Streams().AddListener(listener)
	start(t, idleWriter(session).QueryName("q"))
	<-done
	equal(t, "events", listener.seen(), "started q, terminated <nil>, started q, terminated <nil>")
}

func TestConcurrentUse(t *testing.T) {
	session, input := newSession(t), memory.NewStream("n INT")
	session.Streams().AddListener(&journal{})
	writer := session.ReadStream().From(input).GroupBy("n").Agg("count(*)").WriteStream().OutputMode(engine.Update).Format("noop")
	var group sync.WaitGroup
	for worker := range 6 {
		group.Go(func() {
			for round := range 5 {
				query, err := writer.QueryName(fmt.Sprint("q", worker%3)).Start(t.Context())
				if errors.Is(err, engine.ErrAlreadyActive) {
					continue
				}
				if err == nil {
					group.Go(func() { _ = query.AwaitTermination(t.Context()) })
					for _, other := range session.Streams().Active() {
						_, _, _ = other.Snapshot(), other.RecentProgress(), other.Exception()
					}
					err = errors.Join(input.AddData(data.Row{round}), query.ProcessAllAvailable(t.Context()), query.Stop(t.Context()))
				}
				if err != nil {
					t.Error(err)
				}
			}
		})
	}
	group.Wait()
	equal(t, "active queries", len(session.Streams().Active()), 0)
}

func BenchmarkTrigger(b *testing.B) {
	query := start(b, newSession(b).ReadStream().From(&counter{last: b.N}).GroupBy("n % 2").Agg("count(*)").
		WriteStream().OutputMode(engine.Update).Format("noop").Trigger(engine.AvailableNow()))
	must(b, query.AwaitTermination(b.Context()))
}
