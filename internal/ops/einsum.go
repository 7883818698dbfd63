package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

func einsumDefs() []Def {
	return onTensors(Def{
		Code: Einsum, Args: Variadic, Infer: inferEinsum, Grad: einsumGrad,
		Eval: kernels{signed: einsum[int64], unsigned: einsum[uint64], floats: einsum[float64], complexes: einsum[complex128]}.by(0),
	})
}

// EinsumLabels returns a label for each axis of an einsum's one or two operands and of its result.
// A named axis has its letter. Those of an ellipsis, which alone may broadcast, have -1, -2, ...
// from its end. It returns false while an operand's rank is unknown.
func EinsumLabels(op *ir.Op) (operands [][]rune, result []rune, ok bool) {
	operands, result, err := parseEinsum(op)
	return operands, result, err == nil && operands != nil
}

const ellipsis = "..."

func parseEinsum(op *ir.Op) (operands [][]rune, result []rune, err error) {
	equation := strings.Join(strings.Fields(op.Attrs.Text("equation")), "")
	left, right, found := strings.Cut(equation, "->")
	terms := strings.Split(left, ",")
	if !found || len(terms) != len(op.Args) || len(terms) > 2 {
		return nil, nil, fault.Invalid("the equation %q must have a term for each of one or two operands, then -> and the result", equation)
	}
	unnamed := 0
	for i, term := range terms {
		t, named := op.Args[i].Type, len(labelsOf(term, 0))
		if t.Unranked && strings.Contains(term, ellipsis) {
			return nil, nil, nil
		}
		labels := labelsOf(term, max(t.Rank()-named, 0))
		if len(labels) > limits.Rank {
			return nil, nil, limits.TooManyAxes(len(labels))
		}
		if len(labels) != ranked(t, named).Rank() || slices.Contains(labels, '.') {
			return nil, nil, fault.Invalid("the term %q of %q does not fit %v", term, equation, t)
		}
		operands, unnamed = append(operands, labels), max(unnamed, len(labels)-named)
	}
	result = labelsOf(right, unnamed)
	given := slices.Concat(operands...)
	return operands, result, cmp.Or(
		want(unnamed == 0 || strings.Contains(right, ellipsis), "the result of %q needs an ellipsis", equation),
		want(!slices.ContainsFunc(result, func(label rune) bool { return !slices.Contains(given, label) }),
			"the result of %q has a label that no operand has", equation),
	)
}

// labelsOf spells out a term whose ellipsis, if it has one, stands for that many axes.
func labelsOf(term string, unnamed int) []rune {
	before, after, found := strings.Cut(term, ellipsis)
	labels := []rune(before)
	for back := unnamed; found && back > 0; back-- {
		labels = append(labels, rune(-back))
	}
	return append(labels, []rune(after)...)
}

func inferEinsum(op *ir.Op) ([]ir.Type, error) {
	operands, result, err := parseEinsum(op)
	if err != nil {
		return nil, err
	}
	dtype := op.Args[0].Type.DType
	if err := cmp.Or(wantClass("the operands", op.Args[0], numberClass), wantSameDType(op.Args...)); err != nil || operands == nil {
		return []ir.Type{ir.Unranked(dtype)}, err
	}
	sizes := map[rune]ir.Dim{}
	for i, labels := range operands {
		for axis, label := range labels {
			size, ok := op.Args[i].Type.Dim(axis), true
			if earlier, seen := sizes[label]; seen {
				size, ok = joinLabel(label, earlier, size)
			}
			if !ok {
				return nil, fault.Invalid("the sizes of %v do not agree as %q needs", ir.Types(op.Args), op.Attrs.Text("equation"))
			}
			sizes[label] = size
		}
	}
	dims := make([]ir.Dim, len(result))
	mapInto(dims, result, func(label rune) ir.Dim { return sizes[label] })
	return one(ir.Shaped(dtype, dims...))
}

// joinLabel returns the size of a label that two axes have.
func joinLabel(label rune, d, e ir.Dim) (ir.Dim, bool) {
	if label >= 0 {
		return d.Merge(e)
	}
	if dims, ok := broadcastDims([]ir.Dim{d}, []ir.Dim{e}); ok {
		return dims[0], true
	}
	return d, false
}

// A labelLoop runs over one label, and steps through the two operands and the result.
type labelLoop struct {
	label rune
	size  int
	steps [3]int
}

func (l labelLoop) longestStep() int { return slices.Max(l.steps[:]) }

func einsum[W wideNumber](c *Call) error {
	operands, result, _ := EinsumLabels(c.Op)
	var loops []labelLoop
	addLoops := func(role int, labels []rune, shape []int) {
		for axis, stride := range stridesOf(shape) {
			if shape[axis] == 1 {
				continue
			}
			i := slices.IndexFunc(loops, func(loop labelLoop) bool { return loop.label == labels[axis] })
			if i < 0 {
				i, loops = len(loops), append(loops, labelLoop{label: labels[axis], size: shape[axis]})
			}
			loops[i].steps[role] += stride
		}
	}
	factors, sums := [2][]W{1: {1}}, make([]W, c.Out(0).Len())
	for i, labels := range operands {
		factors[i] = widen[W](c.In(i))
		addLoops(i, labels, c.In(i).Shape())
	}
	addLoops(2, result, c.Out(0).Shape())
	slices.SortStableFunc(loops, func(a, b labelLoop) int { return b.longestStep() - a.longestStep() }) // Inner loops stay in the cache.
	if len(factors[0]) > 0 && len(factors[1]) > 0 {
		if err := contract(c, sums, factors[0], factors[1], loops); err != nil {
			return err
		}
	}
	narrow(c.Out(0), sums)
	return nil
}

func contract[W wideNumber](c *Call, sums, a, b []W, loops []labelLoop) error {
	if len(loops) == 0 {
		sums[0] += a[0] * b[0]
		return nil
	}
	aStep, bStep, sumStep := loops[0].steps[0], loops[0].steps[1], loops[0].steps[2]
	if len(loops) == 1 {
		for i := range loops[0].size {
			sums[i*sumStep] += a[i*aStep] * b[i*bStep]
		}
		return c.tick(loops[0].size)
	}
	for i := range loops[0].size {
		if err := contract(c, sums[i*sumStep:], a[i*aStep:], b[i*bStep:], loops[1:]); err != nil {
			return err
		}
	}
	return nil
}
