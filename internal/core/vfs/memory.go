package vfs

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"time"
)

// ErrInjected is the cause of the failures that a [Memory] was told to make.
var ErrInjected = errors.New("injected failure")

var errCrashed = errors.New("the file was opened before a crash")

// Memory is a file system for tests, which can crash and fail.
type Memory struct {
	scheme string

	mu         sync.Mutex
	root       *node
	locks      map[string]string
	crashes    int
	calls      int
	failFirst  int // the calls from failFirst to failLast fail
	failLast   int
	lastChange time.Time
}

// node is a file, or a folder if it has children. The synced fields are what a crash leaves.
type node struct {
	children, syncedChildren map[string]*node
	content, syncedContent   []byte
	modTime                  time.Time
}

func newFolder() *node { return &node{children: map[string]*node{}} }

var memoryCount atomic.Int64

// NewMemory returns an empty file system with a URL scheme of its own.
func NewMemory() *Memory {
	return &Memory{scheme: fmt.Sprintf("mem%d", memoryCount.Add(1)), root: newFolder(), locks: map[string]string{}}
}

// Mount makes [Resolve] find the locations that URL gives, until unmount is called.
func (m *Memory) Mount() (unmount func()) {
	mounts.Store(m.scheme, m)
	return func() { mounts.Delete(m.scheme) }
}

func (m *Memory) URL(name string) string { return m.scheme + "://" + name }

// Calls counts the operations so far, those on open files included.
func (m *Memory) Calls() int {
	m.mu.Lock()
	defer m.mu.Unlock()
	return m.calls
}

// FailAt makes the nth operation from now fail, counting from 1, and no other.
func (m *Memory) FailAt(n int) { m.fail(n, n) }

// FailFrom makes the nth operation from now fail and all after it, as if the process died there, until Crash or Heal.
func (m *Memory) FailFrom(n int) { m.fail(n, 1<<30) }

// Heal ends the failures and loses nothing, as when a process dies and the machine does not.
func (m *Memory) Heal() { m.fail(0, 0) }

func (m *Memory) fail(first, last int) {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.failFirst, m.failLast = m.calls+first, m.calls+last
}

// Crash drops all that was not synced, frees the locks, spoils the open files and ends the failures.
func (m *Memory) Crash() {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.root.revert()
	clear(m.locks)
	m.crashes++
	m.failFirst, m.failLast = 0, 0
}

func (n *node) revert() {
	n.content = slices.Clip(n.syncedContent)
	clear(n.children)
	for name, child := range n.syncedChildren {
		n.children[name] = child
		child.revert()
	}
}

// SetModTime changes the modification time of a file.
func (m *Memory) SetModTime(name string, modTime time.Time) error {
	return m.at("chtimes", name, func(n *node) error {
		n.modTime = modTime
		return nil
	})
}

// do runs one operation under the lock, unless it is to fail.
func (m *Memory) do(op, name string, body func() error) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	m.calls++
	err := ErrInjected
	if m.calls < m.failFirst || m.calls > m.failLast {
		err = body()
	}
	if err != nil {
		return &fs.PathError{Op: op, Path: m.URL(name), Err: err}
	}
	return nil
}

// at is do for an operation on something that exists.
func (m *Memory) at(op, name string, body func(*node) error) error {
	return m.do(op, name, func() error {
		if n := m.find(name); n != nil {
			return body(n)
		}
		return fs.ErrNotExist
	})
}

// in is do for an operation that changes the folder of name.
func (m *Memory) in(op, name string, body func(folder *node, base string) error) error {
	return m.do(op, name, func() error {
		folder := m.find(path.Dir(name))
		if folder == nil || folder.children == nil {
			return fs.ErrNotExist
		}
		folder.modTime = m.now()
		return body(folder, path.Base(name))
	})
}

func segments(name string) []string {
	return strings.FieldsFunc(path.Clean(name), func(r rune) bool { return r == '/' })
}

func (m *Memory) find(name string) *node {
	n := m.root
	for _, segment := range segments(name) {
		if n = n.children[segment]; n == nil {
			return nil
		}
	}
	return n
}

// now never gives the same time twice.
func (m *Memory) now() time.Time {
	m.lastChange = m.lastChange.Add(time.Nanosecond)
	if now := time.Now().Round(0); now.After(m.lastChange) {
		m.lastChange = now
	}
	return m.lastChange
}

func (m *Memory) Create(name string) (Writer, error) {
	file := &memoryWriter{fs: m, name: name, node: &node{}}
	err := m.in("create", name, func(folder *node, base string) error {
		if old := folder.children[base]; old != nil && old.children != nil {
			return syscall.EISDIR
		}
		file.crashes, file.node.modTime = m.crashes, m.now()
		folder.children[base] = file.node
		return nil
	})
	if err != nil {
		return nil, err
	}
	return file, nil
}

func (m *Memory) Open(name string) (file Reader, err error) {
	err = m.at("open", name, func(n *node) error {
		if n.children != nil {
			return syscall.EISDIR
		}
		file = &memoryReader{m, name, bytes.NewReader(n.content)}
		return nil
	})
	return file, err
}

func (m *Memory) List(dir string) (entries []Entry, err error) {
	err = m.at("list", dir, func(n *node) error {
		if n.children == nil {
			return syscall.ENOTDIR
		}
		for name, child := range n.children {
			entries = append(entries, Entry{Name: name, IsDir: child.children != nil})
		}
		return nil
	})
	return entries, err
}

func (m *Memory) Stat(name string) (info Info, err error) {
	err = m.at("stat", name, func(n *node) error {
		info = Info{Size: int64(len(n.content)), ModTime: n.modTime, IsDir: n.children != nil}
		return nil
	})
	return info, err
}

func (m *Memory) Rename(from, to string) error {
	return m.in("rename", from, func(folder *node, base string) error {
		moved, target := folder.children[base], m.find(path.Dir(to))
		if moved == nil || target == nil || target.children == nil {
			return fs.ErrNotExist
		}
		delete(folder.children, base)
		target.children[path.Base(to)], target.modTime = moved, m.now()
		return nil
	})
}

func (m *Memory) Remove(name string) error {
	return m.in("remove", name, func(folder *node, base string) error {
		switch removed := folder.children[base]; {
		case removed == nil:
			return fs.ErrNotExist
		case len(removed.children) > 0:
			return syscall.ENOTEMPTY
		}
		delete(folder.children, base)
		return nil
	})
}

func (m *Memory) RemoveAll(name string) error {
	return IgnoreMissing(m.in("remove", name, func(folder *node, base string) error {
		delete(folder.children, base)
		return nil
	}))
}

func (m *Memory) MkdirAll(dir string) error {
	return m.do("mkdir", dir, func() error {
		n := m.root
		for _, segment := range segments(dir) {
			if n.children[segment] == nil {
				n.children[segment], n.modTime = newFolder(), m.now()
				n.children[segment].modTime = n.modTime
				n.syncedChildren = maps.Clone(n.children)
			}
			if n = n.children[segment]; n.children == nil {
				return syscall.ENOTDIR
			}
		}
		return nil
	})
}

func (m *Memory) SyncDir(dir string) error {
	return m.at("sync", dir, func(n *node) error {
		n.syncedChildren = maps.Clone(n.children)
		return nil
	})
}

func (m *Memory) Lock(name, holder string) (io.Closer, error) {
	lock := &memoryLock{fs: m, name: name}
	var taken *LockedError
	err := m.in("lock", name, func(*node, string) error {
		if other, held := m.locks[name]; held {
			taken = &LockedError{Path: m.URL(name), Holder: other}
		} else {
			m.locks[name], lock.crashes = holder, m.crashes
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case taken != nil:
		return nil, taken
	}
	return lock, nil
}

type memoryLock struct {
	fs      *Memory
	name    string
	crashes int
}

func (l *memoryLock) Close() error {
	l.fs.mu.Lock()
	defer l.fs.mu.Unlock()
	if l.crashes == l.fs.crashes {
		delete(l.fs.locks, l.name)
	}
	l.crashes = -1
	return nil
}

type memoryWriter struct {
	fs      *Memory
	name    string
	node    *node
	crashes int
}

func (w *memoryWriter) do(op string, body func()) error {
	return w.fs.do(op, w.name, func() error {
		if w.crashes != w.fs.crashes {
			return errCrashed
		}
		body()
		return nil
	})
}

func (w *memoryWriter) Write(p []byte) (n int, err error) {
	err = w.do("write", func() { w.node.content, w.node.modTime, n = append(w.node.content, p...), w.fs.now(), len(p) })
	return n, err
}

func (w *memoryWriter) Sync() error {
	return w.do("sync", func() { w.node.syncedContent = w.node.content })
}

func (w *memoryWriter) Close() error { return w.do("close", func() {}) }

type memoryReader struct {
	fs      *Memory
	name    string
	content *bytes.Reader
}

func (r *memoryReader) ReadAt(p []byte, offset int64) (int, error) {
	if err := r.fs.do("read", r.name, func() error { return nil }); err != nil {
		return 0, err
	}
	return r.content.ReadAt(p, offset)
}

func (r *memoryReader) Size() int64  { return r.content.Size() }
func (r *memoryReader) Close() error { return nil }
