package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// More ops with a window.
const (
	// MaxPoolBy is (x, window, strides) {padding}: a MaxPool whose window and strides are data.
	MaxPoolBy ir.Opcode = "max_pool_by"
	// MaxPoolIndex is (x) {window, with_batch}: where in its image, or in all of x, each result of
	// MaxPool first lies, as int64.
	MaxPoolIndex ir.Opcode = "max_pool_index"
	// MaxUnpool is (x, y) {window, all_ties}: zeros like x, with each element of y added where the
	// result of MaxPool first lies, or wherever it lies.
	MaxUnpool ir.Opcode = "max_unpool"
	// Dilate is (x, filter[spatial axes..., channels]): the greatest sum of a pixel and the filter.
	Dilate ir.Opcode = "dilate"
)

func poolDefs() []Def {
	return onTensors(
		pooling(MaxPool, kernels{signed: pool(maxOf[int64]()), unsigned: pool(maxOf[uint64]()), floats: pool(maxOf[float64]())}).withGrad(maxPoolGrad).withShard(shardPool),
		pooling(AvgPool, kernels{floats: pool(meanOf(floatMean))}).withGrad(avgPoolGrad).withShard(shardPool),
		maxPoolByDef(),
		maxPoolIndexDef().noGrad(discrete),
		Def{Code: MaxUnpool, Args: 2, Infer: checked(inferMaxUnpool, wantPool), Eval: evalMaxUnpool, Grad: maxUnpoolGrad, Shard: shardMaxUnpool},
		Def{
			Code: Dilate, Args: 2, Infer: inferDilate, Grad: dilateGrad,
			Eval: kernels{signed: dilate[int64], unsigned: dilate[uint64], floats: dilate[float64]}.by(0),
		},
	)
}

func pooling(code ir.Opcode, k kernels) Def {
	return Def{Code: code, Args: 1, Eval: k.by(0), Infer: func(op *ir.Op) ([]ir.Type, error) {
		if err := cmp.Or(wantClass("the input", op.Args[0], k.class()), wantPool(op)); err != nil {
			return nil, err
		}
		return inferPooled(op)
	}}
}

// wantPool checks an op whose window has its size in an attribute.
func wantPool(op *ir.Op) error {
	return cmp.Or(wantWindow(op.Attrs, op.Args[0]), wantExtents("window", op.Attrs.Ints("window"), len(op.Attrs.Ints("strides")), 1))
}

func pool[W wideNumber](r reducer[W]) func(*Call) error {
	return func(c *Call) error {
		x, out := c.In(0), c.Out(0)
		count := min(lastOf(x.Shape()), out.Len())
		totals, channels := make([]W, count), make([]W, count)
		return slide(c, c.Op.Attrs.Ints("window"), x.Shape(), out.Shape(), func(pixel int, taps []tap) {
			fill(totals, r.identity(x.DType()))
			for _, t := range taps {
				load(channels, x, t.pixel*count)
				r.combineAll(totals, channels)
			}
			r.finishAll(totals, len(taps))
			store(out, pixel*count, totals)
		})
	}
}

func maxPoolByDef() Def {
	return Def{
		Code: MaxPoolBy, Args: 3, ShapeArgs: []int{1, 2}, Grad: maxPoolByGrad,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			x, fixed := op.Args[0].Type, asMaxPool(op)
			if err := cmp.Or(wantInts("the window", op.Args[1]), wantInts("the strides", op.Args[2])); err != nil || fixed == nil {
				return []ir.Type{withRank(x, x.Rank())}, err
			}
			return resultTypes(fixed)
		},
		Eval: func(c *Call) error {
			fixed := asMaxPool(c.Op)
			if err := c.reserve(tapBytes(fixed)); err != nil {
				return err
			}
			return Lookup(MaxPool).Eval(&Call{Runtime: c.Runtime, Op: fixed, Args: c.Args[:1], Results: c.Results})
		},
	}
}

// asMaxPool returns the MaxPool that a MaxPoolBy is once its arguments are known, or nil.
func asMaxPool(op *ir.Op) *ir.Op {
	window, windowKnown := KnownInts(op.Args[1])
	strides, stridesKnown := KnownInts(op.Args[2])
	if !windowKnown || !stridesKnown {
		return nil
	}
	return &ir.Op{Code: MaxPool, Args: op.Args[:1], Attrs: ir.Attrs{"window": window, "strides": strides, "padding": op.Attrs.Text("padding")}}
}

func maxPoolIndexDef() Def {
	def := pooling(MaxPoolIndex, kernels{signed: maxPoolIndex[int64], unsigned: maxPoolIndex[uint64], floats: maxPoolIndex[float64]})
	pooled := def.Infer
	def.Infer = func(op *ir.Op) ([]ir.Type, error) {
		types, err := pooled(op)
		if err != nil {
			return nil, err
		}
		return one(types[0].WithDType(tensor.Int64))
	}
	return def
}

func maxPoolIndex[W wideReal](c *Call) error {
	x, shape, indices := widen[W](c.In(0)), c.In(0).Shape(), valuesOf[int64](c.Out(0))
	channels, period := lastOf(shape), intmath.Product(shape[1:])
	if c.Op.Attrs.Bool("with_batch") {
		period = len(x)
	}
	return slide(c, c.Op.Attrs.Ints("window"), shape, c.Out(0).Shape(), func(pixel int, taps []tap) {
		for channel := range channels {
			indices[pixel*channels+channel] = int64(firstMaximum(x, taps, channels, channel) % max(period, 1))
		}
	})
}

// firstMaximum returns where in x the greatest element of a channel first lies, or -1 if there is no tap.
func firstMaximum[W wideReal](x []W, taps []tap, channels, channel int) int {
	best := -1
	for _, t := range taps {
		if at := t.pixel*channels + channel; best < 0 || x[at] > x[best] {
			best = at
		}
	}
	return best
}

func inferMaxUnpool(op *ir.Op) ([]ir.Type, error) {
	x, y := op.Args[0], op.Args[1]
	pooled, err := windowed(op.Attrs, x.Type, windowSize(op), x.Type.Dim(-1))
	_, fits := pooled.Merge(y.Type)
	return []ir.Type{x.Type}, cmp.Or(wantClass("the input", x, floatClass), err, want(fits, "pooling %v gives %v, not %v", x.Type, pooled, y.Type))
}

func evalMaxUnpool(c *Call) error {
	x, y, shape := widen[float64](c.In(0)), widen[float64](c.In(1)), c.In(0).Shape()
	sums, channels, allTies := make([]float64, len(x)), lastOf(shape), c.Op.Attrs.Bool("all_ties")
	err := slide(c, c.Op.Attrs.Ints("window"), shape, c.In(1).Shape(), func(pixel int, taps []tap) {
		for channel, element := range y[pixel*channels:][:channels] {
			best := firstMaximum(x, taps, channels, channel)
			for _, t := range taps {
				if at := t.pixel*channels + channel; at == best || allTies && x[at] == x[best] {
					sums[at] += element
				}
			}
		}
	})
	narrow(c.Out(0), sums)
	return err
}

func inferDilate(op *ir.Op) ([]ir.Type, error) {
	x, filter, rank := op.Args[0], op.Args[1], len(op.Attrs.Ints("strides"))
	channels, fits := x.Type.Dim(-1).Merge(filter.Type.Dim(-1))
	if err := cmp.Or(
		wantClass("the input", x, realClass), wantSameDType(x, filter), wantWindow(op.Attrs, x), wantRank("the filter", filter, rank+1),
		want(fits, "the filter %v does not fit the channels of %v", filter.Type, x.Type),
	); err != nil {
		return nil, err
	}
	t, err := windowed(op.Attrs, x.Type, windowSize(op), channels)
	return []ir.Type{t}, err
}

func dilate[W wideReal](c *Call) error {
	x, filter, out := widen[W](c.In(0)), widen[W](c.In(1)), c.Out(0)
	size, lowest := c.In(1).Shape(), widen[W](finiteExtreme(out.DType(), -1))[0]
	peaks := make([]W, min(lastOf(size), out.Len()))
	return slide(c, size[:len(size)-1], c.In(0).Shape(), out.Shape(), func(pixel int, taps []tap) {
		fill(peaks, lowest)
		for _, t := range taps {
			for i, peak := range peaks {
				if sum := x[t.pixel*len(peaks)+i] + filter[t.position*len(peaks)+i]; sum > peak {
					peaks[i] = sum
				}
			}
		}
		store(out, pixel*len(peaks), peaks)
	})
}

// inferPooled is the type rule of a pool that has passed wantPool.
func inferPooled(op *ir.Op) ([]ir.Type, error) {
	x := op.Args[0].Type
	t, err := windowed(op.Attrs, x, windowSize(op), x.Dim(-1))
	return []ir.Type{t}, err
}
