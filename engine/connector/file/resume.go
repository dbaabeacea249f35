package file

import (
	"context"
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
func (s *sink) CheckResume(ctx context.Context, nextBatch int64) (description string, last int64, err error) {
	log, err := checkpoint.OpenCompacting[sinkEntry](vfs.Bind(ctx, s.root.fs), path.Join(s.root.path, sinkLogFolder))
	if err == nil {
		err = log.Check(false)
	}
	if last = log.LatestID(); err == nil && nextBatch > last {
		if err = log.CanAdd(nextBatch); err != nil {
			err = fmt.Errorf("the query ran some batches without this sink, or the sink's log is damaged: %w", err)
		}
	}
	return s.root.String(), last, err
}

// LastBatch implements chunkio.BatchKeeper.
func (o *output) LastBatch(context.Context) (int64, error) { return o.log.LatestID(), nil }

// WayPast implements chunkio.BatchKeeper.
func (o *output) WayPast() string { return "write to a new folder" }
