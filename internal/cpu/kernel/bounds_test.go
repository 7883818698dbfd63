package kernel

import (
	"fmt"
	"go/ast"
	"go/parser"
	"go/token"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// These do something for each element. Every other loop goes over whole rows, nodes or taps.
var hotFunctions = []string{
	"addRows", "addRow", "addColumns", "addQuads", "addPairs", "addWeighted", "each", "convert", "fill", "blend", "applyAll", "widenHalves",
}

// Functions that are inlined have their checks reported where they are called.
var inlined = []string{"each", "convert", "fill"}

func TestInnerLoopsCheckNoBounds(t *testing.T) {
	if _, err := exec.LookPath("go"); err != nil {
		t.Skip(err)
	}
	report, err := exec.CommandContext(t.Context(), "go", "build", "-gcflags=-d=ssa/check_bce").CombinedOutput()
	if err != nil || !strings.Contains(string(report), "Found IsInBounds") {
		t.Fatalf("%v\n%s", err, report)
	}
	files, found := token.NewFileSet(), 0
	check := func(node ast.Node, kind string) {
		from, to := files.Position(node.Pos()), files.Position(node.End())
		for line := range strings.Lines(string(report)) {
			for number := from.Line; number <= to.Line; number++ {
				if strings.HasPrefix(filepath.Base(line), fmt.Sprintf("%s:%d:", from.Filename, number)) && strings.Contains(line, kind) {
					t.Error(strings.TrimSpace(line))
				}
			}
		}
	}
	names, _ := filepath.Glob("*.go")
	for _, name := range names {
		file, err := parser.ParseFile(files, name, nil, 0)
		if err != nil {
			t.Fatal(err)
		}
		for node := range ast.Preorder(file) {
			if call, ok := node.(*ast.CallExpr); ok && slices.Contains(inlined, fmt.Sprint(call.Fun)) && name == "lanes.go" {
				check(call, "IsInBounds")
			}
			if function, ok := node.(*ast.FuncDecl); ok && function.Recv == nil && slices.Contains(hotFunctions, function.Name.Name) {
				found++
				for _, loop := range innermostLoops(function) {
					check(loop, "InBounds")
				}
			}
		}
	}
	if found != len(hotFunctions) {
		t.Errorf("only %d of %q exist", found, hotFunctions)
	}
}

func innermostLoops(outer ast.Node) (loops []ast.Node) {
	for node := range ast.Preorder(outer) {
		var body *ast.BlockStmt
		switch loop := node.(type) {
		case *ast.ForStmt:
			body = loop.Body
		case *ast.RangeStmt:
			body = loop.Body
		}
		if body != nil && len(innermostLoops(body)) == 0 {
			loops = append(loops, body)
		}
	}
	return loops
}
