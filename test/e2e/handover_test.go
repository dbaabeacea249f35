//go:build e2e

package e2e

import (
	"encoding/json"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
)

type handoverStream struct {
	Format  string            `json:"format"`
	Schema  string            `json:"schema"`
	Options map[string]string `json:"options"`
}

// handoverJob is a query that either engine can run. Its JSON is a request to testdata/handover.py.
type handoverJob struct {
	Conf        map[string]string         `json:"conf"`
	Sources     map[string]handoverStream `json:"sources"`
	SQL         string                    `json:"sql"`
	Checkpoint  string                    `json:"checkpoint"`
	Sink        handoverStream            `json:"sink"`
	PartitionBy []string                  `json:"partitionBy"`

	dir string
	// written is how many numbers the input has, counting from 0.
	written int
}

func newHandoverJob(t *testing.T, sql, format string, sources ...string) *handoverJob {
	dir := filepath.Join(t.TempDir(), "a b%20é") // both engines must escape it alike in their logs
	job := &handoverJob{
		dir: dir, SQL: sql, Checkpoint: filepath.Join(dir, "checkpoint"), Sources: map[string]handoverStream{},
		Sink: handoverStream{format, "n BIGINT", map[string]string{"path": filepath.Join(dir, "out")}},
	}
	for _, name := range sources {
		job.Sources[name] = handoverStream{"json", "n BIGINT", map[string]string{"path": filepath.Join(dir, name), "maxFilesPerTrigger": "1"}}
		if err := os.MkdirAll(filepath.Join(dir, name), 0o700); err != nil {
			t.Fatal(err)
		}
	}
	return job
}

// add gives a source some files, each of which is a batch with the next number.
func (j *handoverJob) add(t *testing.T, source string, files int) {
	for range files {
		name := writeFile(t, filepath.Join(j.dir, source, fmt.Sprintf("file %03d.json", j.written)), fmt.Sprintf(`{"n":%d}`, j.written))
		if at := time.Unix(1704067200+int64(j.written), 0); os.Chtimes(name, at, at) != nil {
			t.Fatal("cannot date ", name)
		}
		j.written++
	}
}

// embedded runs the job on the runner, and returns its exit status and log.
func (j *handoverJob) embedded(t *testing.T) (status int, log string) {
	t.Helper()
	quoted := func(value any) []byte { return must(json.Marshal(value))(t) }
	text := "sources:\n"
	for name, source := range j.Sources {
		text += fmt.Sprintf("  %s:\n    format: %s\n    options: %s\n", name, source.Format, quoted(source.Options))
		if source.Schema != "" {
			text += "    schema: " + source.Schema + "\n"
		}
	}
	text += fmt.Sprintf("queries:\n  - sql: %s\n    checkpointLocation: %s\n    sink: {format: %s, options: %s, partitionBy: %s}\n",
		quoted(j.SQL), quoted(j.Checkpoint), j.Sink.Format, quoted(j.Sink.Options), quoted(append([]string{}, j.PartitionBy...)))
	p := start(t, nil, runnerBinary, "run", writeFile(t, filepath.Join(t.TempDir(), "p.yaml"), text), "--trigger", "available-now", "--listen", "off")
	return p.exitStatus(t), p.log()
}

func (j *handoverJob) runEmbedded(t *testing.T) {
	t.Helper()
	if status, log := j.embedded(t); status != 0 {
		t.Fatalf("the runner exits %d:\n%s", status, log)
	}
}

// forgetLastCommit makes the checkpoint what a crash after the sink's commit leaves.
func (j *handoverJob) forgetLastCommit(t *testing.T, batch int) {
	t.Helper()
	_ = os.Remove(filepath.Join(j.Checkpoint, "commits", fmt.Sprintf(".%d.crc", batch))) // only Spark writes one
	if err := os.Remove(filepath.Join(j.Checkpoint, "commits", fmt.Sprint(batch))); err != nil {
		t.Fatal(err)
	}
}

func (j *handoverJob) expectFiles(t *testing.T, names ...string) {
	t.Helper()
	for _, name := range names {
		must(os.Stat(filepath.Join(j.dir, name)))(t)
	}
}

func (j *handoverJob) checkpointFiles(t *testing.T) map[string]string {
	files := map[string]string{}
	if err := filepath.WalkDir(j.Checkpoint, func(name string, entry fs.DirEntry, err error) error {
		if err == nil && !entry.IsDir() {
			files[name] = string(must(os.ReadFile(name))(t))
		}
		return err
	}); err != nil {
		t.Fatal(err)
	}
	return files
}

// handoverSpark is one PySpark process that serves all the cases.
type handoverSpark struct {
	*process
	requests io.Writer
	asked    int
}

func startHandoverSpark(t *testing.T) *handoverSpark {
	cmd := command(t, append(sparkEnv(t), "LC_ALL=C.UTF-8"), sparkPython(t), must(filepath.Abs("testdata/handover.py"))(t))
	cmd.Dir = t.TempDir()
	requests := must(cmd.StdinPipe())(t)
	spark := &handoverSpark{process: startCommand(t, cmd), requests: requests}
	t.Cleanup(func() {
		requests.Close()
		spark.exitStatus(t)
	})
	return spark
}

func (s *handoverSpark) ask(t *testing.T, job handoverJob) (numbers []int, failure string) {
	t.Helper()
	if err := json.NewEncoder(s.requests).Encode(job); err != nil {
		t.Fatal(err)
	}
	s.asked++
	var answer struct {
		Numbers []int
		Error   string
	}
	// Spark's first answer can take minutes on a busy machine, so only the test's own time-out bounds this.
	pattern := regexp.MustCompile(fmt.Sprintf(`answer %d: (.*)\n`, s.asked-1))
	for !pattern.MatchString(s.log()) {
		select {
		case <-s.done:
			t.Fatal("Spark has exited")
		case <-time.After(50 * time.Millisecond):
		}
	}
	if err := json.Unmarshal([]byte(pattern.FindStringSubmatch(s.log())[1]), &answer); err != nil {
		t.Fatal(err)
	}
	return answer.Numbers, answer.Error
}

func (s *handoverSpark) run(t *testing.T, job *handoverJob) {
	t.Helper()
	if _, failure := s.ask(t, *job); failure != "" {
		t.Fatal("Spark fails: ", failure)
	}
}

// expectEach has Spark read the sink, which must have each number below a count once.
func (s *handoverSpark) expectEach(t *testing.T, job *handoverJob, count int) {
	t.Helper()
	want := make([]int, count)
	for n := range want {
		want[n] = n
	}
	if got, failure := s.ask(t, handoverJob{Sink: job.Sink}); !slices.Equal(got, want) {
		t.Fatalf("Spark reads %v, want each number below %d. %s", got, count, failure)
	}
}

func TestHandOverOfFileQueries(t *testing.T) {
	spark := startHandoverSpark(t)

	t.Run("to Spark and back, across compactions and replays", func(t *testing.T) {
		job := newHandoverJob(t, "SELECT n, concat('k ', n % 2) AS k FROM second UNION ALL SELECT n, 'a/b' FROM first", "parquet", "first", "second")
		job.PartitionBy = []string{"k"}
		job.add(t, "first", 18)
		job.add(t, "second", 2)
		job.runEmbedded(t)
		job.expectFiles(t, "checkpoint/sources/1/9.compact", "out/_spark_metadata/9.compact")
		// Only a reader that ignores the log would meet this.
		writeFile(t, filepath.Join(job.dir, "out", "k=k 0", "stray.parquet"), "not Parquet")
		spark.expectEach(t, job, job.written)

		job.forgetLastCommit(t, 17)
		job.add(t, "first", 3)
		job.add(t, "second", 1)
		spark.run(t, job)
		job.expectFiles(t, "checkpoint/sources/1/.19.compact.crc", "out/_spark_metadata/.19.compact.crc")

		job.forgetLastCommit(t, 20)
		job.add(t, "first", 110) // enough for the old files of every log to be deleted
		job.add(t, "second", 1)
		job.runEmbedded(t)
		job.add(t, "second", 1)
		spark.run(t, job)
		spark.expectEach(t, job, job.written)
		output(t, command(t, nil, runnerBinary, "checkpoint", "verify", job.Checkpoint))
	})

	t.Run("from Spark and back, with Spark's compaction interval", func(t *testing.T) {
		job := newHandoverJob(t, "SELECT n FROM events", "json", "events")
		job.Conf = map[string]string{"spark.sql.streaming.fileSource.log.compactInterval": "3", "spark.sql.streaming.fileSink.log.compactInterval": "3"}
		job.add(t, "events", 4)
		spark.run(t, job)
		job.add(t, "events", 7)
		job.runEmbedded(t)
		job.expectFiles(t, "checkpoint/sources/0/8.compact", "out/_spark_metadata/8.compact")
		job.add(t, "events", 2)
		spark.run(t, job)
		spark.expectEach(t, job, job.written)
	})

	t.Run("a source that is read twice", func(t *testing.T) {
		job := newHandoverJob(t, "SELECT n FROM events WHERE n % 2 = 0 UNION ALL SELECT n FROM events WHERE n % 2 = 1", "json", "events")
		job.add(t, "events", 2)
		spark.run(t, job)
		job.add(t, "events", 2)
		job.runEmbedded(t)
		job.add(t, "events", 1)
		spark.run(t, job)
		spark.expectEach(t, job, job.written)
	})

	t.Run("the rate source, whose start has a checksum beside it", func(t *testing.T) {
		job := newHandoverJob(t, "SELECT value AS n FROM ticks", "json")
		job.Sources["ticks"] = handoverStream{Format: "rate", Options: map[string]string{"rowsPerSecond": "3"}}
		seconds := 0
		for _, run := range []func(){func() { job.runEmbedded(t) }, func() { spark.run(t, job) }, func() { job.runEmbedded(t) }} {
			before := seconds
			eventually(t, func() error {
				run()
				var summary struct{ Batches []struct{ Offsets []int } }
				err := json.Unmarshal([]byte(output(t, command(t, nil, runnerBinary, "checkpoint", "inspect", job.Checkpoint, "--json"))), &summary)
				if len(summary.Batches) > 0 {
					seconds = summary.Batches[len(summary.Batches)-1].Offsets[0]
				}
				if seconds == before {
					return fmt.Errorf("the offset stays at %d", before)
				}
				return err
			})
		}
		job.expectFiles(t, "checkpoint/sources/0/.0.crc")
		spark.expectEach(t, job, 3*seconds)
	})

	t.Run("Spark's state is refused, and a fork goes on", func(t *testing.T) {
		job := newHandoverJob(t, "SELECT n FROM events LIMIT 100", "json", "events")
		job.add(t, "events", 2)
		spark.run(t, job)
		job.add(t, "events", 2)
		before := job.checkpointFiles(t)
		if status, log := job.embedded(t); status != 2 || !strings.Contains(log, "Spark wrote the state") || !strings.Contains(log, "checkpoint fork") {
			t.Fatalf("the runner exits %d:\n%s", status, log)
		}
		output(t, command(t, nil, runnerBinary, "checkpoint", "fork", job.Checkpoint, job.Checkpoint+"2"))
		if !maps.Equal(before, job.checkpointFiles(t)) {
			t.Error("the checkpoint was changed")
		}
		job.Checkpoint += "2"
		job.runEmbedded(t)
		spark.expectEach(t, job, job.written)
	})

	t.Run("Spark refuses our state", func(t *testing.T) {
		job := newHandoverJob(t, "SELECT n FROM events LIMIT 100", "json", "events")
		job.add(t, "events", 2)
		job.runEmbedded(t)
		job.add(t, "events", 1)
		before := job.checkpointFiles(t)
		if _, failure := spark.ask(t, *job); !strings.Contains(failure, "run the query on Sparkline") {
			t.Errorf("Spark gives %q", failure)
		}
		if !maps.Equal(before, job.checkpointFiles(t)) {
			t.Error("the checkpoint was changed")
		}
		job.runEmbedded(t)
		spark.expectEach(t, job, job.written)
	})
}
