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
	"github.com/google/uuid"
	"go.uber.org/goleak"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/rate"
	"github.com/sparkline/sparkline/engine/data"
)

var bothModes = map[string]engine.Trigger{"micro-batch": engine.ProcessingTime(0), "continuous": engine.Continuous(5 * time.Millisecond)}

// faults has the ways in which a program's code can end without returning, by what the query's error then says.
var faults = map[string]func(){"boom": func() { panic("boom") }, "Goexit": runtime.Goexit}

// trap goes off at one place in a program's code.
type trap struct {
	at    string
	fault func()
}

func (t trap) pass(place string) error {
	if place == t.at {
		t.fault()
	}
	return nil
}

// trappedWriter is a ForeachWriter.
type trappedWriter struct{ trap }

func (w trappedWriter) Open(context.Context, int64) (bool, error) { return true, w.pass("Open") }
func (w trappedWriter) Process(context.Context, data.Row) error   { return w.pass("Process") }
func (w trappedWriter) Close(context.Context, error) error        { return w.pass("Close") }

// trappedSink is a sink that all workers write to, its output and its batch.
type trappedSink struct{ trap }

func (trappedSink) Check(connector.SinkQuery) (connector.SinkTraits, error) {
	return connector.SinkTraits{Parallel: true}, nil
}

func (s trappedSink) Open(context.Context, connector.SinkRun) (connector.Output, error) {
	return s, nil
}
func (trappedSink) Description() string { return "Trapped" }
func (s trappedSink) Begin(context.Context, int64) (connector.Batch, error) {
	return s, s.pass("Begin")
}
func (s trappedSink) Commit(context.Context) error { return s.pass("Commit") }
func (s trappedSink) Close() error                 { return s.pass("Close") }
func (trappedSink) Abort(error)                    {}

func (s trappedSink) Write(_ context.Context, part int, _ arrow.RecordBatch) error {
	if part == 0 && s.at == "Write by a later worker" {
		time.Sleep(time.Millisecond) // leaves tasks for the others
		return nil
	}
	return errors.Join(s.pass("Write"), s.pass("Write by a later worker"))
}

// isolation is a session in which a query of each mode must outlive the failures of others.
type isolation struct {
	*testing.T
	session    *engine.Session
	input      *memory.Stream
	bystanders map[*engine.StreamingQuery]*memory.Sink
}

func newIsolation(t *testing.T) *isolation {
	session := newSession(t, engine.WithWorkers(4), engine.WithFormats(rate.Formats()...))
	r := &isolation{T: t, session: session, input: memory.NewStream("n BIGINT"), bystanders: map[*engine.StreamingQuery]*memory.Sink{}}
	for _, trigger := range []engine.Trigger{engine.ProcessingTime(0), hourly} {
		sink := memory.NewSink()
		r.bystanders[start(t, session.ReadStream().From(r.input).WriteStream().Trigger(trigger).To(sink))] = sink
	}
	return r
}

func (r *isolation) oneRow() *engine.DataFrame {
	input := memory.NewStream("n BIGINT")
	must(r, input.AddData(data.Row{1}))
	return r.session.ReadStream().From(input)
}

func (r *isolation) fails(what, want string, writer engine.DataStreamWriter) {
	r.Helper()
	err := start(r, writer.Option("checkpointLocation", r.TempDir())).AwaitTermination(r.Context())
	if _, ok := errors.AsType[*engine.QueryError](err); !ok || !strings.Contains(err.Error(), want) {
		r.Errorf("%s: got %v, want a QueryError with %q", what, err, want)
	}
}

func (r *isolation) checkBystanders() {
	must(r, r.input.AddData(data.Row{7}))
	for query, sink := range r.bystanders {
		must(r, query.ProcessAllAvailable(r.Context()))
		equal(r, "a bystander's rows", sink.Rows(), []data.Row{{int64(7)}})
	}
	equal(r, "active queries", len(r.session.Streams().Active()), len(r.bystanders))
}

func TestAFunctionOrWriterThatDoesNotReturnFailsOnlyItsQuery(t *testing.T) {
	r := newIsolation(t)
	for want, fault := range faults {
		must(t, r.session.RegisterFunction(engine.Func1(want, func(n int64) (int64, error) { fault(); return n, nil })))
		for mode, trigger := range bothModes {
			r.fails(mode+" function", want, r.oneRow().Select(want+"(n)").WriteStream().Trigger(trigger).Format("noop"))
			for _, method := range []string{"Open", "Process", "Close"} {
				r.fails(mode+" "+method, want, r.oneRow().WriteStream().Trigger(trigger).Foreach(trappedWriter{trap{method, fault}}))
			}
		}
	}
	r.checkBystanders()
}

func TestASinkOrProcessorThatDoesNotReturnFailsOnlyItsQuery(t *testing.T) {
	r := newIsolation(t)
	manySplits := r.session.ReadStream().Format("rate-micro-batch").Option("rowsPerBatch", "4096").Option("numPartitions", "4096").Load()
	for want, fault := range faults {
		for _, method := range []string{"Begin", "Write", "Write by a later worker", "Commit", "Close"} {
			r.fails(method, want, manySplits.WriteStream().Trigger(engine.Once()).To(trappedSink{trap{method, fault}}))
		}
		for _, method := range []string{"OnRows", "OnTimer"} {
			processor := engine.Processor{
				Output: "n BIGINT", TimeMode: engine.TimeModeProcessing,
				OnRows: func(g *engine.Group, _ []data.Row) error {
					g.SetTimer(g.ProcessingTime())
					return trap{method, fault}.pass("OnRows")
				},
				OnTimer: func(*engine.Group, time.Time) error { return trap{method, fault}.pass("OnTimer") },
			}
			r.fails(method, want, r.oneRow().GroupBy("n").TransformWithState(processor).WriteStream().Format("noop"))
		}
	}
	r.checkBystanders()
}

type brokenListener struct{}

func (brokenListener) OnQueryStarted(engine.QueryStartedEvent)       { panic("started") }
func (brokenListener) OnQueryProgress(engine.QueryProgressEvent)     { runtime.Goexit() }
func (brokenListener) OnQueryIdle(engine.QueryIdleEvent)             { panic("idle") }
func (brokenListener) OnQueryTerminated(engine.QueryTerminatedEvent) { panic("terminated") }

// runLog notes each run's events as letters, with one for all progress and idle events in a row.
type runLog struct {
	mu   sync.Mutex
	runs map[uuid.UUID]string
}

func (l *runLog) note(run uuid.UUID, letter string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	if letter != "p" || !strings.HasSuffix(l.runs[run], "p") {
		l.runs[run] += letter
	}
}

func (l *runLog) OnQueryStarted(e engine.QueryStartedEvent)       { l.note(e.RunID, "s") }
func (l *runLog) OnQueryProgress(e engine.QueryProgressEvent)     { l.note(e.Progress.RunID, "p") }
func (l *runLog) OnQueryIdle(e engine.QueryIdleEvent)             { l.note(e.RunID, "p") }
func (l *runLog) OnQueryTerminated(e engine.QueryTerminatedEvent) { l.note(e.RunID, "t") }

func TestConcurrentStartsStopsAwaitsAndListenersLeaveNothing(t *testing.T) {
	const workers, rounds = 4, 4
	for mode, trigger := range bothModes {
		t.Run(mode, func(t *testing.T) {
			defer goleak.VerifyNone(t, goleak.IgnoreCurrent())
			session, input, log := newSession(t), memory.NewStream("n BIGINT"), &runLog{runs: map[uuid.UUID]string{}}
			streams, writer := session.Streams(), session.ReadStream().From(input).WriteStream().Format("noop").Trigger(trigger)
			streams.AddListener(brokenListener{})
			streams.AddListener(log)
			var starters, others sync.WaitGroup
			check := func(err error) {
				if err != nil {
					t.Error(err)
				}
			}
			for worker := range workers {
				starters.Go(func() {
					for round := range rounds {
						ctx, cancel := context.WithCancel(t.Context())
						t.Cleanup(cancel)
						query, err := writer.QueryName(fmt.Sprint(worker, "-", round)).Start(ctx)
						if check(err); err != nil {
							return
						}
						passing := &journal{}
						others.Go(func() { streams.AddListener(passing); streams.RemoveListener(passing) })
						others.Go(func() { check(query.AwaitTermination(t.Context())) })
						others.Go(func() { check(streams.AwaitAnyTermination(t.Context())) })
						others.Go(func() { _, _, _ = query.Snapshot(), query.Status(), query.RecentProgress() })
						check(input.AddData(data.Row{round}))
						if worker%2 == 0 {
							check(query.ProcessAllAvailable(t.Context()))
						}
						switch round {
						case 0:
							others.Go(func() { check(query.StopAfterBatch(t.Context())) })
							check(query.Stop(t.Context()))
						case 1:
							check(query.StopAfterBatch(t.Context()))
						case 2:
							cancel()
						} // the last is left to the session
					}
				})
			}
			starters.Wait()
			check(session.Close(t.Context()))
			others.Wait()

			equal(t, "runs", len(log.runs), workers*rounds)
			for run, events := range log.runs {
				if events != "spt" && events != "st" {
					t.Errorf("run %s had the events %s", run, events)
				}
			}
		})
	}
}
