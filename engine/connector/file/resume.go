package file

import (
	"fmt"
	"path"

	"github.com/sparkline/sparkline/engine/connector"
	"github.com/sparkline/sparkline/internal/core/checkpoint"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// CheckResume implements chunkio.ResumableSource.
func (s *source) CheckResume(fsys vfs.FS, dir, offset string) error {
	log, err := checkpoint.OpenCompacting[sourceEntry](fsys, dir)
	if err != nil {
		return err
	}
	if _, err := (&stream{logDir: location{fsys, dir}, log: log}).batchOf(connector.Offset(offset)); err != nil {
		return err
	}
	return log.Check(true)
}

// CheckResume implements chunkio.ResumableSink.
func (s *sink) CheckResume(nextBatch int64) error {
	log, err := checkpoint.OpenCompacting[sinkEntry](s.root.fs, path.Join(s.root.path, sinkLogFolder))
	if err != nil {
		return err
	}
	if err := log.Check(false); err != nil || nextBatch <= log.LatestID() {
		return err
	}
	if err := log.CanAdd(nextBatch); err != nil {
		return fmt.Errorf("the query ran some batches without this sink, or the sink's log is damaged: %w", err)
	}
	return nil
}
