package file

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"maps"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/connector/internal/builtin"
	"github.com/sparkline/sparkline/internal/core/glob"
	"github.com/sparkline/sparkline/internal/core/options"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// cleaning is what becomes of a source's files once their batch is committed.
type cleaning struct {
	enabled bool
	archive string // the folder that they move to, or "" if they are deleted
}

// readCleaning leaves a fault in opts.
func readCleaning(opts *options.Set, conf map[string]string) cleaning {
	mode := opts.OneOf("cleanSource", "off", "off", "archive", "delete")
	if !opts.Has("sourceArchiveDir") && mode == "archive" {
		opts.Fail("cleanSource", "is archive, which needs a folder to move the files to. Set the option sourceArchiveDir.")
	} else if mode == "archive" {
		archive := readLocation(opts, conf, "sourceArchiveDir")
		if root := readLocation(opts, conf, "path"); opts.Err() == nil && !vfs.Same(archive.fs, root.fs) {
			opts.Fail("sourceArchiveDir", "is not on the file system of %s. Choose a folder that is.", root)
		}
		return cleaning{enabled: true, archive: archive.path}
	}
	return cleaning{enabled: mode == "delete"}
}

// checkCleaning refuses an archive whose files the source could find again.
func (s *source) checkCleaning(opts *options.Set) error {
	if archive := s.cleaning.archive; archive == "/" || archive != "" && (s.covers(archive) || s.covers(path.Join(archive, s.root.path))) {
		opts.Fail("sourceArchiveDir", "lies where the source reads, %s. Choose a folder outside it.", s.root)
		return builtin.OptionError(opts.Err())
	}
	if !s.cleaning.enabled {
		return nil
	}
	outputs := sinkOutputs{}
	if err := outputs.refuse(s.root); err != nil || s.globs == nil && !s.recursive {
		return err
	}
	files, err := s.newLister(slog.New(slog.DiscardHandler)).scan()
	return cmp.Or(err, outputs.refuseFiles(files))
}

// checkCheckpoint refuses to clean a source that could find the files of its own checkpoint.
func (s *source) checkCheckpoint(own location) error {
	if !s.cleaning.enabled {
		return nil
	}
	dirs := []string{own.path}
	if above := path.Dir(own.path); path.Base(above) == "sources" {
		top := path.Dir(above)
		dirs = append(dirs, top, path.Join(top, "offsets"), path.Join(top, "commits"), path.Join(top, "state"))
	}
	reach := glob.NewReach(s.root.fs, s.root.path, s.recursive, "")
	for _, dir := range dirs {
		if reach.Overlaps(glob.Folder(own.fs, dir, "{metadata,0}")) {
			return &connector.OptionError{Option: "cleanSource", Err: fmt.Errorf(
				"the checkpoint's folder %s lies where the source reads, %s, so it would be read and cleaned. Move the checkpoint outside it",
				location{own.fs, dir}, s.root)}
		}
	}
	return nil
}

func cannotCleanSink(dir location) error {
	return &connector.OptionError{Option: "cleanSource", Err: fmt.Errorf(
		"%s is the output of a file sink, whose log would go on naming the files that are cleaned. "+
			"Set the option `cleanSource` to off, or keep the source and that folder apart", dir)}
}

// sinkOutputs holds the folders that were found to be outside every file sink's output. A sink may start later, so it serves one batch.
type sinkOutputs map[location]bool

// refuse returns an error if a folder, or one above it, has a sink's log.
func (o sinkOutputs) refuse(dir location) error {
	if o[dir] {
		return nil
	}
	hasLog, err := vfs.Exists(dir.fs, path.Join(dir.path, sinkLogFolder))
	if hasLog {
		return cannotCleanSink(dir)
	}
	if above := dir.parent(); err == nil && above != dir {
		err = o.refuse(above)
	}
	o[dir] = err == nil
	return err
}

func (o sinkOutputs) refuseFiles(files []found) error {
	for _, file := range files {
		if err := o.refuse(file.parent()); err != nil {
			return err
		}
	}
	return nil
}

// covers reports whether a folder is, or lies below, one that the source's path matches.
func (s *source) covers(dir string) bool {
	below := func(top string) (string, bool) { return strings.CutPrefix(dir+"/", strings.TrimSuffix(top, "/")+"/") }
	if s.globs == nil {
		_, within := below(s.root.path)
		return within
	}
	return slices.ContainsFunc(s.globs, func(pattern pathGlob) bool {
		rest, within := below(pattern.start)
		names := strings.Split(rest, "/")
		within = within && len(names) > len(pattern.levels)
		for level := 0; within && level < len(pattern.levels); level++ {
			within = pattern.matches(level, vfs.Entry{Name: names[level], IsDir: true})
		}
		return within
	})
}

// cleaner removes the files of committed batches. What it cannot remove stays, with a warning, and is not read again.
type cleaner struct {
	cleaning
	logger   *slog.Logger
	unsynced map[location]bool // the folders that lost a file
	outputs  sinkOutputs
	// finished is the last batch whose cleaning came to its end, and recorded the last that the checkpoint knows of.
	finished, recorded int64
	// inherited is the last batch that an earlier run logged.
	inherited int64
}

// clean reports whether the file is gone. With dryRun it only looks.
func (c *cleaner) clean(file location, logged sourceEntry, dryRun bool) bool {
	info, err := file.fs.Stat(file.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case dryRun:
		return false
	case err != nil:
	case logged.BatchID <= c.finished:
		err = errors.New("its batch was cleaned before, so it may be a new file under an old name, which is not read")
	case info.ModTime.UnixMilli() != logged.Timestamp || logged.Size != nil && info.Size != *logged.Size:
		err = errors.New("it changed after it was found, so it may have rows that were not read")
	case !c.isSame(file, logged):
		err = errors.New("it may be a new file under an old name, which is not read")
	default:
		err = c.remove(file)
	}
	if err != nil {
		c.logger.Warn("cleanSource left a file in place; rename it to have it read, or remove it by hand", "file", file.String(), "error", err)
		return false
	}
	c.unsynced[location{file.fs, path.Dir(file.path)}] = true
	return true
}

// isSame reports whether a file is the one that was logged. An earlier run may have cleaned that one before it
// died, and a new file may have got its number since, so the attributes of such a file must not have changed either.
func (c *cleaner) isSame(file location, logged sourceEntry) bool {
	if logged.Identity == "" {
		return true
	}
	now := vfs.Identity(file.fs, file.path)
	if logged.BatchID <= c.inherited {
		return now == logged.Identity
	}
	number, _, _ := strings.Cut(logged.Identity, ":")
	return strings.HasPrefix(now, number+":")
}

func (c *cleaner) remove(file location) error {
	if err := c.outputs.refuse(file.parent()); err != nil {
		return err
	}
	if c.archive == "" {
		return file.fs.Remove(file.path)
	}
	return c.move(file)
}

// move puts a file below the archive, under its whole path.
func (c *cleaner) move(file location) error {
	target := path.Join(c.archive, strings.TrimPrefix(file.path, filepath.VolumeName(file.path)))
	if taken, err := vfs.Exists(file.fs, target); taken || err != nil {
		return cmp.Or(err, fmt.Errorf("the archive already has %s", target))
	}
	if err := file.fs.MkdirAll(path.Dir(target)); err != nil {
		return err
	}
	c.unsynced[location{file.fs, path.Dir(target)}] = true
	return file.fs.Rename(file.path, target)
}

// settle makes the removals durable, so that no crash brings back a file that the log has forgotten.
func (c *cleaner) settle() error {
	err := inParallel(slices.Collect(maps.Keys(c.unsynced)), func(dir location) error { return vfs.IgnoreMissing(dir.fs.SyncDir(dir.path)) })
	if err == nil {
		clear(c.unsynced)
	}
	return err
}
