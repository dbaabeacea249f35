package dataflow

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"

	"github.com/sparkline/sparkline/internal/core/chunkio"
	"github.com/sparkline/sparkline/internal/core/operator"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/vector"
)

// Origin says where a scan's splits come from.
type Origin struct {
	Source     string
	Start, End string // offsets as JSON; Start may be empty
	// Whole, unless nil, returns the same splits with all the source's columns. It is called at most once.
	Whole func(context.Context) ([]chunkio.Split, error)
}

// scanRun is one scan's splits, and what reading each gave.
type scanRun struct {
	Origin
	step   *step
	splits []chunkio.Split
	stats  []chunkio.ReadStats
	files  []string // of the splits that have one

	wholeOnce sync.Once
	whole     []chunkio.Split
}

func newScanRun(s *step, splits []chunkio.Split, origin Origin) *scanRun {
	return &scanRun{Origin: origin, step: s, splits: splits, stats: make([]chunkio.ReadStats, len(splits)), files: make([]string, len(splits))}
}

// read pushes one split's rows, each chunk with a trail that gives their positions.
func (s *scanRun) read(w *worker, task int) (err error) {
	emit, ledger := s.step.watchNulls(w, s.step.emitter(w)), &s.step.locals[w.Index].measured.ledger
	var out vector.Chunk
	var trail vector.Trail
	var position int64
	s.stats[task], err = s.splits[task].ReadChunks(w.ctx, func(rows *vector.Chunk) error {
		out = *rows
		out.Trail, s.files[task] = trail.From(position), rows.Origin
		position += int64(rows.Rows)
		return emit(&out)
	})
	ledger.In += position + s.stats[task].Dropped
	ledger.Malformed += s.stats[task].Dropped
	return err
}

// eachRecord reads a split again, and gives see each record with its number and the position of its first row.
// It reports whether the split has records.
func (s *scanRun) eachRecord(ctx context.Context, task int, see func(record chunkio.Record, number, position int64)) (bool, error) {
	split, ok := s.splits[task].(chunkio.RecordSplit)
	if !ok {
		return false, nil
	}
	var number, position int64
	return true, split.ReadRecords(ctx, func(record chunkio.Record) {
		see(record, number, position)
		number, position = number+1, position+int64(record.Rows)
	})
}

// offset places a row of a source that has no records.
func (s *scanRun) offset(task int, position int64) string {
	return fmt.Sprintf(`{"start":%s,"end":%s,"split":%d,"row":%d}`, cmp.Or(s.Start, "null"), cmp.Or(s.End, "null"), task+1, position+1)
}

// locate adds to the failure of a row where that row came from.
func (s *scanRun) locate(ctx context.Context, task int, err error) error {
	failed, ok := errors.AsType[*operator.RowError](err)
	if !ok {
		return err
	}
	place := fmt.Sprintf("at the offset %s of source `%s`", s.offset(task, failed.Position), s.Source)
	if s.files[task] != "" {
		place += ", in " + s.files[task]
	}
	if split, placed := s.splits[task].(chunkio.PlacedSplit); placed {
		if address := split.Place(ctx, failed.Position); address != "" {
			place = fmt.Sprintf("at %s in source `%s`", address, s.Source)
		}
	}
	// A failure of this second reading, such as a malformed record further on, must not hide the first.
	_, _ = s.eachRecord(ctx, task, func(record chunkio.Record, _, position int64) {
		if record.Line > 0 && position <= failed.Position && failed.Position < position+int64(record.Rows) {
			place = fmt.Sprintf("at line %d of %s", record.Line, record.File)
		}
	})
	known, ok := failed.Err.(*sqlerr.Error) //nolint:errorlint // only an unwrapped error can be copied
	if !ok {
		return fmt.Errorf("%w; the record is %s", failed.Err, place)
	}
	located := *known
	located.Message = fmt.Sprintf("%s. The record is %s.", strings.TrimSuffix(known.Message, "."), place)
	return &located
}
