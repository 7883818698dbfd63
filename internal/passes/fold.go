package passes

import (
	"context"
	"math"
	"slices"
	"weak"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// maxSmall is the most elements of a constant that is computed at once, and compared by its contents.
const maxSmall = 4096

// fold replaces ops whose results are known by constants.
func fold(j *job) (bool, error) {
	return propagate(j, func(op *ir.Op) (replacement []*ir.Op) {
		for i, c := range j.folder.results(op) {
			replacement = append(replacement, defineConstant(op.Results[i], c))
		}
		return replacement
	})
}

// defineConstant returns a new op that defines v as c.
func defineConstant(v *ir.Value, c *ir.Constant) *ir.Op {
	op := &ir.Op{Code: ops.Const, Attrs: constantAttrs(c, v.Type), Results: []*ir.Value{v}, Source: v.Def.Source}
	*v = ir.Value{Type: v.Type.WithDims(c.Type.Dims...), Def: op, Constant: c}
	return op
}

// constantAttrs returns the attributes of the constant c, quantized as t is.
func constantAttrs(c *ir.Constant, t ir.Type) ir.Attrs {
	if t.Quant == nil {
		return ir.Attrs{"value": c}
	}
	return ir.Attrs{"value": c, "types": []ir.Type{t}}
}

type folder struct {
	ctx        context.Context
	shapesOnly bool
	growth     int // How much of limits.FoldGrowth is spent.
	// spent has how many elements have been folded from each large constant. Up to its own size they
	// are no growth, since they take its place.
	spent map[weak.Pointer[ir.Constant]]int
	text  int64 // The bytes that folds have taken to make strings.
}

func newFolder(j *job) *folder {
	return &folder{ctx: j.ctx, shapesOnly: j.stage == canonical, spent: map[weak.Pointer[ir.Constant]]int{}}
}

// results returns the value of each result of op, or nil if op is better left to run.
func (f *folder) results(op *ir.Op) []*ir.Constant {
	def := ops.Lookup(op.Code)
	if op.Code == ops.Const || def.Effect != ops.Pure || len(op.Regions) > 0 || len(op.Results) == 0 {
		return nil
	}
	if c := followed(op); c != nil {
		return []*ir.Constant{c}
	}
	if op.Code == ops.Annotate && len(ops.ShardingOf(op).Tiles) > 0 { // The devices will each hold a part of these weights.
		return nil
	}
	if slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return v.Constant == nil }) ||
		slices.ContainsFunc(op.Results, f.keeps) {
		return nil
	}
	if len(op.Args) > limits.Operands || ops.ScratchOf(op) > limits.FoldScratch { // Each borrowed argument takes some stack.
		return nil
	}
	if size := countOf(op.Result().Type); len(op.Results) == 1 && size > maxSmall {
		if slices.Contains(reshapes, op.Code) {
			return []*ir.Constant{view(op)}
		}
		if def.Total && op.Result().Type.DType != tensor.String && canDefer(op, size) {
			if !f.affords(op, size) {
				return nil
			}
			return []*ir.Constant{deferred(op)}
		}
	}
	return f.evaluate(op)
}

// keeps reports whether v must not become a constant at this stage.
func (f *folder) keeps(v *ir.Value) bool {
	t := v.Type
	return t.Kind != ir.Tensor ||
		f.shapesOnly && (t.DType.IsFloat() || t.DType.IsComplex() || t.Quant != nil || countOf(t) > maxSmall)
}

// affords reports whether op may become constants of this many elements, and charges for them.
// A broadcast or a tile stays an op, which is far smaller than its result.
func (f *folder) affords(op *ir.Op, size int) bool {
	sum, growth := 0, size
	for _, arg := range op.Args {
		sum = min(sum+min(countOf(arg.Type), limits.FoldedElements), limits.FoldedElements)
	}
	if size > max(sum, maxSmall) || size > limits.FoldScratch/op.Result().Type.ElementSize() {
		return false
	}
	for _, arg := range op.Args {
		if count := countOf(arg.Type); count > maxSmall {
			key := weak.Make(arg.Constant) // A chain of folds must not keep each step alive.
			share := min(count-f.spent[key], growth)
			f.spent[key], growth = f.spent[key]+share, growth-share
		}
	}
	if f.growth+growth > limits.FoldGrowth {
		return false
	}
	f.growth += growth
	return true
}

// A foldBudget bounds the scratch memory of one fold, together with the text of all the earlier ones.
type foldBudget struct{ used *int64 }

// budgetFor returns the budget of op's evaluation. What it takes to make strings may stay in them.
func (f *folder) budgetFor(op *ir.Op) foldBudget {
	if slices.ContainsFunc(op.Results, func(v *ir.Value) bool { return v.Type.DType == tensor.String }) {
		return foldBudget{&f.text}
	}
	return foldBudget{new(f.text)}
}

func (b foldBudget) Reserve(size int64) error {
	if size > limits.FoldScratch-*b.used {
		return errNoRoom
	}
	*b.used += size
	return nil
}

func (foldBudget) Release(int64) {}

// evaluate computes op now. If that fails, op stays to fail in the runs that reach it.
func (f *folder) evaluate(op *ir.Op) (constants []*ir.Constant) {
	if slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return countOf(v.Type) > limits.FoldedElements }) {
		return nil
	}
	room := func(size int) bool { return f.affords(op, size) }
	results, err := compute(sandbox{ctx: f.ctx, room: room, budget: f.budgetFor(op)}, op, nil)
	if err != nil {
		return nil
	}
	for i, result := range results {
		t := result.(*tensor.Tensor)
		if !op.Results[i].Type.Admits(t) || ops.TextBytes(t) > limits.FoldScratch {
			return nil
		}
		constants = append(constants, ir.NewConstant(t))
	}
	return constants
}

// compute evaluates op, borrowing each of its constant arguments that is not yet among args.
func compute(runtime ops.Runtime, op *ir.Op, args []ops.Datum) (results []ops.Datum, err error) {
	if len(args) == len(op.Args) {
		return ops.Evaluate(runtime, op, args)
	}
	op.Args[len(args)].Constant.Borrow(func(t *tensor.Tensor) {
		results, err = compute(runtime, op, append(args, t))
	})
	return results, err
}

// A sandbox is the runtime of a pure op without regions, which asks only for these things.
type sandbox struct {
	ops.Runtime
	ctx    context.Context
	room   func(size int) bool
	budget ops.Budget
}

var errNoRoom = fault.Limit("the result is too large to fold")

func (s sandbox) Budget() ops.Budget       { return s.budget }
func (s sandbox) Context() context.Context { return s.ctx }

func (s sandbox) Allocate(dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	if size, ok := ir.Product(ir.Sizes(shape...)).Int(); !ok || !s.room(size) {
		return nil, errNoRoom
	}
	t := tensor.Zeros(dtype, shape...)
	return t, t.Err()
}

// followed returns op's one result if inference knows each element, whatever it knows of the arguments.
func followed(op *ir.Op) *ir.Constant {
	v := op.Result()
	if v.Elements == nil || len(op.Results) > 1 || !v.Type.IsStatic() {
		return nil
	}
	ints, ok := ir.Ints(v.Elements)
	if !ok {
		return nil
	}
	if v.Type.DType == tensor.Int64 {
		return integers[int64](ints, v.Type)
	}
	return integers[int32](ints, v.Type)
}

// integers returns ints as a constant of type t, or nil if one does not fit.
func integers[T int32 | int64](ints []int, t ir.Type) *ir.Constant {
	values := make([]T, len(ints))
	for i, n := range ints {
		if values[i] = T(n); int(values[i]) != n {
			return nil
		}
	}
	return ir.NewConstant(tensor.Of(values).Reshape(t.Shape()...))
}

// countOf returns the number of elements of a static type, and 0 for any other.
func countOf(t ir.Type) int {
	if !t.IsStatic() {
		return 0
	}
	if count, ok := t.Count().Int(); ok {
		return count
	}
	return math.MaxInt
}
