package checkpoint

import (
	"bytes"
	"errors"
	"fmt"
	"hash/crc32"
	"slices"
	"strconv"

	"github.com/sparkline/sparkline/internal/core/vfs"
)

// The checksum is the last field of a file's first JSON line. It covers the file without that field.
const (
	checksumStart  = `,"sparklineCrc32c":"`
	checksumLength = len(checksumStart) + len(`01234567"`)
	versionLine    = "v1"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// FileError is a file that cannot be trusted or understood.
type FileError struct {
	URL   string
	Cause error
}

func (e *FileError) Error() string {
	return fmt.Sprintf("cannot use %s: %v. Restore it from a copy, or start over in a new folder", e.URL, e.Cause)
}

func (e *FileError) Unwrap() error { return e.Cause }

// firstObjectEnd returns where the closing brace of the first JSON line should be, or -1.
func firstObjectEnd(content []byte) int {
	start := bytes.IndexByte(content, '{')
	if start < 0 {
		return -1
	}
	if length := bytes.IndexByte(content[start:], '\n'); length >= 0 {
		return start + length - 1
	}
	return len(content) - 1
}

func checksumField(content []byte) []byte {
	return fmt.Appendf(nil, `%s%08x"`, checksumStart, crc32.Checksum(content, castagnoli))
}

// writeSealed adds the checksum to content, which it may change, and writes the file durably.
func writeSealed(fsys vfs.FS, file string, content []byte) error {
	if end := firstObjectEnd(content); end >= 0 {
		content = slices.Insert(content, end, checksumField(content)...)
	}
	return vfs.WriteFile(fsys, file, content)
}

// readSealed returns a file without its checksum, which it verifies if there is one.
func readSealed(fsys vfs.FS, file string) ([]byte, error) {
	content, err := vfs.ReadFile(fsys, file)
	if err != nil {
		return nil, err
	}
	if err := checkNotNewer(content); err != nil {
		return nil, &FileError{fsys.URL(file), err}
	}
	at := bytes.Index(content, []byte(checksumStart))
	if at < 0 {
		return bytes.TrimRight(content, "\r\n"), nil
	}
	end := min(at+checksumLength, len(content))
	stored := slices.Clone(content[at:end])
	content = slices.Delete(content, at, end)
	if !bytes.Equal(stored, checksumField(content)) {
		return nil, &FileError{fsys.URL(file), errors.New("it was cut or changed, since its checksum does not match")}
	}
	return content, nil
}

func checkNotNewer(content []byte) error {
	first, _, _ := bytes.Cut(content, []byte("\n"))
	if number, ok := bytes.CutPrefix(first, []byte("v")); ok {
		if version, err := strconv.Atoi(string(number)); err == nil && version > 1 {
			return fmt.Errorf("it has format version %d, and this program reads version 1", version)
		}
	}
	return nil
}

// readVersioned returns what follows a log file's version line: nothing, or lines that each start with '\n'.
func readVersioned(fsys vfs.FS, file string) ([]byte, error) {
	content, err := readSealed(fsys, file)
	if err != nil {
		return nil, err
	}
	body, ok := bytes.CutPrefix(content, []byte(versionLine))
	if !ok || len(body) > 0 && body[0] != '\n' {
		return nil, &FileError{fsys.URL(file), errors.New("it does not start with the line v1")}
	}
	return body, nil
}

func splitLines(body []byte) [][]byte { return bytes.Split(body, []byte("\n"))[1:] }
