// Package markdown reads the repository's Markdown files for the tests of the manual.
package markdown

import (
	"bytes"
	"fmt"
	"io/fs"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/ast"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/text"
)

// Page is one Markdown file.
type Page struct {
	// Path is from the repository's root, with slashes.
	Path string
	// Anchors are those that GitHub gives to the headings.
	Anchors []string
	// Links are the destinations of links and images.
	Links []string
	// Spans are the pieces of code within sentences and tables.
	Spans  []string
	Blocks []Block
}

// Block is a fenced block of code.
type Block struct {
	// Place is the page's path and the line of the opening fence.
	Place, Language, Text string
	// Mark and Argument come from a comment "<!-- ci: MARK ARGUMENT -->" right before the block.
	Mark, Argument string
}

var (
	markComment = regexp.MustCompile(`^<!-- ci: (\w+),? *(.*?) *-->`)
	notInAnchor = regexp.MustCompile(`[^\pL\pN _-]`)
)

// Files lists the files below root whose names end with suffix, outside hidden folders.
func Files(root, suffix string) (paths []string, err error) {
	err = fs.WalkDir(os.DirFS(root), ".", func(path string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return err
		case entry.IsDir() && path != "." && strings.HasPrefix(entry.Name(), "."):
			return fs.SkipDir
		case !entry.IsDir() && strings.HasSuffix(path, suffix):
			paths = append(paths, path)
		}
		return nil
	})
	return paths, err
}

// ReadAll parses every Markdown file below root.
func ReadAll(root string) ([]Page, error) {
	paths, err := Files(root, ".md")
	if err != nil {
		return nil, err
	}
	var pages []Page
	for _, path := range paths {
		source, err := fs.ReadFile(os.DirFS(root), path)
		if err != nil {
			return nil, err
		}
		pages = append(pages, Parse(path, source))
	}
	return pages, nil
}

// Parse reads GitHub's Markdown.
func Parse(path string, source []byte) Page {
	page := Page{Path: path}
	document := goldmark.New(goldmark.WithExtensions(extension.Table)).Parser().Parse(text.NewReader(source))
	walk(document, func(node ast.Node) {
		switch node := node.(type) {
		case *ast.Heading:
			page.addAnchor(plain(node, source))
		case *ast.Link:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.Image:
			page.Links = append(page.Links, string(node.Destination))
		case *ast.CodeSpan:
			page.Spans = append(page.Spans, plain(node, source))
		case *ast.FencedCodeBlock:
			if node.Info != nil {
				page.Blocks = append(page.Blocks, newBlock(path, node, source))
			}
		}
	})
	return page
}

func newBlock(path string, node *ast.FencedCodeBlock, source []byte) Block {
	line := bytes.Count(source[:node.Info.Segment.Start], []byte("\n")) + 1
	block := Block{Place: fmt.Sprintf("%s:%d", path, line), Language: string(node.Language(source)), Text: string(node.Lines().Value(source))}
	if comment, ok := node.PreviousSibling().(*ast.HTMLBlock); ok {
		if match := markComment.FindSubmatch(comment.Lines().Value(source)); match != nil {
			block.Mark, block.Argument = string(match[1]), string(match[2])
		}
	}
	return block
}

func (p *Page) addAnchor(heading string) {
	base := strings.ReplaceAll(notInAnchor.ReplaceAllString(strings.ToLower(heading), ""), " ", "-")
	anchor := base
	for n := 1; slices.Contains(p.Anchors, anchor); n++ {
		anchor = fmt.Sprintf("%s-%d", base, n)
	}
	p.Anchors = append(p.Anchors, anchor)
}

func plain(node ast.Node, source []byte) string {
	var words strings.Builder
	walk(node, func(node ast.Node) {
		if node, ok := node.(*ast.Text); ok {
			words.Write(node.Value(source))
		}
	})
	return words.String()
}

func walk(node ast.Node, visit func(ast.Node)) {
	visit(node)
	for child := node.FirstChild(); child != nil; child = child.NextSibling() {
		walk(child, visit)
	}
}
