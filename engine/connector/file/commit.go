package file

import (
	"context"
	"fmt"
	"maps"
	"math"
	"path"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/sparkline/sparkline/internal/core/checkpoint"
	"github.com/sparkline/sparkline/internal/core/service"
	"github.com/sparkline/sparkline/internal/core/vector"
)

const (
	// parallelSyncs lets the disk merge the syncs of many files.
	parallelSyncs = 16
	// sparkBlockSize is what Spark records for a local file.
	sparkBlockSize = 32 << 20
)

// batch writes hidden files, and shows them when all are whole.
type batch struct {
	*output
	logging bool // the log may have the batch, so its files must stay
}

func (b *batch) WriteChunk(_ context.Context, part int, rows *vector.Chunk) error {
	if part < 0 || part >= len(b.parts) {
		return fmt.Errorf("the file sink was opened for %d parts, and has no part %d", len(b.parts), part)
	}
	return b.describe(b.parts[part].write(rows))
}

func (b *batch) describe(err error) error {
	if err != nil {
		return fmt.Errorf("cannot write batch %d to %s: %w", b.batchID, b.root, err)
	}
	return nil
}

// inParallel runs body on each item until one fails, and returns the first error when all have ended.
func inParallel[T any](items []T, body func(T) error) error {
	switch len(items) {
	case 0:
		return nil
	case 1:
		return body(items[0])
	}
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(parallelSyncs)
	for _, item := range items {
		group.Go(func() error {
			if failed.Err() != nil {
				return nil
			}
			return service.Contained(func() error { return body(item) })
		})
	}
	return group.Wait()
}

func (b *batch) Commit(context.Context) error { return b.describe(b.commit()) }

// commit syncs the batch's line of the log while it syncs and shows the files, and shows that line last.
func (b *batch) commit() error {
	var targets []*target
	for _, part := range b.parts {
		targets = append(targets, part.targets...)
	}
	// With many partitions, each file is closed as soon as it is written.
	end := (*target).writeRest
	if len(targets) > parallelSyncs {
		end = (*target).finishFile
	}
	if err := inParallel(targets, end); err != nil {
		return err
	}
	var entries []sinkEntry
	now := time.Now().UnixMilli()
	for _, target := range targets {
		for _, file := range target.files {
			entries = append(entries, sinkEntry{
				Path: location{b.root.fs, file.path}.logURL(), Size: file.size, ModificationTime: now,
				BlockReplication: 1, BlockSize: sparkBlockSize, Action: "add",
			})
		}
	}
	addition := b.addition(b.batchID, entries)
	if !b.inStore {
		addition.Before = func() error { return service.Contained(func() error { return b.show(targets) }) }
	} else if err := b.upload(targets, entries); err != nil {
		return err
	}
	if err := b.log.Append(addition); err != nil {
		return err
	}
	for _, part := range b.parts {
		part.reset()
	}
	b.tidy = true
	return nil
}

// addition returns a batch for the log, whose compaction drops the lines that are past the retention.
func (o *output) addition(batchID int64, entries []sinkEntry) checkpoint.Addition[sinkEntry] {
	addition := checkpoint.Addition[sinkEntry]{ID: batchID, Entries: entries}
	if o.retention < math.MaxInt64 {
		now := time.Now().UnixMilli()
		addition.Keep = func(line checkpoint.Line) bool {
			writtenMs, known := line.Int("modificationTime")
			return !known || now-writtenMs <= o.retention.Milliseconds()
		}
	}
	return addition
}

// show makes the files durable, and then their names.
func (b *batch) show(targets []*target) error {
	if err := inParallel(targets, (*target).syncFile); err != nil {
		return err
	}
	folders := map[string]bool{}
	for _, target := range targets {
		for _, file := range target.files {
			if err := b.root.fs.Rename(file.hiddenPath(), file.path); err != nil {
				return err
			}
			folders[target.dir] = true
		}
	}
	err := inParallel(slices.Collect(maps.Keys(folders)), b.root.fs.SyncDir)
	b.logging = err == nil
	return err
}

// Abort removes what it can. The next attempt sweeps up the rest.
func (b *batch) Abort(error) {
	keep := b.logging
	for _, part := range b.parts {
		for _, target := range part.targets {
			if target.out != nil {
				_ = target.out.Close()
			}
			for _, file := range target.files {
				switch {
				case keep:
				case b.inStore:
					keep = b.root.fs.Remove(file.path) != nil // each further fault would spend a retry budget
				case b.root.fs.Remove(file.hiddenPath()) != nil && b.root.fs.Remove(file.path) == nil:
					_ = b.root.fs.SyncDir(path.Dir(file.path))
				}
			}
		}
		part.reset()
	}
}
