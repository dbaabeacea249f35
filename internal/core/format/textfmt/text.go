// Package textfmt reads and writes files of plain text, a line to a row.
package textfmt

import (
	"cmp"
	"time"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/format"
	"github.com/sparkline/sparkline/internal/core/options"
	"github.com/sparkline/sparkline/internal/core/sqlerr"
	"github.com/sparkline/sparkline/internal/core/vector"
)

// Schema returns the schema of text files for which none is given.
func Schema() data.Schema { return data.Schema{{Name: "value", Type: data.String}} }

func checkSchema(schema data.Schema) error {
	if err := format.CheckTypes("text", schema, data.String.Equal); err != nil || len(schema) == 1 {
		return err
	}
	return sqlerr.New("UNSUPPORTED_DATA_SOURCE_SCHEMA",
		"the text format holds one STRING column, but there are %d. Keep one, or use the json or csv format.", len(schema))
}

type reader struct {
	schema    data.Schema
	separator []byte
	whole     bool
}

// NewReader is a format.NewReaderFunc. Bytes are kept as they are, unless lines follow the byte-order mark of a wide charset.
func NewReader(schema data.Schema, opts *options.Set, _ *time.Location) (format.Reader, error) {
	r := &reader{schema: schema, separator: format.ReadLineSep(opts), whole: opts.Bool("wholetext", false)}
	requireUTF8(opts)
	if err := cmp.Or(opts.Err(), checkSchema(schema)); err != nil {
		return nil, err
	}
	return r, nil
}

func requireUTF8(opts *options.Set) { opts.OneOf("encoding", "UTF-8", "UTF-8", "UTF8") }

func (r *reader) Splittable() bool { return !r.whole && format.SplitsAtNewline(r.separator) }

func (r *reader) NewDecoder(columns []int) format.Decoder {
	return &decoder{reader: r, chunk: vector.NewChunk(format.Select(r.schema, columns))}
}

type decoder struct {
	*reader
	format.Tracing
	chunk *vector.Chunk
}

func (d *decoder) Decode(block []byte, startsFile bool, emit func(*vector.Chunk) error) (int64, error) {
	d.chunk.Reset()
	if d.whole {
		d.BeginText(block)
		d.add(block, 0)
		return 0, emit(d.chunk)
	}
	return 0, format.Charset{}.Decode(block, startsFile, func(text []byte) error { return d.readLines(text, emit) })
}

func (d *decoder) readLines(block []byte, emit func(*vector.Chunk) error) error {
	d.BeginText(block)
	lines := format.NewLines(block, d.separator)
	for at := 0; at < len(block); {
		line, next := lines.At(at)
		d.add(line, at)
		if at = next; d.chunk.Rows == vector.ChunkRows || at == len(block) {
			if err := emit(d.chunk); err != nil {
				return err
			}
			d.chunk.Reset()
		}
	}
	return nil
}

func (d *decoder) add(text []byte, offset int) {
	if d.Traced() {
		d.Note(offset, format.Record{Text: text, Rows: 1})
	}
	for _, column := range d.chunk.Columns {
		column.AppendBytes(text)
	}
	d.chunk.Rows++
}

// writer keeps no state, so it is its own encoder.
type writer struct{ separator string }

// NewWriter is a format.NewWriterFunc. A NULL is written as an empty line.
func NewWriter(schema data.Schema, opts *options.Set, _ *time.Location) (format.Writer, error) {
	w := writer{separator: cmp.Or(string(format.ReadLineSep(opts)), "\n")}
	requireUTF8(opts)
	if err := cmp.Or(opts.Err(), checkSchema(schema)); err != nil {
		return nil, err
	}
	return w, nil
}

func (writer) Extension() string              { return ".txt" }
func (w writer) NewEncoder() format.Encoder   { return w }
func (writer) AppendHeader(dst []byte) []byte { return dst }

func (w writer) AppendRows(dst []byte, chunk *vector.Chunk) ([]byte, error) {
	column := chunk.Columns[0]
	for i := range chunk.Rows {
		if !column.IsNull(i) {
			dst = append(dst, column.Bytes(i)...)
		}
		dst = append(dst, w.separator...)
	}
	return dst, nil
}
