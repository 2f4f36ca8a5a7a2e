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

// cores are the state machines, and the codecs that they use.
var cores = []string{
	"internal/write/outbox", "internal/read/consume", "internal/read/lanes", "internal/codec/checkpoint", "internal/read/ownership",
	"internal/codec/header", "internal/codec/wire", "internal/broker/model", "sequencer/stamp", "internal/admin/watch/ledger",
	"internal/cli/gateway/membership", "internal/cli/gateway/ranges", "internal/cli/gateway/sequence",
}

// pure are the packages that a core may import besides the other cores.
var pure = []string{
	"bytes", "cmp", "container/heap", "encoding/base64", "encoding/binary", "errors", "fmt", "hash/crc32", "hash/fnv", "iter", "maps",
	"math", "math/bits", "slices", "sort", "strconv", "strings", "time",
}

// impure is what those have that reads a clock or prints.
var impure = []string{
	"time.Now", "time.Since", "time.Until", "time.Sleep", "time.After", "time.AfterFunc", "time.Tick", "time.NewTimer",
	"time.NewTicker", "fmt.Print", "fmt.Printf", "fmt.Println",
}

func TestCoresHaveNoGoroutineClockOrIO(t *testing.T) {
	all, files := packages(t, cores...), token.NewFileSet()
	for _, name := range cores {
		for _, path := range all[name].Imports {
			if !slices.Contains(pure, path) && !slices.Contains(cores, strings.TrimPrefix(path, module)) {
				t.Errorf("%s imports %s", name, path)
			}
		}
		for _, base := range all[name].GoFiles {
			file, err := parser.ParseFile(files, filepath.Join(all[name].Dir, base), nil, parser.SkipObjectResolution)
			if err != nil {
				t.Fatal(err)
			}
			for node := range ast.Preorder(file) {
				if what := impurity(node); what != "" {
					t.Errorf("%s: %s", files.Position(node.Pos()), what)
				}
			}
		}
	}
}

func impurity(node ast.Node) string {
	switch node := node.(type) {
	case *ast.GoStmt:
		return "a goroutine"
	case *ast.ChanType, *ast.SelectStmt:
		return "a channel"
	case *ast.SelectorExpr:
		if from, ok := node.X.(*ast.Ident); ok && slices.Contains(impure, from.Name+"."+node.Sel.Name) {
			return from.Name + "." + node.Sel.Name
		}
	}
	return ""
}
