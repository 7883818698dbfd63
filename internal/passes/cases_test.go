package passes_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/tensor"
)

// A file in testdata is named after a pass, and holds cases like this:
//
//	=== A title
//	func @main(...) { ... }
//	--> the opcodes that the pass and dead-code leave, without constants
//
// In place of its elements, a constant may have (*) for arbitrary ones. Each case must also give the
// same answers after its pass, and after every stage. The file "specialize" expects what the last leaves.
func TestCases(t *testing.T) {
	paths, _ := filepath.Glob("testdata/*.txt")
	for _, path := range paths {
		text, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		pass := strings.TrimSuffix(filepath.Base(path), ".txt")
		for _, c := range strings.Split(string(text), "=== ")[1:] {
			title, rest, _ := strings.Cut(c, "\n")
			source, want, _ := strings.Cut(rest, "-->")
			t.Run(pass+"/"+title, func(t *testing.T) { checkCase(t, pass, parse(t, source), strings.Join(strings.Fields(want), " "), 3) })
		}
	}
}

var verifying = passes.Options{Verify: true}

func checkCase(t *testing.T, pass string, original *ir.Module, want string, free int) {
	args := argumentsFor(original, free)
	answers, failure := interpret(t, original, args)
	check := func(stage string, m *ir.Module) {
		t.Helper()
		got, err := interpret(t, m, args)
		if (err == nil) != (failure == nil) || !slices.EqualFunc(got, answers, agree) {
			t.Errorf("after %s it gives %v, %v; before, %v, %v\n%v", stage, got, err, answers, failure, m)
		}
		if got := outlineOf(m.Entry().Body); stage == pass && got != want {
			t.Errorf("%s leaves\n\t%s\nand not\n\t%s\n%v", pass, got, want, m)
		}
	}
	if failure != nil && !strings.Contains(t.Name(), "fail") {
		t.Fatal(failure)
	}
	if m := original.Clone(); slices.Contains(passes.Names(), pass) {
		succeed(t)(passes.Run(t.Context(), m, []string{pass, "dead-code"}, verifying))
		check(pass, m)
	}
	m := original.Clone()
	succeed(t)(passes.Canonicalize(t.Context(), m, verifying))
	check("canonicalize", m)
	succeed(t)(passes.Optimize(t.Context(), m, verifying))
	check("optimize", m)
	check("specialize", specialize(t, m, args))
}

func succeed(t testing.TB) func(warnings []string, err error) {
	return func(warnings []string, err error) {
		t.Helper()
		if err != nil || len(warnings) > 0 {
			t.Fatal(warnings, err)
		}
	}
}

func specialize(t testing.TB, m *ir.Module, args []ops.Datum) *ir.Module {
	t.Helper()
	var inputs []passes.Input
	for _, arg := range args {
		inputs = append(inputs, passes.Input{Type: ir.TypeOf(arg.(*tensor.Tensor))})
	}
	m, warnings, err := passes.Specialize(t.Context(), m, inputs, verifying)
	succeed(t)(warnings, err)
	return m
}

var arbitrary = regexp.MustCompile(`\[([\d,]*)\]\(\*\)`)

func parse(t testing.TB, source string) *ir.Module {
	t.Helper()
	random := rand.New(rand.NewPCG(1, 1))
	source = arbitrary.ReplaceAllStringFunc(source, func(literal string) string {
		shape, count := arbitrary.FindStringSubmatch(literal)[1], 1
		for size := range strings.SplitSeq(shape, ",") {
			n := 1
			_, _ = fmt.Sscan(size, &n)
			count *= n
		}
		elements := make([]string, count)
		for i := range elements {
			elements[i] = fmt.Sprintf("%.3f", random.Float64()*2-1)
		}
		return "[" + shape + "](" + strings.Join(elements, ", ") + ")"
	})
	m, err := ops.Parse("skerry.ir 1\n" + source)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

// argumentsFor gives every free size one value, and makes every integer 2, every bool true, and floats arbitrary.
func argumentsFor(m *ir.Module, free int) (args []ops.Datum) {
	random := rand.New(rand.NewPCG(2, 2))
	for _, param := range m.Entry().Body.Params {
		arg := tensor.Zeros(param.Type.DType, param.Type.Sizes(free)...)
		fill(arg, func() float32 { return random.Float32()*4 - 2 })
		fill(arg, func() int32 { return 2 })
		fill(arg, func() bool { return true })
		args = append(args, arg)
	}
	return args
}

func fill[T tensor.Element](t *tensor.Tensor, next func() T) {
	values, _ := tensor.Values[T](t)
	for i := range values {
		values[i] = next()
	}
}

type memory map[string]ops.Datum

func (m memory) Load(name string) ops.Datum { return m[name] }
func (m memory) Store(name string, contents ops.Datum) error {
	m[name] = contents
	return nil
}

func interpret(t testing.TB, m *ir.Module, args []ops.Datum) ([]ops.Datum, error) {
	return ops.Interpret(t.Context(), m, memory{}, args)
}

func agree(got, want ops.Datum) bool {
	x, y := got.(*tensor.Tensor), want.(*tensor.Tensor)
	return ir.TypeOf(x).Equal(ir.TypeOf(y)) && slices.EqualFunc(ops.FloatsOf(x), ops.FloatsOf(y), func(a, b float64) bool {
		return a == b || math.IsNaN(a) && math.IsNaN(b) || math.Abs(a-b) <= 1e-5*(1+math.Abs(b))
	})
}

// outlineOf lists the opcodes of r, with those of nested regions in braces.
func outlineOf(r *ir.Region) string {
	var words []string
	for _, op := range r.Ops {
		if op.Code == ops.Const {
			continue
		}
		word := string(op.Code)
		if op.Code == ops.While {
			word += fmt.Sprintf("/%d", len(op.Args))
		}
		for _, nested := range op.Regions {
			word += "{" + outlineOf(nested) + "}"
		}
		words = append(words, word)
	}
	return strings.Join(words, " ")
}
