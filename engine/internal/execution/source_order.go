package execution

import (
	"cmp"
	"encoding/json"
	"slices"
	"strings"

	"github.com/sparkline/sparkline/internal/core/checkpoint"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
)

func recordSourceOrder(conf map[string]string, sources []Source) {
	if len(sources) > 1 {
		encoded, _ := json.Marshal(sourceNames(sources)) // strings always encode
		conf[checkpoint.SourcesKey] = string(encoded)
	}
}

// checkSourceOrder refuses a source that has moved, since offsets belong to sources by position. A new name is a rename.
func (j *journal) checkSourceOrder(c Checkpoint, now []string) error {
	recorded, found := cmp.Or(j.uncommitted, &j.committed).Conf[checkpoint.SourcesKey]
	if !found {
		return nil
	}
	var was []string
	if err := json.Unmarshal([]byte(recorded), &was); err != nil || len(was) != len(now) {
		return damaged(c, "the sources' names in offsets/ do not fit its offsets")
	}
	for i, name := range now {
		if name != was[i] && slices.Contains(was, name) {
			return sqlerr.New("", "The order of the sources has changed: the checkpoint %s has offsets for %s, and the query reads %s. "+
				"Restore that order, or start from a new checkpoint location.", c.URL(), strings.Join(was, ", "), strings.Join(now, ", "))
		}
	}
	return nil
}
