package objectstore

import (
	"context"
	"errors"
	"log/slog"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sparkline/sparkline/engine"
	ct "github.com/sparkline/sparkline/engine/connector/internal/connectortest"
)

// copyText reads the bucket's folder /in, with its checkpoint in /ck.
func (m *mock) copyText(out string) engine.DataStreamWriter {
	session := engine.NewSession(engine.WithFormats(textFormat), engine.WithConf(m.conf), engine.WithLogger(slog.New(slog.DiscardHandler)))
	return session.ReadStream().Format("text").Option("path", m.root+"/in").Load().
		WriteStream().Format("text").Option("path", out).Option("checkpointLocation", m.root+"/ck").Trigger(engine.AvailableNow())
}

// The newer run did not see the batch, and will give its id to other rows, which the sink would then skip.
func TestABatchThatWasFixedDuringATakeoverReachesNoSink(t *testing.T) {
	m, out := newMock(t, "s3"), t.TempDir()
	m.set("in/a", "a")
	arrived, release := m.holdWrite("offsets/0")
	older, err := m.copyText(out).Start(t.Context())
	ct.Must(t, err)
	<-arrived
	_, err = m.open(t).Lock("/ck/.lock", "newer")
	ct.Must(t, err)
	release()
	wantFenced(t, older.AwaitTermination(t.Context()))
	written, err := filepath.Glob(filepath.Join(out, "part-*"))
	ct.Must(t, err)
	ct.Equal(t, written, "[]")
}

func TestDeadLettersCannotShareTheSinksFolder(t *testing.T) {
	m := newMock(t, "s3")
	for _, root := range []string{m.root, strings.Replace(m.root, "s3a:", "s3:", 1)} {
		letters := engine.DeadLetterSink{Format: "text", Options: map[string]string{"path": root + "/out"}}
		_, err := m.copyText(m.root + "/out").DeadLetter(letters).Start(t.Context())
		ct.Refused(t, err, "dead-letter sink", "its own folder")
	}
}

func TestTheChecksOfAQueryEndWithTheirContext(t *testing.T) {
	m := newMock(t, "s3")
	m.set("in/a", "a")
	writer := m.copyText(t.TempDir())
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	before := m.count()
	_, warnErr := writer.Warnings(ctx)
	_, startErr := writer.Start(ctx)
	for _, err := range []error{writer.Validate(ctx), warnErr, startErr} {
		if !errors.Is(err, context.Canceled) {
			t.Errorf("got %v, want the context's error", err)
		}
	}
	if made := m.count() - before; made != 0 {
		t.Errorf("%d requests were made", made)
	}
}
