//go:build unix

package main

import (
	"bufio"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"
	"testing"
)

// Each batch prints far more than a pipe holds, so the test holds it in flight by not reading.
const flood = `sources:
  numbers: {format: rate-micro-batch, options: {rowsPerBatch: 50000}}
queries:
  - {name: q, sql: SELECT * FROM numbers, checkpointLocation: ck, sink: {format: console, options: {style: json}}}
`

func TestSignals(t *testing.T) {
	for name, c := range map[string]struct {
		signals         []syscall.Signal
		status, commits int
	}{
		"SIGINT finishes the batch":  {[]syscall.Signal{syscall.SIGINT}, 0, 1},
		"SIGTERM finishes the batch": {[]syscall.Signal{syscall.SIGTERM}, 0, 1},
		"a second exits at once":     {[]syscall.Signal{syscall.SIGTERM, syscall.SIGINT}, 130, 0},
	} {
		t.Run(name, func(t *testing.T) {
			path := project(t, flood)
			var stderr transcript
			process := exec.CommandContext(t.Context(), os.Args[0], "run", path, "--listen", "off")
			process.Env, process.Stderr = append(os.Environ(), asRunner+"=1"), &stderr
			pipe, err := process.StdoutPipe()
			if err == nil {
				err = process.Start()
			}
			if err != nil {
				t.Fatal(err)
			}
			stdout := bufio.NewReader(pipe)
			if _, err := stdout.ReadString('\n'); err != nil {
				t.Fatalf("%v:\n%s", err, &stderr)
			}
			for _, signal := range c.signals {
				if err := process.Process.Signal(signal); err != nil {
					t.Fatal(err)
				}
				stderr.await(t, "stopping after")
			}
			if c.status == 0 {
				_, _ = io.Copy(io.Discard, stdout)
			}
			_ = process.Wait()
			commits, _ := os.ReadDir(filepath.Join(filepath.Dir(path), "ck", "commits"))
			if status := process.ProcessState.ExitCode(); status != c.status || len(commits) != c.commits {
				t.Errorf("exit status %d with %d commits:\n%s", status, len(commits), &stderr)
			}
		})
	}
}
