package api

import (
	"fmt"
	"go/importer"
	"go/token"
	"go/types"
	"io"
	"os"
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/record"
)

const module = "github.com/skerry-ml/skerry"

// publicPackages returns each package that another module can import, as the compiler sees it.
func publicPackages(t *testing.T) (packages []*types.Package) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip("it needs the go command")
	}
	productSources("../*.go", "../*/*.go") // So that go test's cache knows of them.
	list := func(args ...string) []string {
		return strings.Fields(string(must(exec.CommandContext(t.Context(), "go", append([]string{"list"}, args...)...).Output())))
	}
	var paths []string
	for _, path := range list("-find", "-f", `{{if and .GoFiles (ne .Name "main")}}{{.ImportPath}}{{end}}`, "../...") {
		if !strings.Contains(path, "/internal/") && !strings.HasPrefix(path, module+"/conformance") {
			paths = append(paths, path)
		}
	}
	compiled := importer.ForCompiler(token.NewFileSet(), "gc", func(path string) (io.ReadCloser, error) {
		return os.Open(strings.Join(list("-export", "-f", "{{.Export}}", path), " "))
	})
	for _, path := range paths {
		packages = append(packages, must(compiled.Import(path)))
	}
	return packages
}

// A member is something exported: a name in a package, or a method or a field of a type.
type member struct {
	types.Object
	owner string // As in "tensor", or "(*tensor.Tensor)".
}

func membersOf(packages []*types.Package) (members []member) {
	add := func(owner string, object types.Object) {
		if object.Exported() {
			members = append(members, member{object, owner})
		}
	}
	for _, p := range packages {
		for _, name := range p.Scope().Names() {
			object := p.Scope().Lookup(name)
			if add(p.Name(), object); !isType(object) || !object.Exported() {
				continue
			}
			for method := range types.NewMethodSet(types.NewPointer(object.Type())).Methods() {
				receiver := object.Type()
				if types.NewMethodSet(receiver).Lookup(p, method.Obj().Name()) == nil {
					receiver = types.NewPointer(receiver)
				}
				add("("+spell(receiver)+")", method.Obj())
			}
			if fields, ok := object.Type().Underlying().(*types.Struct); ok {
				for field := range fields.Fields() {
					add("("+spell(object.Type())+")", field)
				}
			}
		}
	}
	return members
}

func isType(object types.Object) bool {
	_, ok := object.(*types.TypeName)
	return ok
}

// spell writes a type without the names of parameters, which may change.
func spell(t types.Type) string {
	f, ok := t.(*types.Signature)
	if !ok {
		return types.TypeString(t, func(p *types.Package) string {
			if strings.Contains(p.Path(), "/internal/") {
				return "internal"
			}
			return p.Name()
		})
	}
	tuple := func(vars *types.Tuple, variadic bool) string {
		var list []string
		for v := range vars.Variables() {
			list = append(list, spell(v.Type()))
		}
		if variadic {
			list[len(list)-1] = "..." + strings.TrimPrefix(list[len(list)-1], "[]")
		}
		return "(" + strings.Join(list, ", ") + ")"
	}
	text := "func"
	for parameter := range f.TypeParams().TypeParams() {
		text += fmt.Sprintf("[%v %s]", parameter, spell(parameter.Constraint()))
	}
	text += tuple(f.Params(), f.Variadic())
	switch f.Results().Len() {
	case 0:
		return text
	case 1:
		return text + " " + spell(f.Results().At(0).Type())
	}
	return text + " " + tuple(f.Results(), false)
}

// lines returns what users can rely on of m. A constraint has a line for each type, so that it can gain more.
func (m member) lines() (lines []string) {
	name := m.owner + "." + m.Name()
	if constant, ok := m.Object.(*types.Const); ok {
		return []string{fmt.Sprintf("%s const %s = %s", name, spell(m.Type()), constant.Val().ExactString())}
	}
	if variable, ok := m.Object.(*types.Var); ok {
		return []string{name + " var " + spell(variable.Type())}
	}
	if !isType(m.Object) {
		return []string{name + " " + spell(m.Type())}
	}
	switch t := m.Type().Underlying().(type) {
	case *types.Struct:
		return []string{name + " type struct"}
	case *types.Signature:
		if t.Params().Len() == 1 && isSealed(t.Params().At(0).Type()) {
			return []string{name + " type option"}
		}
	case *types.Interface:
		if !t.IsMethodSet() {
			for term := range t.EmbeddedType(0).(*types.Union).Terms() {
				lines = append(lines, name+" admits "+spell(term.Type()))
			}
			return lines
		}
	}
	return []string{name + " type " + spell(m.Type().Underlying())}
}

// isSealed reports whether users can neither name t, nor reach a field or a method through it.
func isSealed(t types.Type) bool {
	if pointer, ok := t.(*types.Pointer); ok {
		t = pointer.Elem()
	}
	named, isNamed := t.(*types.Named)
	fields, isStruct := t.Underlying().(*types.Struct)
	if !isNamed || !isStruct || named.Obj().Exported() && !strings.HasPrefix(spell(t), "internal.") {
		return false
	}
	for field := range fields.Fields() {
		if field.Exported() || field.Embedded() {
			return false
		}
	}
	for method := range named.Methods() {
		if method.Exported() {
			return false
		}
	}
	return true
}

func TestRecordedGoAPI(t *testing.T) {
	members := membersOf(publicPackages(t))
	examples := read(matching("../*example_test.go", "../*/*example_test.go", "../examples/*/main.go"))
	hidden := regexp.MustCompile(`\binternal\.|\w\.[a-z]`)
	var lines []string
	for _, m := range members {
		lines = append(lines, m.lines()...)
		if line := strings.Join(m.lines(), "\n"); hidden.MatchString(line) {
			t.Errorf("a type that users cannot name shows in %s", line)
		}
		if _, isStruct := m.Type().Underlying().(*types.Struct); isStruct && isType(m.Object) && isPassedByValue(m.Type()) && types.Comparable(m.Type()) {
			t.Errorf("%s.%s can be compared, so it could never gain a slice or a map: give it a field _ [0]func()", m.owner, m.Name())
		}
		_, isFunc := m.Object.(*types.Func)
		use := regexp.MustCompile(`\b` + regexp.QuoteMeta(m.owner) + `\.` + m.Name() + `\b`)
		if strings.HasPrefix(m.owner, "(") {
			use = regexp.MustCompile(`\.` + m.Name() + `\(`)
		}
		if isFunc && !calledForUsers[m.Name()] && !use.MatchString(examples) {
			t.Errorf("no example uses %s.%s: write one, or keep it internal", m.owner, m.Name())
		}
	}
	record.Check(t, "go.txt", lines, *update)
}

// calledForUsers are the methods that packages fmt and http call.
var calledForUsers = map[string]bool{"String": true, "ServeHTTP": true}

func isPassedByValue(t types.Type) bool {
	return types.NewMethodSet(t).Len() == types.NewMethodSet(types.NewPointer(t)).Len()
}
