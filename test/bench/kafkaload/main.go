// Command kafkaload feeds and checks the topics of kafka.py, with franz-go's own producer and consumer.
package main

import (
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	"github.com/twmb/franz-go/pkg/kadm"
	"github.com/twmb/franz-go/pkg/kgo"
)

var (
	broker     = flag.String("broker", "", "the broker's address")
	topic      = flag.String("topic", "", "the topic")
	output     = flag.String("output", "", "latency: the topic at which the records arrive")
	partitions = flag.Int("partitions", 1, "create: the number of partitions")
	events     = flag.Int("events", 0, "fill: the number of records")
	rate       = flag.Int("rate", 50_000, "latency: records a second")
	warmUp     = flag.Duration("warm-up", 0, "latency: how long records flow before they count")
	duration   = flag.Duration("duration", 0, "latency: how long they count")
	timeout    = flag.Duration("timeout", 5*time.Minute, "when to give up")
)

func main() {
	flag.Parse()
	ctx, cancel := context.WithTimeout(context.Background(), *timeout)
	defer cancel()
	commands := map[string]func(context.Context) error{"create": create, "delete": remove, "fill": fill, "digest": digest, "latency": latency}
	command, known := commands[flag.Arg(0)]
	if !known {
		log.Fatal("the commands are create, delete, fill, digest and latency")
	}
	if err := command(ctx); err != nil {
		log.Fatal(err)
	}
}

func connect(opts ...kgo.Opt) *kgo.Client {
	client, err := kgo.NewClient(append(opts, kgo.SeedBrokers(*broker), kgo.MetadataMinAge(100*time.Millisecond),
		kgo.ProducerBatchCompression(kgo.NoCompression()), kgo.DisableClientMetrics())...)
	if err != nil {
		log.Fatal(err)
	}
	return client
}

func report[T any](figures T) error { return json.NewEncoder(os.Stdout).Encode(figures) }

// retry also waits for a broker that is starting.
func retry(ctx context.Context, attempt func() error) error {
	for {
		err := attempt()
		if err == nil || ctx.Err() != nil {
			return err
		}
		time.Sleep(100 * time.Millisecond)
	}
}

// endOffset returns the sum over the topic's partitions.
func endOffset(ctx context.Context, admin *kadm.Client) (total int64, err error) {
	ends, err := admin.ListEndOffsets(ctx, *topic)
	if err != nil {
		return 0, err
	}
	ends.Each(func(end kadm.ListedOffset) { total += end.Offset })
	return total, ends.Error()
}

func create(ctx context.Context) error {
	admin := kadm.NewClient(connect())
	if err := retry(ctx, func() error {
		_, err := admin.CreateTopic(ctx, int32(*partitions), 1, nil, *topic)
		return err
	}); err != nil {
		return err
	}
	return retry(ctx, func() error {
		_, err := endOffset(ctx, admin)
		return err
	})
}

func remove(ctx context.Context) error {
	if _, err := kadm.NewClient(connect()).DeleteTopic(ctx, *topic); err != nil {
		return fmt.Errorf("deleting %s: %w", *topic, err)
	}
	return nil
}
