package contract_test

import (
	"bytes"
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"

	"github.com/dualkafka/dualkafka/internal/testkit/contract"
)

const module = "github.com/dualkafka/dualkafka/"

func TestTheGoAPIIsAsRecorded(t *testing.T) {
	var lines []string
	for _, pkg := range publicPackages(t) {
		d := describer{t: t, pkg: pkg}
		for _, name := range pkg.Scope().Names() {
			if object := pkg.Scope().Lookup(name); object.Exported() {
				d.object(object)
			}
		}
		lines = append(lines, d.lines...)
	}
	contract.Check(t, "../../../api/go.txt", lines)
}

// publicPackages returns those that another module can import, as the compiler exports them.
func publicPackages(t *testing.T) (packages []*types.Package) {
	list := func(args ...string) string {
		var complaint bytes.Buffer
		cmd := exec.Command("go", append([]string{"list"}, args...)...)
		cmd.Stderr = &complaint
		out, err := cmd.Output()
		if err != nil {
			t.Fatalf("%v: %s", err, &complaint)
		}
		return string(out)
	}
	var paths []string
	for path := range strings.FieldsSeq(list("-f", `{{if ne .Name "main"}}{{.ImportPath}}{{end}}`, module+"...")) {
		if !strings.Contains(path, "/internal/") {
			paths = append(paths, path)
		}
	}
	exports := map[string]string{}
	for line := range strings.Lines(list(append([]string{"-export", "-f", "{{.ImportPath}}\t{{.Export}}\t{{.Dir}}"}, paths...)...)) {
		fields := strings.Split(strings.TrimSpace(line), "\t")
		exports[fields[0]] = fields[1]
		// go test reuses a result until a file changes that the test itself has looked at.
		if _, err := os.ReadDir(fields[2]); err != nil {
			t.Fatal(err)
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) { return os.Open(exports[path]) })
	for _, path := range paths {
		pkg, err := compiled.Import(path)
		if err != nil {
			t.Fatal(err)
		}
		packages = append(packages, pkg)
	}
	return packages
}

// A describer gives a line to each thing about a package that a caller's source can rely on.
type describer struct {
	t     *testing.T
	pkg   *types.Package
	lines []string
}

func (d *describer) add(format string, args ...any) {
	d.lines = append(d.lines, strings.TrimPrefix(d.pkg.Path(), module)+": "+fmt.Sprintf(format, args...))
}

func (d *describer) object(object types.Object) {
	name, typ := object.Name(), object.Type()
	switch object := object.(type) {
	case *types.Const:
		d.add("const %s %s = %s", name, d.spell(typ), object.Val().ExactString())
	case *types.Var:
		d.add("var %s %s", name, d.spell(typ))
	case *types.Func:
		d.add("func %s%s", name, strings.TrimPrefix(d.spell(typ), "func"))
	case *types.TypeName:
		d.named(name, typ)
	}
}

func (d *describer) named(name string, typ types.Type) {
	if fields, ok := typ.Underlying().(*types.Struct); ok {
		d.add("type %s struct", name)
		for field := range fields.Fields() {
			if field.Embedded() && field.Exported() {
				d.add("type %s embeds %s", name, d.spell(field.Type()))
			} else if field.Exported() {
				d.add("type %s field %s %s", name, field.Name(), d.spell(field.Type()))
			}
		}
	} else {
		// An interface is one line, since a new method would break those who implement it.
		d.add("type %s %s", name, d.spell(typ.Underlying()))
	}

	ofValue, handle := types.NewMethodSet(typ), false
	for method := range types.NewMethodSet(types.NewPointer(typ)).Methods() {
		receiver := name
		if ofValue.Lookup(method.Obj().Pkg(), method.Obj().Name()) == nil {
			receiver, handle = "*"+name, true
		}
		if method.Obj().Exported() {
			d.add("type %s method (%s) %s%s", name, receiver, method.Obj().Name(), strings.TrimPrefix(d.spell(method.Type()), "func"))
		}
	}
	// What is used only through a pointer may come to hold anything.
	if types.Comparable(typ) && (!handle || ofValue.Len() > 0) {
		d.add("type %s is comparable", name)
	}
}

// spell writes a type without the names of parameters, which may change. It fails for a type that users cannot name,
// or whose module they should not have to care about.
func (d *describer) spell(typ types.Type) string {
	if signature, ok := typ.(*types.Signature); ok {
		return "func" + d.signature(signature)
	}
	return types.TypeString(typ, func(from *types.Package) string {
		if from == d.pkg {
			return ""
		}
		host, _, _ := strings.Cut(from.Path(), "/")
		ours := strings.HasPrefix(from.Path(), module) && !strings.Contains(from.Path(), "/internal/")
		switch path := from.Path(); {
		case ours, !strings.Contains(host, "."):
		case path == "github.com/confluentinc/confluent-kafka-go/v2/kafka":
		case path == "github.com/prometheus/client_golang/prometheus" && d.pkg.Name() == "metrics":
		default:
			d.t.Errorf("%s exports a type of %s", d.pkg.Path(), path)
		}
		return from.Name()
	})
}

func (d *describer) signature(s *types.Signature) string {
	spell := func(tuple *types.Tuple) (spelled []string) {
		for v := range tuple.Variables() {
			spelled = append(spelled, d.spell(v.Type()))
		}
		return spelled
	}
	params, results := spell(s.Params()), spell(s.Results())
	if last := len(params) - 1; s.Variadic() {
		params[last] = "..." + strings.TrimPrefix(params[last], "[]")
	}
	text := fmt.Sprintf("(%s)", strings.Join(params, ", "))
	if len(results) > 1 {
		return fmt.Sprintf("%s (%s)", text, strings.Join(results, ", "))
	}
	return strings.Join(append([]string{text}, results...), " ")
}
