package translate

import (
	"math"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// quantizeOps convert between floats and TensorFlow's quantized integers, whose range travels beside
// them. Each step of the arithmetic is TensorFlow's, so that ties round alike.
func quantizeOps() Table {
	return Table{"Dequantize": one(dequantize), "QuantizeV2": quantize}
}

// An interval is the two ends of a range, or of one range for each entry along an axis.
type interval struct{ low, high *ir.Value }

func quantizedAxis(n *Node) (axis int, perEntry bool) {
	axis, stated := n.Attrs["axis"].(int)
	if axis < -1 {
		n.Invalid("the axis must be -1 or more, not %d", axis)
	}
	return axis, stated && axis >= 0
}

// rangeOf returns the node's second and third inputs, as scalars or as vectors for its axis.
func rangeOf(n *Node) interval {
	axis, perEntry := quantizedAxis(n)
	if !perEntry {
		return interval{asScalar(n, n.In(1)), asScalar(n, n.In(2))}
	}
	if n.Attrs.Text("mode") == "MIN_FIRST" {
		n.Invalid("the mode MIN_FIRST takes no axis")
	}
	entries := n.Vector(n.SizeOf(n.In(0), axis))
	return interval{n.Reshape(n.In(1), entries), n.Reshape(n.In(2), entries)}
}

func (r interval) ordered(n *Node) interval {
	return interval{n.Require(r.low, n.LessEqual(r.low, r.high), "the range's minimum must not be above its maximum"), r.high}
}

// alongAxis lines a range up with the node's input.
func (r interval) alongAxis(n *Node) interval {
	axis, perEntry := quantizedAxis(n)
	if !perEntry {
		return r
	}
	rank := n.Sub(n.RankOf(n.In(0)), n.Int(axis))
	return interval{n.ExtendRank(r.low, rank), n.ExtendRank(r.high, rank)}
}

var largestFloats = map[tensor.DType]float64{
	tensor.Float16: 65504, tensor.BFloat16: 0x1.fep127, tensor.Float32: math.MaxFloat32, tensor.Float64: math.MaxFloat64,
}

// scaleToReach returns the factor that takes value to integer, or the largest float if no positive one does.
func scaleToReach(n *Node, integer, value *ir.Value) *ir.Value {
	sameSign := n.Greater(n.Mul(integer, value), n.ScalarLike(value, 0))
	return n.Select(sameSign, n.Div(integer, value), n.ScalarLike(value, largestFloats[value.Type.DType]))
}

func roundBy(n *Node, mode string, x *ir.Value) *ir.Value {
	half := n.ScalarLike(x, 0.5)
	switch mode {
	case "HALF_UP":
		return n.Floor(n.Add(x, half))
	case "HALF_AWAY_FROM_ZERO":
		nearest := n.Op(ops.Round, nil, x)
		away := n.Select(n.Less(x, n.ScalarLike(x, 0)), n.Sub(x, half), n.Add(x, half))
		return n.Select(n.Equal(n.Abs(n.Sub(x, nearest)), half), away, nearest)
	}
	return n.Op(ops.Round, nil, x)
}

// A storage is the integers that a quantized node works with.
type storage struct {
	*Node
	dtype           tensor.DType
	lowest, highest float64
}

func storageOf(n *Node) storage {
	s := storage{Node: n, dtype: n.Attrs.DType("T")}
	count := math.Ldexp(1, 8*s.dtype.Size())
	if s.dtype == tensor.Int8 || s.dtype == tensor.Int16 || s.dtype == tensor.Int32 {
		s.lowest = -count / 2
	}
	s.highest = s.lowest + count - 1
	return s
}

func (s storage) float(value float64) *ir.Value { return s.Scalar(tensor.Float32, value) }

// symmetric returns the integers that the mode SCALED uses.
func (s storage) symmetric() interval {
	if s.Attrs.Bool("narrow_range") {
		return interval{s.float(s.lowest + 1), s.float(s.highest)}
	}
	return interval{s.float(s.lowest), s.float(s.highest)}
}

func (s storage) steps() *ir.Value { return s.float(s.highest - s.lowest) }

func quantize(n *Node) []*ir.Value {
	s, mode, rounding := storageOf(n), n.Attrs.Text("mode"), n.Attrs.Text("round_mode")
	if rounding == "HALF_TO_EVEN" && mode != "SCALED" {
		n.Invalid("only the mode SCALED can round half to even")
	}
	stated := s.widened(rangeOf(n).ordered(n))
	x, r := n.In(0), stated.alongAxis(n)
	scale := n.Div(s.steps(), n.Sub(r.high, r.low))
	switch mode {
	case "SCALED":
		stated, _ = s.centered(stated)
		r, scale = s.centered(r)
		x = roundBy(n, rounding, n.Mul(n.Clamp(x, r.low, r.high), scale))
	case "MIN_FIRST":
		offset := n.Sub(roundBy(n, rounding, n.Mul(r.low, scale)), s.float(s.lowest))
		x = n.Clamp(n.Sub(roundBy(n, rounding, n.Mul(x, scale)), offset), s.float(s.lowest), s.float(min(s.highest, 0x1.fffffep30)))
	default:
		if s.lowest == 0 {
			rounding = "HALF_UP"
		}
		x = roundBy(n, rounding, n.Add(n.Mul(n.Sub(n.Clamp(x, r.low, r.high), r.low), scale), s.float(s.lowest)))
	}
	return []*ir.Value{n.Cast(x, s.dtype), stated.low, stated.high}
}

// widened makes a range hold 0, and gives it some width.
func (s storage) widened(r interval) interval {
	magnitude := s.Maximum(s.float(1), s.Maximum(s.Abs(r.low), s.Abs(r.high)))
	low := s.Minimum(r.low, s.float(0))
	least := s.Add(low, s.Mul(magnitude, s.float(s.Attrs.Float("ensure_minimum_range"))))
	return interval{low, s.Maximum(s.Maximum(r.high, least), s.float(0))}
}

// centered widens one side of a range, until a single scale takes both ends to those of the integers.
func (s storage) centered(r interval) (_ interval, scale *ir.Value) {
	integers := s.symmetric()
	scale = s.Minimum(scaleToReach(s.Node, integers.low, r.low), scaleToReach(s.Node, integers.high, r.high))
	return interval{s.Div(integers.low, scale), s.Div(integers.high, scale)}, scale
}

func dequantize(n *Node) *ir.Value {
	s, x, r := storageOf(n), n.Cast(n.In(0), tensor.Float32), rangeOf(n).alongAxis(n)
	step := n.Div(n.Sub(r.high, r.low), s.steps())
	switch n.Attrs.Text("mode") {
	case "SCALED":
		integers := s.symmetric()
		if step = n.Div(r.high, integers.high); s.lowest < 0 {
			step = n.Maximum(n.Div(r.low, integers.low), step)
		}
		x = n.Mul(x, step)
	case "MIN_FIRST":
		start := n.Select(n.Equal(r.low, r.high), r.low, n.Mul(roundBy(n, "HALF_AWAY_FROM_ZERO", n.Div(r.low, step)), step))
		x = n.Add(n.Mul(x, step), n.Sub(start, n.Mul(s.float(s.lowest), step)))
	default:
		x = n.Add(n.Mul(n.Sub(x, s.float(s.lowest)), step), r.low)
	}
	return n.Cast(x, n.Outputs[0].DType)
}
