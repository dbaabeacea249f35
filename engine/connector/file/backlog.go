package file

import (
	"cmp"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"maps"
	"math"
	"path"
	"slices"
	"time"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/reporter"
)

const (
	// backlogRefresh is how often a folder is looked at while full batches wait, to keep the lag true.
	backlogRefresh = time.Second
	// An idle poll waits until this many times its last cost has passed, up to maxIdleWait.
	idleFactor  = 50
	maxIdleWait = 500 * time.Millisecond
)

// backlog holds the files that were found and are in no batch yet.
type backlog struct {
	*source
	lister *lister
	logger *slog.Logger

	waiting      []found // in the order of reading
	waitingBytes int64
	waitingKeys  map[string]bool
	young        map[string]youngFile // by path
	growth       growthWatch

	seen      map[string]int64 // the files of earlier batches, with their times in milliseconds
	newest    location
	newestMs  int64
	floorMs   *int64 // the log has forgotten older files, so they stay too old even if maxFileAge is raised
	sweepSize int    // seen is cleared of aged files when it reaches this size

	skipped   []reporter.Skipped
	scanned   bool // the files that were there at the start have been judged
	refreshed time.Time
	idleCosts [2]time.Duration // of the last two refreshes, if they found nothing
}

func newBacklog(s *source, logger *slog.Logger) *backlog {
	b := &backlog{
		source: s, lister: s.newLister(logger), logger: logger,
		waitingKeys: map[string]bool{}, young: map[string]youngFile{}, seen: map[string]int64{}, newestMs: math.MinInt64 / 2,
	}
	b.lister.seeListed = b.checkGrowth
	return b
}

func (b *backlog) key(file location) string {
	if b.fileNameOnly {
		return path.Base(file.path)
	}
	return file.path
}

// horizonMs is the time before which a file is too old to be read, and so need not be remembered.
func (b *backlog) horizonMs() int64 {
	horizon := b.newestMs - b.maxAge.Milliseconds()
	if b.floorMs != nil {
		return max(horizon, *b.floorMs)
	}
	return horizon
}

func (b *backlog) remember(file location, modifiedMs int64) {
	b.seen[b.key(file)] = modifiedMs
	if modifiedMs > b.newestMs {
		b.newest, b.newestMs = file, modifiedMs
	}
}

// recall remembers a file that the log names.
func (b *backlog) recall(file location, entry sourceEntry) {
	b.remember(file, entry.Timestamp)
	version := readVersion{-1, entry.Timestamp}
	if entry.Size != nil {
		version.size = *entry.Size
	}
	b.watchGrowth(file, version)
	b.floorMs = cmp.Or(entry.FloorMs, b.floorMs)
}

func (b *backlog) weight() weight {
	switch {
	case len(b.waiting) == 0:
		return weight{}
	case b.latestFirst:
		return weight{b.waitingBytes, b.waiting[len(b.waiting)-1].info.ModTime}
	}
	return weight{b.waitingBytes, b.waiting[0].info.ModTime}
}

// poll looks for new files, unless they could not get into the next batch.
func (b *backlog) poll(ctx context.Context, limit connector.ReadLimit) error {
	full := limit == connector.ReadDefault && (int64(len(b.waiting)) >= b.maxFiles || b.waitingBytes >= b.maxBytes)
	if full && !b.latestFirst && time.Since(b.refreshed) < backlogRefresh {
		return nil
	}
	// Waiting, and not skipping the look, keeps the promise that a poll sees every file written before it.
	wait := min(idleFactor*min(b.idleCosts[0], b.idleCosts[1]), maxIdleWait) - time.Since(b.refreshed)
	if wait > 10*time.Millisecond && len(b.waiting) == 0 {
		select {
		case <-time.After(wait):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	return b.refresh()
}

func (b *backlog) refresh() error {
	start := time.Now()
	files, err := b.lister.scan()
	if err != nil {
		return err
	}
	b.refreshed = time.Now()
	defer func() { b.scanned = true }()
	b.lookForGrowth()
	if len(files) == 0 && !b.anyComeOfAge() {
		b.idleCosts = [2]time.Duration{b.idleCosts[1], b.refreshed.Sub(start)}
		return nil
	}
	b.idleCosts = [2]time.Duration{}
	if files, err = b.keepNew(files); err != nil {
		return err
	}
	if files, err = b.keepOfAge(files); err != nil {
		return err
	}
	order := func(x, y found) int {
		if b.latestFirst {
			x, y = y, x
		}
		return cmp.Or(x.info.ModTime.Compare(y.info.ModTime), cmp.Compare(x.path, y.path))
	}
	slices.SortFunc(files, order)
	for _, file := range files {
		if key := b.key(file.location); !b.waitingKeys[key] {
			b.waitingKeys[key], b.waiting = true, append(b.waiting, file)
			b.waitingBytes += file.info.Size
		}
	}
	slices.SortFunc(b.waiting, order)
	if len(b.seen) >= b.sweepSize {
		maps.DeleteFunc(b.seen, func(_ string, modifiedMs int64) bool { return modifiedMs < b.horizonMs() })
		b.sweepSize = 2 * len(b.seen)
	}
	return nil
}

// keepNew returns, with their sizes and times, the files that were not read and are not too old.
func (b *backlog) keepNew(files []found) ([]found, error) {
	kept := files[:0]
	for _, file := range files {
		modifiedMs, seen := b.seen[b.key(file.location)]
		if seen && modifiedMs >= b.horizonMs() {
			b.noteReuse(file, modifiedMs)
			continue
		}
		switch exists, err := file.stat(); {
		case err != nil:
			return nil, err
		case !exists:
		case file.info.ModTime.UnixMilli() >= b.horizonMs():
			kept = append(kept, file)
		case !seen || file.info.ModTime.UnixMilli() != modifiedMs:
			b.skipAged(file)
		}
	}
	return kept, nil
}

// stat reads the file's size and time, unless a sink's log or a store's listing gave them.
func (f *found) stat() (exists bool, err error) {
	if f.logged {
		return true, nil
	}
	if f.listed && f.folder.names[path.Base(f.path)] != 0 {
		return true, nil
	}
	if f.info, err = f.fs.Stat(f.path); errors.Is(err, fs.ErrNotExist) {
		f.forget()
		return false, nil
	}
	return err == nil, err
}

// take removes the files of the next batch: one at least, whatever its size. Those that have vanished are dropped.
func (b *backlog) take(limit connector.ReadLimit) (files []found, err error) {
	var bytes int64
	for len(b.waiting) > 0 {
		file := b.waiting[0]
		if limit == connector.ReadDefault && len(files) > 0 && (int64(len(files)) >= b.maxFiles || file.info.Size > b.maxBytes-bytes) {
			break
		}
		b.waiting, b.waitingBytes = b.waiting[1:], b.waitingBytes-file.info.Size
		delete(b.waitingKeys, b.key(file.location))
		// The file keeps the time that placed it, or a touch could age out those behind it.
		recheck := file
		exists, err := recheck.stat()
		if err != nil {
			return nil, err
		}
		switch {
		case !exists:
		case b.minAge > 0 && !sameVersion(recheck.info, file.info):
			b.holdBack(recheck)
		default:
			file.changed = !sameVersion(recheck.info, file.info)
			bytes, file.info.Size = bytes+file.info.Size, recheck.info.Size
			files = append(files, file)
			b.remember(file.location, file.info.ModTime.UnixMilli())
			b.watchGrowth(file.location, readVersion{size: file.info.Size})
		}
	}
	if len(b.waiting) == 0 {
		b.waiting = nil
	}
	return files, nil
}
