// Package jsonl writes a progress log: one line of Spark's progress JSON for
// each executed batch, and none for an idle or failed trigger.
package jsonl

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"sync"

	"github.com/sparkline/sparkline/reporter"
)

// nopObserver is embedded under a name that is not exported.
type nopObserver = reporter.NopObserver

// Log is an observer that writes the progress log. It may serve many queries.
//
// Each line is one unbuffered write, made before the trigger is over, so the
// line outlives a kill of the process; a writer that blocks holds the query up.
// A failed write does not stop the query: the first of each run of failures is
// logged, and Close returns an error that counts the lost lines.
type Log struct {
	nopObserver
	logger *slog.Logger

	mu     sync.Mutex
	out    io.Writer
	file   *os.File // set if Close must close it
	closed bool
	// midLine is true if the output ends in a cut line, which must not swallow the next.
	midLine  bool
	failing  bool
	lost     int
	firstErr error
}

// New returns a Log that writes to out. A nil logger is slog.Default().
func New(out io.Writer, logger *slog.Logger) *Log {
	return &Log{out: out, logger: cmp.Or(logger, slog.Default())}
}

// Open returns a Log that appends to a file, which it creates if need be.
func Open(path string, logger *slog.Logger) (*Log, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o666)
	if err != nil {
		return nil, fmt.Errorf("cannot open the progress log; check that its folder exists and is writable: %w", err)
	}
	l := New(file, logger)
	l.file, l.midLine = file, endsMidLine(path)
	return l, nil
}

func endsMidLine(path string) bool {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() || info.Size() == 0 {
		return false
	}
	file, err := os.Open(path)
	if err != nil {
		return false
	}
	defer file.Close()
	var last [1]byte
	_, err = file.ReadAt(last[:], info.Size()-1)
	return err == nil && last[0] != '\n'
}

// TriggerFinished writes an executed batch's line.
func (l *Log) TriggerFinished(q *reporter.Query, t reporter.Trigger) {
	if !t.Outcome.Executed() || t.Progress == nil {
		return
	}
	line, err := t.Progress.MarshalJSON()
	l.mu.Lock()
	defer l.mu.Unlock()
	if err == nil {
		err = l.write(line)
	}
	if err != nil {
		l.lost++
		l.firstErr = cmp.Or(l.firstErr, err)
		if !l.failing {
			l.logger.Error("cannot write to the progress log; the query goes on", "query", q.Label(), "batch", t.BatchID, "error", err)
		}
	}
	l.failing = err != nil
}

func (l *Log) write(line []byte) error {
	if l.closed {
		return os.ErrClosed
	}
	if l.midLine {
		line = append([]byte{'\n'}, line...)
	}
	line = append(line, '\n')
	n, err := l.out.Write(line)
	if n > 0 {
		l.midLine = line[n-1] != '\n'
	}
	return err
}

// Close closes a file that Open opened, and returns an error if any line was
// lost. Call it after the queries have ended.
func (l *Log) Close() error {
	l.mu.Lock()
	defer l.mu.Unlock()
	var lostErr, closeErr error
	if l.lost > 0 {
		lostErr = fmt.Errorf("the progress log lacks %d line(s): %w", l.lost, l.firstErr)
	}
	if l.file != nil && !l.closed {
		closeErr = l.file.Close()
	}
	l.closed = true
	return errors.Join(lostErr, closeErr)
}
