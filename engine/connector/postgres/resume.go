package postgres

import "context"

// LastBatch implements chunkio.BatchKeeper.
func (o *output) LastBatch(ctx context.Context) (last int64, err error) {
	err = o.transact(ctx, "reading the last batch of the table "+o.plan.table.String(), func(tx *transaction) (err error) {
		last, err = o.ledger.lock(tx)
		return err
	})
	return last, err
}
