package main

import (
	"cmp"
	"context"
	"strconv"

	"github.com/apache/arrow-go/v18/arrow"
	"github.com/apache/arrow-go/v18/arrow/array"
	"github.com/apache/arrow-go/v18/arrow/memory"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/engine/data"
)

// numbers is the stream 1, 2, … last. An offset is the last number read, so any range can be read again.
type numbers struct{ last, perBatch int64 }

func (numbers) Schema() data.Schema { return data.Schema{{Name: "n", Type: data.BigInt}} }

func (s numbers) Open(context.Context, connector.SourceRun) (connector.Stream, error) { return s, nil }

func (numbers) Description() string                            { return "Numbers" }
func (numbers) Commit(context.Context, connector.Offset) error { return nil }
func (numbers) Close() error                                   { return nil }

// FreezeAvailable has nothing to note, since the stream never grows.
func (numbers) FreezeAvailable(context.Context, connector.Offset) error { return nil }

func position(offset connector.Offset) (int64, error) {
	return strconv.ParseInt(cmp.Or(string(offset), "0"), 10, 64)
}

func (s numbers) LatestOffset(_ context.Context, start connector.Offset, limit connector.ReadLimit) (connector.Offset, error) {
	end, err := position(start)
	if end = min(end+s.perBatch, s.last); limit == connector.ReadAll {
		end = s.last
	}
	return connector.Offset(strconv.FormatInt(end, 10)), err
}

func (numbers) Splits(_ context.Context, start, end connector.Offset, columns []int) ([]connector.Split, error) {
	after, err := position(start)
	if err != nil {
		return nil, err
	}
	last, err := position(end)
	return []connector.Split{numberRange{after + 1, last, len(columns) > 0}}, err
}

type numberRange struct {
	first, last int64
	wanted      bool // a query such as count(*) reads no column
}

func (r numberRange) Read(_ context.Context, emit func(arrow.RecordBatch) error) (connector.ReadStats, error) {
	var fields []arrow.Field
	var columns []arrow.Array
	if r.wanted {
		values := array.NewInt64Builder(memory.DefaultAllocator)
		for n := r.first; n <= r.last; n++ {
			values.Append(n)
		}
		fields, columns = []arrow.Field{{Name: "n", Type: arrow.PrimitiveTypes.Int64}}, []arrow.Array{values.NewArray()}
	}
	return connector.ReadStats{}, emit(array.NewRecordBatch(arrow.NewSchema(fields, nil), columns, r.last-r.first+1))
}
