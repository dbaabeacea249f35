package engine_test

import (
	"bytes"
	"log/slog"
	"strings"
	"testing"

	"github.com/sparkline/sparkline/engine"
	"github.com/sparkline/sparkline/engine/connector/memory"
	"github.com/sparkline/sparkline/engine/connector/noop"
)

func TestStartLogsWarningsThatWereNotAskedFor(t *testing.T) {
	for asked, want := range map[bool]int{false: 1, true: 0} {
		var logs bytes.Buffer
		session := engine.NewSession(engine.WithFormats(noop.Format()), engine.WithLogger(slog.New(slog.NewTextHandler(&logs, nil))))
		writer := session.ReadStream().From(memory.NewStream("id BIGINT")).DropDuplicates("id").
			WriteStream().Format("noop").Option("checkpointLocation", t.TempDir())
		if asked {
			if warnings, err := writer.Warnings(t.Context()); err != nil || len(warnings) != 1 || warnings[0].Operator != "dedupe id" {
				t.Errorf("got %+v, %v", warnings, err)
			}
		}
		for range 2 {
			query, err := writer.Start(t.Context())
			if err == nil {
				err = query.Stop(t.Context())
			}
			if err != nil {
				t.Fatal(err)
			}
		}
		if got := strings.Count(logs.String(), "kind=unbounded_state"); got != want {
			t.Errorf("asked %t: %d warnings, want %d:\n%s", asked, got, want, &logs)
		}
	}
}
