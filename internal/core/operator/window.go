package operator

import (
	"github.com/sparkline/sparkline/internal/core/datetime"
	"github.com/sparkline/sparkline/internal/core/plan"
	"github.com/sparkline/sparkline/internal/core/vector"
)

// window assigns rows to tumbling or sliding windows.
type window struct {
	node *plan.Node
	op   *plan.Window
}

func (o window) Pusher(link Link) Pusher {
	input := o.node.Input().Output()
	evaluate := screened(link, input, link.compiler(input).Compile(o.op.Time))
	w := newWidening(o.node, link.Emit)
	windows := w.added.Columns[0]
	add := func(start int64) {
		vector.Append(windows.Child(0), start)
		vector.Append(windows.Child(1), start+o.op.Duration)
		windows.EndNested()
	}
	latest := o.latestStart(0)
	return Pusher{Push: func(in *vector.Chunk) error {
		in, column, err := evaluate(in)
		if err != nil {
			return err
		}
		tumbling := o.op.Slide == o.op.Duration
		for i, time := range vector.Values[int64](column) {
			if uint64(time-latest) >= uint64(o.op.Slide) { // most rows share it with the row before, which spares a division
				latest = o.latestStart(time)
			}
			if tumbling {
				add(latest)
				continue
			}
			before := len(w.rows)
			for start := latest; time-start < o.op.Duration; start -= o.op.Slide {
				add(start)
				w.rows = append(w.rows, int32(i))
			}
			link.became(len(w.rows) - before)
			if len(w.rows) >= vector.ChunkRows || i == in.Rows-1 {
				if err := w.flush(in); err != nil {
					return err
				}
			}
		}
		if !tumbling {
			return nil
		}
		defer w.added.Reset()
		return w.emitBeside(in, w.added.Columns)
	}}
}

// latestStart returns the start of the last window that holds a time.
func (o window) latestStart(time int64) int64 {
	return time - datetime.FloorMod(time-o.op.Offset, o.op.Slide)
}
