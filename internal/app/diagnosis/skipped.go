package diagnosis

import (
	"fmt"
	"maps"
	"slices"
	"time"

	"github.com/sparkline/sparkline/reporter"
)

// skips follows the files that a source passes over for one cause.
type skips struct {
	reporter.Skipped
	// lastNew is zero if all were there when the run began.
	lastNew   time.Time
	sinceRows int64
}

// shutsOut reports whether new files seem not to be read at all. One old file or one in a subfolder may be a stray,
// but a future file affects all that follow, and a reused name is counted once however often it is written.
func (s skips) shutsOut() bool {
	return s.sinceRows > 1 || s.sinceRows == 1 && (s.Cause == reporter.SkipNameReused || s.Cause == reporter.SkipAfterFutureFile)
}

func (s *source) recordSkips(t *reporter.Trigger, report *reporter.Source) {
	if s.skips == nil && len(report.Skipped) == 0 {
		s.listed = true
		return
	}
	now := make(map[reporter.SkipCause]skips, len(report.Skipped))
	for _, skipped := range report.Skipped {
		known := s.skips[skipped.Cause]
		if more := skipped.Files - known.Files; more > 0 && s.listed {
			known.lastNew, known.sinceRows = t.End, known.sinceRows+more
		}
		if known.Skipped = skipped; report.Rows > 0 {
			known.sinceRows = 0
		}
		now[skipped.Cause] = known
	}
	s.skips, s.listed = now, true
}

func (e *exam) skippedFiles() {
	for i := range e.sources {
		s := &e.sources[i]
		quiet := e.now.Sub(e.started)
		if s.rows > 0 {
			quiet = e.now.Sub(s.lastRows)
		}
		for _, cause := range slices.Sorted(maps.Keys(s.skips)) {
			skipped, f := s.skips[cause], Finding{Kind: NoFiles}
			switch {
			case s.unmatched != nil && cause == reporter.SkipInSubfolder: // noFiles says so
				continue
			case skipped.shutsOut():
				f.Severity = Critical
			case e.now.Sub(skipped.lastNew) < recall:
				f.Severity = Warning
			case quiet >= recall, cause == reporter.SkipAfterFutureFile && quiet >= passedOverGrace:
				f.Severity = Notice
			default:
				continue
			}
			reason, step := explainSkip(skipped.Skipped)
			f.Summary = fmt.Sprintf("%s of %s are passed over: %s.", choose(f.Severity == Critical, "New files", "Some files"), name(s.name), reason)
			f.Evidence = []string{
				fmt.Sprintf("That holds for %s%s, such as %s.", when(cause == reporter.SkipInSubfolder, "at least "), counted(skipped.Files, "file"), name(skipped.Example)),
				when(f.Severity != Warning, fmt.Sprintf("The source has given no rows for %s.", span(quiet))),
			}
			f.NextStep = step
			e.add(f)
		}
	}
}

func explainSkip(skipped reporter.Skipped) (reason, step string) {
	switch skipped.Cause {
	case reporter.SkipAfterFutureFile:
		return fmt.Sprintf("%s is dated in the future, and they are more than `maxFileAge` older", name(skipped.Newest)),
			"Correct the clock of that file's writer. The checkpoint remembers its time, so raise `maxFileAge` beyond the gap, or start from a new checkpoint."
	case reporter.SkipTooOld:
		return fmt.Sprintf("they are more than `maxFileAge` older than %s", name(skipped.Newest)),
			"Raise `maxFileAge`, or copy files in without keeping their modification times."
	case reporter.SkipNameReused:
		return "each has the name of a file that was already read", "Give each file a name of its own. A path is read once, even if its file is changed, or cleaned away and written again."
	case reporter.SkipInSubfolder:
		return "they are in a subfolder", "Set `recursiveFileLookup`, or name the folders in `path` with a pattern."
	}
	return "the source gives the cause " + name(string(skipped.Cause)), "See the source's warnings in the log."
}
