// Package checkpoint reads and writes the files of a checkpoint that follow Spark's formats:
// metadata, the offset and commit logs, and the compacting log of file sources and sinks.
//
// Opening and reading change nothing on disk. A log has one writer, which uses it from one goroutine.
// A file that is damaged or of a newer format gives a [*FileError].
package checkpoint

import (
	"encoding/json"
	"errors"
	"path"

	"github.com/sparkline/sparkline/internal/core/vfs"
)

type metadata struct {
	ID string `json:"id"`
}

// ReadMetadata returns the query id that a checkpoint folder holds, or "" if it has no metadata file.
func ReadMetadata(fsys vfs.FS, dir string) (queryID string, err error) {
	file := path.Join(dir, "metadata")
	content, err := readSealed(fsys, file)
	if err != nil {
		return "", vfs.IgnoreMissing(err)
	}
	var stored metadata
	if json.Unmarshal(content, &stored) != nil || stored.ID == "" {
		return "", &FileError{fsys.URL(file), errors.New("it holds no query id")}
	}
	return stored.ID, nil
}

// WriteMetadata durably records the query id, and makes the folder if need be.
func WriteMetadata(fsys vfs.FS, dir, queryID string) error {
	content, err := json.Marshal(metadata{queryID})
	if err != nil {
		return err
	}
	if err := fsys.MkdirAll(dir); err != nil {
		return err
	}
	return writeSealed(fsys, path.Join(dir, "metadata"), content)
}
