package aggregate

import (
	"encoding/binary"
	"slices"

	"github.com/sparkline/sparkline/internal/core/expr"
	"github.com/sparkline/sparkline/internal/core/vector"
)

// bag counts distinct rows, and keeps them in the order in which they first came.
// It encodes as a varint count and a row, for each. Its Add skips a NULL first argument.
type bag struct {
	columns, decoded []*vector.Vector
	counts           []int64
	index            map[string]int32
	key              []byte
	order            []int32
}

func newBag(args []*expr.Expr) bag {
	return bag{columns: newColumns(args), decoded: newColumns(args), index: map[string]int32{}}
}

func (b *bag) Reset() {
	// Clearing a map costs as much as it ever held, which one large group must not pass on to the rest.
	const reusable = 64
	if len(b.counts) > reusable {
		b.index = map[string]int32{}
	}
	clear(b.index)
	resetColumns(b.columns)
	b.counts = b.counts[:0]
}

func (b *bag) Add(args []*vector.Vector, row int) error {
	if !args[0].IsNull(row) {
		b.add(args, row, 1)
	}
	return nil
}

func (b *bag) add(args []*vector.Vector, row int, count int64) {
	b.key = b.key[:0]
	for i := range b.columns {
		b.key = args[i].EncodeKey(b.key, row)
	}
	if at, ok := b.index[string(b.key)]; ok {
		b.counts[at] += count
		return
	}
	b.index[string(b.key)] = int32(len(b.counts))
	b.counts = append(b.counts, count)
	for i, column := range b.columns {
		column.AppendFrom(args[i], row)
	}
}

func (b *bag) Merge(encoded []byte) error {
	for len(encoded) > 0 {
		count, size := binary.Uvarint(encoded)
		resetColumns(b.decoded)
		encoded = vector.DecodeRow(b.decoded, encoded[size:])
		b.add(b.decoded, 0, int64(count))
	}
	return nil
}

func (b *bag) Encode(dst []byte) []byte {
	for i, count := range b.counts {
		dst = vector.EncodeRow(binary.AppendUvarint(dst, uint64(count)), b.columns, i)
	}
	return dst
}

// sorted returns the rows in the order of their first column, in a buffer that the next call reuses.
func (b *bag) sorted(descending bool) []int32 {
	b.order = vector.AllRows(b.order, len(b.counts))
	slices.SortFunc(b.order, func(i, j int32) int { return vector.Compare(b.columns[0], int(i), b.columns[0], int(j)) })
	if descending {
		slices.Reverse(b.order)
	}
	return b.order
}

// distinct returns f over each different row of its arguments once.
func distinct(f *Function) *Function {
	wrapped := *f
	wrapped.Detail, wrapped.StateSchema, wrapped.Packed = "distinct "+f.Detail, f.Name+"(distinct", nil
	for _, arg := range f.Args {
		wrapped.StateSchema += " " + arg.Type.String()
	}
	wrapped.StateSchema += ")"
	wrapped.NewAccumulator = func() Accumulator { return &distinctRows{bag: newBag(f.Args), inner: f.Accumulator()} }
	return &wrapped
}

type distinctRows struct {
	bag
	inner Accumulator
}

func (d *distinctRows) Add(args []*vector.Vector, row int) error {
	d.add(args, row, 1)
	return nil
}

func (d *distinctRows) Result(out *vector.Vector) error {
	d.inner.Reset()
	for row := range d.counts {
		if err := d.inner.Add(d.columns, row); err != nil {
			return err
		}
	}
	return d.inner.Result(out)
}
