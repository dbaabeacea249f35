package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestCheckpointCommands(t *testing.T) {
	const text = sources + `queries:
  - sql: SELECT sum(n) AS total FROM events
    outputMode: update
    checkpointLocation: checkpoint
    sink: {format: noop}
`
	path := project(t, text)
	dir := filepath.Join(filepath.Dir(path), "checkpoint")
	check := func(status int, want string, args ...string) {
		t.Helper()
		if run := invoke(t, args...).expect(t, status); !strings.Contains(run.stdout.String()+run.stderr.String(), want) {
			t.Errorf("%q gives no %q:\n%s%s", args, want, &run.stdout, &run.stderr)
		}
	}
	check(0, "", "run", path, "--trigger", "available-now")
	check(0, `{"logOffset":1}`, "checkpoint", "inspect", dir)
	check(0, `"nextBatch":2,`, "checkpoint", "inspect", dir, "--json")
	check(0, `"ok":true`, "checkpoint", "verify", dir, "--json")
	check(0, `{"operator":0,"name":"aggregate","version":2,"key":{},"value":{"total":3}}`, "state", dir)
	check(0, `"version":1,"key":{},"value":{"total":1}}`, "state", dir, "--version", "1", "--operator", "aggregate", "--limit", "1")
	check(2, "version 3 is not committed", "state", dir, "--version", "3")
	check(2, "--limit must be at least 1", "state", dir, "--limit", "0")
	check(2, "Choose among 0 (aggregate)", "state", dir, "--operator", "1")
	check(2, "Name one of its folders: checkpoint", "state", filepath.Dir(dir))
	check(2, "needs a command", "checkpoint", dir)

	write(t, path, strings.Replace(text, "AS total", "AS renamed", 1))
	check(0, "", "run", path, "--trigger", "available-now")
	check(0, `{"renamed":3}`, "state", dir)

	if err := os.Remove(filepath.Join(dir, "state", "0", "1.delta")); err != nil {
		t.Fatal(err)
	}
	check(1, "state/0/1.delta: it is missing", "checkpoint", "verify", dir)
	check(2, "1.delta", "state", dir)
}
