package layout_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"go/types"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// A file with an Example compiles when it is copied alone, and a folder of examples/ when it is copied whole.
func TestExamplesUseOnlyWhatAUserCanImport(t *testing.T) {
	programs, _ := filepath.Glob("../../../examples/*/*.go")
	var withExamples []string
	for name, p := range packages(t) {
		if _, internal := layerOf(name); internal {
			continue
		}
		paths, _ := filepath.Glob(filepath.Join(p.Dir, "*_test.go"))
		for _, path := range paths {
			if source, err := os.ReadFile(path); err != nil || strings.Contains(string(source), "\nfunc Example") {
				withExamples = append(withExamples, path)
			}
		}
	}
	if len(programs) == 0 || len(withExamples) == 0 {
		t.Fatalf("found %q and %q", programs, withExamples)
	}
	for _, path := range programs {
		checkImports(t, path)
	}
	for _, path := range withExamples {
		checkStandsAlone(t, path)
	}
}

func checkImports(t *testing.T, path string) (*token.FileSet, *ast.File) {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
	if err != nil {
		t.Fatal(err)
	}
	for _, spec := range file.Imports {
		if strings.Contains(spec.Path.Value, "/internal/") {
			t.Errorf("%s imports %s", path, spec.Path.Value)
		}
	}
	return files, file
}

// checkStandsAlone finds the names that a file takes from its neighbors, which may import anything.
func checkStandsAlone(t *testing.T, path string) {
	files, file := checkImports(t, path)
	config := types.Config{Error: func(err error) {
		// With no importer, the other errors mean nothing.
		if strings.Contains(err.Error(), "undefined: ") {
			t.Error(err)
		}
	}}
	_, _ = config.Check(path, files, []*ast.File{file}, nil) // Error has had each one.
}
