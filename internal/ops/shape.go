package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
)

// BroadcastShape is (a, b): the shape that two shapes broadcast to.
const BroadcastShape ir.Opcode = "broadcast_shape"

// shapeDefs holds the ops that read or change a shape and leave the elements in their order.
func shapeDefs() []Def {
	return onTensors(
		shapeOfDef().noGrad(discrete),
		broadcastShapeDef().noGrad(discrete),
		ensureShapeDef().withGrad(passGrad),
		reshaping(Reshape, 2, inferReshape),
		reshaping(ExpandDims, 2, inferExpandDims),
		reshaping(Squeeze, 1, inferSqueeze),
	)
}

func shapeOfDef() Def {
	return Def{
		Code: ShapeOf, Args: 1, Total: true,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			x, dtype := op.Args[0].Type, op.Attrs.DType("dtype")
			if !dtype.IsInteger() {
				return nil, fault.Invalid("a shape cannot have the dtype %v", dtype)
			}
			if x.Unranked {
				return one(ir.OfRank(dtype, 1))
			}
			_, highest := extremes[uint64](dtype)
			for _, d := range x.Dims {
				if size, _ := d.Int(); d.IsConstant() && uint64(size) > highest {
					return nil, fault.Invalid("the shape of %v does not fit in %v", x, dtype)
				}
			}
			return one(ir.Static(dtype, x.Rank()))
		},
		Follow: func(op *ir.Op) []ir.Dim { return op.Args[0].Type.Dims },
		Eval: func(c *Call) error {
			setInts(c.Out(0), c.In(0).Shape())
			return nil
		},
	}
}

func broadcastShapeDef() Def {
	return Def{
		Code: BroadcastShape, Args: 2,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			shape, err := jointShape(op)
			if shape == nil {
				return []ir.Type{ir.OfRank(op.Args[0].Type.DType, 1)}, err
			}
			return one(ir.Static(op.Args[0].Type.DType, len(shape)))
		},
		Follow: func(op *ir.Op) []ir.Dim {
			shape, _ := jointShape(op)
			return shape
		},
		Eval: func(c *Call) error {
			shape, err := jointShape(c.Op)
			sizes, _ := ir.Ints(shape)
			setInts(c.Out(0), sizes)
			return err
		},
	}
}

// jointShape broadcasts the shapes that op's arguments hold. It returns nil if their lengths are unknown.
func jointShape(op *ir.Op) ([]ir.Dim, error) {
	a, aKnown, aErr := listOf("the first shape", op.Args[0])
	b, bKnown, bErr := listOf("the second shape", op.Args[1])
	if err := cmp.Or(aErr, bErr, wantSameDType(op.Args...)); err != nil || !aKnown || !bKnown {
		return nil, err
	}
	shape, ok := broadcastDims(a, b)
	if !ok {
		return nil, fault.Invalid("the shapes %v and %v do not broadcast together", a, b)
	}
	return append([]ir.Dim{}, shape...), nil
}

func ensureShapeDef() Def {
	return reshaping(EnsureShape, 1, func(op *ir.Op) ([]ir.Type, error) {
		x, types := op.Args[0].Type, op.Attrs.Types("types")
		if len(types) != 1 {
			return nil, fault.Invalid("it needs one type as its attribute types")
		}
		t, ok := x.Merge(types[0])
		return []ir.Type{t}, want(ok, "the tensor must be %v, but is %v", types[0], x)
	})
}

// reshaping defines an op that gives its first argument the shape that the others decide.
func reshaping(code ir.Opcode, args int, rule typeRule) Def {
	return Def{Code: code, Args: args, Infer: rule, Follow: followSame, Eval: copyFirst, Grad: reshapeGrad, Shard: shardReshape, ShapeArgs: intmath.Series(1, args-1), Total: true}
}

func inferReshape(op *ir.Op) ([]ir.Type, error) {
	x := op.Args[0].Type
	shape, known, err := listOf("the shape", op.Args[1])
	if !known {
		return []ir.Type{withRank(x, -1)}, err
	}
	mismatch := func() ([]ir.Type, error) {
		return nil, fault.Invalid("%v cannot be reshaped to %v", x, shape)
	}
	dims := slices.Clone(shape)
	if open := slices.Index(dims, ir.Size(-1)); open >= 0 {
		others := slices.Delete(slices.Clone(dims), open, open+1)
		if slices.ContainsFunc(others, isNegative) {
			return mismatch()
		}
		dims[open] = missingSize(x, others)
	}
	if slices.ContainsFunc(dims, isNegative) {
		return mismatch()
	}
	dims = asSizes(dims)
	count := ir.Product(dims)
	_, listed := ir.Ints(shape)
	if _, ok := count.Merge(x.Count()); !ok || listed && x.IsStatic() && !count.IsConstant() {
		return mismatch()
	}
	return one(x.WithDims(dims...))
}

// missingSize returns what -1 stands for among the other sizes of a new shape for x. As in
// TensorFlow, a zero among them cancels the zeros of x.
func missingSize(x ir.Type, others []ir.Dim) ir.Dim {
	if x.Unranked {
		return ir.Unknown
	}
	isZero := func(d ir.Dim) bool { return d.Is(0) }
	if !slices.ContainsFunc(others, isZero) {
		return x.Count().Div(ir.Product(others))
	}
	total := ir.Product(slices.DeleteFunc(slices.Clone(x.Dims), isZero))
	rest := ir.Product(slices.DeleteFunc(others, isZero))
	if ints, ok := ir.Ints([]ir.Dim{total, rest}); ok {
		return ir.Size(ints[0] / ints[1])
	}
	return ir.Unknown
}

func inferExpandDims(op *ir.Op) ([]ir.Type, error) {
	x := op.Args[0].Type
	if x.Unranked {
		return []ir.Type{x}, wantInt("the axis", op.Args[1])
	}
	expanded := withRank(x, x.Rank()+1)
	axis, err := knownAxis(op.Args[1], expanded)
	if err != nil || axis == unknownAxis {
		return []ir.Type{expanded}, err
	}
	return one(x.WithDims(slices.Insert(slices.Clone(x.Dims), axis, ir.Size(1))...))
}

func inferSqueeze(op *ir.Op) ([]ir.Type, error) {
	x, axes := op.Args[0].Type, op.Attrs.Ints("axes")
	if x.Unranked || len(axes) == 0 && !x.IsStatic() {
		return one(withRank(x, -1))
	}
	squeezed := make([]bool, x.Rank())
	for _, axis := range axes {
		_, isOne := x.Dim(axis).Merge(ir.Size(1))
		axis, err := resolveAxis(axis, x.Rank())
		if err := cmp.Or(err, want(isOne, "axis %d of %v cannot be squeezed, since its size is not 1", axis, x)); err != nil {
			return nil, err
		}
		squeezed[axis] = true
	}
	var dims []ir.Dim
	for axis, d := range x.Dims {
		if !squeezed[axis] && (len(axes) > 0 || !d.Is(1)) {
			dims = append(dims, d)
		}
	}
	return one(x.WithDims(dims...))
}
