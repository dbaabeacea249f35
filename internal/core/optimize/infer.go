package optimize

import (
	"slices"

	"github.com/sparkline/sparkline/internal/core/expr"
	"github.com/sparkline/sparkline/internal/core/plan"
)

// inferFilters adds the filters that a plan's joins imply: a column that the condition needs
// is not NULL, and what holds for one side of an equality holds for the other.
func inferFilters(n *plan.Node, isNotNull func(*expr.Expr) *expr.Expr) *plan.Node {
	for i, input := range n.Inputs {
		n.Inputs[i] = inferFilters(input, isNotNull)
	}
	switch op := n.Op.(type) {
	case *plan.Filter:
		// This matters only where a condition stays above a watermark and its NULL check need not.
		if plan.Is[*plan.Watermark](n.Input()) {
			for _, condition := range op.Conditions {
				if columns := neverNull(condition); len(condition.Columns()) > 1 && condition.Deterministic() {
					for _, column := range columns {
						op.Conditions = append(op.Conditions, isNotNull(column))
					}
				}
			}
		}
	case *plan.Join:
		var implied []*expr.Expr
		known := slices.Concat(constraints(n.Inputs[0]), constraints(n.Inputs[1]), op.Conditions)
		for _, condition := range op.Conditions {
			for _, column := range neverNull(condition) {
				implied = append(implied, isNotNull(column))
			}
			implied = append(implied, acrossEquality(condition, known)...)
		}
		for side, input := range n.Inputs {
			if output := input.Output(); dropsUnmatched(op.Kind, side) {
				n.Inputs[side] = filtered(input, slices.DeleteFunc(slices.Clone(implied), func(e *expr.Expr) bool { return !output.Cover(e) }))
			}
		}
	}
	return n
}

// acrossEquality restates, if equality is a = b on two columns, each known condition on one for the other.
func acrossEquality(equality *expr.Expr, known []*expr.Expr) (implied []*expr.Expr) {
	if equality.Name != "=" || len(equality.Args) != 2 || !equality.Args[0].Type.Equal(equality.Args[1].Type) ||
		slices.ContainsFunc(equality.Args, func(e *expr.Expr) bool { return e.Op != expr.OpColumn }) {
		return nil
	}
	for _, condition := range known {
		columns := condition.Columns()
		for i, from := range equality.Args {
			if len(columns) == 1 && columns[0].Column == from.Column && condition.Deterministic() {
				implied = append(implied, plan.Substitute(condition, plan.Columns{{ID: from.Column}}, equality.Args[1-i:]))
			}
		}
	}
	return implied
}

// constraints returns conditions that hold for every row of n.
func constraints(n *plan.Node) []*expr.Expr {
	switch op := n.Op.(type) {
	case *plan.Filter:
		return slices.Concat(constraints(n.Input()), op.Conditions)
	case *plan.Project:
		return renamed(constraints(n.Input()), op.Values, n.Own)
	case *plan.Aggregate:
		if op.Session == plan.NoSession {
			return renamed(constraints(n.Input()), op.Keys, n.Own)
		}
	case *plan.Watermark, *plan.Window, *plan.Generate, *plan.Deduplicate, *plan.Sort, *plan.Limit, *plan.Observe:
		return constraints(n.Input())
	case *plan.Join:
		var known []*expr.Expr
		for side, input := range n.Inputs {
			if !op.Kind.Pads(1-side) && (side == 0 || op.Kind.KeepsRight()) {
				known = append(known, constraints(input)...)
			}
		}
		return known
	}
	return nil
}

// renamed restates conditions for the columns that the values become, and drops those that need other columns.
func renamed(conditions, values []*expr.Expr, columns plan.Columns) (kept []*expr.Expr) {
	for _, condition := range conditions {
		restated := condition.Rewrite(func(x *expr.Expr) *expr.Expr {
			if at := slices.IndexFunc(values, func(value *expr.Expr) bool { return expr.Equal(value, x) }); at >= 0 && x.Op != expr.OpLiteral {
				return columns[at].Ref()
			}
			return nil
		})
		if columns.Cover(restated) {
			kept = append(kept, restated)
		}
	}
	return kept
}
