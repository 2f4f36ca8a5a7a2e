package layout_test

import (
	"go/ast"
	"go/parser"
	"go/token"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// The first clause of an if or a switch may declare variables, or set an error. Any other work there is easily read past.
func TestAConditionHidesNoOtherWork(t *testing.T) {
	files := token.NewFileSet()
	for _, p := range packages(t) {
		paths, _ := filepath.Glob(filepath.Join(p.Dir, "*.go"))
		for _, path := range paths {
			file, err := parser.ParseFile(files, path, nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if first := firstClause(node); first != nil && !declaresOrSetsAnError(first) {
					t.Errorf("%s: write this as two statements", files.Position(first.Pos()))
				}
			}
		}
	}
}

func firstClause(node ast.Node) ast.Stmt {
	switch node := node.(type) {
	case *ast.IfStmt:
		return node.Init
	case *ast.SwitchStmt:
		return node.Init
	default:
		return nil
	}
}

func declaresOrSetsAnError(statement ast.Stmt) bool {
	assignment, ok := statement.(*ast.AssignStmt)
	return ok && (assignment.Tok == token.DEFINE || slices.ContainsFunc(assignment.Lhs, func(target ast.Expr) bool {
		name, ok := target.(*ast.Ident)
		return ok && strings.HasSuffix(strings.ToLower(name.Name), "err")
	}))
}
