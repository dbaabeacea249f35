package operator

import (
	"slices"

	"github.com/sparkline/sparkline/internal/core/expr"
	"github.com/sparkline/sparkline/internal/core/plan"
	"github.com/sparkline/sparkline/internal/core/vector"
)

type union struct{}

func (union) Pusher(link Link) Pusher { return Pusher{Push: link.Emit} }

type project struct {
	node *plan.Node
	op   *plan.Project
}

func (p project) Pusher(link Link) Pusher {
	input := p.node.Input().Output()
	evaluate := screened(link, input, link.compiler(input).CompileAll(p.op.Values))
	var out vector.Chunk
	return Pusher{Push: func(in *vector.Chunk) error {
		in, columns, err := evaluate(in)
		if err != nil {
			return err
		}
		out = vector.Chunk{Columns: columns, Rows: in.Rows, Origin: in.Origin, Trail: in.Trail}
		return link.Emit(&out)
	}}
}

type filter struct {
	node *plan.Node
	op   *plan.Filter
}

func (f filter) Pusher(link Link) Pusher {
	passing := screened(link, f.node.Output(), newConjunction(link.compiler(f.node.Output()), f.op.Conditions).rows)
	emit := selecting(f.node.Output(), link)
	return Pusher{Push: func(in *vector.Chunk) error {
		in, rows, err := passing(in)
		if err != nil {
			return err
		}
		link.Ledger.Filtered += int64(in.Rows - len(rows))
		return emit(in, rows)
	}}
}

// selecting returns a function that emits some rows of a chunk, given in rising order.
func selecting(columns plan.Columns, link Link) func(in *vector.Chunk, rows []int32) error {
	out := vector.NewChunk(columns.Schema())
	var trail vector.Trail
	return func(in *vector.Chunk, rows []int32) error {
		if len(rows) == in.Rows {
			return link.Emit(in)
		}
		out.GatherExcept(in, rows, link.Unread)
		out.Origin, out.Trail = in.Origin, trail.Pick(in.Trail, rows)
		return link.Emit(out)
	}
}

// conjunction tests conditions in order, each only on the rows that met those before it.
type conjunction struct {
	whole          []expr.Evaluator
	partial        []expr.PartialEvaluator
	notNull        []int // the position of the column that a condition only requires not to be NULL, or -1
	passed, passes []int32
}

func newConjunction(c *expr.Compiler, conditions []*expr.Expr) *conjunction {
	j := &conjunction{}
	for _, condition := range conditions {
		j.partial, j.notNull = append(j.partial, c.CompilePartial(condition)), append(j.notNull, -1)
		if condition.Op == expr.OpCall && condition.Name == "isnotnull" && condition.Args[0].Op == expr.OpColumn {
			j.notNull[len(j.notNull)-1] = c.Position(condition.Args[0])
		}
		if condition.Deterministic() {
			j.whole = append(j.whole, c.Compile(condition))
		} else { // one evaluator must see all its rows, since it counts them
			j.whole = append(j.whole, nil)
		}
	}
	return j
}

// rows returns the rows that meet every condition, valid until the next call.
func (j *conjunction) rows(in *vector.Chunk) ([]int32, error) {
	j.passed = vector.AllRows(j.passed, in.Rows)
	for i := 0; i < len(j.partial) && len(j.passed) > 0; i++ {
		if at := j.notNull[i]; at >= 0 { // the optimiser adds many of these, and the column need not be copied for them
			if column := in.Columns[at]; column.MayHaveNulls() {
				j.passed = slices.DeleteFunc(j.passed, func(row int32) bool { return column.IsNull(int(row)) })
			}
			continue
		}
		if len(j.passed) == in.Rows && j.whole[i] != nil {
			results, err := j.whole[i](in)
			if err != nil {
				return nil, err
			}
			j.passed = results.TrueRows(j.passed[:0])
			continue
		}
		results, err := j.partial[i](in, j.passed)
		if err != nil {
			return nil, err
		}
		j.passes = results.TrueRows(j.passes[:0])
		for k, at := range j.passes {
			j.passed[k] = j.passed[at]
		}
		j.passed = j.passed[:len(j.passes)]
	}
	return j.passed, nil
}

// sized returns a slice of n arbitrary elements, in the memory of s if that is enough.
func sized[T any](s []T, n int) []T { return slices.Grow(s[:0], n)[:n] }

// widening emits rows of an input, each any number of times, with more columns after theirs.
type widening struct {
	emit  Emit
	rows  []int32 // of the input, one for each row of added
	added *vector.Chunk
	kept  *vector.Chunk
	out   vector.Chunk
	trail vector.Trail
}

func newWidening(n *plan.Node, emit Emit) *widening {
	return &widening{emit: emit, added: vector.NewChunk(n.Own.Schema()), kept: vector.NewChunk(n.Input().Output().Schema())}
}

// flush emits what has been added.
func (w *widening) flush(in *vector.Chunk) error {
	w.kept.Gather(in, w.rows)
	w.kept.Origin, w.kept.Trail = in.Origin, w.trail.Pick(in.Trail, w.rows)
	err := w.emitBeside(w.kept, w.added.Columns)
	w.rows = w.rows[:0]
	w.added.Reset()
	return err
}

func (w *widening) emitBeside(in *vector.Chunk, added []*vector.Vector) error {
	w.out = vector.Chunk{Columns: append(append(w.out.Columns[:0], in.Columns...), added...), Rows: in.Rows, Origin: in.Origin, Trail: in.Trail}
	return w.emit(&w.out)
}

type generate struct {
	node *plan.Node
	op   *plan.Generate
}

func (g generate) Pusher(link Link) Pusher {
	input := g.node.Input().Output()
	evaluate := screened(link, input, link.compiler(input).CompileAll(g.op.Args))
	w := newWidening(g.node, link.Emit)
	return Pusher{Push: func(in *vector.Chunk) error {
		in, args, err := evaluate(in)
		if err != nil {
			return err
		}
		for i := range in.Rows {
			made := g.op.Generator.Rows(args, i, w.added.Columns)
			if made == 0 && g.op.Outer {
				for _, column := range w.added.Columns {
					column.AppendNull()
				}
				made = 1
			}
			link.became(made)
			for range made {
				w.rows = append(w.rows, int32(i))
			}
			if len(w.rows) >= vector.ChunkRows || i == in.Rows-1 {
				if err := w.flush(in); err != nil {
					return err
				}
			}
		}
		return nil
	}}
}

type expand struct {
	node *plan.Node
	op   *plan.Expand
}

// Pusher gives the rows set by set. The aggregation that follows never mixes sets, so each group still sees its rows in order.
func (e expand) Pusher(link Link) Pusher {
	input := e.node.Input().Output()
	evaluate := screened(link, input, link.compiler(input).CompileAll(slices.Concat(e.op.Sets...)))
	w := newWidening(e.node, link.Emit)
	return Pusher{Push: func(in *vector.Chunk) error {
		in, added, err := evaluate(in)
		if err != nil {
			return err
		}
		for i, set := range e.op.Sets {
			if i > 0 {
				link.Ledger.Added += int64(in.Rows)
			}
			if err := w.emitBeside(in, added[:len(set)]); err != nil {
				return err
			}
			added = added[len(set):]
		}
		return nil
	}}
}

// Values emits the rows of an inline table.
func Values(n *plan.Node, link Link) error {
	out := vector.NewChunk(n.Own.Schema())
	for _, row := range n.Op.(*plan.Values).Rows {
		cells, err := link.compiler(nil).CompileAll(row)(&vector.Chunk{Rows: 1})
		if err != nil {
			return err
		}
		out.AppendRange(&vector.Chunk{Columns: cells}, 0, 1)
		link.Ledger.In++
	}
	return link.Emit(out)
}
