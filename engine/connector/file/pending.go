package file

import (
	"net/url"
	"path"
	"strings"

	"github.com/sparkline/sparkline/internal/core/checkpoint"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// pendingFile, beside the log of a sink in a store, names the last batch whose files were all uploaded.
//
// A fenced writer's last request may still add its batch to the log, so the next writer must not remove those files.
// The older one writes this file before it checks its lock for the log, and the newer one reads it after it takes
// the lock. So either the older one stops, or the newer one finds the batch here and logs the same files.
const pendingFile = ".pending"

type pendingBatch struct {
	QueryID string      `json:"queryId"`
	BatchID int64       `json:"batchId"`
	Files   []sinkEntry `json:"files"`
}

// upload sends a batch's files to the store, and notes that they are all there.
func (b *batch) upload(targets []*target, entries []sinkEntry) error {
	if err := inParallel(targets, (*target).syncFile); err != nil || len(entries) == 0 {
		return err
	}
	b.logging = true
	return checkpoint.WriteDocument(b.root.fs, path.Join(b.logDir, pendingFile), pendingBatch{b.queryID, b.batchID, entries})
}

// finishPending logs a batch that comes again, if an earlier attempt's files are all there.
func (o *output) finishPending(batchID int64) error {
	if batchID <= o.log.LatestID() {
		return nil
	}
	var pending pendingBatch
	err := checkpoint.ReadDocument(o.root.fs, path.Join(o.logDir, pendingFile), &pending)
	if err != nil || pending.QueryID != o.queryID || pending.BatchID != batchID {
		return vfs.IgnoreMissing(err)
	}
	// A note that came late may name files that a writer in between has removed.
	err = inParallel(pending.Files, func(entry sinkEntry) error {
		location, err := url.PathUnescape(entry.Path)
		if err == nil {
			_, below, _ := strings.Cut(location, "://")
			_, key, _ := strings.Cut(below, "/")
			_, err = o.root.fs.Stat("/" + key)
		}
		return err
	})
	if err != nil {
		return vfs.IgnoreMissing(err)
	}
	return o.log.Append(o.addition(batchID, pending.Files))
}
