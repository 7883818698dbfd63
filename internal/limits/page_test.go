package limits

import (
	"bytes"
	"go/ast"
	"go/constant"
	"go/parser"
	"go/token"
	"go/types"
	"io/fs"
	"maps"
	"os"
	"regexp"
	"runtime"
	"strconv"
	"strings"
	"testing"
)

// statedLimits evaluates the constants of limits.go, but for any that depends on the platform.
func statedLimits(t *testing.T) map[string]constant.Value {
	files := token.NewFileSet()
	file, err := parser.ParseFile(files, "limits.go", nil, 0)
	if err != nil {
		t.Fatal(err)
	}
	checked, _ := (&types.Config{Error: func(error) {}}).Check("limits", files, []*ast.File{file}, nil) // It cannot follow the import.
	stated := map[string]constant.Value{}
	for _, name := range checked.Scope().Names() {
		stated[name] = checked.Scope().Lookup(name).(*types.Const).Val()
	}
	return stated
}

func TestThePageStatesEachLimit(t *testing.T) {
	page, err := os.ReadFile("../../docs/limits.md")
	if err != nil {
		t.Fatal(err)
	}
	stated := statedLimits(t)
	stated["TensorBytes"] = constant.MakeInt64(1 << 46)
	if strconv.IntSize == 64 && runtime.GOARCH != "wasm" && int64(TensorBytes) != 1<<46 {
		t.Errorf("TensorBytes is %d", int64(TensorBytes))
	}
	units := strings.NewReplacer(",", "", " TiB", "<<40", " GiB", "<<30", " MiB", "<<20", "2^", "1<<", "−", "-")
	for _, row := range regexp.MustCompile("(?m)^\\| `(\\w+)` \\| ([^|]+) \\|").FindAllStringSubmatch(string(page), -1) {
		name := row[1]
		written, err := types.Eval(token.NewFileSet(), nil, token.NoPos, units.Replace(row[2]))
		if err != nil || stated[name] == nil || !constant.Compare(written.Value, token.EQL, stated[name]) {
			t.Errorf("the page says that %s is %s, and the code %v", name, row[2], stated[name])
		}
		delete(stated, name)
	}
	for name := range stated {
		t.Errorf("the page has no row for %s", name)
	}
}

func TestEachLimitIsInATest(t *testing.T) {
	untested, project := statedLimits(t), os.DirFS("../..")
	for _, pattern := range []string{"*", "*/*", "*/*/*", "*/*/*/*", "*/*/*/*/*"} {
		paths, _ := fs.Glob(project, pattern+"_test.go")
		for _, path := range paths {
			text, _ := fs.ReadFile(project, path)
			maps.DeleteFunc(untested, func(name string, _ constant.Value) bool { return bytes.Contains(text, []byte("limits."+name)) })
		}
	}
	for name := range untested {
		t.Errorf("no test tries limits.%s", name)
	}
}
