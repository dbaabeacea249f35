package postgres

import (
	"context"
	"fmt"
)

// LastBatch implements chunkio.BatchKeeper.
func (o *output) LastBatch(ctx context.Context) (last int64, err error) {
	err = o.transact(ctx, "reading the last batch of the table "+o.plan.table.String(), func(tx *transaction) (err error) {
		last, err = o.ledger.lock(tx)
		return err
	})
	return last, err
}

// WayPast implements chunkio.BatchKeeper.
func (o *output) WayPast() string {
	return fmt.Sprintf("delete the row of the query %s from %s to write those rows again", o.ledger.queryID, o.ledger.commits)
}
