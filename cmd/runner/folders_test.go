package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestSinksNeedFoldersOfTheirOwn(t *testing.T) {
	query := func(name, path string) string {
		return "  - {name: " + name + ", sql: SELECT n FROM events, checkpointLocation: ck/" + name + ", sink: {format: json, options: {path: " + path + "}}}\n"
	}
	for want, queries := range map[string]string{
		"read its own output":      query("a", "./in/"),
		"on line 4 writes to this": query("a", "out") + query("b", "out"),
	} {
		path := project(t, sources+"queries:\n"+queries)
		before := countFiles(filepath.Dir(path))
		invoke(t, "run", path, "--listen", "off").expect(t, 2, want)
		if countFiles(filepath.Dir(path)) != before {
			t.Errorf("%s: files were written", want)
		}
	}
}

func TestSourcesThatChangePlacesAreRefused(t *testing.T) {
	pipeline := func(first, second string) string {
		return sources + "  more: {format: json, schema: n INT, options: {path: in}}\nqueries:\n" +
			"  - {sql: SELECT n FROM " + first + " UNION ALL SELECT n FROM " + second + ", checkpointLocation: ck, sink: {format: noop}}\n"
	}
	path := project(t, pipeline("events", "more"))
	args := []string{"run", path, "--trigger", "available-now", "--listen", "off"}
	invoke(t, args...).expect(t, 0)
	write(t, path, pipeline("more", "events"))
	invoke(t, args...).expect(t, 2, "has offsets for events, more, and the query reads more, events")
	write(t, path, strings.ReplaceAll(pipeline("events", "more"), "more", "renamed"))
	invoke(t, args...).expect(t, 0)
}

func TestATablesRowsKnowTheirFiles(t *testing.T) {
	path := project(t, sources+`tables:
  known: {format: json, schema: n INT, options: {path: in}}
queries:
  - sql: SELECT n, f FROM events JOIN (SELECT n, right(input_file_name(), 6) AS f FROM known) USING (n)
    sink: {format: console, options: {style: json}}
`)
	printed := invoke(t, "run", path, "--trigger", "available-now", "--listen", "off").expect(t, 0).stdout.String()
	if !strings.Contains(printed, `{"n":1,"f":"1.json"}`) || !strings.Contains(printed, `{"n":2,"f":"2.json"}`) {
		t.Errorf("printed %s", printed)
	}
}
