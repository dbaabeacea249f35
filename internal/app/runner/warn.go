package runner

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/internal/app/pipeline"
	"github.com/sparkline/sparkline/internal/core/plan"
)

// warn logs the warnings of valid jobs, each with its place in the file.
func (b *builder) warn(ctx context.Context, jobs []Job, logger *slog.Logger) {
	warnings := make([][]engine.Warning, len(jobs))
	for i, job := range jobs {
		warnings[i], _ = job.Writer.Warnings(ctx) // it fails only where Validate does, or at a stop
	}
	for i, query := range b.file.Queries {
		for _, warning := range warnings[i] {
			if warning.Kind == plan.UnusedWatermark && usedByAnother(warning, jobs, warnings) {
				continue
			}
			at := b.placeOf(warning, query)
			logger.Warn(fmt.Sprintf("%s:%d:%d: %s", b.file.Path, at.Line, at.Column, warning.Message), "query", b.label(i), "kind", warning.Kind)
		}
	}
}

// usedByAnother reports whether some query has a watermark and no warning of it. Queries share their sources' watermarks.
func usedByAnother(unused engine.Warning, jobs []Job, warnings [][]engine.Warning) bool {
	for i, job := range jobs {
		text, _ := job.Writer.Explain()
		warned := slices.ContainsFunc(warnings[i], func(w engine.Warning) bool { return w.Operator == unused.Operator && w.Source == unused.Source })
		if !warned && strings.Contains(text, unused.Operator+"\n") && strings.Contains(text, "read "+unused.Source+" [") {
			return true
		}
	}
	return false
}

// placeOf finds a warning at the key of the source or view that caused it, or else in SQL.
func (b *builder) placeOf(warning engine.Warning, query pipeline.Query) pipeline.Position {
	name, detail, _ := strings.Cut(strings.ToLower(warning.Operator), " ")
	marks := func(w *pipeline.Watermark) bool {
		return w != nil && name == "watermark" && strings.HasPrefix(detail, strings.ToLower(w.Column.Value)+",")
	}
	for _, source := range b.file.Sources {
		switch {
		case source.Name.Value != warning.Source:
		case warning.Operator == "":
			return source.Name.Position
		case marks(source.Watermark):
			return source.Watermark.Column.Position
		}
	}
	var views []pipeline.Position
	for _, view := range b.file.Views {
		if d := view.Deduplication; d != nil && name == "dedupe" && !d.WithinWatermark &&
			(len(d.Columns) == 0 || strings.EqualFold(strings.Join(pipeline.Values(d.Columns), ", "), detail)) {
			views = append(views, d.Position)
		} else if marks(view.Watermark) {
			views = append(views, view.Watermark.Column.Position)
		}
	}
	if len(views) == 1 {
		return views[0]
	}
	return cmp.Or(b.inSQL(warning.Position, scope{texts: []pipeline.Text{query.SQL}}), b.file.Locate(query.SQL, 1, 1))
}
