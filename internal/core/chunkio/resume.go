package chunkio

import "github.com/sparkline/sparkline/internal/core/vfs"

// ResumableSource is a source that can tell, without being opened, whether it can go on from a checkpoint.
type ResumableSource interface {
	// CheckResume refuses an offset, which may be empty, that is not the source's, and damage in the source's
	// folder of the checkpoint. It writes nothing, and the query may be running elsewhere.
	CheckResume(fsys vfs.FS, dir, offset string) error
}

// ResumableSink is the like for a sink that keeps a log of batches.
type ResumableSink interface {
	// CheckResume refuses a log that is damaged, or that lacks batches before nextBatch. It writes nothing.
	CheckResume(nextBatch int64) error
}
