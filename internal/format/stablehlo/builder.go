package stablehlo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// maxLiteral is the most elements of a constant that stays in the text under PassWeights. XLA
// simplifies what it can see.
const maxLiteral = 64

// A builder writes the ops of a program.
type builder struct {
	Options
	program    *Program
	text       *strings.Builder // Of the innermost open region.
	depth      int
	named      int
	values     map[*ir.Value]value
	constants  map[*ir.Constant]value
	decidesTie map[*ir.Op]bool
	current    *ir.Op
	failure    value // The number of the first check that has failed so far.
}

func newBuilder(p *Program, options Options) *builder {
	return &builder{
		Options: options, program: p, text: &strings.Builder{}, depth: 2,
		values: map[*ir.Value]value{}, constants: map[*ir.Constant]value{}, decidesTie: map[*ir.Op]bool{},
	}
}

// A refusal is why an op cannot be printed. Rules panic with it, and build recovers it.
type refusal struct {
	op     *ir.Op
	reason string
}

func (r refusal) Error() string { return r.reason }

// explain gives the reason as it concerns op, which may only hold the op at fault.
func (r refusal) explain(op *ir.Op) string {
	if r.op == op || r.op == nil {
		return r.reason
	}
	return fmt.Sprintf("it holds a %s, and %s", r.op.Code, r.reason)
}

func (b *builder) refuse(format string, args ...any) {
	panic(refusal{b.current, fmt.Sprintf(format, args...)})
}

// maxTable bounds a constant whose length follows from a shape alone, which a small file can state at will.
const maxTable = 1 << 24

// checkTable refuses the op if it needs such a constant, with too many elements.
func (b *builder) checkTable(shape ...int) {
	if count, fits := limits.Product(shape...); !fits || count > maxTable {
		b.refuse("its sizes call for a table of over %d elements", maxTable)
	}
}

func (b *builder) catchRefusal(err *error) {
	switch cause := recover().(type) {
	case nil:
	case refusal:
		if *err = fault.Unsupported("%w", cause); cause.op != nil {
			*err = cause.op.Blame(*err)
		}
	default:
		panic(cause)
	}
}

func (b *builder) typeOf(v *ir.Value) typ {
	switch {
	case v.Type.Kind != ir.Tensor || v.Type.DType == tensor.String:
		b.refuse("StableHLO has no type for %v", v.Type)
	case !v.Type.IsStatic():
		b.refuse("the shape of %v depends on data", v.Type)
	}
	return typ{v.Type.DType, v.Type.Shape()}
}

func (b *builder) valueOf(v *ir.Value) value {
	if known, ok := b.values[v]; ok {
		return known
	}
	b.typeOf(v)
	return b.constant(v.Constant)
}

// lower writes the ops of r, and returns its results. Constants wait for their first use.
func (b *builder) lower(r *ir.Region) []value {
	outer := b.current
	b.markTies(r)
	for _, op := range r.Ops {
		if b.current = op; op.Code != ops.Const {
			for i, result := range (node{b, op}).lower() {
				b.values[op.Results[i]] = result
			}
		}
	}
	b.current = outer
	return mapped(r.Results, b.valueOf)
}

func (b *builder) fresh(t typ) value {
	b.named++
	return value{fmt.Sprintf("%%%d", b.named), t}
}

// op writes an op with one result and no region.
func (b *builder) op(name string, result typ, args []value, attrs ...string) value {
	return b.opWithRegions(name, []typ{result}, args, nil, attrs...)[0]
}

// opWithRegions writes any op. A name without a dialect is StableHLO's.
func (b *builder) opWithRegions(name string, resultTypes []typ, args []value, regions []string, attrs ...string) []value {
	if !strings.Contains(name, ".") {
		name = "stablehlo." + name
	}
	results := mapped(resultTypes, b.fresh)
	b.text.WriteString(b.indent())
	if len(results) > 0 {
		b.text.WriteString(names(results) + " = ")
	}
	fmt.Fprintf(b.text, "%q(%s)", name, names(args))
	if len(regions) > 0 {
		fmt.Fprintf(b.text, " (%s)", strings.Join(regions, ", "))
	}
	if len(attrs) > 0 {
		fmt.Fprintf(b.text, " {%s}", strings.Join(attrs, ", "))
	}
	fmt.Fprintf(b.text, " : (%s) -> (%s)", types(args), types(results))
	if b.current != nil && b.current.Source != "" {
		fmt.Fprintf(b.text, " loc(%s)", quote(b.current.Source))
	}
	b.text.WriteByte('\n')
	return results
}

func (b *builder) indent() string { return strings.Repeat("  ", b.depth) }

// region returns the text of a region whose ops and results come from body.
func (b *builder) region(paramTypes []typ, body func(params []value) []value) string {
	outer, params := b.text, mapped(paramTypes, b.fresh)
	b.text = &strings.Builder{}
	b.text.WriteString("{\n")
	if len(params) > 0 {
		fmt.Fprintf(b.text, "%s^bb0(%s):\n", b.indent(), join(params, func(v value) string { return v.name + ": " + v.String() }))
	}
	b.depth++
	b.opWithRegions("return", nil, body(params), nil)
	b.depth--
	text := b.text.String() + b.indent() + "}"
	b.text = outer
	return text
}

// combiner returns the region that combines two scalars.
func (b *builder) combiner(dtype tensor.DType, combine func(x, y value) value) []string {
	return []string{b.region([]typ{{dtype: dtype}, {dtype: dtype}}, func(p []value) []value { return []value{combine(p[0], p[1])} })}
}

// constant returns c, which is defined where every region sees it.
func (b *builder) constant(c *ir.Constant) value {
	t := typ{c.Type.DType, c.Type.Shape()}
	v, ok := b.constants[c]
	switch {
	case ok:
	case b.PassWeights && t.count() > maxLiteral:
		v = value{fmt.Sprintf("%%arg%d", len(b.program.Params)), t}
		b.program.Params, b.program.Weights = append(b.program.Params, Port{value: v}), append(b.program.Weights, c)
	default:
		if t.dtype == tensor.Bool { // MLIR's releases disagree on how they pack bools.
			t.dtype = tensor.Uint8
		}
		v = b.fresh(t)
		b.program.literals = append(b.program.literals, literal{v, c})
	}
	b.constants[c] = v
	return b.convert(v, c.Type.DType)
}

func (b *builder) tensor(t *tensor.Tensor) value { return b.constant(ir.NewConstant(t)) }

func (b *builder) intVector(ns []int) value {
	return b.tensor(tensor.Of(mapped(ns, func(n int) int64 { return int64(n) })))
}

// check makes the run fail unless all of a condition holds.
func (b *builder) check(holds value, format string, args ...any) {
	b.program.Checks = append(b.program.Checks, b.current.Blame(fault.Invalid(format, args...)))
	number := b.scalar(tensor.Int32, float64(len(b.program.Checks)))
	isFirst := b.apply("and", b.apply("not", b.all(holds, intmath.Series(0, holds.rank())...)), b.isFine())
	b.failure = b.choose(isFirst, number, b.failure)
}

func (b *builder) isFine() value { return b.compare("EQ", b.failure, b.like(b.failure, 0)) }

// A node is the op that a rule lowers.
type node struct {
	*builder
	*ir.Op
}

func (n node) in(i int) value { return n.valueOf(n.Args[i]) }
func (n node) out() typ       { return n.typeOf(n.Result()) }

// ints returns an argument that must be known when the program is compiled.
func (n node) ints(i int) []int {
	ints, ok := ops.KnownInts(n.Args[i])
	if !ok {
		n.refuse("argument %d is not a constant", i)
	}
	return ints
}

// axes returns an argument that lists axes of a tensor of that rank, counted from the start.
func (n node) axes(i, rank int) []int {
	return mapped(n.ints(i), func(axis int) int {
		if axis < -rank || axis >= rank {
			n.refuse("there is no axis %d", axis)
		}
		return (axis + rank) % rank
	})
}

func (n node) axis(i, rank int) int { return n.axes(i, rank)[0] }

// alwaysPasses reports whether argument i is a constant whose elements all pass a test.
func (n node) alwaysPasses(i int, test func(int) bool) bool {
	c := n.Args[i].Constant
	return c != nil && !slices.ContainsFunc(intsOf(c.Tensor()), func(element int) bool { return !test(element) })
}
