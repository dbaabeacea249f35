package promises

import (
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"io/fs"
	"os"
	"os/exec"
	"slices"
	"strings"
	"testing"
)

const module = "github.com/sparkline/sparkline/"

// publicPackages returns the packages that another module can import, as the compiler sees them.
func publicPackages(t *testing.T) (packages []*types.Package) {
	list := exec.Command("go", "list", "-export", "-f", "{{.Name}} {{.ImportPath}} {{.Export}}", "./engine/...", "./exporters/...", "./reporter/...")
	list.Dir, list.Stderr = "../..", os.Stderr
	listed, err := list.Output()
	if err != nil {
		t.Fatal(err)
	}
	dependOnSources(t)
	exports := map[string]string{}
	load := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for line := range strings.Lines(string(listed)) {
		fields := strings.SplitN(strings.TrimSpace(line), " ", 3)
		if fields[0] == "main" || slices.Contains(strings.Split(fields[1], "/"), "internal") {
			continue
		}
		exports[fields[1]] = fields[2]
		loaded, err := load.Import(fields[1])
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, loaded)
	}
	return packages
}

// dependOnSources lists the public folders, since `go test` repeats a cached result until something that the test itself opened changes.
func dependOnSources(t *testing.T) {
	for _, root := range []string{"engine", "exporters", "reporter"} {
		if err := fs.WalkDir(os.DirFS("../.."), root, func(_ string, _ fs.DirEntry, err error) error { return err }); err != nil {
			t.Fatal(err)
		}
	}
}

// surface lists a package's exported names, a line for each thing that a program can depend on.
type surface struct {
	pkg   *types.Package
	lines []string
}

func (s *surface) add(words ...string) {
	s.lines = append(s.lines, strings.TrimPrefix(s.pkg.Path(), module)+": "+strings.Join(words, " "))
}

// unnamed leaves out the names of parameters, which may change.
func unnamed(t types.Type) types.Type {
	signature, ok := t.(*types.Signature)
	if !ok {
		return t
	}
	strip := func(tuple *types.Tuple) *types.Tuple {
		var variables []*types.Var
		for v := range tuple.Variables() {
			variables = append(variables, types.NewParam(token.NoPos, nil, "", unnamed(v.Type())))
		}
		return types.NewTuple(variables...)
	}
	return types.NewSignatureType(nil, nil, nil, strip(signature.Params()), strip(signature.Results()), signature.Variadic())
}

func (s *surface) text(t types.Type) string {
	return types.TypeString(unnamed(t), func(other *types.Package) string {
		switch {
		case other == s.pkg:
			return ""
		case strings.Contains(other.Path(), "/internal/"):
			return "internal/" + other.Name()
		}
		return other.Name()
	})
}

func (s *surface) addType(name string, t types.Type) {
	switch underlying := t.Underlying().(type) {
	case *types.Interface:
		// One line, since a new method would break the programs that implement it.
		var methods []string
		for method := range underlying.Methods() {
			methods = append(methods, method.Name()+strings.TrimPrefix(s.text(method.Type()), "func"))
		}
		s.add("type", name, "interface {", strings.Join(methods, "; "), "}")
		return
	case *types.Struct:
		s.add("type", name, "struct")
		for field := range underlying.Fields() {
			if field.Exported() {
				s.add("field", name+"."+field.Name(), s.text(field.Type()))
			}
		}
	default:
		s.add("type", name, s.text(underlying))
	}
	for method := range types.NewMethodSet(types.NewPointer(t)).Methods() {
		if receiver := name; method.Obj().Exported() {
			if types.NewMethodSet(t).Lookup(s.pkg, method.Obj().Name()) == nil {
				receiver = "*" + name
			}
			s.add("method", receiver+"."+method.Obj().Name()+strings.TrimPrefix(s.text(method.Type()), "func"))
		}
	}
}

func TestPromisedAPI(t *testing.T) {
	var lines []string
	for _, pkg := range publicPackages(t) {
		s := &surface{pkg: pkg}
		for _, name := range slices.DeleteFunc(pkg.Scope().Names(), func(name string) bool { return !token.IsExported(name) }) {
			switch object := pkg.Scope().Lookup(name).(type) {
			case *types.TypeName:
				s.addType(name, object.Type())
			case *types.Const:
				s.add("const", name, s.text(object.Type()), "=", object.Val().ExactString())
			case *types.Func:
				s.add("func", name+strings.TrimPrefix(s.text(object.Type()), "func"))
			default:
				s.add("var", name, s.text(object.Type()))
			}
		}
		lines = append(lines, s.lines...)
	}
	for _, line := range lines {
		if strings.Contains(line, "internal/") {
			t.Errorf("no program can name a type in %s", line)
		}
	}
	Check(t, "v1/api.txt", lines)
}
