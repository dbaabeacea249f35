package state

import (
	"errors"
	"fmt"
	"io/fs"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/sparkline/sparkline/internal/core/checkpoint"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/statelayout"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// ManifestName is the manifest's file in the state folder.
const ManifestName = checkpoint.StateManifest

// Schema says what an operator's state means. State opens only under the schema that wrote it.
type Schema struct {
	Operator string `json:"operator"`
	// KeyTypes and Keys describe each key: its type, and the expression over the sources that gives it.
	KeyTypes []string `json:"keyTypes"`
	Keys     []string `json:"keys"`
	Values   []string `json:"values"`
	// Aggregates has each aggregate over the sources' columns. One may change, but two may not change places.
	Aggregates []string `json:"aggregates,omitempty"`
	// Layout is for reading the entries without the query. It has no say in whether the state opens.
	Layout *statelayout.Layout `json:"layout,omitempty"`
}

// manifest lists the stateful operators; an operator's id is its position.
type manifest struct {
	Operators []Schema `json:"operators"`
}

// WriteManifest records the operators of a query that has no committed batch yet.
func WriteManifest(fsys vfs.FS, dir string, operators []Schema) error {
	if len(operators) == 0 {
		return fsys.RemoveAll(dir)
	}
	if err := fsys.MkdirAll(dir); err != nil {
		return err
	}
	if err := vfs.RemoveTemporary(fsys, dir); err != nil {
		return err
	}
	return checkpoint.WriteDocument(fsys, path.Join(dir, ManifestName), manifest{operators})
}

// ReadManifest returns the recorded operators. If there is no manifest, the error matches fs.ErrNotExist.
func ReadManifest(fsys vfs.FS, dir string) ([]Schema, error) {
	var recorded manifest
	err := checkpoint.ReadDocument(fsys, path.Join(dir, ManifestName), &recorded)
	return recorded.Operators, err
}

// UpdateLayouts records the layouts and aggregates of operators that CheckManifest has passed, if they have changed.
func UpdateLayouts(fsys vfs.FS, dir string, operators []Schema) error {
	if len(operators) == 0 {
		return nil
	}
	recorded, err := ReadManifest(fsys, dir)
	if err != nil || slices.EqualFunc(recorded, operators, func(was, now Schema) bool {
		return reflect.DeepEqual(was.Layout, now.Layout) && slices.Equal(was.Aggregates, now.Aggregates)
	}) {
		return err
	}
	return WriteManifest(fsys, dir, operators)
}

const startOver = "go on from the offsets with empty state by `runner checkpoint fork OLD NEW`, or give the query a new checkpoint location"

// CheckManifest refuses operators that differ from those that wrote the committed state.
func CheckManifest(fsys vfs.FS, dir string, operators []Schema) error {
	var recorded manifest
	switch err := checkpoint.ReadDocument(fsys, path.Join(dir, ManifestName), &recorded); {
	case errors.Is(err, fs.ErrNotExist):
		if entries, err := fsys.List(dir); len(entries) > 0 {
			return fmt.Errorf("%s is missing. Restore it from a copy, or %s", fsys.URL(path.Join(dir, ManifestName)), startOver)
		} else if vfs.IgnoreMissing(err) != nil {
			return err
		}
		if len(operators) > 0 {
			return sqlerr.New("STREAMING_STATEFUL_OPERATOR_NOT_MATCH_IN_STATE_METADATA", "the checkpoint has batches but no state in %s, and the query has %s. "+
				"If that folder was lost, restore it. If the query was stateless, %s.", fsys.URL(dir), listed(operatorNames(operators)), startOver)
		}
	case err != nil:
		return err
	}
	const wayOut = "Undo that change, or " + startOver + "."
	if was, now := operatorNames(recorded.Operators), operatorNames(operators); !slices.Equal(was, now) {
		return sqlerr.New("STREAMING_STATEFUL_OPERATOR_NOT_MATCH_IN_STATE_METADATA",
			"the checkpoint's state in %s is of the operators %s, but the query now has %s. %s", fsys.URL(dir), listed(was), listed(now), wayOut)
	}
	for id, now := range operators {
		was := recorded.Operators[id]
		if !slices.Equal(was.KeyTypes, now.KeyTypes) || !slices.Equal(was.Keys, now.Keys) {
			return sqlerr.New("STATE_STORE_KEY_SCHEMA_NOT_COMPATIBLE", "the state of %s in %s has the keys %s of types %s, but the query now has %s of types %s. %s",
				now.Operator, fsys.URL(dir), listed(was.Keys), listed(was.KeyTypes), listed(now.Keys), listed(now.KeyTypes), wayOut)
		}
		if !slices.Equal(was.Values, now.Values) {
			return sqlerr.New("STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE", "the state of %s in %s holds %s, but the query now needs %s. %s",
				now.Operator, fsys.URL(dir), listed(was.Values), listed(now.Values), wayOut)
		}
		if changedPlaces(was.Aggregates, now.Aggregates) {
			return sqlerr.New("STATE_STORE_VALUE_SCHEMA_NOT_COMPATIBLE", "the state of %s in %s holds %s, but the query now has them in another order: %s. %s",
				now.Operator, fsys.URL(dir), listed(was.Aggregates), listed(now.Aggregates), wayOut)
		}
	}
	return nil
}

func changedPlaces(was, now []string) bool {
	for i := range min(len(was), len(now)) {
		if was[i] != now[i] && slices.Contains(was, now[i]) {
			return true
		}
	}
	return false
}

func operatorNames(operators []Schema) (names []string) {
	for _, operator := range operators {
		names = append(names, operator.Operator)
	}
	return names
}

func listed(items []string) string { return "[" + strings.Join(items, ", ") + "]" }
