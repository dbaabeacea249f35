package collection

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/expr"
	"github.com/sparkline/sparkline/internal/core/function"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/vector"
)

func sortFunctions() []function.Definition {
	return []function.Definition{
		define("sort_array", "array[, ascending]", "Sorts an array, with NULL as the least value.", 1, 2, onArray(bindSortArray)),
		define("array_sort", "array[, (a, b) -> order]", "Sorts an array with NULLs last, or by a function that is negative if a goes first.",
			1, 2, onArray(bindArraySort)),
	}
}

// sorting returns a kernel that sorts the elements of row i, and keeps equal ones in order.
func sorting(order func(args []*vector.Vector, i, a, b int) int) func() expr.Kernel {
	return pickingEach(func(args []*vector.Vector, i int, picks []int32) ([]int32, error) {
		from, to := args[0].Span(i)
		picks = appendSpan(picks, from, to)
		slices.SortFunc(picks[len(picks)-(to-from):], func(a, b int32) int { return cmp.Or(order(args, i, int(a), int(b)), int(a-b)) })
		return picks, nil
	})
}

func bindSortArray(c *function.Call) (*expr.Expr, error) {
	if len(c.Args) == 1 {
		c.Args = append(c.Args, expr.Fixed(data.Boolean, true))
	}
	if err := cmp.Or(expectOrderable(c, c.Args[0].Type), require(c, 1, data.Boolean)); err != nil {
		return nil, err
	}
	if !c.Args[1].Foldable() {
		return nil, c.WrongType(1, "a constant BOOLEAN")
	}
	return c.Strict(c.Args[0].Type, sorting(func(args []*vector.Vector, i, a, b int) int {
		if !vector.Values[bool](args[1])[i] {
			a, b = b, a
		}
		return vector.Compare(args[0].Child(0), a, args[0].Child(0), b)
	})), nil
}

// defaultComparator is how Spark's column names show the comparator that array_sort has when given none.
var defaultComparator = strings.ReplaceAll("lambdafunction((IF(((_ IS NULL) AND (_ IS NULL)), 0, (IF((_ IS NULL), 1, "+
	"(IF((_ IS NULL), -1, (IF((_ < _), -1, (IF((_ > _), 1, 0)))))))))), _, _)", "_", "namedlambdavariable()")

func bindArraySort(c *function.Call) (*expr.Expr, error) {
	t := c.Args[0].Type
	if len(c.Args) == 2 {
		if err := bindLambdaOf(c, 1, data.Int, 2, t.Elem(), t.Elem()); err != nil {
			return nil, err
		}
		return higherOrder(c, t, 1, sortByLambda), nil
	}
	e := c.Strict(t, sorting(func(args []*vector.Vector, _, a, b int) int {
		items := args[0].Child(0)
		if items.IsNull(a) || items.IsNull(b) {
			a, b = b, a
		}
		return vector.Compare(items, a, items, b)
	}))
	e.Render = func(args []string) string { return "array_sort(" + args[0] + ", " + defaultComparator + ")" }
	return e, expectOrderable(c, t)
}

// merge is two neighbouring sorted runs of one row, as they are being merged.
type merge struct{ row, left, leftEnd, right, rightEnd, out int32 }

// mergeSort sorts all arrays of a chunk at once, so that each call of the comparator serves many merges.
type mergeSort struct {
	compare             expr.PartialEvaluator
	order, merged       []int32 // positions of elements
	active              []merge
	rows, lefts, rights []int32
	left, right         *vector.Vector
}

func sortByLambda(lambdas []expr.PartialEvaluator, args []*expr.Expr) lambdaKernel {
	element := args[0].Type.Elem()
	s := mergeSort{compare: lambdas[0], left: vector.New(element), right: vector.New(element)}
	return func(in *vector.Chunk, args []*vector.Vector, out *vector.Vector) error {
		list, items := args[0], args[0].Child(0)
		s.order = appendSpan(s.order[:0], 0, items.Len())
		for width := 1; s.plan(list, width); width *= 2 {
			s.merged = append(s.merged[:0], s.order...)
			for len(s.active) > 0 {
				if err := s.step(in, items); err != nil {
					return err
				}
			}
			s.order, s.merged = s.merged, s.order
		}
		copyBounds(out, list)
		out.Child(0).AppendRows(items, s.order)
		return nil
	}
}

// plan lists the merges of runs of a width, and reports whether there are any.
func (s *mergeSort) plan(list *vector.Vector, width int) bool {
	s.active = s.active[:0]
	for i := range list.Len() {
		for at, to := span(list, i); at+width < to; at += 2 * width {
			s.active = append(s.active, merge{int32(i), int32(at), int32(at + width), int32(at + width), int32(min(at+2*width, to)), int32(at)})
		}
	}
	return len(s.active) > 0
}

// step places one more element in each merge. As in Java, the comparator gets the later element first.
func (s *mergeSort) step(in *vector.Chunk, items *vector.Vector) error {
	s.rows, s.lefts, s.rights = s.rows[:0], s.lefts[:0], s.rights[:0]
	for _, m := range s.active {
		s.rows, s.lefts, s.rights = append(s.rows, m.row), append(s.lefts, s.order[m.left]), append(s.rights, s.order[m.right])
	}
	s.left.Gather(items, s.lefts)
	s.right.Gather(items, s.rights)
	orders, err := s.compare(in, s.rows, s.right, s.left)
	if err != nil {
		return err
	}
	going := s.active[:0]
	for n, m := range s.active {
		switch {
		case orders.IsNull(n):
			return sqlerr.New("COMPARATOR_RETURNS_NULL", "the comparator of `array_sort` gave NULL. Make it give a number for NULL elements too.")
		case orders.Int64(n) < 0:
			s.merged[m.out], m.right = s.order[m.right], m.right+1
		default:
			s.merged[m.out], m.left = s.order[m.left], m.left+1
		}
		if m.out++; m.left < m.leftEnd && m.right < m.rightEnd {
			going = append(going, m)
		} else {
			copy(s.merged[m.out:], s.order[m.left:m.leftEnd]) // what is left of the right run is in place
		}
	}
	s.active = going
	return nil
}
