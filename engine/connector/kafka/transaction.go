package kafka

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sparkline/sparkline/engine/connector/kafka/internal/records"
)

// transactions makes each batch one Kafka transaction. The batch's id is committed inside it, as the
// offset of a consumer group that has the transactional id's name, so it is there exactly if the records are.
type transactions struct {
	cluster  *cluster
	id       string
	identity records.Stamp
	// lastBatch is the newest that Kafka has, or -1.
	lastBatch int64

	mu    sync.Mutex
	added offsets // the partitions of the open transaction
}

// openTransactions ends what an earlier run left open, and only then asks what it committed.
func openTransactions(ctx context.Context, c *cluster, id string, timeout time.Duration) (*transactions, error) {
	t := &transactions{cluster: c, id: id, added: offsets{}}
	err := t.call(ctx, "taking the transactional id "+id, func(ctx context.Context) (err error) {
		t.identity, err = c.newIdentity(ctx, &id, timeout)
		return err
	})
	if err == nil {
		err = t.call(ctx, "reading the last batch of "+id, t.readLastBatch)
	}
	return t, err
}

// call is cluster.call, but it waits without a word while the coordinator finishes the transaction before.
func (t *transactions) call(ctx context.Context, action string, attempt func(context.Context) error) error {
	return t.cluster.call(ctx, action, func(ctx context.Context) error {
		for delay := time.Millisecond; ; delay = min(2*delay, 100*time.Millisecond) {
			err := attempt(ctx)
			busy := errors.Is(err, kerr.ConcurrentTransactions) || errors.Is(err, kerr.UnstableOffsetCommit)
			if !busy || pause(ctx, delay) != nil {
				return t.explain(err)
			}
		}
	})
}

// explain adds the next step to the faults that end a transaction.
func (t *transactions) explain(err error) error {
	switch refusal, _ := errors.AsType[*kerr.Error](err); refusal {
	case kerr.ProducerFenced, kerr.InvalidProducerEpoch, kerr.InvalidTxnState, kerr.InvalidProducerIDMapping:
		return fmt.Errorf("%w Another run of this query took the id %s, or the batch outlasted `kafka.transaction.timeout.ms`. "+
			"Nothing is lost: start the query again, once", err, t.id)
	case kerr.InvalidTransactionTimeout:
		return fmt.Errorf("%w Lower `kafka.transaction.timeout.ms`", err)
	}
	return err
}

func (t *transactions) readLastBatch(ctx context.Context) error {
	request := kmsg.NewPtrOffsetFetchRequest()
	request.Group, request.RequireStable = t.id, true
	response, err := request.RequestWith(ctx, t.cluster.client)
	if err != nil {
		return err
	}
	t.lastBatch = -1
	if response.ErrorCode == kerr.GroupIDNotFound.Code {
		return nil
	}
	err = kerr.ErrorForCode(response.ErrorCode)
	for _, topic := range response.Topics {
		for _, answer := range topic.Partitions {
			t.lastBatch, err = max(t.lastBatch, answer.Offset), cmp.Or(err, kerr.ErrorForCode(answer.ErrorCode))
		}
	}
	return err
}

// add makes partitions part of the transaction, which the first call begins. Any goroutine may call it.
func (t *transactions) add(ctx context.Context, partitions []partition) error {
	t.mu.Lock()
	defer t.mu.Unlock()
	partitions = allAt(partitions, 0).notIn(t.added)
	if len(partitions) == 0 {
		return nil
	}
	err := t.call(ctx, "adding partitions to the transaction", func(ctx context.Context) error {
		request := kmsg.NewPtrAddPartitionsToTxnRequest()
		request.TransactionalID, request.ProducerID, request.ProducerEpoch = t.id, t.identity.Producer, t.identity.Epoch
		for topic, some := range byTopic(partitions) {
			asked := kmsg.AddPartitionsToTxnRequestTopic{Topic: topic}
			for _, p := range some {
				asked.Partitions = append(asked.Partitions, p.index)
			}
			request.Topics = append(request.Topics, asked)
		}
		response, err := request.RequestWith(ctx, t.cluster.client)
		if err != nil {
			return err
		}
		codes := []int16{response.ErrorCode}
		for _, topic := range response.Topics {
			for _, answer := range topic.Partitions {
				codes = append(codes, answer.ErrorCode)
			}
		}
		return firstFault(codes)
	})
	for _, p := range partitions {
		if err == nil {
			t.added[p] = 0
		}
	}
	return err
}

// firstFault prefers a cause to the code that only says that another partition failed.
func firstFault(codes []int16) error {
	if at := slices.IndexFunc(codes, func(code int16) bool { return code != 0 && code != kerr.OperationNotAttempted.Code }); at >= 0 {
		return kerr.ErrorForCode(codes[at])
	}
	return kerr.ErrorForCode(slices.Max(codes))
}

// commit follows the acknowledgement of every record. A batch without records needs no transaction.
func (t *transactions) commit(ctx context.Context, batchID int64) error {
	if len(t.added) == 0 {
		return nil
	}
	err := t.call(ctx, "recording the batch in the transaction", func(ctx context.Context) error { return t.record(ctx, batchID) })
	if err == nil {
		err = t.call(ctx, "committing the transaction", func(ctx context.Context) error { return t.end(ctx, true) })
	}
	if err == nil {
		t.lastBatch = batchID
		clear(t.added)
	}
	return err
}

func (t *transactions) record(ctx context.Context, batchID int64) error {
	add := kmsg.NewPtrAddOffsetsToTxnRequest()
	add.TransactionalID, add.ProducerID, add.ProducerEpoch, add.Group = t.id, t.identity.Producer, t.identity.Epoch, t.id
	added, err := add.RequestWith(ctx, t.cluster.client)
	if err == nil {
		err = kerr.ErrorForCode(added.ErrorCode)
	}
	if err != nil {
		return err
	}
	// An offset must belong to a partition that exists. The greatest of the group's is the last batch.
	mark := kmsg.NewTxnOffsetCommitRequestTopicPartition()
	mark.Offset, mark.Metadata = batchID, new("the id of a batch, not an offset")
	request := kmsg.NewPtrTxnOffsetCommitRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Group = t.id, t.identity.Producer, t.identity.Epoch, t.id
	request.Topics = []kmsg.TxnOffsetCommitRequestTopic{{Topic: t.added.partitions()[0].topic, Partitions: []kmsg.TxnOffsetCommitRequestTopicPartition{mark}}}
	response, err := request.RequestWith(ctx, t.cluster.client)
	if err != nil {
		return err
	}
	if len(response.Topics) == 0 || len(response.Topics[0].Partitions) == 0 {
		return errNoAnswer
	}
	return kerr.ErrorForCode(response.Topics[0].Partitions[0].ErrorCode)
}

func (t *transactions) end(ctx context.Context, commit bool) error {
	request := kmsg.NewPtrEndTxnRequest()
	request.TransactionalID, request.ProducerID, request.ProducerEpoch, request.Commit = t.id, t.identity.Producer, t.identity.Epoch, commit
	response, err := request.RequestWith(ctx, t.cluster.client)
	if err != nil {
		return err
	}
	return kerr.ErrorForCode(response.ErrorCode)
}

// abort makes one attempt, so that readers of committed records need not wait for the next run.
func (t *transactions) abort(ctx context.Context) error {
	if len(t.added) == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, min(closingWait, t.cluster.limits.Timeout))
	defer cancel()
	return t.end(ctx, false)
}
