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
	"github.com/sparkline/sparkline/internal/core/options"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// cleaning is what becomes of a source's files once their batch is committed.
type cleaning struct {
	enabled bool
	archive string // the folder that they move to, or "" if they are deleted
}

// readCleaning leaves a fault in opts.
func readCleaning(opts *options.Set) cleaning {
	mode := opts.OneOf("cleanSource", "off", "off", "archive", "delete")
	if !opts.Has("sourceArchiveDir") && mode == "archive" {
		opts.Fail("cleanSource", "is archive, which needs a folder to move the files to. Set the option sourceArchiveDir.")
	} else if mode == "archive" {
		archive := readLocation(opts, "sourceArchiveDir")
		if root := readLocation(opts, "path"); opts.Err() == nil && archive.fs != root.fs {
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
	if !s.cleaning.enabled || s.globs != nil {
		return nil
	}
	hasLog, err := vfs.Exists(s.root.fs, path.Join(s.root.path, sinkLogFolder))
	if hasLog {
		return s.cannotCleanSink()
	}
	return err
}

func (s *source) cannotCleanSink() error {
	return &connector.OptionError{Option: "cleanSource", Err: fmt.Errorf(
		"%s is the output of a file sink, whose log would go on naming the files that are cleaned. Set the option `cleanSource` to off", s.root)}
}

// covers reports whether a folder is, or lies below, one that the source's path matches.
func (s *source) covers(dir string) bool {
	below := func(top string) (string, bool) { return strings.CutPrefix(dir+"/", strings.TrimSuffix(top, "/")+"/") }
	if s.globs == nil {
		_, within := below(s.root.path)
		return within
	}
	return slices.ContainsFunc(s.globs, func(glob pathGlob) bool {
		rest, within := below(glob.start)
		names := strings.Split(rest, "/")
		within = within && len(names) > len(glob.levels)
		for level := 0; within && level < len(glob.levels); level++ {
			within = glob.matches(level, vfs.Entry{Name: names[level], IsDir: true})
		}
		return within
	})
}

// cleaner removes the files of committed batches. What it cannot remove stays, with a warning, and is not read again.
type cleaner struct {
	cleaning
	logger   *slog.Logger
	unsynced map[location]bool // the folders that lost a file
}

// clean reports whether the file is gone. With dryRun it only looks.
func (c *cleaner) clean(file location, loggedMs int64, dryRun bool) bool {
	info, err := file.fs.Stat(file.path)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case dryRun:
		return false
	case err != nil:
	case info.ModTime.UnixMilli() != loggedMs:
		err = errors.New("it changed after it was found, so it may have rows that were not read")
	case c.archive == "":
		err = file.fs.Remove(file.path)
	default:
		err = c.move(file)
	}
	if err != nil {
		c.logger.Warn("cleanSource left a file in place; remove it by hand", "file", file.String(), "error", err)
		return false
	}
	c.unsynced[location{file.fs, path.Dir(file.path)}] = true
	return true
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
