package file

import (
	"time"

	"github.com/sparkline/sparkline/internal/core/vfs"
)

const (
	// watchedFiles is how many of the last files that were read are looked at again.
	watchedFiles = 1000
	// growthPause is the least time between two looks at them.
	growthPause = time.Second
)

// growthWatch holds the last files that were read, as they were then.
type growthWatch struct {
	order    []location // a ring, whose oldest is at next once it is full
	next     int
	read     map[string]readVersion
	nextLook time.Time
}

// readVersion has the size -1 if the log gave none, which leaves the time to go by.
type readVersion struct{ size, modifiedMs int64 }

// wantsSize reports whether a file's size goes into the log. A long log, whose rewriting costs time, gets only those that it needs.
func (b *backlog) wantsSize(file found) bool {
	return b.cleaning.enabled || file.changed || len(b.seen) <= watchedFiles
}

// watchGrowth leaves out the files that cleanSource looks at itself, and a sink's, which never change.
func (b *backlog) watchGrowth(file location, version readVersion) {
	if b.cleaning.enabled || b.lister.hasLog {
		return
	}
	w := &b.growth
	if w.read == nil {
		w.read = map[string]readVersion{}
	}
	if len(w.order) < watchedFiles {
		w.order = append(w.order, file)
	} else {
		delete(w.read, w.order[w.next].path)
		w.order[w.next], w.next = file, (w.next+1)%watchedFiles
	}
	w.read[file.path] = version
}

// lookForGrowth takes at most a two-hundredth of the time. A store's listings make it needless.
func (b *backlog) lookForGrowth() {
	start := time.Now()
	if start.Before(b.growth.nextLook) || b.lister.hasLog || vfs.IsStore(b.root.fs) {
		return
	}
	for _, file := range b.growth.order {
		if _, watched := b.growth.read[file.path]; watched {
			if info, err := file.fs.Stat(file.path); err == nil {
				b.checkGrowth(file.path, info)
			}
		}
	}
	b.growth.nextLook = start.Add(max(growthPause, 200*time.Since(start)))
}

// checkGrowth warns of a file once in a run.
func (b *backlog) checkGrowth(file string, now vfs.Info) {
	const advice = "write each file under a hidden name and rename it when it is whole, or set minFileAge"
	switch read, watched := b.growth.read[file]; {
	case watched && read.size >= 0 && now.Size > read.size:
		b.logger.Warn("a file grew after it was read, and what was added is not read; "+advice,
			"file", b.root.fs.URL(file), "bytesRead", read.size, "bytesNow", now.Size)
	case watched && read.size < 0 && now.ModTime.UnixMilli() > read.modifiedMs:
		b.logger.Warn("a file changed after it was read; if it grew, what was added is not read; "+advice, "file", b.root.fs.URL(file))
	default:
		return
	}
	delete(b.growth.read, file)
}
