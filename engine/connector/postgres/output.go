package postgres

import (
	"context"
	"fmt"
	"log/slog"
	"slices"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/chunkio"
	"github.com/sparkline/sparkline/internal/core/vector"
)

// output gathers a batch's rows and sends them in one transaction, which also records the batch.
type output struct {
	client
	schema data.Schema
	logger *slog.Logger
	plan   *writePlan
	ledger ledger
	spool  spool
	// numbers counts the rows of an upsert, so that the last of two equals wins.
	numbers *vector.Vector
	// deadLetters says that the output is a query's second, which need not see every batch.
	deadLetters bool
}

func (o *output) Description() string {
	return fmt.Sprintf("PostgresSink[%s, %s]", o.address, o.plan.table)
}

// AllowGaps gives dead letters a row of their own in the ledger, since they may go to the query's own table.
// A torn record often holds NUL, which no query could remove from its letter.
func (o *output) AllowGaps() {
	o.deadLetters = true
	o.ledger.target += " (dead letters)"
	for i, field := range o.plan.fields {
		o.plan.fields[i].encode = replacingNUL(field.encode)
	}
}

func (o *output) Begin(_ context.Context, batchID int64) (connector.Batch, error) {
	return chunkio.WithArrow(o.schema, &batch{output: o, id: batchID}), nil
}

func (o *output) Close() error {
	o.spool.reset()
	o.close()
	return nil
}

type batch struct {
	*output
	id         int64
	rows       int64
	hasDeletes bool
}

func (b *batch) WriteChunk(_ context.Context, _ int, rows *vector.Chunk) (err error) {
	for _, key := range b.plan.neverNull {
		for i := 0; rows.Columns[key].MayHaveNulls() && i < rows.Rows; i++ {
			if rows.Columns[key].IsNull(i) {
				return fmt.Errorf("a row for the table %s has NULL in the key `%s`. Filter such rows out or use coalesce in the query, "+
					"or make the table's key UNIQUE NULLS NOT DISTINCT", b.plan.table, b.schema[key].Name)
			}
		}
	}
	columns := rows.Columns
	if b.plan.stage != "" {
		b.numbers.Resize(rows.Rows)
		for i := range rows.Rows {
			vector.Values[int64](b.numbers)[i] = b.rows + int64(i)
		}
		columns, b.rows = append(slices.Clip(columns), b.numbers), b.rows+int64(rows.Rows)
	}
	if b.plan.deletes != nil {
		deleted, err := b.plan.deletes.evaluate(rows)
		if err != nil {
			return fmt.Errorf("the option `%s` fails on a row: %w", deleteOption, withoutPlace(err))
		}
		columns = append(columns, deleted)
		b.hasDeletes = b.hasDeletes || len(deleted.TrueRows(nil)) > 0
	}
	if b.spool.tail, err = appendLines(b.spool.tail, b.plan.fields, columns, rows.Rows); err != nil {
		return err
	}
	return b.spool.spill()
}

func (b *batch) Commit(ctx context.Context) error {
	defer b.spool.reset()
	if b.deadLetters && b.spool.isEmpty() {
		return nil
	}
	var last int64
	err := b.transact(ctx, fmt.Sprintf("writing batch %d to the table %s", b.id, b.plan.table), func(tx *transaction) (err error) {
		switch last, err = b.ledger.lock(tx); {
		case err != nil || last == b.id:
			return err
		case last > b.id:
			return refuse("it already has batch %d of this query, so the checkpoint is an old copy or another process runs the query. "+
				"Use the newest checkpoint; or, to write these rows all the same, delete the row of the query %s from %s",
				last, b.ledger.queryID, b.ledger.commits)
		}
		if err := b.send(tx); err != nil {
			return err
		}
		return b.ledger.record(tx, b.id)
	})
	switch {
	case err != nil:
	case last == b.id:
		b.logger.Info("the table already has this batch, so it is not written again", "table", b.plan.table.String(), "batch", b.id)
	case last < b.id-1 && !b.deadLetters && b.plan.clear == "":
		b.logger.Warn("the table lacks earlier batches of this query: they went to another sink, or the database lost them. "+
			"To write them, start from a new checkpoint and an empty table", "table", b.plan.table.String(), "from", last+1, "to", b.id-1)
	}
	return err
}

func (b *batch) send(tx *transaction) error {
	run := func(statements string) error {
		if statements == "" {
			return nil
		}
		return tx.exec(statements)
	}
	if err := run(b.plan.clear); err != nil || b.spool.isEmpty() {
		return err
	}
	if err := run(b.plan.stage); err != nil {
		return err
	}
	if err := tx.copyFrom(b.plan.copy, b.spool.reader()); err != nil {
		return err
	}
	if b.hasDeletes {
		if err := run(b.plan.remove); err != nil {
			return err
		}
	}
	return run(b.plan.merge)
}

func (b *batch) Abort(error) { b.spool.reset() }
