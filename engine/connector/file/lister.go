package file

import (
	"log/slog"
	"path"
	"strings"
	"time"

	"github.com/sparkline/sparkline/internal/core/checkpoint"
	"github.com/sparkline/sparkline/internal/core/glob"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// stamp decides from a folder's modification time whether it must be listed again.
type stamp struct {
	modTime   time.Time
	firstSeen time.Time // when modTime was first read
	trustedTo time.Time // until then, an unchanged modTime means unchanged names
}

// needsListing reports whether the folder may have changed since listed was last called.
func (s *stamp) needsListing(modTime, now time.Time) bool {
	if !modTime.Equal(s.modTime) {
		*s = stamp{modTime: modTime, firstSeen: now}
	}
	return !now.Before(s.trustedTo)
}

// listed notes a listing that began at start. A change within the same tick of the file system's clock
// leaves modTime as it is, so only a listing after that tick is trusted; and since some mounts
// never change a folder's time, only for a while.
func (s *stamp) listed(start time.Time) {
	tick := 50 * time.Millisecond
	if s.modTime.Nanosecond() == 0 {
		tick = 2 * time.Second
	}
	if start.Sub(s.firstSeen) > tick && start.After(s.modTime) {
		s.trustedTo = start.Add(min(max(2*time.Second, 200*time.Since(start)), time.Minute))
	}
}

// watched is a folder as it was last listed.
type watched struct {
	stamp
	dir      string
	names    map[string]uint64 // the files that were reported, with the listing that last had each
	listings uint64
	folders  map[string]*watched
}

func watch(dir string) *watched {
	return &watched{dir: dir, names: map[string]uint64{}, folders: map[string]*watched{}}
}

// vanish notes that a folder is gone, for the files that were found in it.
func (w *watched) vanish() {
	clear(w.names)
	for _, child := range w.folders {
		child.vanish()
	}
}

// found is a file that a lister reports.
type found struct {
	location
	info    vfs.Info // set only if logged or listed
	listed  bool     // a store's listing gave info
	logged  bool     // a file sink's log names it
	changed bool     // between its finding and its batch
	folder  *watched
}

// forget makes the lister report the file again, if it is there.
func (f found) forget() {
	if f.folder != nil {
		delete(f.folder.names, path.Base(f.path))
	}
}

// lister finds the files of an input, and reports each once.
type lister struct {
	*input
	resolver
	// seeListed, if set, is told of each file in each listing of a store.
	seeListed func(file string, info vfs.Info)

	logger *slog.Logger
	roots  []*watched // one for each glob, or the input's folder

	isPlain     bool // the folder has files and no sink's log
	hasLog      bool
	logStamp    stamp
	logBatch    int64
	logReported map[string]bool
	unread      map[string]bool // the folders that only recursiveFileLookup would read
}

func (in *input) newLister(logger *slog.Logger) *lister {
	l := &lister{input: in, resolver: in.newResolver(), logger: logger, logBatch: -1, unread: map[string]bool{}, logReported: map[string]bool{}, isPlain: in.globs != nil}
	for _, glob := range in.globs {
		l.roots = append(l.roots, watch(glob.start))
	}
	if in.globs == nil {
		l.roots = append(l.roots, watch(in.root.path))
	}
	return l
}

// scan returns the files that it has not returned before. It looks at no file, and only lists the folders that changed.
func (l *lister) scan() (files []found, err error) {
	if err := l.lookForLog(); err != nil {
		return nil, err
	}
	if l.hasLog {
		return l.scanLog()
	}
	for i, root := range l.roots {
		level := place{}
		if l.globs != nil {
			level.glob = &l.globs[i]
		}
		if files, err = l.scanFolder(root, level, files); err != nil {
			return nil, err
		}
	}
	if len(files) > 0 && !l.isPlain {
		// A sink makes its log before its first file, maybe during this scan.
		if err := l.lookForLog(); err != nil {
			return nil, err
		}
		if l.hasLog {
			return l.scanLog()
		}
		l.isPlain = true
	}
	return files, nil
}

func (l *lister) lookForLog() (err error) {
	if !l.isPlain && !l.hasLog {
		l.hasLog, err = vfs.Exists(l.root.fs, path.Join(l.root.path, sinkLogFolder))
	}
	return err
}

// place says what counts in a folder.
type place struct {
	glob        *pathGlob // nil once the glob has matched
	level       int
	inPartition bool
	tree        map[string][]vfs.Entry // a store's listing of the folder and all below it, if there is one
}

func (l *lister) scanFolder(folder *watched, at place, files []found) (_ []found, err error) {
	if store, ok := l.root.fs.(vfs.Store); ok {
		files, err = l.listInStore(store, folder, &at, files)
	} else {
		files, err = l.listIfChanged(folder, at, files)
	}
	if err != nil {
		return files, vfs.IgnoreMissing(err)
	}
	for name, child := range folder.folders {
		below := place{inPartition: at.glob == nil && (at.inPartition || strings.Contains(name, "=")), tree: at.tree}
		if at.glob != nil && at.level+1 < len(at.glob.levels) {
			below = place{glob: at.glob, level: at.level + 1}
		}
		if files, err = l.scanFolder(child, below, files); err != nil {
			return nil, err
		}
	}
	return files, nil
}

func (l *lister) listIfChanged(folder *watched, at place, files []found) ([]found, error) {
	now := time.Now()
	info, err := l.root.fs.Stat(folder.dir)
	if err == nil && info.IsDir && folder.needsListing(info.ModTime, now) {
		var entries []vfs.Entry
		if entries, err = l.root.fs.List(folder.dir); err == nil {
			files = l.update(folder, at, entries, files)
			folder.listed(now)
		}
	}
	return files, err
}

// listInStore takes a folder whose subfolders are read in one listing, which it leaves in at for them.
func (l *lister) listInStore(store vfs.Store, folder *watched, at *place, files []found) (_ []found, err error) {
	if at.tree == nil {
		if at.glob != nil || !l.recursive && len(folder.folders) == 0 {
			entries, err := store.List(folder.dir)
			if err != nil {
				return files, err
			}
			if files = l.update(folder, *at, entries, files); at.glob != nil || len(folder.folders) == 0 {
				return files, nil
			}
		}
		if at.tree, err = store.ListTree(folder.dir); err != nil {
			return files, err
		}
	}
	return l.update(folder, *at, at.tree[path.Clean(folder.dir)], files), nil
}

// update brings a folder up to date with its listing, and appends the files that are new.
func (l *lister) update(folder *watched, at place, entries []vfs.Entry, files []found) []found {
	folder.listings++
	folders, present := make(map[string]*watched, len(folder.folders)), 0
	for _, entry := range entries {
		if entry.IsDir {
			if !l.wantsFolder(folder, at, entry) {
				continue
			}
			if folders[entry.Name] = folder.folders[entry.Name]; folders[entry.Name] == nil {
				folders[entry.Name] = watch(path.Join(folder.dir, entry.Name))
			}
			continue
		}
		if folder.names[entry.Name] == 0 {
			if !l.wantsFile(entry.Name) || at.glob != nil && (at.level+1 < len(at.glob.levels) || !at.glob.matches(at.level, entry)) {
				continue
			}
			file := found{location: location{l.root.fs, path.Join(folder.dir, entry.Name)}, folder: folder, listed: entry.Info != nil}
			if file.listed {
				file.info = *entry.Info
			}
			files = append(files, file)
		}
		if entry.Info != nil && l.seeListed != nil {
			l.seeListed(path.Join(folder.dir, entry.Name), *entry.Info)
		}
		folder.names[entry.Name] = folder.listings
		present++
	}
	for name, child := range folder.folders {
		if folders[name] == nil {
			child.vanish()
		}
	}
	folder.folders = folders
	if present < len(folder.names) {
		for name, listing := range folder.names {
			if listing != folder.listings {
				delete(folder.names, name)
			}
		}
	}
	return files
}

func (l *lister) wantsFile(name string) bool {
	return !glob.IsHidden(name) && (l.nameFilter == nil || l.nameFilter.MatchString(name))
}

func (l *lister) wantsFolder(parent *watched, at place, entry vfs.Entry) bool {
	switch {
	case at.glob != nil:
		return at.glob.matches(at.level, entry)
	case glob.IsHidden(entry.Name):
		return false
	case l.recursive || at.inPartition || strings.Contains(entry.Name, "="):
		return true
	case len(l.unread) == 0:
		l.logger.Warn("a folder that is not named key=value is not read; set recursiveFileLookup to read it",
			"folder", l.root.fs.URL(path.Join(parent.dir, entry.Name)))
	}
	if len(l.unread) < mostUnreadFolders {
		l.unread[path.Join(parent.dir, entry.Name)] = true
	}
	return false
}

// scanLog returns the files that another query's sink has committed.
func (l *lister) scanLog() (files []found, err error) {
	dir, now := path.Join(l.root.path, sinkLogFolder), time.Now()
	if !vfs.IsStore(l.root.fs) {
		if info, err := l.root.fs.Stat(dir); err != nil || !l.logStamp.needsListing(info.ModTime, now) {
			return nil, vfs.IgnoreMissing(err)
		}
	}
	entries, latest, err := checkpoint.Follow[sinkEntry](l.root.fs, dir, l.logBatch)
	if err == nil && latest < l.logBatch { // the writer has started over
		entries, latest, err = checkpoint.Follow[sinkEntry](l.root.fs, dir, -1)
	}
	if err != nil {
		return nil, err
	}
	reported := l.logReported
	if checkpoint.CompactedBetween(l.logBatch, latest) { // entries is the whole log, without what its retention dropped
		l.logReported = make(map[string]bool, len(entries))
	}
	l.logBatch = latest
	l.logStamp.listed(now)
	for _, entry := range entries {
		if entry.IsDir || entry.Action != "add" {
			continue
		}
		known := reported[entry.Path]
		if l.logReported[entry.Path] = true; known {
			continue
		}
		file, err := l.resolve(entry.Path)
		if err != nil {
			return nil, &checkpoint.FileError{URL: l.root.fs.URL(dir), Cause: err}
		}
		if l.wantsFile(path.Base(file.path)) {
			info := vfs.Info{Size: entry.Size, ModTime: time.UnixMilli(entry.ModificationTime)}
			files = append(files, found{location: file, info: info, logged: true})
		}
	}
	return files, nil
}
