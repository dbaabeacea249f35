package pipeline

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxFileBytes bounds a pipeline file, and a file that a variable names.
const maxFileBytes = 16 << 20

// Environment looks up a variable, as os.LookupEnv does.
type Environment func(name string) (string, bool)

// Load reads the pipeline file at path. Its error is an *Error.
func Load(path string, env Environment) (*File, error) {
	content, err := readBounded(path)
	if err != nil {
		return nil, &Error{Path: path, Message: fmt.Sprintf("The pipeline file cannot be read: %v. Name a YAML or JSON file; `runner init` writes one.", err)}
	}
	return Parse(path, content, env)
}

// Parse reads content as if it were the file at path. Its error is an *Error.
func Parse(path string, content []byte, env Environment) (*File, error) {
	dir, err := filepath.Abs(filepath.Dir(path))
	if err != nil {
		return nil, &Error{Path: path, Message: fmt.Sprintf("The pipeline file's folder is unknown: %v.", err)}
	}
	content, _, err = transform.Bytes(unicode.BOMOverride(encoding.Nop.NewDecoder()), content)
	if err != nil {
		return nil, &Error{Path: path, Message: fmt.Sprintf("The text cannot be decoded: %v. Save the file as UTF-8.", err)}
	}
	text := strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(string(content))
	f := &File{Path: path, Dir: dir}
	for line := range strings.SplitSeq(text, "\n") {
		if !utf8.ValidString(line) {
			return nil, f.Errorf(Position{Line: len(f.lines) + 1}, "The line is not valid UTF-8. Save the file as UTF-8.")
		}
		f.lines = append(f.lines, []rune(line))
	}

	root, err := f.parseDocument(text)
	if err != nil {
		return nil, err
	}
	d := decoder{file: f, env: env}
	d.pipeline(root)
	if d.err != nil {
		return nil, d.err
	}
	return f, nil
}

func readBounded(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, withoutPath(err)
	}
	defer file.Close()
	content, err := io.ReadAll(io.LimitReader(file, maxFileBytes+1))
	if len(content) > maxFileBytes {
		return nil, fmt.Errorf("it is larger than %d MiB", maxFileBytes>>20)
	}
	return content, withoutPath(err)
}

func withoutPath(err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		return pathErr.Err
	}
	return err
}

func (f *File) parseDocument(text string) (*yaml.Node, error) {
	// The YAML library refuses some JSON, such as escaped surrogate pairs and control characters.
	if json.Valid([]byte(text)) {
		return parseJSON(text), nil
	}
	documents := yaml.NewDecoder(bytes.NewReader([]byte(text)))
	var first, second yaml.Node
	if err := documents.Decode(&first); errors.Is(err, io.EOF) {
		return nil, f.Errorf(Position{1, 1}, "The file is empty. A pipeline needs `sources` and `queries`.")
	} else if err != nil {
		return nil, f.syntaxError(err)
	}
	if err := documents.Decode(&second); err == nil && !isNull(second.Content[0]) {
		return nil, f.Errorf(positionOf(&second), "A second YAML document starts here. Keep one pipeline in each file.")
	} else if err != nil && !errors.Is(err, io.EOF) {
		return nil, f.syntaxError(err)
	}
	return first.Content[0], nil
}

var yamlProblem = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)

// bareVariable matches a line up to a variable that follows an opening bracket, with no quote between them.
var bareVariable = regexp.MustCompile(`^(.*?[^$][{\[][^"'#]*?)\$\{`)

func (f *File) syntaxError(err error) error {
	line, problem := 1, err.Error()
	if match := yamlProblem.FindStringSubmatch(problem); match != nil {
		problem = match[2]
		if n, err := strconv.Atoi(match[1]); err == nil {
			line = min(n, len(f.lines))
		}
	}
	advice := "Check the indentation, brackets and quotes from this line on. Quote a value that holds `: `, ` #` or, inside { }, a comma or ${…}; write SQL after `|`."
	if strings.Contains(problem, "tab character") || strings.Contains(problem, "cannot start any token") {
		advice = "Indent with spaces, not tabs, and quote a value that starts with a backtick, @ or %."
	}
	// The parser may name the line before the bracket.
	for at := line; strings.Contains(problem, "expected ','") && at <= min(line+1, len(f.lines)); at++ {
		if before := bareVariable.FindStringSubmatch(string(f.lines[at-1])); before != nil {
			return f.Errorf(Position{at, len([]rune(before[1])) + 1}, "Inside { } or [ ], YAML needs quotes around a value that has a variable, as in \"${NAME}\".")
		}
	}
	indent := len(f.lines[line-1]) - len([]rune(strings.TrimLeft(string(f.lines[line-1]), " ")))
	return f.Errorf(Position{line, indent + 1}, "This is not valid YAML: %s. %s", problem, advice)
}
