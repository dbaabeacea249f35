package docs

import (
	"net/url"
	"os"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/sparkline/sparkline/test/internal/markdown"
)

const root = "../.."

func readPages(t *testing.T) []markdown.Page {
	t.Helper()
	pages, err := markdown.ReadAll(root)
	if err != nil || len(pages) == 0 {
		t.Fatalf("found %d pages: %v", len(pages), err)
	}
	return pages
}

func TestLinksAndAnchorsExist(t *testing.T) {
	pages := readPages(t)
	anchors := map[string][]string{}
	for _, page := range pages {
		anchors[page.Path] = page.Anchors
	}
	for _, page := range pages {
		for _, link := range page.Links {
			address, err := url.Parse(link)
			if err != nil {
				t.Errorf("%s: %v", page.Path, err)
				continue
			}
			if address.IsAbs() {
				continue
			}
			target := page.Path
			if address.Path != "" {
				target = path.Join(path.Dir(page.Path), address.Path)
			}
			if _, err := os.Stat(path.Join(root, target)); err != nil || strings.HasPrefix(target, "..") {
				t.Errorf("%s links to %s, which is not in the repository", page.Path, link)
			} else if address.Fragment != "" && !slices.Contains(anchors[target], address.Fragment) {
				t.Errorf("%s links to %s, but that page has only the anchors %v", page.Path, link, anchors[target])
			}
		}
	}
}

func TestTheReadmeListsEveryPage(t *testing.T) {
	pages := readPages(t)
	readme := pages[slices.IndexFunc(pages, func(page markdown.Page) bool { return page.Path == "README.md" })]
	for _, page := range pages {
		if path.Dir(page.Path) == "docs" && !slices.Contains(readme.Links, page.Path) {
			t.Errorf("README.md has no link to %s", page.Path)
		}
	}
}

func TestMarksAreKnown(t *testing.T) {
	shell := []string{"skip", "serves", "after"}
	known := map[string][]string{"sh": shell, "console": shell, "yaml": {"skip", "under"}, "go": nil, "sql": nil, "text": nil}
	for _, page := range readPages(t) {
		for _, block := range page.Blocks {
			switch marks, ok := known[block.Language]; {
			case !ok:
				t.Errorf("%s: no test reads %q blocks; see docs/contributing.md", block.Place, block.Language)
			case block.Mark == "":
			case !slices.Contains(marks, block.Mark):
				t.Errorf("%s: the mark is %q, want one of %v", block.Place, block.Mark, marks)
			case block.Argument == "" && block.Mark != "serves":
				t.Errorf("%s: the mark %q needs its reason or argument", block.Place, block.Mark)
			}
		}
	}
}

func TestGoBlocksAreExcerptsOfExamples(t *testing.T) {
	paths, err := markdown.Files(root, ".go")
	if err != nil {
		t.Fatal(err)
	}
	var examples []string
	for _, file := range paths {
		if strings.HasPrefix(file, "examples/") || strings.HasPrefix(path.Base(file), "example_") {
			code, err := os.ReadFile(path.Join(root, file))
			if err != nil {
				t.Fatal(err)
			}
			examples = append(examples, withoutLayout(string(code)))
		}
	}
	for _, page := range readPages(t) {
		for _, block := range page.Blocks {
			excerpt := withoutLayout(block.Text)
			if block.Language == "go" && !slices.ContainsFunc(examples, func(code string) bool { return strings.Contains(code, excerpt) }) {
				t.Errorf("%s: no file in examples/, and no example_*.go, has these lines:\n%s", block.Place, block.Text)
			}
		}
	}
}

func withoutLayout(code string) string { return " " + strings.Join(strings.Fields(code), " ") + " " }
