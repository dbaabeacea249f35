package kafka

import (
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/internal/builtin"
	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/chunkio"
	"github.com/sparkline/sparkline/internal/core/options"
	"github.com/sparkline/sparkline/internal/core/vector"
	"github.com/sparkline/sparkline/reporter"
)

const (
	sinkOwner         = "the kafka sink"
	exactlyOnceOption = "exactlyOnce"
	prefixOption      = "transactionalIdPrefix"
)

var codecs = map[string]func() kgo.CompressionCodec{
	"none": kgo.NoCompression, "gzip": kgo.GzipCompression, "snappy": kgo.SnappyCompression, "lz4": kgo.Lz4Compression, "zstd": kgo.ZstdCompression,
}

type sink struct {
	client       clientSettings
	topic        string // empty if a column gives it
	codec        kgo.CompressionCodec
	acks         kgo.Acks
	idempotent   bool
	requestBytes int
	traceHeaders bool

	exactlyOnce        bool
	idPrefix           string
	transactionTimeout time.Duration
}

func newSink(config connector.Config) (connector.Sink, error) {
	opts := options.New(config.Options)
	s := &sink{
		client:             readClientSettings(opts, consumerSettings),
		topic:              strings.TrimSpace(opts.String("topic", "")),
		codec:              codecs[opts.OneOf("kafka.compression.type", "none", "none", "gzip", "snappy", "lz4", "zstd")](),
		acks:               kgo.AllISRAcks(),
		idempotent:         opts.Bool("kafka.enable.idempotence", true),
		requestBytes:       int(byteCount(opts, "kafka.max.request.size", 1<<20)),
		traceHeaders:       opts.Bool("traceHeaders", true),
		exactlyOnce:        opts.Bool(exactlyOnceOption, false),
		idPrefix:           opts.String(prefixOption, "sparkline"),
		transactionTimeout: opts.Duration("kafka.transaction.timeout.ms", 15*time.Minute, time.Millisecond),
	}
	if opts.Has("topic") {
		checkTopic(opts, "topic", s.topic)
	}
	switch opts.OneOf("kafka.acks", "all", "all", "-1", "1", "0") {
	case "0":
		opts.Fail("kafka.acks", "is 0, with which a batch would be committed although its records may be lost. Set it to 1 or all.")
	case "1":
		s.acks, s.idempotent = kgo.LeaderAck(), false
	}
	switch {
	case s.exactlyOnce && !s.idempotent:
		opts.Fail(exactlyOnceOption, "needs `kafka.acks` to be all and `kafka.enable.idempotence` to be true. Remove those options.")
	case !s.exactlyOnce && opts.Has(prefixOption):
		opts.Fail(prefixOption, "has no meaning without transactions. Set `%s` to true, or remove it.", exactlyOnceOption)
	case !s.exactlyOnce:
		s.client.accept(opts, "kafka.transaction.timeout.ms")
	}
	s.client.accept(opts, "includeHeaders", "failOnDataLoss")
	if err := builtin.CheckUnpartitioned(config, opts, sinkOwner); err != nil {
		return nil, err
	}
	return s, nil
}

// layout has the position of each column that the sink writes, or -1.
type layout struct{ key, value, topic, partition, headers int }

// layoutOf matches names with their letter case, and passes over other columns, as Spark does.
func (s *sink) layoutOf(schema data.Schema) (l layout, err error) {
	find := func(name string, types ...data.Type) int {
		at := slices.IndexFunc(schema, func(f data.Field) bool { return f.Name == name })
		if at >= 0 && err == nil && !slices.ContainsFunc(types, func(t data.Type) bool { return t.String() == schema[at].Type.String() }) {
			err = fmt.Errorf("%s needs the column `%s` to be of the type %s, and it is of %s. Cast it in the query", sinkOwner, name, either(types), schema[at].Type)
		}
		return at
	}
	l = layout{
		key: find("key", data.String, data.Binary), value: find("value", data.String, data.Binary),
		topic: -1, partition: find("partition", data.Int), headers: find("headers", headersType),
	}
	if s.topic == "" {
		l.topic = find("topic", data.String)
	}
	switch {
	case err != nil:
	case l.value < 0:
		err = fmt.Errorf("%s needs a column `value`, in lower case, and the query gives %s. Add one, as in to_json(struct(*)) AS value", sinkOwner, schema)
	case s.topic == "" && l.topic < 0:
		err = fmt.Errorf("%s has no topic. Set the option `topic`, or give the rows a column `topic`", sinkOwner)
	}
	return l, err
}

func either(types []data.Type) string {
	names := make([]string, len(types))
	for i, t := range types {
		names[i] = t.String()
	}
	return strings.Join(names, " or ")
}

func (s *sink) Check(query connector.SinkQuery) (connector.SinkTraits, error) {
	_, err := s.layoutOf(query.Schema)
	if query.Continuous && s.exactlyOnce { // an epoch is not replayed with the same rows
		err = &connector.OptionError{Option: exactlyOnceOption, Err: fmt.Errorf(
			"option `%s` needs micro-batches: the continuous trigger writes at least once. Remove the option, or change the trigger", exactlyOnceOption)}
	}
	return connector.SinkTraits{Parallel: true, Continuous: true}, err
}

// output is an open sink.
type output struct {
	*sink
	run     connector.SinkRun
	logger  *slog.Logger
	ctx     context.Context // of the run, for what outlives a call
	cluster *cluster
	parts   []*encoder
	// owner stands for this sink in its transactional id.
	owner string
	// producer is nil until the first batch, and after one that failed.
	producer *producer
}

func (s *sink) Open(ctx context.Context, run connector.SinkRun) (connector.Output, error) {
	columns, err := s.layoutOf(run.Schema)
	if err != nil {
		return nil, err
	}
	o := &output{
		sink: s, run: run, owner: run.QueryID, logger: builtin.Logger(run.Logger),
		ctx: context.WithoutCancel(ctx), parts: make([]*encoder, max(run.Parts, 1)),
	}
	if o.cluster, err = s.client.connect(kgo.RequiredAcks(s.acks), kgo.DisableIdempotentWrite()); err != nil {
		return nil, err
	}
	for i := range o.parts {
		o.parts[i] = newEncoder(s.topic, columns)
	}
	s.client.logUnused(o.logger)
	return o, nil
}

func (o *output) Description() string {
	if o.topic == "" {
		return "KafkaSink"
	}
	return "KafkaSink[" + o.topic + "]"
}

// AllowGaps gives dead letters a transactional id of their own, since they may go to the query's own topic.
// Under one id the two sinks would fence each other, and take each other's batches for their own.
func (o *output) AllowGaps() { o.owner += ":deadLetter" }

// transactionalID has the topic, since what one topic has says nothing of another.
func (o *output) transactionalID() string {
	return strings.TrimSuffix(o.idPrefix+"-"+o.owner+"-"+o.topic, "-")
}

func (o *output) Begin(ctx context.Context, batchID int64) (connector.Batch, error) {
	if o.producer == nil {
		var t *transactions
		var err error
		if o.exactlyOnce {
			if t, err = openTransactions(ctx, o.cluster, o.transactionalID(), o.transactionTimeout); err != nil {
				return nil, err
			}
		}
		if o.producer, err = newProducer(o.ctx, o.sink, o.cluster, t, o.run.Continuous); err != nil {
			return nil, err
		}
	}
	if t := o.producer.transactions; t != nil {
		switch {
		case batchID == t.lastBatch:
			o.logger.Info("Kafka already has this batch, so it is not written again", "batch", batchID)
			return chunkio.WithArrow(o.run.Schema, builtin.Discard{}), nil
		case batchID < t.lastBatch:
			return nil, fmt.Errorf("the checkpoint is at batch %d, but Kafka has this query's batches up to %d: the checkpoint is an older copy. "+
				"Use the newest one, or change `%s` to write those rows again", batchID, t.lastBatch, prefixOption)
		}
	}
	b := &batch{output: o, id: batchID, began: time.Now()}
	traceParent, traceState := reporter.TraceHeaders(ctx)
	if b.traced = traceParent != ""; !o.traceHeaders {
		traceParent = ""
	}
	for _, part := range o.parts {
		part.begin(traceParent, traceState)
	}
	return chunkio.WithArrow(o.run.Schema, b), nil
}

func (o *output) Close() error {
	if o.producer != nil {
		o.producer.close()
	}
	o.cluster.close()
	return nil
}

type batch struct {
	*output
	id     int64
	began  time.Time
	traced bool
}

func (b *batch) WriteChunk(ctx context.Context, part int, rows *vector.Chunk) error {
	return b.parts[part].write(ctx, b.producer, rows)
}

func (b *batch) Commit(ctx context.Context) error {
	err := b.producer.flush(ctx)
	if t := b.producer.transactions; t != nil && err == nil {
		err = t.commit(ctx, b.id)
	}
	if err != nil || !b.traced {
		return err
	}
	for _, part := range b.parts {
		for name, destination := range part.topics {
			if destination.sent > 0 {
				messages := reporter.Messages{System: system, Destination: name, Sent: true, Count: destination.sent}
				messages.Start, messages.End = b.began, time.Now()
				reporter.TraceMessages(ctx, messages)
			}
		}
	}
	return nil
}

func (b *batch) Abort(error) {
	if b.producer == nil {
		return
	}
	b.producer.close()
	if t := b.producer.transactions; t != nil {
		if err := t.abort(b.ctx); err != nil {
			b.logger.Warn("the Kafka transaction stays open until the query starts again or it times out", "error", err)
		}
	}
	b.producer = nil
	for _, part := range b.parts {
		clear(part.topics)
	}
}
