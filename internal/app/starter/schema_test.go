package starter

import (
	"encoding/json"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"go.yaml.in/yaml/v3"
)

func validate(t *testing.T, pipeline []byte) error {
	t.Helper()
	document, err := jsonschema.UnmarshalJSON(strings.NewReader(JSONSchema))
	if err != nil {
		t.Fatal(err)
	}
	compiler := jsonschema.NewCompiler()
	if err := compiler.AddResource("pipeline.schema.json", document); err != nil {
		t.Fatal(err)
	}
	var value any
	if err := yaml.Unmarshal(pipeline, &value); err != nil {
		t.Fatal(err)
	}
	return compiler.MustCompile("pipeline.schema.json").Validate(value)
}

func TestSchemaTakesTheProjectsPipelines(t *testing.T) {
	for _, pattern := range []string{"files/*.yaml", "../../../examples/*/pipeline.yaml", "../../../deploy/pipeline/*.yaml"} {
		paths, _ := filepath.Glob(pattern)
		if len(paths) == 0 {
			t.Errorf("no file matches %s", pattern)
		}
		for _, path := range paths {
			content, err := os.ReadFile(path)
			if err == nil {
				err = validate(t, content)
			}
			if err != nil {
				t.Errorf("%s: %v", path, err)
			}
		}
	}
}

func TestSchemaFindsMistakes(t *testing.T) {
	for _, query := range []string{
		"{sql: x}", "{sql: x, sink: {format: noop}, outputMode: upsert}", "{sql: x, sink: {format: noop, option: {}}}",
		"{sql: x, sink: {format: noop}, trigger: {once: true, availableNow: true}}",
	} {
		if validate(t, []byte("queries: ["+query+"]")) == nil {
			t.Errorf("%s passes", query)
		}
	}
}

// decoderKeys returns the keys of each mapping that the pipeline package reads with decoder.record.
func decoderKeys(t *testing.T) (mappings []string) {
	paths, _ := filepath.Glob("../pipeline/*.go")
	positions := token.NewFileSet()
	var files []*ast.File
	for _, path := range slices.DeleteFunc(paths, func(path string) bool { return strings.HasSuffix(path, "_test.go") }) {
		file, err := parser.ParseFile(positions, path, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		files = append(files, file)
	}
	// Constants are known without the imports.
	info := &types.Info{Types: map[ast.Expr]types.TypeAndValue{}}
	_, _ = (&types.Config{Error: func(error) {}}).Check("pipeline", positions, files, info)
	for _, file := range files {
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && types.ExprString(call.Fun) == "d.record" {
				var keys []string
				for _, arg := range call.Args[2:] {
					keys = append(keys, constant.StringVal(info.Types[arg].Value))
				}
				slices.Sort(keys)
				mappings = append(mappings, strings.Join(keys, " "))
			}
		}
	}
	return mappings
}

func TestSchemaHasTheDecodersKeys(t *testing.T) {
	type mapping struct{ Properties map[string]any }
	var schema struct {
		mapping
		Definitions map[string]mapping
	}
	if err := json.Unmarshal([]byte(JSONSchema), &schema); err != nil {
		t.Fatal(err)
	}
	var described []string
	for _, m := range append(slices.Collect(maps.Values(schema.Definitions)), schema.mapping) {
		if m.Properties != nil {
			described = append(described, strings.Join(slices.Sorted(maps.Keys(m.Properties)), " "))
		}
	}
	decoded := decoderKeys(t)
	slices.Sort(described)
	slices.Sort(decoded)
	if !slices.Equal(described, decoded) {
		t.Errorf("the schema has\n%s\nand the decoder\n%s", strings.Join(described, "\n"), strings.Join(decoded, "\n"))
	}
}
