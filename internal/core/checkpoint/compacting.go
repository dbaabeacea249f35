package checkpoint

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"slices"

	"github.com/sparkline/sparkline/internal/core/vfs"
)

const (
	compactInterval = 10
	// retainedBatches leaves a reader in another process the time to open what it listed.
	retainedBatches = 100
)

// CompactingLog holds any number of entries for each batch, each a JSON object with a field at least.
// Every tenth file, N.compact, repeats all entries before it, so that older files can go.
type CompactingLog[T any] struct {
	folder
}

// OpenCompacting opens the log in a folder, which need not exist. It sees the batches that are there now.
func OpenCompacting[T any](fsys vfs.FS, dir string) (*CompactingLog[T], error) {
	files, err := listFolder(fsys, dir)
	return &CompactingLog[T]{files}, err
}

// CanAdd returns an error unless the batch is the one after the latest. A log without entries may skip ahead.
func (l *CompactingLog[T]) CanAdd(id int64) error {
	if id == l.LatestID()+1 {
		return nil
	}
	if entries, err := l.Since(-1); err != nil || len(entries) == 0 && id > l.LatestID() {
		return err
	}
	return fmt.Errorf("%s ends at batch %d, so batch %d cannot follow. Restore the log, or start over in a new folder",
		l.fs.URL(l.dir), l.LatestID(), id)
}

// Add durably records a batch that CanAdd allows. After an error the log must be opened again.
func (l *CompactingLog[T]) Add(id int64, entries []T) error {
	return l.Append(Addition[T]{ID: id, Entries: entries})
}

func (l *CompactingLog[T]) write(batch Addition[T]) error {
	file := batchFile{batch.ID, Compacts(batch.ID)}
	content := []byte(versionLine)
	if file.compact {
		err := l.eachBody(-1, func(_ batchFile, body []byte) error {
			content = slices.Grow(content, len(body))
			for _, line := range splitLines(body) {
				if batch.Keep == nil || batch.Keep(line) {
					content = append(append(content, '\n'), line...)
				}
			}
			return nil
		})
		if err != nil {
			return err
		}
	}
	for _, entry := range batch.Entries {
		line, err := json.Marshal(entry)
		if err != nil {
			return err
		}
		content = append(append(content, '\n'), line...)
	}
	if err := l.add(file, content); err != nil || !file.compact {
		return err
	}
	return l.purge(batch.ID - retainedBatches)
}

// eachBody visits the files that hold the batches after an id. A compact one, if any, comes first.
func (l *CompactingLog[T]) eachBody(after int64, visit func(batchFile, []byte) error) error {
	first, _ := l.find(after + 1)
	next := after + 1
	for i, file := range slices.Backward(l.files[first:]) {
		if file.compact {
			first, next = first+i, file.id
			break
		}
	}
	for _, file := range l.files[first:] {
		if file.id != next {
			return &FileError{l.fs.URL(l.path(batchFile{id: next})), errors.New("it is missing from the log")}
		}
		body, err := readVersioned(l.fs, l.path(file))
		if err != nil {
			return err
		}
		if err := visit(file, body); err != nil {
			return err
		}
		next++
	}
	return nil
}

// Since returns, oldest first, the entries of the batches after an id; -1 gives all.
// Where a compaction lies in between, the entries before the id come too.
func (l *CompactingLog[T]) Since(after int64) (entries []T, err error) {
	err = l.eachBody(after, func(file batchFile, body []byte) error {
		for i, line := range splitLines(body) {
			var entry T
			if err := json.Unmarshal(line, &entry); err != nil {
				return &FileError{l.fs.URL(l.path(file)), fmt.Errorf("line %d is damaged (%w)", i+2, err)}
			}
			entries = append(entries, entry)
		}
		return nil
	})
	return entries, err
}

// Follow is Since for a log that another process writes. It also returns the latest batch.
func Follow[T any](fsys vfs.FS, dir string, after int64) (entries []T, latest int64, err error) {
	// A listing can miss a file that is being added, and a listed file can be pruned.
	for range 3 {
		var log *CompactingLog[T]
		if log, err = OpenCompacting[T](fsys, dir); err != nil {
			return nil, after, err
		}
		if entries, err = log.Since(after); err == nil {
			return entries, log.LatestID(), nil
		}
		if _, damaged := errors.AsType[*FileError](err); !damaged && !errors.Is(err, fs.ErrNotExist) {
			break
		}
	}
	return nil, after, err
}
