package kafka

import "context"

// LastBatch implements chunkio.BatchKeeper.
func (o *output) LastBatch(ctx context.Context) (int64, error) {
	if !o.exactlyOnce {
		return -1, nil
	}
	if o.producer != nil {
		return o.producer.transactions.lastBatch, nil
	}
	t, err := openTransactions(ctx, o.cluster, o.transactionalID(), o.transactionTimeout)
	return t.lastBatch, err
}

// WayPast implements chunkio.BatchKeeper.
func (o *output) WayPast() string { return "change `" + prefixOption + "` to write those rows again" }
