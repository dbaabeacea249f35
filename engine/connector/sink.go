package connector

import (
	"context"
	"log/slog"

	"github.com/apache/arrow-go/v18/arrow"

	"github.com/sparkline/sparkline/engine/data"
)

// OutputMode says which rows of the result a batch writes.
type OutputMode string

// Spark's output modes.
const (
	Append   OutputMode = "append"   // the rows that are new and final
	Update   OutputMode = "update"   // the rows that changed
	Complete OutputMode = "complete" // all the rows
)

// Sink describes where rows go. It holds no resources; each run of a query opens it.
type Sink interface {
	// Check refuses a query that the sink cannot serve. It has no side effects.
	Check(query SinkQuery) (SinkTraits, error)
	Open(ctx context.Context, run SinkRun) (Output, error)
}

// SinkQuery is what a sink learns of a query before it starts.
type SinkQuery struct {
	Name   string // empty if the query has none
	Schema data.Schema
	Mode   OutputMode
	// TimeZone is the session's, as spark.sql.session.timeZone gives it.
	TimeZone string
	// Continuous is set under the continuous trigger, where each epoch is a batch.
	Continuous bool
}

// SinkTraits says how the engine must treat a sink.
type SinkTraits struct {
	// TemporaryCheckpoint lets a query run without a checkpoint location.
	TemporaryCheckpoint bool
	// CannotRecover refuses a checkpoint that already holds batches.
	CannotRecover bool
	// Parallel allows concurrent writes to different parts. Otherwise all rows go to part 0, in a repeatable order.
	Parallel bool
	// Continuous allows the continuous trigger, under which the sink passes rows on as they are written,
	// without waiting for Commit. It is read even if Check returns an error.
	Continuous bool
}

// SinkRun is what a sink learns of the run that opens it.
type SinkRun struct {
	SinkQuery
	// QueryID stays the same across restarts from one checkpoint.
	QueryID string
	// Parts is the number of parts that a batch may have.
	Parts  int
	Logger *slog.Logger
}

// Output is an open sink. It has one batch at a time.
type Output interface {
	// Description names the sink in progress reports, so it holds no secret.
	Description() string
	// Begin starts a batch. After a crash the last batch may come again, with the same id
	// and rows, even if it was committed here: to write exactly once, skip or replace it.
	Begin(ctx context.Context, batchID int64) (Batch, error)
	Close() error
}

// Batch takes the rows of one micro-batch. It ends with Commit or, after any failure, Abort.
type Batch interface {
	// Write takes some rows, which are valid until it returns. Calls for one part never overlap.
	Write(ctx context.Context, part int, rows arrow.RecordBatch) error
	// Commit makes the batch durable and visible. It is called even if there were no rows.
	Commit(ctx context.Context) error
	// Abort discards what it can. The cause is why the batch failed.
	Abort(cause error)
}
