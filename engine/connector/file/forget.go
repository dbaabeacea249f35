package file

import (
	"errors"
	"maps"
	"path"

	"github.com/sparkline/sparkline/internal/core/checkpoint"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// rememberedBatches stay whole in the source's log, as they do in the offset log, so that each can be run again.
const rememberedBatches = 100

// cleanedFile is a file that cleanSource has removed.
type cleanedFile struct {
	key        string
	modifiedMs int64
}

// cleanUp removes the files of committed batches, and notes the batches that have none left.
// Of those from earlier runs it touches only the last, which a crash may have cut short.
func (s *stream) cleanUp(entries []sourceEntry, done int64) error {
	s.cleaner.outputs = sinkOutputs{}
	for len(entries) > 0 {
		id := entries[0].BatchID
		batch := entries[:firstAfter(entries, id)]
		entries = entries[len(batch):]
		var gone []cleanedFile
		for _, entry := range batch {
			file, err := s.locate(entry)
			if err != nil {
				return err
			}
			if s.cleaner.clean(file, entry, id < min(done, s.openedAt)) {
				s.backlog.lister.forget(file)
				gone = append(gone, cleanedFile{s.backlog.key(file), entry.Timestamp})
			}
		}
		// With fileNameOnly, a name also stands for files in other folders.
		if len(gone) == len(batch) && !s.backlog.fileNameOnly {
			s.cleaned[id] = gone
		}
	}
	s.cleaner.finished = max(s.cleaner.finished, done)
	return nil
}

// cleanedMark holds the last batch whose cleaning came to its end.
type cleanedMark struct {
	Batch int64 `json:"batchId"`
}

// recallCleaned takes a mark that is damaged for none, which leaves the files' times and sizes to go by.
func (s *stream) recallCleaned() error {
	s.cleaner.finished, s.cleaner.recorded = -1, -1
	var mark cleanedMark
	err := checkpoint.ReadDocument(s.logDir.fs, path.Join(s.logDir.path, checkpoint.CleanedMark), &mark)
	if fault, damaged := errors.AsType[*checkpoint.FileError](err); damaged {
		s.cleaner.logger.Warn("the record of the cleaned batches is damaged, and is not used", "file", fault.URL, "cause", fault.Cause)
		return nil
	}
	if err == nil && mark.Batch <= s.openedAt {
		s.cleaner.finished, s.cleaner.recorded = mark.Batch, mark.Batch
	}
	return vfs.IgnoreMissing(err)
}

// recordCleaned costs a sync, so it is called only when the stream is idle or ends.
func (s *stream) recordCleaned() error {
	if s.cleaner.finished == s.cleaner.recorded {
		return nil
	}
	s.cleaner.recorded = s.cleaner.finished
	return checkpoint.WriteDocument(s.logDir.fs, path.Join(s.logDir.path, checkpoint.CleanedMark), cleanedMark{s.cleaner.finished})
}

// record adds a batch to the log. A compaction leaves out the old batches' files that were cleaned or are too old to be read.
func (s *stream) record(id int64, entries []sourceEntry) error {
	if !s.log.Compacts(id) {
		return s.log.Add(id, entries)
	}
	if err := s.cleaner.settle(); err != nil {
		return err
	}
	oldBefore, horizonMs := min(s.kept, id-rememberedBatches), s.backlog.horizonMs()
	floor := &entries[0].FloorMs
	*floor = s.backlog.floorMs
	err := s.log.Append(checkpoint.Addition[sourceEntry]{ID: id, Entries: entries, Keep: func(line checkpoint.Line) bool {
		batch, hasBatch := line.Int("batchId")
		modifiedMs, hasTime := line.Int("timestamp")
		switch {
		case !hasBatch || !hasTime || batch >= oldBefore:
			return true
		case s.cleaned[batch] != nil:
			return false
		case modifiedMs >= horizonMs:
			return true
		}
		if *floor == nil || **floor <= modifiedMs {
			*floor = new(modifiedMs + 1)
		}
		return false
	}})
	if err != nil {
		return err
	}
	s.backlog.floorMs = *floor
	maps.DeleteFunc(s.cleaned, func(batch int64, files []cleanedFile) bool {
		for i := 0; i < len(files) && batch < oldBefore; i++ {
			if s.backlog.seen[files[i].key] == files[i].modifiedMs {
				delete(s.backlog.seen, files[i].key)
			}
		}
		return batch < oldBefore
	})
	return nil
}
