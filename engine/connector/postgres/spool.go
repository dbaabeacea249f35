package postgres

import (
	"bytes"
	"fmt"
	"io"
	"os"
)

const spoolMemoryBytes = 8 << 20

// spool keeps a batch's text until it is committed, so that it can be sent again. What memory should not hold goes to a temporary file.
type spool struct {
	// tail is the text after the file's. Append to it, then call spill.
	tail    []byte
	file    *os.File
	spilled int64
	// unlinked says that the file has no name, so that a crash leaves nothing behind.
	unlinked bool
}

func (s *spool) isEmpty() bool { return s.spilled == 0 && len(s.tail) == 0 }

func (s *spool) spill() (err error) {
	if len(s.tail) < spoolMemoryBytes {
		return nil
	}
	if s.file == nil {
		if s.file, err = os.CreateTemp("", "sparkline-postgres-"); err == nil {
			s.unlinked = os.Remove(s.file.Name()) == nil
		}
	}
	if err == nil {
		_, err = s.file.Write(s.tail)
	}
	if err != nil {
		return fmt.Errorf("cannot keep the batch's rows in a temporary file: %w. Free some space, or point TMPDIR elsewhere", err)
	}
	s.spilled, s.tail = s.spilled+int64(len(s.tail)), s.tail[:0]
	return nil
}

func (s *spool) reader() io.Reader {
	if s.file == nil {
		return bytes.NewReader(s.tail)
	}
	return io.MultiReader(io.NewSectionReader(s.file, 0, s.spilled), bytes.NewReader(s.tail))
}

func (s *spool) reset() {
	if s.file != nil {
		_ = s.file.Close()
		if !s.unlinked {
			_ = os.Remove(s.file.Name())
		}
	}
	*s = spool{tail: s.tail[:0]}
}
