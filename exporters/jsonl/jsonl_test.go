package jsonl

import (
	"bytes"
	"encoding/json"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/sparkline/sparkline/internal/scripted"
	"github.com/sparkline/sparkline/reporter"
)

func batchID(t *testing.T, line string) int64 {
	t.Helper()
	var p reporter.StreamingQueryProgress
	if err := json.Unmarshal([]byte(line), &p); err != nil {
		t.Fatalf("%q: %v", line, err)
	}
	return p.BatchID
}

func TestAppendsALineForEachExecutedBatch(t *testing.T) {
	path := filepath.Join(t.TempDir(), "progress.jsonl")
	if err := os.WriteFile(path, []byte(`{"cut`), 0o600); err != nil {
		t.Fatal(err)
	}
	log, err := Open(path, nil)
	if err != nil {
		t.Fatal(err)
	}
	run := scripted.Start("q", log)
	run.Idle()
	run.Batch()
	run.Batch(func(b *reporter.Batch) { b.Outcome = reporter.OutcomeNoData })
	run.Batch(func(b *reporter.Batch) { b.Err = errors.New("failed") })

	text, _ := os.ReadFile(path)
	lines := strings.Split(string(text), "\n")
	if len(lines) != 4 || lines[0] != `{"cut` || batchID(t, lines[1]) != 0 || batchID(t, lines[2]) != 1 || lines[3] != "" {
		t.Errorf("the log holds %q", lines)
	}
	if err := log.Close(); err != nil {
		t.Error(err)
	}
}

func TestOpenNamesThePath(t *testing.T) {
	path := filepath.Join(t.TempDir(), "missing", "log")
	if _, err := Open(path, nil); err == nil || !strings.Contains(err.Error(), path) {
		t.Errorf("got %v", err)
	}
}

var errFull = errors.New("disk full")

type flakyDisk struct {
	bytes.Buffer
	full bool
}

func (d *flakyDisk) Write(p []byte) (int, error) {
	if d.full {
		n, _ := d.Buffer.Write(p[:5])
		return n, errFull
	}
	return d.Buffer.Write(p)
}

func TestWriteErrorsAreReported(t *testing.T) {
	disk := &flakyDisk{full: true}
	var logged bytes.Buffer
	log := New(disk, slog.New(slog.NewTextHandler(&logged, nil)))
	run := scripted.Start("q", log)
	run.Batch()
	run.Batch()
	disk.full = false
	run.Batch()

	if lines := strings.Split(strings.TrimSpace(disk.String()), "\n"); batchID(t, lines[len(lines)-1]) != 2 {
		t.Errorf("the log holds %q", lines)
	}
	if strings.Count(logged.String(), "disk full") != 1 {
		t.Errorf("logged %s", &logged)
	}
	if err := log.Close(); !errors.Is(err, errFull) || !strings.Contains(err.Error(), "2 line") {
		t.Errorf("Close gave %v", err)
	}
}
