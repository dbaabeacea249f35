package engine_test

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"path/filepath"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	arrowmemory "github.com/apache/arrow-go/v18/arrow/memory"
	"go.uber.org/goleak"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/file"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/noop"
	"github.com/sparkline/sparkline/engine/data"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const streaming = "spark.sql.streaming."

func conf(key, value string) engine.Option { return engine.WithConf(map[string]string{key: value}) }

// newSession returns a quiet session in UTC, which is closed before the test's folders are removed.
func newSession(t testing.TB, options ...engine.Option) *engine.Session {
	t.TempDir()
	session := engine.NewSession(append([]engine.Option{
		engine.WithLogger(slog.New(slog.DiscardHandler)), conf("spark.sql.session.timeZone", "UTC"),
		engine.WithFormats(append(file.Formats(), noop.Format(), new(memory.Tables).Format())...),
	}, options...)...)
	t.Cleanup(func() { must(t, session.Close(context.Background())) })
	return session
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func equal[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

func start(t testing.TB, writer engine.DataStreamWriter) *engine.StreamingQuery {
	t.Helper()
	query, err := writer.Start(t.Context())
	must(t, err)
	return query
}

// finish runs a query over what is available, and returns it once it has ended.
func finish(t *testing.T, writer engine.DataStreamWriter) *engine.StreamingQuery {
	t.Helper()
	query := start(t, writer.Trigger(engine.AvailableNow()))
	must(t, query.AwaitTermination(t.Context()))
	return query
}

// refused checks that Start gives an AnalysisError with each of the texts.
func refused(t *testing.T, writer engine.DataStreamWriter, texts ...string) {
	t.Helper()
	_ = refusalOf(t, writer, texts...)
}

func refusalOf(t *testing.T, writer engine.DataStreamWriter, texts ...string) *engine.AnalysisError {
	t.Helper()
	_, err := writer.Start(t.Context())
	refusal, ok := errors.AsType[*engine.AnalysisError](err)
	if !ok {
		t.Fatalf("got %v, want an AnalysisError with %q", err, texts)
	}
	for _, text := range texts {
		if !strings.Contains(err.Error(), text) {
			t.Errorf("%q lacks %q", err, text)
		}
	}
	return refusal
}

func batchIDs(query *engine.StreamingQuery) (ids []int64) {
	for _, progress := range query.RecentProgress() {
		if _, ran := progress.DurationMs["addBatch"]; ran {
			ids = append(ids, progress.BatchID)
		}
	}
	return ids
}

func filesUnder(t *testing.T, dir string) (names []string) {
	t.Helper()
	must(t, filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
		if path != dir {
			names = append(names, filepath.ToSlash(path[len(dir)+1:]))
		}
		return err
	}))
	return names
}

func second(n int64) time.Time { return time.Unix(n, 0).UTC() }

// collector is a ForeachWriter that notes each batch as "id: sorted rows", and "!" after one that failed.
type collector struct {
	// before runs ahead of each batch's Close, and its error fails the batch.
	before func(ctx context.Context, batchID int64) error

	ctx     context.Context
	batchID int64
	rows    []string
	mu      sync.Mutex
	log     []string
}

func (c *collector) Open(ctx context.Context, batchID int64) (bool, error) {
	c.ctx, c.batchID, c.rows = ctx, batchID, nil
	return true, nil
}

func (c *collector) Process(_ context.Context, row data.Row) error {
	c.rows = append(c.rows, fmt.Sprint(row))
	return nil
}

func (c *collector) Close(_ context.Context, cause error) (err error) {
	if cause == nil && c.before != nil {
		err = c.before(c.ctx, c.batchID)
	}
	slices.Sort(c.rows)
	line := fmt.Sprintf("%d: %s", c.batchID, strings.Join(c.rows, " "))
	if cause != nil || err != nil {
		line += "!"
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.log = append(c.log, line)
	return err
}

// take returns the batches since the last call.
func (c *collector) take() []string {
	c.mu.Lock()
	defer c.mu.Unlock()
	log := c.log
	c.log = nil
	return log
}

// counter is a source of the numbers from 1 to last, written against the public interfaces alone.
// Its batches have one row, unless they are to take all.
type counter struct {
	last int
	// on is called with each method's name, and its error is the method's.
	on func(method string) error

	ceiling   int
	committed []connector.Offset
	closed    int
}

func (c *counter) call(method string) error {
	if c.on == nil {
		return nil
	}
	return c.on(method)
}

func (c *counter) Schema() data.Schema { return data.Schema{{Name: "n", Type: data.BigInt}} }
func (c *counter) Description() string { return "Counter" }

func (c *counter) Open(context.Context, connector.SourceRun) (connector.Stream, error) {
	c.ceiling = -1
	return c, c.call("Open")
}

func (c *counter) FreezeAvailable(context.Context, connector.Offset) error {
	c.ceiling = c.last
	return c.call("FreezeAvailable")
}

func (c *counter) LatestOffset(_ context.Context, start connector.Offset, limit connector.ReadLimit) (connector.Offset, error) {
	at, _ := strconv.Atoi(string(start))
	end := c.last
	if c.ceiling >= 0 {
		end = c.ceiling
	}
	if limit == connector.ReadDefault {
		end = min(end, at+1)
	}
	if end == at {
		return start, c.call("LatestOffset")
	}
	return connector.Offset(strconv.Itoa(end)), c.call("LatestOffset")
}

func (c *counter) Splits(_ context.Context, start, end connector.Offset, _ []int) ([]connector.Split, error) {
	after, _ := strconv.Atoi(string(start))
	last, _ := strconv.Atoi(string(end))
	return []connector.Split{numbers{c, after + 1, last}}, c.call("Splits")
}

func (c *counter) Commit(_ context.Context, end connector.Offset) error {
	c.committed = append(c.committed, end)
	return c.call("Commit")
}

func (c *counter) Close() error {
	c.closed++
	return c.call("Close")
}

type numbers struct {
	source      *counter
	first, last int
}

func (s numbers) Read(_ context.Context, emit func(arrow.RecordBatch) error) (connector.ReadStats, error) {
	if err := s.source.call("Read"); err != nil {
		return connector.ReadStats{}, err
	}
	schema := arrow.NewSchema([]arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64, Nullable: true}}, nil)
	builder := array.NewRecordBuilder(arrowmemory.DefaultAllocator, schema)
	for n := s.first; n <= s.last; n++ {
		builder.Field(0).(*array.Int64Builder).Append(int64(n))
	}
	return connector.ReadStats{}, emit(builder.NewRecordBatch())
}
