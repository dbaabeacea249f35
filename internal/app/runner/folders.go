package runner

import (
	"errors"

	"github.com/sparkline/sparkline/internal/app/pipeline"
	"github.com/sparkline/sparkline/internal/core/vfs"
)

// checkFolders refuses two sinks in one folder, and a query that would read its own output.
// One query may read what another writes.
func (b *builder) checkFolders() error {
	read := map[string]string{}
	if len(b.file.Sources) == 1 || len(b.file.Queries) == 1 { // then the writer is also the reader
		for _, source := range b.file.Sources {
			if folder, _ := folderOf(source.Options); folder != "" {
				read[folder] = source.Name.Value
			}
		}
	}
	var errs []error
	written := map[string]pipeline.Position{}
	for _, query := range b.file.Queries {
		sinks := []pipeline.Sink{query.Sink}
		if query.DeadLetter != nil {
			sinks = append(sinks, query.DeadLetter.Sink)
		}
		for _, sink := range sinks {
			folder, at := folderOf(sink.Options)
			if source, found := read[folder]; found {
				errs = append(errs, b.file.Errorf(at, "The sink writes into the folder of the source `%s`, so the query would read its own output. Give the sink another path.", source))
			}
			if other, found := written[folder]; found && folder != "" {
				errs = append(errs, b.file.Errorf(at, "The sink on line %d writes to this folder too. Give each sink a path of its own.", other.Line))
			}
			written[folder] = at
		}
	}
	return errors.Join(errs...)
}

// folderOf returns the URL of a connector's path, or "" if it has none.
func folderOf(options pipeline.Options) (string, pipeline.Position) {
	option, found := options.Find("path")
	fsys, path, err := vfs.Resolve(option.Value.Value)
	if !found || err != nil {
		return "", pipeline.Position{}
	}
	return fsys.URL(path), option.Value.Position
}
