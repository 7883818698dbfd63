package builtin

import (
	"math"
	"math/bits"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// windowReductions is in the order of the format's ReduceWindowFunction, which counts from 1.
var windowReductions = []ir.Opcode{ops.Add, ops.Mul, ops.Minimum, ops.Maximum, ops.And, ops.Or}

// reducePaddedWindows fills the padding, and the gaps of a dilated input, with the initial value.
func reducePaddedWindows(n *Node) *ir.Value {
	window, combine := n.Options.Ints("window_dimensions"), n.bodyOp("body_subgraph_index")
	if n.Err() != nil || !slices.Contains(windowReductions, combine) {
		return n.Invalid("its body must be one sum, product, minimum, maximum, conjunction or disjunction, as in LiteRT")
	}
	steps := func(option string) []int {
		if given := n.Options.Ints(option); len(given) > 0 {
			return given
		}
		return slices.Repeat([]int{1}, len(window))
	}
	x, initial, gaps := n.EnsureRank(n.In(0), len(window)), n.scalar(1), steps("base_dilations")
	if n.wantSteps("base dilations", gaps, len(window)); slices.ContainsFunc(gaps, func(step int) bool { return step > 1 }) {
		x = n.dilated(x, n.Ints(gaps...), initial)
	}
	if padding := n.Options.Ints("padding"); slices.ContainsFunc(padding, func(size int) bool { return size != 0 }) {
		pairs := n.Reshape(n.Ints(padding...), n.Ints(len(window), 2))
		x = n.padOrCrop(x, n.Gather(pairs, n.Int(0), 1), n.Gather(pairs, n.Int(1), 1), initial)
	}
	return n.reduceWindows(combine, x, initial, window, steps("window_strides"), steps("window_dilations"))
}

// reduceGivenWindows is the older op, whose inputs describe the window.
func reduceGivenWindows(n *Node) *ir.Value {
	function := n.Options.Int("reduce_function")
	if function < 1 || function > len(windowReductions) {
		return n.Invalid("it has no reduce_function %d", function)
	}
	steps := func(input int) []int {
		given, known := ops.KnownInts(n.In(input))
		if !known {
			n.Refuse("its window, strides and dilations must be constants")
		}
		return given
	}
	window := steps(2)
	return n.reduceWindows(windowReductions[function-1], n.EnsureRank(n.In(0), len(window)), n.scalar(1), window, steps(3), steps(4))
}

// wantSteps also keeps the product of any two from overflowing.
func (n *Node) wantSteps(name string, steps []int, count int) {
	if len(steps) != count || slices.ContainsFunc(steps, func(step int) bool { return step < 1 || step > math.MaxInt32 }) {
		n.Invalid("its %s %v must be %d numbers from 1 to %d", name, steps, count, math.MaxInt32)
	}
}

func (n *Node) reduceWindows(combine ir.Opcode, x, initial *ir.Value, window, strides, dilations []int) *ir.Value {
	n.wantSteps("window", window, len(window))
	n.wantSteps("strides", strides, len(window))
	n.wantSteps("dilations", dilations, len(window))
	for axis := 0; axis < len(window) && n.Err() == nil; axis++ {
		x = n.sliceAlong(n.reduceRuns(combine, x, axis, window[axis], dilations[axis]), axis, 0, math.MaxInt, strides[axis])
	}
	return n.Op(combine, nil, initial, x)
}

// reduceRuns combines each run of count elements, a step apart along an axis. It doubles the runs'
// length as it goes, because JAX writes a cumulative sum as a window that is as long as the axis.
func (n *Node) reduceRuns(combine ir.Opcode, x *ir.Value, axis, count, step int) *ir.Value {
	runs, length := x, 1
	extend := func(by *ir.Value, added int) {
		runs = n.Op(combine, nil, n.sliceAlong(runs, axis, 0, -added*step, 1), n.sliceAlong(by, axis, length*step, math.MaxInt, 1))
		length += added
	}
	for bit := bits.Len(uint(count)) - 2; bit >= 0; bit-- {
		if extend(runs, length); count>>bit&1 == 1 {
			extend(x, 1)
		}
	}
	return runs
}

// sliceAlong returns Python's x[begin:end:stride] along one axis.
func (n *Node) sliceAlong(x *ir.Value, axis, begin, end, stride int) *ir.Value {
	after := func(earlier, last int) *ir.Value { return n.Ints(append(slices.Repeat([]int{earlier}, axis), last)...) }
	return n.Op(ops.StridedSlice, nil, x, after(0, begin), after(math.MaxInt, end), after(1, stride))
}
