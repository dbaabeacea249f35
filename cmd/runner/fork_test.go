package main

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

const forkedQuery = sources + `views:
  - {name: unique, sql: SELECT n FROM events, dropDuplicates: []}
queries:
  - sql: SELECT * FROM unique
    checkpointLocation: old
    sink: {format: json, options: {path: out}}
`

func TestAForkGoesOnInTheSameSinkWithEmptyState(t *testing.T) {
	for _, uncommitted := range []bool{false, true} {
		path := project(t, forkedQuery)
		at := func(name string) string { return filepath.Join(filepath.Dir(path), name) }
		invoke(t, "run", path, "--trigger", "available-now").expect(t, 0)
		version := `"version":1,`
		if uncommitted { // the sink has batch 1, and the checkpoint does not know
			if version = `"version":2,`; os.Remove(at("old/commits/1")) != nil {
				t.Fatal("there is no commits/1")
			}
		}
		if err := os.RemoveAll(at("old/state/0")); err != nil { // a fork needs none of it
			t.Fatal(err)
		}
		invoke(t, "checkpoint", "fork", at("old"), at("new")).expect(t, 0)
		invoke(t, "checkpoint", "verify", at("new")).expect(t, 0)

		write(t, path, strings.NewReplacer("SELECT n", "SELECT *", "Location: old", "Location: new").Replace(forkedQuery))
		for _, name := range []string{"in/3.json", "in/4.json"} { // the second run has the first's state
			write(t, at(name), `{"n":1,"s":"7"}`)
			invoke(t, "run", path, "--trigger", "available-now").expect(t, 0)
			if name == "in/3.json" && !strings.Contains(invoke(t, "state", at("new")).expect(t, 0).stdout.String(), version) {
				t.Errorf("the state has no %s", version)
			}
		}
		invoke(t, "checkpoint", "verify", at("new")).expect(t, 0)
		var rows []string
		for name, content := range contentsOf(t, at("out")) {
			if strings.HasSuffix(name, ".json") {
				rows = append(rows, strings.Fields(content)...)
			}
		}
		if slices.Sort(rows); !slices.Equal(rows, []string{`{"n":1,"s":"7"}`, `{"n":1}`, `{"n":2}`}) {
			t.Errorf("with an uncommitted batch %v, the sink has %q", uncommitted, rows)
		}
	}
}

func TestForkRefusals(t *testing.T) {
	path := project(t, forkedQuery)
	at := func(name string) string { return filepath.Join(filepath.Dir(path), name) }
	invoke(t, "run", path, "--trigger", "available-now").expect(t, 0)
	invoke(t, "checkpoint", "fork", at("old")).expect(t, 2, "got 1 arguments")
	invoke(t, "checkpoint", "fork", at("old"), at("old")).expect(t, 2, "lies within")
	invoke(t, "checkpoint", "fork", at("old"), at("in")).expect(t, 2, "is not empty")
	invoke(t, "checkpoint", "fork", at("in"), at("new")).expect(t, 2, "is not a checkpoint")

	invoke(t, "checkpoint", "fork", at("old"), at("new"), "--new-id").expect(t, 0)
	write(t, path, strings.Replace(forkedQuery, "Location: old", "Location: new", 1))
	invoke(t, "run", path, "--trigger", "available-now").expect(t, 2, "already holds batches")

	write(t, at("old/offsets/1"), "v1\n{")
	invoke(t, "checkpoint", "fork", at("old"), at("newer")).expect(t, 2, "offsets/1")
	if _, err := os.Stat(at("newer")); err == nil {
		t.Error("a fork that was refused made its folder")
	}
}

func TestForkRefusesWhileTheQueryRuns(t *testing.T) {
	path := project(t, strings.Replace(forkedQuery, "Location: old", "Location: 'old 100%'", 1))
	old, fork := filepath.Join(filepath.Dir(path), "old 100%"), filepath.Join(filepath.Dir(path), "new")
	run := invoke(t, "run", path)
	run.stderr.await(t, "batch=1")
	invoke(t, "checkpoint", "fork", old, fork).expect(t, 2, "is in use", "Stop that query first")
	invoke(t, "checkpoint", "fork", old, fork, "--new-id").expect(t, 2, "is in use")
	if _, err := os.Stat(fork); err == nil {
		t.Error("a fork that was refused made its folder")
	}
	run.stop()
	run.expect(t, 0)
	invoke(t, "checkpoint", "fork", old, fork).expect(t, 0)
}
