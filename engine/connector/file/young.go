package file

import (
	"time"

	"github.com/sparkline/sparkline/internal/core/vfs"
)

// youngFile waits until it has been unchanged for minFileAge.
type youngFile struct {
	found
	due time.Time
}

func sameVersion(a, b vfs.Info) bool { return a.Size == b.Size && a.ModTime.Equal(b.ModTime) }

// holdBack counts from now if the file's time is in the future, so that a writer's fast clock holds nothing up.
func (b *backlog) holdBack(file found) {
	now := time.Now()
	file.listed = false // the next look must ask the store
	b.young[file.path] = youngFile{file, now.Add(b.minAge - max(0, now.Sub(file.info.ModTime)))}
}

func (b *backlog) anyComeOfAge() bool {
	for _, file := range b.young {
		if !b.refreshed.Before(file.due) {
			return true
		}
	}
	return false
}

// keepOfAge holds back the new files that are too young, and adds those that have come of age.
func (b *backlog) keepOfAge(files []found) ([]found, error) {
	if b.minAge == 0 {
		return files, nil
	}
	var kept []found
	for _, file := range files {
		if delete(b.young, file.path); file.logged || b.refreshed.Sub(file.info.ModTime) >= b.minAge {
			kept = append(kept, file)
		} else {
			b.holdBack(file)
		}
	}
	for name, file := range b.young {
		if b.refreshed.Before(file.due) {
			continue
		}
		now := file.found
		exists, err := now.stat()
		if err != nil {
			return nil, err
		}
		delete(b.young, name)
		switch _, read := b.seen[b.key(now.location)]; {
		case !exists || read && b.fileNameOnly:
		case sameVersion(now.info, file.info) || b.refreshed.Sub(now.info.ModTime) >= b.minAge:
			kept = append(kept, now)
		default:
			b.holdBack(now)
		}
	}
	return kept, nil
}
