package file

import (
	"context"
	"log/slog"
	"math"

	"github.com/sparkline/sparkline/internal/core/checkpoint"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// UncappedBacklog measures the files that the next batch would take if no option caps it, and
// otherwise returns zeros. It reads the source's folder in the checkpoint, and writes nothing.
func (s *source) UncappedBacklog(ctx context.Context, checkpointURL string) (files int, bytes int64, err error) {
	if s.maxFiles != math.MaxInt64 || s.maxBytes != math.MaxInt64 {
		return 0, 0, nil
	}
	fsys, dir, err := vfs.ResolveWith(s.conf, checkpointURL)
	if err != nil {
		return 0, 0, err
	}
	s = new(*s)
	s.input = s.boundTo(ctx)
	logged, _, err := checkpoint.Follow[sourceEntry](vfs.Bind(ctx, fsys), dir, -1)
	if err != nil {
		return 0, 0, err
	}
	unread := newBacklog(s, slog.New(slog.DiscardHandler))
	for _, entry := range logged {
		file, err := unread.lister.resolve(entry.Path)
		if err != nil {
			return 0, 0, err
		}
		unread.recall(file, entry)
	}
	err = unread.refresh()
	return len(unread.waiting), unread.waitingBytes, err
}
