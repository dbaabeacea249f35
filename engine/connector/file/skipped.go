package file

import (
	"maps"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/sparkline/sparkline/internal/core/glob"
	"github.com/sparkline/sparkline/internal/core/vfs"
	"github.com/sparkline/sparkline/reporter"
)

// The search of unread folders stops at these bounds.
const (
	mostUnreadFolders = 100
	mostUnreadFiles   = 1000
)

var skipWarnings = map[reporter.SkipCause]string{
	reporter.SkipTooOld: "skipped files that are more than maxFileAge older than the newest file read; raise the option to read them",
	reporter.SkipAfterFutureFile: "skipped files that are more than maxFileAge older than a file whose modification time is in the future; " +
		"raise the option to read them, and correct the writer's clock",
	reporter.SkipNameReused: "skipped a file that has the name of one that was already read; give each file a name of its own",
}

// skip counts a file that will not be read, and warns of the first for each cause.
func (b *backlog) skip(file location, cause reporter.SkipCause) {
	at := slices.IndexFunc(b.skipped, func(known reporter.Skipped) bool { return known.Cause == cause })
	if at < 0 {
		at, b.skipped = len(b.skipped), append(b.skipped, reporter.Skipped{Cause: cause})
		details := []any{"file", file.String()}
		if cause != reporter.SkipNameReused {
			details = append(details, "maxFileAge", b.maxAge, "newestFile", b.newest.String(), "newestTime", time.UnixMilli(b.newestMs))
		}
		b.logger.Warn(skipWarnings[cause], details...)
	}
	b.skipped[at].Files++
	b.skipped[at].Example = file.String()
	if cause != reporter.SkipNameReused {
		b.skipped[at].Newest = b.newest.String()
	}
}

// skipAged counts a file that is too old, unless the log may have forgotten that it was read.
func (b *backlog) skipAged(file found) {
	modifiedMs := file.info.ModTime.UnixMilli()
	switch nowMs := time.Now().UnixMilli(); {
	case b.floorMs != nil && modifiedMs < *b.floorMs && (!b.scanned || file.logged):
	case b.newestMs > nowMs && modifiedMs >= nowMs-b.maxAge.Milliseconds():
		b.skip(file.location, reporter.SkipAfterFutureFile)
	default:
		b.skip(file.location, reporter.SkipTooOld)
	}
}

// noteReuse counts a file that has the path of one that was read, and is another.
// It spares a restart from looking at every file of a folder that is not cleaned.
func (b *backlog) noteReuse(file found, readMs int64) {
	if b.fileNameOnly || !b.scanned && !b.cleaning.enabled {
		return
	}
	if exists, _ := file.stat(); exists && (file.info.ModTime.UnixMilli() != readMs || b.scanned && b.cleaning.enabled) {
		b.skip(file.location, reporter.SkipNameReused)
	}
}

// Skipped implements chunkio.PathWatcher.
func (s *stream) Skipped() []reporter.Skipped {
	if start := time.Now(); !start.Before(s.unread.until) {
		s.unread.Skipped = reporter.Skipped{Cause: reporter.SkipInSubfolder}
		s.unread.folders = 0
		for _, dir := range slices.Sorted(maps.Keys(s.backlog.lister.unread)) {
			s.unread.count(s.backlog.lister, dir)
		}
		s.unread.until = start.Add(max(lookAgain, 200*time.Since(start)))
	}
	skipped := slices.Clone(s.backlog.skipped)
	if s.unread.Files > 0 {
		skipped = append(skipped, s.unread.Skipped)
	}
	return skipped
}

// unreadFiles is the last count of the files in folders that only recursiveFileLookup would read.
type unreadFiles struct {
	reporter.Skipped
	folders int
	until   time.Time
}

func (u *unreadFiles) count(l *lister, dir string) {
	if u.folders++; u.folders > mostUnreadFolders || u.Files >= mostUnreadFiles {
		return
	}
	entries, _ := l.root.fs.List(dir)
	// A sink's output and a checkpoint are rightly not read.
	if slices.ContainsFunc(entries, func(e vfs.Entry) bool { return e.IsDir && (e.Name == sinkLogFolder || e.Name == "offsets") }) {
		return
	}
	for _, entry := range entries {
		if name := path.Join(dir, entry.Name); entry.IsDir && !glob.IsHidden(entry.Name) {
			u.count(l, name)
		} else if !entry.IsDir && l.wantsFile(entry.Name) {
			u.Files, u.Example = u.Files+1, location{l.root.fs, name}.String()
		}
	}
}

// forget makes the lister report the next file of that path, even if no listing sees the path vacant.
func (l *lister) forget(file location) {
	for _, folder := range l.roots {
		rest, within := strings.CutPrefix(file.path, strings.TrimSuffix(folder.dir, "/")+"/")
		for within && folder != nil {
			var name string
			if name, rest, within = strings.Cut(rest, "/"); within {
				folder = folder.folders[name]
			} else {
				delete(folder.names, name)
			}
		}
	}
}
