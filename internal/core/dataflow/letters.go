package dataflow

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"strings"
	"sync"

	"github.com/sparkline/sparkline/internal/core/chunkio"
	"github.com/sparkline/sparkline/internal/core/format"
	"github.com/sparkline/sparkline/internal/core/format/jsonfmt"
	"github.com/sparkline/sparkline/internal/core/operator"
	"github.com/sparkline/sparkline/internal/core/plan"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/vector"
	"github.com/sparkline/sparkline/reporter"
)

// Reason says why a row is a dead letter.
type Reason string

const (
	Malformed Reason = "malformed"
	Late      Reason = "late"
	Failed    Reason = "failed"
)

// Letter is a dead letter. A field that is not known is zero.
type Letter struct {
	Reason                   Reason
	Class, Message, Operator string
	Source, File             string
	Line                     int64
	Offset                   string
	// Record is the raw record, or else the row as JSON.
	Record string

	position int64 // of the row in its task's split, or -1
}

// account returns where a worker says what became of the step's rows.
func (s *step) account(w *worker) operator.Account {
	a := operator.Account{Ledger: &s.locals[w.Index].measured.ledger}
	if !s.static && w.flow.options.DeadLetters {
		if a.Late = s.rejecter(w, Late); w.flow.options.FailedRows {
			a.Failed = s.rejecter(w, Failed)
		}
	}
	return a
}

func (s *step) rejecter(w *worker, reason Reason) operator.Reject {
	var printer *jsonfmt.Printer
	var printed plan.Columns
	return func(columns plan.Columns, in *vector.Chunk, row int, cause error) {
		if printer == nil || !slices.EqualFunc(columns, printed, func(a, b plan.Column) bool { return a.ID == b.ID }) {
			printer, printed = jsonfmt.NewRowPrinter(columns.Schema(), w.flow.zone), columns
		}
		letter := Letter{
			Reason: reason, Class: sqlerr.Class(cause), Message: cause.Error(), Operator: reporter.OperatorLabel(s.ordinal, s.name),
			Record: string(printer.AppendRow(nil, in.Columns, row)), position: in.Trail.Row(row),
		}
		if known, ok := errors.AsType[*sqlerr.Error](cause); ok {
			letter.Message = known.Message
		}
		w.letters = append(w.letters, letter)
	}
}

// mailbox passes the letters of a stage's tasks to the sink in the order of the tasks, and makes none wait for its turn.
type mailbox struct {
	write func([]Letter) error

	mu      sync.Mutex
	next    int
	waiting map[int][]Letter
	counts  reporter.DeadLetters
	// malformed holds the records reported, if a source is read twice.
	malformed map[recordKey]bool
}

type recordKey struct {
	source string
	task   int
	number int64
}

func (m *mailbox) post(task int, letters []Letter) error {
	m.mu.Lock()
	defer m.mu.Unlock()
	for m.waiting[task] = letters; ; m.next++ {
		ready, ok := m.waiting[m.next]
		if !ok {
			return nil
		}
		delete(m.waiting, m.next)
		for i := range ready {
			switch ready[i].Reason {
			case Malformed:
				m.counts.Malformed++
			case Late:
				m.counts.Late++
			case Failed:
				m.counts.Failed++
			}
		}
		for some := range slices.Chunk(ready, vector.ChunkRows) {
			if err := m.write(some); err != nil {
				return err
			}
		}
	}
}

// isNews reports whether no other scan has found this record malformed.
func (m *mailbox) isNews(key recordKey) bool {
	if m.malformed == nil {
		return true
	}
	m.mu.Lock()
	defer m.mu.Unlock()
	known := m.malformed[key]
	m.malformed[key] = true
	return !known
}

func (f *Flow) newMailbox(ctx context.Context, sink Sink) *mailbox {
	m := &mailbox{waiting: map[int][]Letter{}, write: func(letters []Letter) error { return sink.DeadLetters(ctx, letters) }}
	scans := f.Scans()
	for i, scan := range scans {
		if slices.ContainsFunc(scans[:i], func(earlier Scan) bool { return earlier.Input == scan.Input }) {
			m.malformed = map[recordKey]bool{}
		}
	}
	return m
}

// postLetters completes the dead letters of a worker's task, which read a split of scan unless that is nil, and posts them.
func (r *Run) postLetters(w *worker, scan *scanRun) (err error) {
	letters := w.letters
	if w.letters = nil; scan != nil && (len(letters) > 0 || scan.stats[w.Task].Malformed > 0) {
		slices.SortStableFunc(letters, func(a, b Letter) int { return cmp.Compare(a.position, b.position) })
		if letters, err = r.address(w, scan, letters); err != nil {
			return err
		}
	}
	return r.mailbox.post(w.Task, letters)
}

// address reads a split again, to give letters, which are in its order, their origins, and to add its malformed records.
func (r *Run) address(w *worker, scan *scanRun, letters []Letter) ([]Letter, error) {
	untraced := 0
	for untraced < len(letters) && letters[untraced].position < 0 {
		untraced++
	}
	done, rest := slices.Clone(letters[:untraced]), letters[untraced:]
	hasRecords, err := scan.eachRecord(w.ctx, w.Task, func(record chunkio.Record, number, position int64) {
		text := record.Text
		add := func(letter Letter) {
			letter.Source, letter.File, letter.Line, letter.Record = scan.Source, record.File, record.Line, string(text)
			if done = append(done, letter); len(text) == len(record.Text) {
				text = abridged(text)
			}
		}
		if record.Fault != nil && r.mailbox.isNews(recordKey{scan.Source, w.Task, number}) {
			add(Letter{
				Reason: Malformed, Class: sqlerr.Class(format.Malformed(record.Fault)), Message: record.Fault.Error(),
				Operator: reporter.OperatorLabel(scan.step.ordinal, scan.step.name),
			})
		}
		for ; len(rest) > 0 && rest[0].position < position+int64(record.Rows); rest = rest[1:] {
			add(rest[0])
		}
	})
	for i := range rest {
		rest[i].Source, rest[i].File, rest[i].Offset = scan.Source, scan.files[w.Task], scan.offset(w.Task, rest[i].position)
	}
	if !hasRecords && len(rest) > 0 {
		err = scan.printWhole(w, rest)
	}
	return append(done, rest...), err
}

// abridged returns the start of a long record, for its letters after the first. A record may give a
// row for each of its parts, and a whole copy for each would grow with the square of its length.
func abridged(record []byte) []byte {
	const longest, kept = 1 << 10, 256
	if len(record) <= longest {
		return record
	}
	return []byte(strings.ToValidUTF8(string(record[:kept]), "") + "…")
}

// printWhole gives letters, which are in the split's order, the source's row with all its columns.
func (s *scanRun) printWhole(w *worker, letters []Letter) (err error) {
	if s.Whole == nil {
		return nil
	}
	s.wholeOnce.Do(func() { s.whole, err = s.Whole(w.ctx) })
	if len(s.whole) == len(s.splits) {
		printer, position := jsonfmt.NewRowPrinter(s.step.node.Op.(*plan.Scan).Input.Visible(), w.flow.zone), int64(0)
		_, err = s.whole[w.Task].ReadChunks(w.ctx, func(rows *vector.Chunk) error {
			for ; len(letters) > 0 && letters[0].position < position+int64(rows.Rows); letters = letters[1:] {
				letters[0].Record = string(printer.AppendRow(nil, rows.Columns, int(letters[0].position-position)))
			}
			position += int64(rows.Rows)
			return nil
		})
	}
	// A column that the query does not use must not fail it.
	if err != nil && w.ctx.Err() == nil {
		w.flow.resources.Logger.Warn("cannot read all of a source's columns, so dead letters have only those in use", "source", s.Source, "error", err)
	}
	return w.ctx.Err()
}
