package dataflow

import (
	"slices"

	"github.com/sparkline/sparkline/internal/core/expr"
	"github.com/sparkline/sparkline/internal/core/operator"
	"github.com/sparkline/sparkline/internal/core/plan"
	"github.com/sparkline/sparkline/internal/core/state"
)

// recordOperators writes the manifest of new state, or brings the layouts of committed state up to date.
func (f *Flow) recordOperators(at StateLocation) error {
	schemas := slices.Clone(f.schemas)
	for id, s := range f.stateful {
		schemas[id].Layout = operator.LayoutOf(s.node, f.options.Mode, s.aliases())
	}
	if at.Version == 0 {
		return state.WriteManifest(at.FS, at.Dir, schemas)
	}
	return state.UpdateLayouts(at.FS, at.Dir, schemas)
}

// aliases returns the names that the nearest projection gives the step's columns.
func (s *step) aliases() map[expr.ColumnID]string {
	names := map[expr.ColumnID]string{}
	for above := s.parent; above != nil && above.node != nil; above = above.parent {
		project, ok := above.node.Op.(*plan.Project)
		for i := 0; ok && i < len(project.Values); i++ {
			if value := project.Values[i]; value.Op == expr.OpColumn && names[value.Column] == "" {
				names[value.Column] = above.node.Own[i].Name
			}
		}
	}
	return names
}
