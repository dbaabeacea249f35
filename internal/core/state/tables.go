package state

import (
	"fmt"

	"github.com/sparkline/sparkline/internal/core/vfs"
)

// Table has a store for each key group.
type Table [Groups]Store

// Tables is one operator's state.
type Tables []Table

// NewTables returns n empty tables in memory.
func NewTables(n int) Tables {
	tables := make(Tables, n)
	for t := range tables {
		for g := range Groups {
			tables[t][g] = NewMemory()
		}
	}
	return tables
}

func (ts Tables) sum(of func(Store) int64) (total int64) {
	for t := range ts {
		for _, store := range ts[t] {
			total += of(store)
		}
	}
	return total
}

// Len counts the entries.
func (ts Tables) Len() int64 { return ts.sum(func(s Store) int64 { return int64(s.Len()) }) }

// Changed counts the entries made or changed since the last commit.
func (ts Tables) Changed() int64 { return ts.sum(func(s Store) int64 { return int64(s.Changed()) }) }

// Bytes returns the memory that the tables hold.
func (ts Tables) Bytes() int64 { return ts.sum(Store.Bytes) }

// apply reads a delta or snapshot into the key groups that wanted picks, and returns the file's size.
func (ts Tables) apply(fsys vfs.FS, name string, version int64, wanted func(group int) bool) (int64, error) {
	var cursor Cursor
	size, err := readFile(fsys, name, func(h header) error {
		if h.version != version || len(h.expired) != len(ts) {
			return fmt.Errorf("it holds version %d of %d tables, not version %d of %d", h.version, len(h.expired), version, len(ts))
		}
		for t, upTo := range h.expired {
			for _, store := range ts[t] {
				if _, err := store.Expire(upTo, nil); err != nil {
					return err
				}
			}
		}
		return nil
	}, func(r record) error {
		group := GroupOf(r.key)
		switch store := ts[r.table][group]; {
		case !wanted(group):
		case !r.deleted:
			slot := cursor.Insert(store, r.key)
			store.SetValue(slot, 0, r.value)
			store.SetExpiry(slot, r.expiry)
		default:
			if slot := cursor.Find(store, r.key); slot != Missing {
				store.Delete(slot)
			}
		}
		return nil
	})
	for t := range ts {
		for _, store := range ts[t] {
			_ = store.commit(nil) // without a writer it cannot fail
		}
	}
	return size, err
}

// writeAll writes every entry.
func (ts Tables) writeAll(file *fileWriter) error {
	for t := range ts {
		out := &recordWriter{file: file, table: byte(t)}
		for _, store := range ts[t] {
			err := store.VisitAll(func(slots []Slot) error {
				for _, slot := range slots {
					out.put(store.Key(slot), store.Value(slot), store.Expiry(slot))
				}
				return nil
			})
			if err != nil {
				return err
			}
		}
		if err := out.flush(); err != nil {
			return err
		}
	}
	return nil
}
