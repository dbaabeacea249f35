package state

import (
	"context"
	"fmt"
	"log/slog"
	"path"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"

	"golang.org/x/sync/errgroup"

	"github.com/sparkline/sparkline/internal/core/vfs"
)

const (
	deltaSuffix    = ".delta"
	snapshotSuffix = ".snapshot"

	// parallelCommit is the number of changes from which several goroutines encode a delta.
	parallelCommit = 20_000
)

// Config says where an operator's state lives and how it is kept.
type Config struct {
	FS  vfs.FS
	Dir string
	// Version is the one to load; 0 is empty.
	Version int64
	Tables  int

	MinVersionsToRetain, MinDeltasForSnapshot int
	Workers                                   int
	Logger                                    *slog.Logger
}

// Log keeps an operator's tables durable. One goroutine uses it at a time.
type Log struct {
	Tables  Tables
	config  Config
	writers []recordWriter

	version      int64
	base         int64 // the version of the latest snapshot, or 0
	baseSize     int64
	deltaWeight  int64 // of the deltas after the latest snapshot that was begun
	deltas       int
	lastDelta    int64               // its size
	snapshotting chan snapshotResult // nil if none is being written
	cancel       context.CancelFunc
}

// Open loads a version, and deletes any later one, which a batch that did not commit left.
func Open(ctx context.Context, config Config) (*Log, error) {
	if err := config.FS.MkdirAll(config.Dir); err != nil {
		return nil, err
	}
	l := &Log{config: config, version: config.Version, writers: make([]recordWriter, max(1, config.Workers))}
	files, err := l.list()
	if err != nil {
		return nil, err
	}
	if err := l.recover(ctx, files); err != nil {
		return nil, err
	}
	if err := l.remove(files, func(f stateFile) bool { return f.version > l.version }); err != nil {
		return nil, err
	}
	return l, vfs.RemoveTemporary(config.FS, config.Dir)
}

// recover loads from the latest snapshot that leads to the version. If none does, it returns the first error.
func (l *Log) recover(ctx context.Context, files []stateFile) (first error) {
	bases := []int64{0}
	for _, f := range files {
		if f.snapshot && f.version <= l.version {
			bases = append(bases, f.version)
		}
	}
	slices.Sort(bases)
	for _, base := range slices.Backward(bases) {
		l.Tables, l.base, l.baseSize, l.deltaWeight, l.deltas = NewTables(l.config.Tables), base, 0, 0, int(l.version-base)
		err := l.load(ctx, l.Tables, base, l.version, func(int) bool { return true }, func(f stateFile, size int64) {
			if f.snapshot {
				l.baseSize = size
			} else {
				l.deltaWeight += max(size, leastDeltaWeight)
			}
		})
		if err == nil {
			if first != nil {
				l.config.Logger.Warn("recovered the state from older files", "cause", first)
			}
			return nil
		}
		if first == nil {
			first = err
		}
	}
	return first
}

// load applies the snapshot base, unless that is 0, and the deltas after it.
func (l *Log) load(ctx context.Context, into Tables, base, version int64, wanted func(group int) bool, loaded func(stateFile, int64)) error {
	for v := max(base, 1); v <= version; v++ {
		if err := ctx.Err(); err != nil {
			return err
		}
		f := stateFile{version: v, snapshot: v == base}
		size, err := into.apply(l.config.FS, l.path(f), v, wanted)
		if err != nil {
			return err
		}
		loaded(f, size)
	}
	return nil
}

// Commit durably writes the changes as the next version. The version before it must be committed for good.
// After an error only Close is allowed.
func (l *Log) Commit() error {
	direct := l.maintain()
	h := header{version: l.version + 1}
	for t := range l.Tables {
		expired := int64(noExpiry)
		for _, store := range l.Tables[t] {
			expired = max(expired, store.expiredUpTo())
		}
		h.expired = append(h.expired, expired)
	}
	size, err := writeFile(l.config.FS, l.path(stateFile{version: h.version}), h, l.writeChanges)
	l.version, l.deltas, l.deltaWeight = h.version, l.deltas+1, l.deltaWeight+max(size, leastDeltaWeight)
	if l.lastDelta = size; direct && err == nil {
		l.snapshotFromMemory()
	}
	return err
}

func (l *Log) writeChanges(file *fileWriter) error {
	var next atomic.Int32
	work := func(out *recordWriter) error {
		for i := int(next.Add(1)) - 1; i < len(l.Tables)*Groups; i = int(next.Add(1)) - 1 {
			out.file, out.table = file, byte(i/Groups)
			if err := l.Tables[i/Groups][i%Groups].commit(out); err != nil {
				return err
			}
		}
		return nil
	}
	if l.Tables.Changed() < parallelCommit {
		return work(&l.writers[0])
	}
	var workers errgroup.Group
	for i := range l.writers {
		workers.Go(func() error { return work(&l.writers[i]) })
	}
	return workers.Wait()
}

// Close abandons a snapshot that is being written.
func (l *Log) Close() {
	if l.snapshotting != nil {
		l.cancel()
		l.noteSnapshot(<-l.snapshotting)
	}
}

type stateFile struct {
	version  int64
	snapshot bool
}

func (l *Log) path(f stateFile) string {
	suffix := deltaSuffix
	if f.snapshot {
		suffix = snapshotSuffix
	}
	return path.Join(l.config.Dir, strconv.FormatInt(f.version, 10)+suffix)
}

func (l *Log) list() (files []stateFile, err error) {
	entries, err := l.config.FS.List(l.config.Dir)
	if err != nil {
		return nil, fmt.Errorf("cannot list the state folder: %w", err)
	}
	for _, entry := range entries {
		suffix := path.Ext(entry.Name)
		version, err := strconv.ParseInt(strings.TrimSuffix(entry.Name, suffix), 10, 64)
		if err == nil && (suffix == deltaSuffix || suffix == snapshotSuffix) {
			files = append(files, stateFile{version, suffix == snapshotSuffix})
		}
	}
	return files, nil
}

func (l *Log) remove(files []stateFile, unwanted func(stateFile) bool) error {
	for _, f := range files {
		if unwanted(f) {
			if err := vfs.IgnoreMissing(l.config.FS.Remove(l.path(f))); err != nil {
				return err
			}
		}
	}
	return nil
}
