package autodiff_test

import (
	"fmt"
	"math"
	"math/rand/v2"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/autodiff"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/tensor"
)

var (
	verifying = passes.Options{Verify: true}
	// An argument such as [0,1], or 2 alone, stands for a constant of int32, and 0.5 for one of float64.
	literal  = regexp.MustCompile(`([ ,])(\[[-\d,\[\]]*\]|-?\d+(\.\d+)?)(,|$| \{| do)`)
	variable = regexp.MustCompile(`^(\w+): (\S+)$`)
)

// parse reads a function in a short form of text IR: "x: float64[2]; y: float64[]", and then its ops,
// in which constants may be written as arguments. Its result is %y, unless it has a return.
func parse(t testing.TB, header, body string) *ir.Module {
	t.Helper()
	var params, constants []string
	for param := range strings.SplitSeq(header, "; ") {
		params = append(params, variable.ReplaceAllString(param, `%$1 "$1": $2`))
	}
	lines := strings.Split(strings.ReplaceAll(strings.TrimSpace(body), "; ", "\n"), "\n")
	for i, line := range lines {
		args, attrs, hasAttrs := strings.Cut(line, " {")
		for at := literal.FindStringSubmatchIndex(args); at != nil && !strings.Contains(line, "= const "); at = literal.FindStringSubmatchIndex(args) {
			name := fmt.Sprintf("%%k%d", len(constants))
			constants, args = append(constants, name+" = const "+constant(args[at[4]:at[5]])), args[:at[4]]+name+args[at[5]:]
		}
		if lines[i] = args; hasAttrs {
			lines[i] += " {" + attrs
		}
	}
	if !strings.Contains(body, "return") {
		lines = append(lines, `return "y" %y`)
	}
	text := fmt.Sprintf("skerry.ir 1\nfunc @main(%s) {\n%s\n}", strings.Join(params, ", "), strings.Join(append(constants, lines...), "\n"))
	m, err := ops.Parse(text)
	if err != nil {
		t.Fatal(err, "\n", text)
	}
	return m
}

func constant(text string) string {
	elements := strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("[],", r) })
	dtype, shape := "int32", ""
	switch rows := strings.Count(text, "[") - 1; {
	case strings.Contains(text, "."):
		dtype = "float64"
	case rows > 0:
		shape = fmt.Sprintf("%d,%d", rows, len(elements)/rows)
	case rows == 0:
		shape = fmt.Sprint(len(elements))
	}
	return fmt.Sprintf("%s[%s](%s)", dtype, shape, strings.Join(elements, ", "))
}

// argumentsFor makes floats from 0.1 to 0.9 and integers that are 3. A free size is 3 too, or 1 if it is called one.
func argumentsFor(m *ir.Module) (args []ops.Datum) {
	random := rand.New(rand.NewPCG(1, 1))
	for _, param := range m.Entry().Body.Params {
		shape := param.Type.Sizes(3)
		if one := slices.Index(param.Type.Dims, ir.Symbol("one")); one >= 0 {
			shape[one] = 1
		}
		arg := tensor.Zeros(param.Type.DType, shape...)
		fill(arg, func() float64 { return 0.1 + 0.8*random.Float64() })
		fill(arg, func() float32 { return 0.1 + 0.8*random.Float32() })
		fill(arg, func() int32 { return 3 })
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

func run(t testing.TB, m *ir.Module, args []ops.Datum) (results [][]float64) {
	t.Helper()
	data, err := ops.Interpret(t.Context(), m, memory{}, args)
	if err != nil {
		t.Fatal(err, "\n", m)
	}
	for _, result := range data {
		results = append(results, ops.FloatsOf(result.(*tensor.Tensor)))
	}
	return results
}

func prepare(t testing.TB, m *ir.Module) (*autodiff.Function, *ops.Builder) {
	t.Helper()
	f, err := autodiff.Prepare(t.Context(), m, verifying)
	if err != nil {
		t.Fatal(err)
	}
	return f, &ops.Builder{Region: f.Func.Body}
}

func setResults(m *ir.Module, results ...*ir.Value) {
	m.Entry().Body.Results, m.Entry().Outputs = results, nil
	for i := range results {
		m.Entry().Outputs = append(m.Entry().Outputs, fmt.Sprint(i))
	}
}

// withLoss returns a copy of m whose one result weighs every element of m's in another way, and not linearly.
func withLoss(m *ir.Module) *ir.Module {
	m = m.Clone()
	b := &ops.Builder{Region: m.Entry().Body}
	loss := b.Scalar(tensor.Float64, 0)
	for _, y := range b.Region.Results {
		y = b.Cast(b.Flatten(y), tensor.Float64)
		phases := b.Cast(b.Range(b.Int(0), b.SizeOf(y, 0)), tensor.Float64)
		loss = b.Add(loss, b.Reduce(ops.ReduceSum, b.Op(ops.Sin, nil, b.Add(b.Mul(y, b.ScalarLike(y, 0.1)), phases)), b.Int(0), false))
	}
	setResults(m, loss)
	return m
}

// differentiate returns a copy of m that gives the gradient of its results for each float parameter.
func differentiate(t testing.TB, m *ir.Module) *ir.Module {
	t.Helper()
	m = m.Clone()
	_, b := prepare(t, m)
	sources := slices.DeleteFunc(slices.Clone(b.Region.Params), func(v *ir.Value) bool { return !autodiff.IsDifferentiable(v.Type) })
	gradients, err := autodiff.Gradients(b, b.Region.Results, nil, sources)
	if err != nil {
		t.Fatal(err)
	}
	for i, gradient := range gradients {
		if gradient == nil {
			gradients[i] = b.ZerosLike(sources[i])
		}
	}
	if setResults(m, gradients...); ops.Verify(m) != nil {
		t.Fatal(ops.Verify(m), "\n", m)
	}
	return m
}

// specialize runs all the passes on a copy of m.
func specialize(t testing.TB, m *ir.Module, args []ops.Datum) *ir.Module {
	t.Helper()
	var inputs []passes.Input
	for _, arg := range args {
		inputs = append(inputs, passes.Input{Type: ir.TypeOf(arg.(*tensor.Tensor))})
	}
	m = m.Clone()
	warnings, err := passes.Optimize(t.Context(), m, passes.Options{})
	if err == nil && len(warnings) == 0 {
		m, warnings, err = passes.Specialize(t.Context(), m, inputs, passes.Options{})
	}
	if err != nil || len(warnings) > 0 {
		t.Fatal(err, warnings)
	}
	return m
}

// differences returns the central differences of m's one result, for each element of each float argument.
func differences(t testing.TB, m *ir.Module, args []ops.Datum) (slopes [][]float64) {
	for _, arg := range args {
		switch x := arg.(*tensor.Tensor); x.DType() {
		case tensor.Float64:
			slopes = append(slopes, differencesAlong[float64](t, m, args, x, 1e-6))
		case tensor.Float32:
			slopes = append(slopes, differencesAlong[float32](t, m, args, x, 1e-3))
		}
	}
	return slopes
}

func differencesAlong[T float32 | float64](t testing.TB, m *ir.Module, args []ops.Datum, x *tensor.Tensor, step T) []float64 {
	values, _ := tensor.Values[T](x)
	slopes := make([]float64, len(values))
	for i, value := range values {
		values[i] = value + step
		above := run(t, m, args)[0][0]
		values[i] = value - step
		slopes[i] = (above - run(t, m, args)[0][0]) / float64((value+step)-(value-step))
		values[i] = value
	}
	return slopes
}

// near reports whether got is within a share of the largest of want.
func near(got, want [][]float64, share float64) bool {
	largest := 0.0
	for _, x := range slices.Concat(want...) {
		largest = max(largest, math.Abs(x))
	}
	return slices.EqualFunc(got, want, func(got, want []float64) bool {
		return slices.EqualFunc(got, want, func(x, y float64) bool { return math.Abs(x-y) <= share*largest+1e-8 })
	})
}

func count(r *ir.Region, codes ...ir.Opcode) (n int) {
	for op := range r.Walk() {
		if slices.Contains(codes, op.Code) {
			n++
		}
	}
	return n
}
