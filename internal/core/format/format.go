// Package format defines how file sources and sinks use a text format, and holds
// what the formats share. Each package below it is a format, and exports
// NewReader, a NewReaderFunc, and NewWriter, a NewWriterFunc.
package format

import (
	"fmt"
	"time"

	"github.com/sparkline/sparkline/engine/data"
	"github.com/sparkline/sparkline/internal/core/options"
	"github.com/sparkline/sparkline/internal/core/vector"
)

// NewReaderFunc makes a Reader for files that hold the schema, which has no partition
// columns. It asks opts for all its options, even if it fails; the caller then calls opts.Check.
type NewReaderFunc func(schema data.Schema, opts *options.Set, zone *time.Location) (Reader, error)

// NewWriterFunc is the NewReaderFunc of writing.
type NewWriterFunc func(schema data.Schema, opts *options.Set, zone *time.Location) (Writer, error)

// Reader is a format with its schema and options. It is safe for many goroutines.
type Reader interface {
	// Splittable reports whether a file may be cut into blocks after any '\n'.
	// If not, or if the file starts with the byte-order mark of a wide charset, a block is a whole file.
	Splittable() bool
	// NewDecoder returns a decoder whose chunks have the given columns of the
	// schema, in that order. There may be none; none repeats.
	NewDecoder(columns []int) Decoder
}

// Decoder turns bytes into rows. It serves one goroutine, for any number of blocks.
type Decoder interface {
	// Decode reads a block of whole records, which it neither changes nor keeps.
	// It hands emit a reused chunk of about vector.ChunkRows rows, never of none,
	// and has emitted every row when it returns. It returns the number of malformed
	// records, and emit's error as it is, or a *RecordError.
	Decode(block []byte, startsFile bool, emit func(*vector.Chunk) error) (malformed int64, err error)
}

// RecordError is a record that stops the query.
type RecordError struct {
	Offset int // where the record starts in the block
	Err    error
}

func (e *RecordError) Error() string { return fmt.Sprint(e.Err) }
func (e *RecordError) Unwrap() error { return e.Err }

// Writer is a format with its schema and options. It is safe for many goroutines.
type Writer interface {
	// Extension ends the names of files, and starts with a dot.
	Extension() string
	NewEncoder() Encoder
}

// Encoder turns rows into bytes. It serves one goroutine, for any number of files.
type Encoder interface {
	// AppendHeader appends what starts each file, which may be nothing.
	AppendHeader(dst []byte) []byte
	// AppendRows appends the rows of a chunk that has the writer's schema.
	AppendRows(dst []byte, chunk *vector.Chunk) ([]byte, error)
}
