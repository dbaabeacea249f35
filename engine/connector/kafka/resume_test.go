package kafka

import (
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"testing"

	"github.com/twmb/franz-go/pkg/kfake"

	"github.com/sparkline/sparkline/engine"
	ct "github.com/sparkline/sparkline/engine/connector/internal/connectortest"
	"github.com/sparkline/sparkline/engine/connector/rate"
)

func TestACheckpointBehindKafkaIsRefusedEachTime(t *testing.T) {
	t.Parallel()
	f, dir := newFake(t, kfake.SeedTopics(1, "a")), t.TempDir()
	runOneBatch := func() error {
		session := engine.NewSession(engine.WithFormats(append(rate.Formats(), Format())...), engine.WithLogger(slog.New(slog.DiscardHandler)))
		query, err := session.ReadStream().Format("rate-micro-batch").Option("rowsPerBatch", "1").Load().Select("string(value) AS value").
			WriteStream().Format("kafka").Option("kafka.bootstrap.servers", f.servers()).Option("topic", "a").Option("exactlyOnce", "true").
			Option("checkpointLocation", dir).Trigger(engine.Once()).Start(t.Context())
		ct.Must(t, err)
		return query.AwaitTermination(t.Context())
	}
	ct.Must(t, errors.Join(runOneBatch(), runOneBatch(), os.Remove(filepath.Join(dir, "commits", "1"))))
	ct.Must(t, runOneBatch()) // a replay
	ct.Must(t, errors.Join(os.Remove(filepath.Join(dir, "commits", "1")), os.Remove(filepath.Join(dir, "offsets", "1"))))
	for range 2 {
		ct.Refused(t, runOneBatch(), "batches up to 1", "dropped as repeats")
	}
	ct.Equal(t, valuesOf(f.consume("a")), "[0 1]")
}
