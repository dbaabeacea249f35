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

// growthWatch holds the sizes at which the last files were read.
type growthWatch struct {
	order    []location // a ring, whose oldest is at next once it is full
	next     int
	sizes    map[string]int64
	nextLook time.Time
}

// watchSize leaves out the files that cleanSource looks at itself, and a sink's, which never change.
func (b *backlog) watchSize(file location, size int64) {
	if b.cleaning.enabled || b.lister.hasLog {
		return
	}
	w := &b.growth
	if w.sizes == nil {
		w.sizes = map[string]int64{}
	}
	if len(w.order) < watchedFiles {
		w.order = append(w.order, file)
	} else {
		delete(w.sizes, w.order[w.next].path)
		w.order[w.next], w.next = file, (w.next+1)%watchedFiles
	}
	w.sizes[file.path] = size
}

// lookForGrowth takes at most a two-hundredth of the time. A store's listings make it needless.
func (b *backlog) lookForGrowth() {
	start := time.Now()
	if start.Before(b.growth.nextLook) || b.lister.hasLog || vfs.IsStore(b.root.fs) {
		return
	}
	for _, file := range b.growth.order {
		if _, watched := b.growth.sizes[file.path]; watched {
			if info, err := file.fs.Stat(file.path); err == nil {
				b.compareSize(file.path, info)
			}
		}
	}
	b.growth.nextLook = start.Add(max(growthPause, 200*time.Since(start)))
}

// compareSize warns of a file once in a run.
func (b *backlog) compareSize(file string, now vfs.Info) {
	if read, watched := b.growth.sizes[file]; watched && now.Size > read {
		delete(b.growth.sizes, file)
		b.logger.Warn("a file grew after it was read, and what was added is not read; "+
			"write each file under a hidden name and rename it when it is whole, or set minFileAge",
			"file", b.root.fs.URL(file), "bytesRead", read, "bytesNow", now.Size)
	}
}
