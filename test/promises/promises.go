// Package promises holds the recorded lists of what a release promises to keep, and checks the code against them.
package promises

import (
	"flag"
	"os"
	"slices"
	"strings"
	"testing"
)

var record = flag.Bool("record", false, "add what is new to the lists in test/promises/v1")

// Check fails if a line of the list at path is not among current, or one of current is not recorded. With -record it adds the latter.
func Check(t *testing.T, path string, current []string) {
	t.Helper()
	recorded := Read(t, path)
	for _, line := range recorded {
		if !slices.Contains(current, line) {
			t.Errorf("%s promises what is gone or changed. Put it back: %s", path, line)
		}
	}
	added := slices.DeleteFunc(slices.Clone(current), func(line string) bool { return slices.Contains(recorded, line) })
	switch {
	case len(added) == 0:
	case *record:
		all := slices.Compact(slices.Sorted(slices.Values(append(recorded, added...))))
		if err := os.WriteFile(path, []byte(strings.Join(all, "\n")+"\n"), 0o644); err != nil {
			t.Fatal(err)
		}
	default:
		t.Errorf("%s lacks what is new. To promise it for good, run `go test ./test/promises ./cmd/runner -run Promise -record`:\n%s",
			path, strings.Join(added, "\n"))
	}
}

// Read returns the lines of a list.
func Read(t *testing.T, path string) []string {
	t.Helper()
	content, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return strings.FieldsFunc(string(content), func(r rune) bool { return r == '\n' || r == '\r' })
}
