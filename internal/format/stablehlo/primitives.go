package stablehlo

import (
	"fmt"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/tensor"
)

// scalar returns x as a dtype.
func (b *builder) scalar(dtype tensor.DType, x float64) value {
	switch dtype {
	case tensor.Int32:
		return b.tensor(tensor.Scalar(int32(x)))
	case tensor.Int64:
		return b.tensor(tensor.Scalar(int64(x)))
	case tensor.Float64, tensor.Complex128:
		return b.convert(b.tensor(tensor.Scalar(x)), dtype)
	}
	if dtype.IsInteger() {
		return b.convert(b.tensor(tensor.Scalar(int64(x))), dtype)
	}
	return b.convert(b.tensor(tensor.Scalar(float32(x))), dtype)
}

// like returns x as a scalar of v's dtype.
func (b *builder) like(v value, x float64) value { return b.scalar(v.dtype, x) }

func (b *builder) filled(t typ, x float64) value { return b.broadcast(b.scalar(t.dtype, x), t.shape) }

// extreme returns the scalar that lies furthest in the direction of a sign.
func (b *builder) extreme(dtype tensor.DType, sign int) value {
	if dtype.IsFloat() {
		return b.scalar(dtype, math.Inf(sign))
	}
	lowest := b.scalar(dtype, 0)
	if isSigned(dtype) {
		lowest = b.scalar(dtype, -math.Ldexp(1, 8*dtype.Size()-1))
	}
	if sign < 0 {
		return lowest
	}
	return b.apply("not", lowest)
}

func isSigned(dtype tensor.DType) bool { return tensor.Int8 <= dtype && dtype <= tensor.Int64 }

// widened returns x in a dtype in which long sums stay accurate.
func (b *builder) widened(x value) value { return b.convert(x, accumulator(x.dtype)) }

func accumulator(dtype tensor.DType) tensor.DType {
	if dtype == tensor.Float16 || dtype == tensor.BFloat16 {
		return tensor.Float32
	}
	return dtype
}

func (b *builder) convert(x value, dtype tensor.DType) value {
	if x.dtype == dtype {
		return x
	}
	return b.op("convert", x.of(dtype), []value{x})
}

// apply writes an elementwise op that keeps its dtype. Like compare and choose, it broadcasts.
func (b *builder) apply(name string, args ...value) value {
	args = b.together(args...)
	return b.op(name, args[0].typ, args)
}

// by returns apply for two arguments.
func (b *builder) by(name string) func(x, y value) value {
	return func(x, y value) value { return b.apply(name, x, y) }
}

func (b *builder) compare(direction string, x, y value) value {
	args := b.together(x, y)
	return b.op("compare", args[0].of(tensor.Bool), args, fmt.Sprintf("comparison_direction = #stablehlo<comparison_direction %s>", direction))
}

func (b *builder) choose(condition, then, otherwise value) value {
	args := b.together(condition, then, otherwise)
	return b.op("select", args[1].typ, args)
}

func (b *builder) isNaN(x value) value { return b.compare("NE", x, x) }

func (b *builder) isFinite(x value) value { return b.op("is_finite", x.of(tensor.Bool), []value{x}) }

// within tells where low <= x < limit.
func (b *builder) within(x, low, limit value) value {
	return b.apply("and", b.compare("GE", x, low), b.compare("LT", x, limit))
}

// together broadcasts values to their common shape.
func (b *builder) together(values ...value) []value {
	shape := commonShape(mapped(values, func(v value) []int { return v.shape })...)
	return mapped(values, func(v value) value { return b.broadcast(v, shape) })
}

func commonShape(shapes ...[]int) (common []int) {
	for _, shape := range shapes {
		common = append(repeat(1, max(len(shape)-len(common), 0)), common...)
		for axis, size := range shape {
			if size != 1 {
				common[len(common)-len(shape)+axis] = size
			}
		}
	}
	return common
}

// broadcast follows NumPy, which lines the last axes up.
func (b *builder) broadcast(x value, shape []int) value {
	return b.spread(x, shape, intmath.Series(len(shape)-x.rank(), x.rank())...)
}

// spread broadcasts x to a shape in which these axes are its own.
func (b *builder) spread(x value, shape []int, axes ...int) value {
	if slices.Equal(x.shape, shape) {
		return x
	}
	return b.op("broadcast_in_dim", x.shaped(shape...), []value{x}, array("broadcast_dimensions", axes))
}

func (b *builder) reshape(x value, shape ...int) value {
	if slices.Equal(x.shape, shape) {
		return x
	}
	return b.op("reshape", x.shaped(shape...), []value{x})
}

func (b *builder) transpose(x value, order ...int) value {
	return b.op("transpose", x.shaped(intmath.Pick(x.shape, order)...), []value{x}, array("permutation", order))
}

func (b *builder) reverse(x value, axes ...int) value {
	if len(axes) == 0 {
		return x
	}
	return b.op("reverse", x.typ, []value{x}, array("dimensions", axes))
}

// iota returns each element's position along an axis.
func (b *builder) iota(t typ, axis int) value {
	return b.op("iota", t, nil, integer("iota_dimension", axis))
}

// slice takes sizes entries from starts on, by positive steps.
func (b *builder) slice(x value, starts, steps, sizes []int) value {
	limits := mapped(intmath.Series(0, x.rank()), func(axis int) int { return starts[axis] + max((sizes[axis]-1)*steps[axis]+1, 0) })
	return b.op("slice", x.shaped(sizes...), []value{x}, array("start_indices", starts), array("limit_indices", limits), array("strides", steps))
}

// part takes size entries along one axis.
func (b *builder) part(x value, axis, start, size int) value {
	return b.slice(x, with(repeat(0, x.rank()), axis, start), repeat(1, x.rank()), with(x.shape, axis, size))
}

// place returns a tensor of that shape, filled but for x's entries, which lie steps apart from starts on.
func (b *builder) place(x, fill value, shape, starts, steps []int) value {
	between, after := make([]int, x.rank()), make([]int, x.rank())
	for axis, size := range x.shape {
		between[axis] = steps[axis] - 1
		after[axis] = shape[axis] - starts[axis] - max((size-1)*steps[axis]+1, 0)
	}
	return b.op("pad", x.shaped(shape...), []value{x, fill},
		array("edge_padding_low", starts), array("edge_padding_high", after), array("interior_padding", between))
}

func (b *builder) concat(axis int, parts ...value) value {
	size := 0
	for _, part := range parts {
		size += part.shape[axis]
	}
	return b.op("concatenate", parts[0].resized(axis, size), parts, integer("dimension", axis))
}

// identity returns the scalar that changes nothing under add, multiply, maximum or minimum.
func (b *builder) identity(combine string, dtype tensor.DType) value {
	switch combine {
	case "multiply":
		return b.scalar(dtype, 1)
	case "maximum":
		return b.extreme(dtype, -1)
	case "minimum":
		return b.extreme(dtype, 1)
	}
	return b.scalar(dtype, 0)
}

// reduce combines the elements along some axes, which go.
func (b *builder) reduce(combine string, x value, axes ...int) value {
	if len(axes) == 0 {
		return x
	}
	result, args := x.shaped(intmath.Pick(x.shape, otherAxes(x.rank(), axes...))...), []value{x, b.identity(combine, x.dtype)}
	return b.opWithRegions("reduce", []typ{result}, args, b.combiner(x.dtype, b.by(combine)), array("dimensions", axes))[0]
}

// reduceInPlace is reduce along one axis, which stays with the size 1.
func (b *builder) reduceInPlace(combine string, x value, axis int) value {
	return b.reshape(b.reduce(combine, x, axis), with(x.shape, axis, 1)...)
}

func (b *builder) all(x value, axes ...int) value { return b.reduce("minimum", x, axes...) }
