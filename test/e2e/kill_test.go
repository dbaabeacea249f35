//go:build e2e

package e2e

import (
	"bufio"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

var kills = flag.Int("kills", 10, "how often TestRandomKills kills the runner")

const killPipeline = `conf: {spark.sql.session.timeZone: UTC, spark.sql.streaming.checkpointLocation: checkpoints, spark.sql.streaming.minBatchesToRetain: 3}
sources:
  events:
    format: json
    schema: id BIGINT, k BIGINT, ts TIMESTAMP
    options: {path: ../in, maxFilesPerTrigger: 1}
    watermark: {column: ts, delay: 30 seconds}
views:
  - {name: unique, sql: SELECT * FROM events, dropDuplicatesWithinWatermark: [id]}
queries:
  - name: rows
    sql: SELECT id, k % 3 AS part FROM unique
    sink: {format: parquet, options: {path: rows}, partitionBy: [part]}
  - name: windows
    sql: SELECT unix_seconds(window.start) AS start, k, count(*) AS n, sum(id) AS total FROM events GROUP BY window(ts, '1 minute'), k
    sink: {format: json, options: {path: windows}}
  - name: pairs
    sql: SELECT l.id AS l, r.id AS r FROM events l LEFT JOIN events r ON l.k = r.k AND r.ts > l.ts AND r.ts <= l.ts + INTERVAL 10 SECONDS
    sink: {format: json, options: {path: pairs}}
`

// killGlobs are what a user of DuckDB would write. They match hidden names too.
var killGlobs = []string{"rows/*/*.parquet", "windows/*.json", "pairs/*.json"}

// killBatches takes each checkpoint past a snapshot and four compactions.
const killBatches = 45

func writeKillInput(t *testing.T, dir string) {
	if err := os.Mkdir(dir, 0o700); err != nil {
		t.Fatal(err)
	}
	random := rand.New(rand.NewPCG(1, 1))
	for batch := range killBatches {
		var text strings.Builder
		for id := max(0, 40*batch-5); id < 40*(batch+1); id++ { // the first five are duplicates
			fmt.Fprintf(&text, `{"id":%d,"k":%d,"ts":%d}`+"\n", id, random.IntN(9), 1704067200+id)
		}
		name := writeFile(t, filepath.Join(dir, fmt.Sprintf("%03d.json", batch)), text.String())
		if at := time.Unix(1704067200+int64(batch), 0); os.Chtimes(name, at, at) != nil {
			t.Fatal("cannot date ", name)
		}
	}
}

// folderReader is DuckDB, reading folders without their logs.
type folderReader struct {
	globs   io.Writer
	answers *bufio.Reader
}

func startFolderReader(t *testing.T) folderReader {
	cmd := command(t, nil, installed(t, "duckdb/bin/python"), "testdata/list_output.py")
	cmd.Stderr = os.Stderr
	globs, answers := must(cmd.StdinPipe())(t), must(cmd.StdoutPipe())(t)
	if err := cmd.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		globs.Close()
		_ = cmd.Wait()
	})
	return folderReader{globs, bufio.NewReader(answers)}
}

// rows returns the sorted rows of all the pipeline's sinks.
func (r folderReader) rows(t *testing.T, dir string) (rows []string) {
	t.Helper()
	for _, glob := range killGlobs {
		must(fmt.Fprintln(r.globs, filepath.Join(dir, glob)))(t)
		var answer struct {
			Rows  []string
			Error string
		}
		if err := json.Unmarshal(must(r.answers.ReadBytes('\n'))(t), &answer); err != nil || answer.Error != "" {
			t.Fatalf("DuckDB cannot read %s: %v %s", glob, err, answer.Error)
		}
		for _, row := range answer.Rows {
			rows = append(rows, glob+" "+row)
		}
	}
	slices.Sort(rows)
	return rows
}

// expectPartOf fails unless each row is among the wanted ones, and no more often than there. Both are sorted.
func expectPartOf(t *testing.T, got, want []string) {
	t.Helper()
	for _, row := range got {
		at, found := slices.BinarySearch(want, row)
		if !found {
			t.Fatalf("DuckDB sees the row %s, which is doubled or wrong", row)
		}
		want = want[at+1:]
	}
}

func TestRandomKills(t *testing.T) {
	base, reader := t.TempDir(), startFolderReader(t)
	writeKillInput(t, filepath.Join(base, "in"))
	launch := func(dir string) *process {
		if err := os.MkdirAll(dir, 0o700); err != nil {
			t.Fatal(err)
		}
		return start(t, nil, runnerBinary, "run", writeFile(t, filepath.Join(dir, "p.yaml"), killPipeline), "--trigger", "available-now", "--listen", "off")
	}
	began, undisturbed := time.Now(), filepath.Join(base, "undisturbed")
	if status := launch(undisturbed).exitStatus(t); status != 0 {
		t.Fatal("the undisturbed run exits ", status)
	}
	// Kills fall anywhere in this time from the start. It adapts, so that a round has several whatever the machine's speed.
	span, want := time.Since(began)/3, reader.rows(t, undisturbed)
	if len(want) < 40*killBatches {
		t.Fatalf("only %d rows", len(want))
	}

	var killed, midBatch, rounds int
	random := rand.New(rand.NewPCG(9, 9))
	for ; killed < *kills; rounds++ {
		dir, before := filepath.Join(base, "killed"), killed
		for status := -1; status != 0; {
			p := launch(dir)
			if killed < *kills {
				select {
				case <-p.done:
				case <-time.After(time.Duration(random.Int64N(int64(span)))):
					_ = p.cmd.Process.Kill() // it may just have ended
				}
			}
			if status = p.exitStatus(t); status > 0 {
				t.Fatalf("after %d kills the runner exits %d:\n%s", killed, status, p.log())
			} else if status < 0 {
				killed, span = killed+1, span+span/20
				if hasOpenBatch(dir) {
					midBatch++
				}
				expectPartOf(t, reader.rows(t, dir), want)
			}
		}
		if got := reader.rows(t, dir); !slices.Equal(got, want) {
			t.Fatalf("after %d kills there are %d rows, and an undisturbed run has %d", killed-before, len(got), len(want))
		}
		for _, checkpoint := range must(filepath.Glob(filepath.Join(dir, "checkpoints", "*")))(t) {
			output(t, command(t, nil, runnerBinary, "checkpoint", "verify", checkpoint))
		}
		if span = span * 2 / 3; os.RemoveAll(dir) != nil {
			t.Fatal("cannot remove ", dir)
		}
		t.Logf("%d kills in %d rounds of %d rows; %d left a batch uncommitted", killed, rounds+1, len(want), midBatch)
	}
}

// hasOpenBatch reports whether some query has offsets that it has not committed.
func hasOpenBatch(dir string) bool {
	offsets, _ := filepath.Glob(filepath.Join(dir, "checkpoints", "*", "offsets", "[0-9]*"))
	return slices.ContainsFunc(offsets, func(name string) bool {
		_, err := os.Stat(filepath.Join(name, "..", "..", "commits", filepath.Base(name)))
		return err != nil
	})
}
