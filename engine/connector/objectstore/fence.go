package objectstore

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"strings"
	"sync"

	"github.com/sparkline/sparkline/internal/core/vfs"
)

const longestLock = 4 << 10

// lock is an object that names a folder's one writer, who reads it before each change. The last to write it holds it.
type lock struct {
	folder, key, content string
	held                 *locks
}

// locks holds, as its keys, the locks that one run has in one bucket.
type locks struct{ sync.Map }

// Close leaves the object, which blocks nobody.
func (l *lock) Close() error {
	l.held.Delete(l)
	return nil
}

func (s *store) Lock(name, holder string) (io.Closer, error) {
	// Two sinks of one query would take each other's batches for their own.
	for held := range s.locks.Range {
		if held.(*lock).key == keyOf(name) {
			return nil, &vfs.LockedError{Path: s.URL(name), Holder: "this query"}
		}
	}
	host, _ := os.Hostname()
	holder = fmt.Sprintf("%.500s (process %d on %s)", holder, os.Getpid(), host)
	l := &lock{folder: path.Dir(name), key: keyOf(name), content: holder + "\n" + rand.Text() + "\n", held: s.locks}
	// A sink's lock lies in a hidden folder, and covers the folder above.
	if path.Base(l.folder) == "_spark_metadata" {
		l.folder = path.Dir(l.folder)
	}
	if err := s.upload(l.key, &spool{memory: []byte(l.content), size: int64(len(l.content))}, func() error { return nil }); err != nil {
		return nil, err
	}
	s.locks.Store(l, true)
	return l, nil
}

// CheckFence returns an error if a path is in a folder whose lock this run took, and has lost.
func (s *store) CheckFence(name string) error {
	for held := range s.locks.Range {
		l := held.(*lock)
		if !strings.HasPrefix(prefixOf(name), prefixOf(l.folder)) {
			continue
		}
		var content []byte
		err := s.do("reading", l.key, func(ctx context.Context, b bucket) error {
			body, _, err := b.read(ctx, l.key, 0, -1)
			if err != nil {
				return err
			}
			defer body.Close()
			content, err = io.ReadAll(io.LimitReader(body, longestLock))
			return err
		})
		if err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		if string(content) != l.content {
			holder, _, _ := strings.Cut(string(content), "\n")
			return &vfs.FencedError{Folder: s.URL(l.folder), Holder: holder}
		}
	}
	return nil
}
