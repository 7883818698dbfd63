package passes

import (
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// foldScales merges chains of constant scales and shifts, and takes scales into the weights of the
// convolution or the matmul beside them. What is left of a batch norm is one bias. This changes
// roundings, so it keeps away from values where the last bit can make a whole step.
func foldScales(j *job) (bool, error) {
	stepped := steppedValues(j.module)
	return j.peepholes(func(p *peephole, op *ir.Op) *ir.Value {
		if dtype := op.Result().Type.DType; dtype != tensor.Float32 && dtype != tensor.Float64 || stepped[op.Result()] {
			return nil
		}
		switch op.Code {
		case ops.Add:
			if x, shift := withConstant(op); x != nil {
				return mergeShift(p, x, shift)
			}
		case ops.Mul:
			if x, scale := withConstant(op); x != nil {
				return mergeScale(p, x, scale)
			}
		case ops.Sub:
			return subtractByAdding(p, op.Args[0], op.Args[1])
		case ops.Div:
			return divideByMultiplying(p, op.Args[0], op.Args[1])
		case ops.Pow:
			return raiseByMultiplying(p, op.Args[0], op.Args[1])
		case ops.Conv, ops.MatMul:
			return takeInputScale(p, op)
		}
		return nil
	})
}

// steppedValues returns the values that reach an op with a step in it, such as a floor or a
// comparison, with no long sum between that rounds in an order of its own anyway.
func steppedValues(m *ir.Module) map[*ir.Value]bool {
	stepped := map[*ir.Value]bool{}
	isStepped := func(v *ir.Value) bool { return stepped[v] }
	mark := func(values []*ir.Value) {
		for _, v := range values {
			stepped[v] = true
		}
	}
	for _, f := range m.Funcs {
		for _, op := range slices.Backward(slices.Collect(f.Body.Walk())) {
			if !hasSteps(op) && (slices.Contains(linear, op.Code) || !slices.ContainsFunc(op.Results, isStepped)) {
				continue
			}
			if op.Code != ops.ShapeOf {
				mark(op.Args)
			}
			for _, r := range op.Regions {
				for v := range r.Values() {
					stepped[v] = true
				}
				mark(r.Captures())
			}
		}
	}
	return stepped
}

func hasSteps(op *ir.Op) bool {
	switch op.Code {
	case ops.Floor, ops.Ceil, ops.Round, ops.Sign, ops.FloorMod, ops.Remainder, ops.Bitcast, ops.Quantize, ops.FakeQuant:
		return true
	}
	if !ops.Lookup(op.Code).Elementwise || !op.Args[0].Type.DType.IsFloat() || op.Result().Type.DType.IsFloat() {
		return false
	}
	return len(op.Args) != 2 || !isFilledWith(op.Args[1], 0) // An activation tests the sign, but has no step.
}

const (
	// Scales within this factor of 1 cannot make their product, or weights, overflow or vanish.
	maxScale = 1 << 40
	// A greater shift is there to cancel or to round, and merging it would lose digits.
	maxShift = 1 << 8
)

func isScale(c *ir.Value) bool {
	return isEvery(c, func(x float64) bool { return x == 0 || 1.0/maxScale <= math.Abs(x) && math.Abs(x) <= maxScale })
}

func isShift(c *ir.Value) bool {
	return isEvery(c, func(x float64) bool { return math.Abs(x) <= maxShift })
}

// nested reports whether combining two constants gives one no larger than both.
func nested(c, d *ir.Value) bool { return fitsInto(c.Type, d.Type) || fitsInto(d.Type, c.Type) }

// mergeShift returns x + shift in no more ops than x took, or nil.
func mergeShift(p *peephole, x, shift *ir.Value) *ir.Value {
	if y, first := withConstant(p.sole(x, ops.Add)); y != nil && nested(first, shift) {
		if unreshaped(y).From(linear...) != nil || isShift(first) && isShift(shift) {
			return p.Add(y, p.fold(ops.Add, first, shift))
		}
	}
	return nil
}

// mergeScale returns x × scale in no more ops than x took, or nil.
func mergeScale(p *peephole, x, scale *ir.Value) *ir.Value {
	if p.uses[x] > 1 || x.From(ops.Mul, ops.Add, ops.Reshape, ops.ExpandDims, ops.Squeeze, ops.Conv, ops.MatMul) == nil || !isScale(scale) {
		return nil
	}
	if y, first := withConstant(x.From(ops.Mul)); y != nil && nested(first, scale) && isScale(first) {
		if product := p.fold(ops.Mul, first, scale); isScale(product) {
			return p.Mul(y, product)
		}
	}
	return scaleWeights(p, x, scale, maxBetween)
}

// maxBetween is how many shifts and reshapes may lie between weights and their scale.
const maxBetween = 4

// scaleWeights returns x × scale if the weights that x comes from can take the scale, or nil.
func scaleWeights(p *peephole, x, scale *ir.Value, steps int) *ir.Value {
	if steps < 0 || !fitsInto(scale.Type, x.Type) {
		return nil
	}
	if op := p.sole(x, linear...); op != nil {
		return scaleOutputs(p, op, scale)
	}
	if y, shift := withConstant(p.sole(x, ops.Add)); y != nil && nested(shift, scale) {
		if scaled := scaleWeights(p, y, scale, steps-1); scaled != nil {
			return p.like(x.Def, scaled, p.fold(ops.Mul, shift, scale))
		}
	}
	if op := p.sole(x, reshapes...); op != nil {
		if row := asRow(p, scale, x.Type, op.Args[0].Type.Dim(-1)); row != nil {
			if scaled := scaleWeights(p, op.Args[0], row, steps-1); scaled != nil {
				return p.likeWith(op, op.Attrs, scaled)
			}
		}
	}
	return nil
}

// asRow returns what c is for each run of length elements of t, if all runs get the same, or nil.
func asRow(p *peephole, c *ir.Value, t ir.Type, length ir.Dim) *ir.Value {
	if countOf(c.Type) == 1 {
		return p.reshape(c)
	}
	if !c.Type.Count().Same(length) {
		return nil
	}
	first := slices.IndexFunc(c.Type.Dims, func(d ir.Dim) bool { return !d.Is(1) })
	if varying := c.Type.Dims[first:]; !slices.Equal(varying, t.Dims[t.Rank()-len(varying):]) {
		return nil
	}
	return p.reshape(c, countOf(c.Type))
}

// ownWeights returns the weights of a convolution or a matmul, unless a scaled copy would stand beside them.
func ownWeights(p *peephole, op *ir.Op) *ir.Value {
	if w := op.Args[1]; w.Constant != nil && w.Type.Quant == nil && (p.uses[w] <= 1 || countOf(w.Type) <= maxSmall) {
		return w
	}
	return nil
}

// withWeights returns op on x and on weights times scale, or nil if those would be computed in each run.
func withWeights(p *peephole, op *ir.Op, x, weights, scale *ir.Value) *ir.Value {
	if scaled := p.fold(ops.Mul, weights, scale); scaled.Constant != nil {
		return p.like(op, x, scaled)
	}
	return nil
}

// perChannel returns c as a vector, if it varies along its last axis alone, or nil.
func perChannel(p *peephole, c *ir.Value) *ir.Value {
	if count := countOf(c.Type); count == 1 || c.Type.Dim(-1).Is(count) {
		return p.reshape(c, count)
	}
	return nil
}

func scaleOutputs(p *peephole, op *ir.Op, scale *ir.Value) *ir.Value {
	weights, scale := ownWeights(p, op), perChannel(p, scale)
	if weights == nil || scale == nil {
		return nil
	}
	if op.Attrs.Bool("transpose_b") {
		scale = p.reshape(scale, countOf(scale.Type), 1)
	}
	return withWeights(p, op, op.Args[0], weights, scale)
}

// takeInputScale folds a scale before op into its weights. Padding is zeros, which no scale changes.
func takeInputScale(p *peephole, op *ir.Op) *ir.Value {
	x, scale := withConstant(p.sole(op.Args[0], ops.Mul))
	weights := ownWeights(p, op)
	if x == nil || weights == nil || op.Attrs.Bool("transpose_a") || !fitsInto(scale.Type, x.Type) || !isScale(scale) {
		return nil
	}
	if scale = perChannel(p, scale); scale == nil {
		return nil
	}
	switch channels := countOf(scale.Type); {
	case channels == 1 || op.Attrs.Bool("transpose_b"):
	case weights.Type.Dim(-2).Is(channels):
		scale = p.reshape(scale, channels, 1)
	case !weights.Type.Dim(-2).Is(1) || !weights.Type.Dim(-1).Is(channels): // Of the grouped ones, only depthwise.
		return nil
	}
	return withWeights(p, op, x, weights, scale)
}

func subtractByAdding(p *peephole, x, c *ir.Value) *ir.Value {
	if c.Constant == nil || countOf(c.Type) > maxInspected {
		return nil
	}
	shift := p.fold(ops.Neg, c)
	if merged := mergeShift(p, x, shift); merged != nil {
		return merged
	}
	return p.Add(x, shift)
}

func divideByMultiplying(p *peephole, x, c *ir.Value) *ir.Value {
	if c.Constant == nil || countOf(c.Type) > maxInspected {
		return nil
	}
	scale := p.fold(ops.Reciprocal, c)
	if !isScale(c) || !isScale(scale) {
		return nil
	}
	if merged := mergeScale(p, x, scale); merged != nil {
		return merged
	}
	return p.Mul(x, scale)
}

func raiseByMultiplying(p *peephole, x, exponent *ir.Value) *ir.Value {
	switch {
	case !fitsInto(exponent.Type, x.Type):
	case isFilledWith(exponent, 2):
		return p.Mul(x, x)
	case isFilledWith(exponent, 3):
		return p.Mul(p.Mul(x, x), x)
	}
	return nil
}
