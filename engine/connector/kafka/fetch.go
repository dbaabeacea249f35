package kafka

import (
	"context"
	"errors"
	"fmt"
	"math"
	"time"

	"github.com/twmb/franz-go/pkg/kerr"
	"github.com/twmb/franz-go/pkg/kgo"
	"github.com/twmb/franz-go/pkg/kmsg"

	"github.com/sparkline/sparkline/engine/connector/kafka/internal/records"
	"github.com/sparkline/sparkline/internal/core/service"
)

// endless is where a follower's range ends.
const endless = math.MaxInt64

// page is what one fetch gave for one partition: all its records from one offset up to another.
type page struct {
	partition
	from, next int64
	// end is where the log ended then.
	end     int64
	batches []byte
	aborted []records.Aborted
	err     error
}

// fetcher reads pages. Any goroutine may use it.
type fetcher struct {
	*source
	cluster *cluster
	losses  losses
}

// request is one fetch from one broker.
type request struct {
	partitions []partition
	from       offsets
	pageBytes  int32
	// wait is how long the broker holds the request if it has no records.
	wait time.Duration
}

// fetch returns a page for each partition, in their order. A page may be empty although the log goes on,
// unless it is the first.
func (f *fetcher) fetch(ctx context.Context, broker *kgo.Broker, r request) []page {
	pages, at := make([]page, len(r.partitions)), make(map[partition]int, len(r.partitions))
	for i, p := range r.partitions {
		pages[i], at[p] = page{partition: p, from: r.from[p], next: r.from[p], err: errNoAnswer}, i
	}
	err := service.Contained(func() error {
		response, err := f.send(ctx, broker, r)
		if err != nil {
			return err
		}
		for _, topic := range response.Topics {
			for _, answer := range topic.Partitions {
				if i, asked := at[partition{topic.Topic, answer.Partition}]; asked {
					pages[i].fill(answer, f.isolation)
				}
			}
		}
		return nil
	})
	if err != nil {
		for i, p := range r.partitions {
			pages[i] = page{partition: p, from: r.from[p], next: r.from[p], err: err}
		}
	}
	return pages
}

func (f *fetcher) send(ctx context.Context, broker *kgo.Broker, r request) (*kmsg.FetchResponse, error) {
	fetch := kmsg.NewPtrFetchRequest()
	fetch.ReplicaID, fetch.SessionEpoch, fetch.IsolationLevel = -1, -1, f.isolation
	fetch.MaxWaitMillis, fetch.MinBytes, fetch.MaxBytes = milliseconds(r.wait), 1, f.fetchBytes
	for topic, partitions := range byTopic(r.partitions) {
		asked := kmsg.FetchRequestTopic{Topic: topic}
		for _, p := range partitions {
			one := kmsg.NewFetchRequestTopicPartition()
			one.Partition, one.FetchOffset, one.PartitionMaxBytes = p.index, r.from[p], r.pageBytes
			asked.Partitions = append(asked.Partitions, one)
		}
		fetch.Topics = append(fetch.Topics, asked)
	}
	for {
		response, err := fetch.RequestWith(ctx, broker)
		if err != nil {
			return nil, err
		}
		// A broker answers with nothing when a quota is spent, and franz-go then delays the next request.
		if response.ThrottleMillis == 0 || len(response.Topics) > 0 {
			return response, kerr.ErrorForCode(response.ErrorCode)
		}
	}
}

func (p *page) fill(answer kmsg.FetchResponseTopicPartition, isolation int8) {
	if p.err = kerr.ErrorForCode(answer.ErrorCode); p.err != nil {
		return
	}
	p.batches, p.next, p.end = answer.RecordBatches, records.End(answer.RecordBatches, p.from), answer.HighWatermark
	if isolation == readCommitted {
		p.end = answer.LastStableOffset
		for _, aborted := range answer.AbortedTransactions {
			p.aborted = append(p.aborted, records.Aborted{Producer: aborted.ProducerID, FirstOffset: aborted.FirstOffset})
		}
	}
}

// fetchOne makes one attempt at one partition.
func (f *fetcher) fetchOne(ctx context.Context, p partition, from int64, pageBytes int32) (got page) {
	only := []partition{p}
	err := f.cluster.eachLeader(ctx, only, func(broker *kgo.Broker, _ []partition) error {
		got = f.fetch(ctx, broker, request{partitions: only, from: offsets{p: from}, pageBytes: pageBytes})[0]
		return got.err
	})
	if err != nil {
		return page{partition: p, from: from, next: from, err: err}
	}
	return got
}

// read returns the page of a range that starts at from, with retries. earlier, unless nil, is the fault of an attempt
// that was made ahead. If records are lost and may be, the page has none, and its next offset says where to go on.
// Only in an endless range may that be from, or less.
func (f *fetcher) read(ctx context.Context, p partition, from, until int64, earlier error) (got page, err error) {
	var missingSince time.Time
	var lost error
	err = f.cluster.call(ctx, "reading "+p.String(), func(ctx context.Context) error {
		if fault := earlier; fault != nil && !errors.Is(fault, kerr.OffsetOutOfRange) {
			earlier = nil
			return fault
		}
		got = f.fetchOne(ctx, p, from, f.pageBytes)
		if !errors.Is(got.err, errNoSuchPartition) {
			missingSince = time.Time{}
		} else if missingSince.IsZero() {
			missingSince = time.Now()
		}
		switch {
		case !missingSince.IsZero() && time.Since(missingSince) >= time.Duration(f.rechecks)*f.recheckPause:
			got = page{partition: p, from: from, next: until}
			lost = f.losses.report("PARTITIONS_DELETED", "the partition %s is gone, since its topic was deleted", p)
			return nil
		case got.err == nil && (got.next > from || until == endless):
			return nil
		case got.err != nil && !errors.Is(got.err, kerr.OffsetOutOfRange):
			return got.err
		}
		first, end, err := f.bounds(ctx, p)
		if err != nil {
			return err
		}
		got = page{partition: p, from: from, end: end}
		switch {
		case from < first:
			got.next = min(first, until)
			lost = f.losses.unreadable(p, from, got.next, "retention or a user deleted them")
		case until == endless && from > end:
			got.next, lost = end, f.losses.shrank(p, from, end)
		case until != endless && from >= end:
			got.next = until
			lost = f.losses.unreadable(p, from, until, fmt.Sprintf("the log now ends at %d", end))
		default:
			return fmt.Errorf("the broker gave no record at offset %d, although its log has the offsets %d to %d", from, first, end-1)
		}
		return nil
	})
	if err == nil {
		err = lost
	}
	return got, err
}

// bounds returns the first offset of a log and the one after its last, committed or not.
func (f *fetcher) bounds(ctx context.Context, p partition) (first, end int64, err error) {
	firsts, err := f.cluster.listOffsets(ctx, offsets{p: earliest}, 0)
	if err != nil {
		return 0, 0, err
	}
	ends, err := f.cluster.listOffsets(ctx, offsets{p: latest}, 0)
	return firsts[p], ends[p], err
}
