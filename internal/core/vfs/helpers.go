package vfs

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"math/rand/v2"
	"path"
	"strings"
)

// WriteAtomic durably replaces a file, in a folder that exists, with what write gives. The writer is buffered.
// After an error or a crash the file is whole, old or new. A crash may leave a file for which [IsTemporary] holds.
func WriteAtomic(fsys FS, file string, write func(io.Writer) error) error {
	if store, ok := fsys.(Store); ok {
		return store.Put(file, write)
	}
	dir := path.Dir(file)
	temporary := path.Join(dir, fmt.Sprintf(".%s.%016x.tmp", path.Base(file), rand.Uint64()))
	out, err := fsys.Create(temporary)
	if err != nil {
		return err
	}
	buffered := bufio.NewWriter(out)
	if err = write(buffered); err == nil {
		err = buffered.Flush()
	}
	if err == nil {
		err = out.Sync()
	}
	if closeErr := out.Close(); err == nil {
		err = closeErr
	}
	if err == nil {
		err = fsys.Rename(temporary, file)
	}
	if err != nil {
		_ = fsys.Remove(temporary) // RemoveTemporary gets it otherwise
		return err
	}
	return fsys.SyncDir(dir)
}

// WriteFile is [WriteAtomic] for bytes at hand.
func WriteFile(fsys FS, file string, content []byte) error {
	return WriteAtomic(fsys, file, func(w io.Writer) error {
		_, err := w.Write(content)
		return err
	})
}

// ReadFile returns all of a file.
func ReadFile(fsys FS, file string) ([]byte, error) {
	in, err := fsys.Open(file)
	if err != nil {
		return nil, err
	}
	defer in.Close()
	content := make([]byte, in.Size())
	n, err := in.ReadAt(content, 0)
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return content[:n], nil
}

// Exists reports whether there is a file or folder at a path.
func Exists(fsys FS, name string) (bool, error) {
	_, err := fsys.Stat(name)
	return err == nil, IgnoreMissing(err)
}

// Identity returns what tells a file from a later one of the same path, time and size, or "" if that is not known.
// It changes with the file's attributes too, but only after its colon.
func Identity(fsys FS, file string) string {
	if knowing, ok := fsys.(interface{ Identity(string) (string, error) }); ok {
		if identity, err := knowing.Identity(file); err == nil {
			return identity
		}
	}
	return ""
}

// IgnoreMissing returns nil if err says that a file does not exist, and err otherwise.
func IgnoreMissing(err error) error {
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	}
	return err
}

// IsTemporary reports whether a name is that of an unfinished file.
func IsTemporary(name string) bool {
	return strings.HasPrefix(name, ".") && strings.HasSuffix(name, ".tmp")
}

// RemoveTemporary deletes the unfinished files of a folder. Only the folder's one writer may call it.
func RemoveTemporary(fsys FS, dir string) error {
	if IsStore(fsys) {
		return nil
	}
	entries, err := fsys.List(dir)
	if err != nil {
		return IgnoreMissing(err)
	}
	for _, entry := range entries {
		if !entry.IsDir && IsTemporary(entry.Name) {
			if err := IgnoreMissing(fsys.Remove(path.Join(dir, entry.Name))); err != nil {
				return err
			}
		}
	}
	return nil
}
