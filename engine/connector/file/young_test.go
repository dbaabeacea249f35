package file

import (
	"bytes"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/sparkline/sparkline/engine/connector"
	ct "github.com/sparkline/sparkline/engine/connector/internal/connectortest"
)

func TestMinFileAgeWaitsUntilAFileIsLeftAlone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		write := func(name, content string, ahead time.Duration) {
			d.clock = time.Now().Add(ahead - time.Second)
			d.put("/in/"+name, content)
		}
		write("old", "old", -time.Hour)
		write("queued", "half", -time.Minute)
		write("busy", "half", 0)
		write("ahead", "ahead", time.Hour)
		reader := d.stream("text", "", "minFileAge=10s", "maxFilesPerTrigger=1")
		ct.Equal(t, reader.Next(t), "[[old]]")
		time.Sleep(6 * time.Second)
		write("busy", "busy", 0)
		write("queued", "queued", 0)
		ct.Equal(t, drain(t, reader), "[]")
		time.Sleep(6 * time.Second)
		ct.Equal(t, drain(t, reader), "[[[ahead]]]")
		time.Sleep(6 * time.Second)
		ct.Equal(t, drain(t, reader), "[[[busy]] [[queued]]]")
		ct.Equal(t, len(reader.Stream.(*stream).backlog.young), "0")
	})
}

func TestAFileThatGrowsIsReportedOnceInEachRun(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		d := newDisk(t)
		d.putNames("a", "b")
		var offset connector.Offset
		for run := range 2 {
			log := new(bytes.Buffer)
			source, err := formatNamed("text").Source(d.config(""))
			ct.Must(t, err)
			reader := ct.Open(t, source, connector.SourceRun{Checkpoint: d.URL("/checkpoint/sources/0"), Logger: slog.New(slog.NewTextHandler(log, nil))})
			reader.Offset = offset
			if drain(t, reader); run == 0 {
				d.put("/in/a", "a\nmore")
				d.putNames("b")
			}
			for range 3 {
				time.Sleep(growthPause)
				ct.Equal(t, drain(t, reader), "[]")
			}
			if text := log.String(); strings.Count(text, "grew") != 1 || !strings.Contains(text, "/in/a bytesRead=1 bytesNow=6") {
				t.Errorf("run %d logged %s", run, text)
			}
			offset = reader.Offset
		}
	})
}

func TestALongLogTellsOfAChangedFileByItsTime(t *testing.T) {
	d, log := newDisk(t), new(bytes.Buffer)
	for i := range watchedFiles + 1 {
		d.putNames(fmt.Sprint(i))
	}
	first := d.stream("text", "")
	first.Next(t)
	d.put("/in/7", "7\nmore")
	source, err := formatNamed("text").Source(d.config(""))
	ct.Must(t, err)
	again := ct.Open(t, source, connector.SourceRun{Checkpoint: d.URL("/checkpoint/sources/0"), Logger: slog.New(slog.NewTextHandler(log, nil))})
	again.Offset = first.Offset
	if again.Next(t); strings.Count(log.String(), "changed after it was read") != 1 || !strings.Contains(log.String(), "/in/7\n") {
		t.Errorf("logged %s", log)
	}
}

func TestAfterACrashOnlyTheVeryFileThatWasReadIsCleaned(t *testing.T) {
	in, checkpoint, modified := t.TempDir(), t.TempDir(), time.Now().Add(-time.Hour)
	write := func(name, content string) {
		ct.Must(t, os.WriteFile(filepath.Join(in, name), []byte(content), 0o600))
		ct.Must(t, os.Chtimes(filepath.Join(in, name), modified, modified))
	}
	open := func() *ct.Reader {
		source, err := formatNamed("text").Source(connector.Config{Options: ct.Options("path="+in, "cleanSource=delete")})
		ct.Must(t, err)
		return ct.Open(t, source, connector.SourceRun{Checkpoint: checkpoint})
	}
	write("cleaned", "read")
	write("left", "read")
	end, err := open().LatestOffset(t.Context(), "", connector.ReadDefault)
	ct.Must(t, err)
	// The run died after it had cleaned one file, and a file just like that one came.
	write(".next", "new!")
	ct.Must(t, os.Rename(filepath.Join(in, ".next"), filepath.Join(in, "cleaned")))
	ct.Must(t, open().Commit(t.Context(), end))
	entries, err := os.ReadDir(in)
	ct.Must(t, err)
	ct.Equal(t, entries, "[- cleaned]")
}
