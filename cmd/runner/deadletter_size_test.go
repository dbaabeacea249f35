package main

import (
	"path/filepath"
	"strings"
	"testing"
)

func TestALongRecordIsWholeInOneDeadLetter(t *testing.T) {
	path := project(t, sources+`queries:
  - sql: SELECT int(s) FROM events
    sink: {format: noop}
    deadLetter: {format: console, options: {style: json}, failedRows: true}
`)
	record := "[" + strings.Repeat(`{"s":"x"},`, 1000) + `{"s":"last"}]`
	write(t, filepath.Join(filepath.Dir(path), "in", "2.json"), record)
	printed := invoke(t, "run", path, "--trigger", "available-now", "--listen", "off").expect(t, 0).stdout.String()
	if letters, whole := strings.Count(printed, "\n"), strings.Count(printed, `last\"}]`); letters != 1001 || whole != 1 {
		t.Errorf("got %d letters, %d of them with the whole record; want 1001 and 1", letters, whole)
	}
}
