package ops

import (
	"cmp"
	"maps"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that lead into, out of and between quantized types. Here and in the other quantized ops,
// the attribute types holds one type, which gives the result its dtype and its quantization.
const (
	Quantize   ir.Opcode = "quantize"   // (x) {types}; ties go away from zero, and NaN to the least value.
	Dequantize ir.Opcode = "dequantize" // (x), as float32.
	Requantize ir.Opcode = "requantize" // (x) {types, clamp, rounding}
	// Relabel is (x) {types}: the same integers with another quantization, or with none.
	Relabel ir.Opcode = "relabel"
	// Tabulated is (x, table): for each element of 8 or 16 bits, the entry that those bits index
	// when they are read as unsigned. The result has the table's dtype and quantization.
	Tabulated ir.Opcode = "tabulated"
)

func quantizeDefs() []Def {
	return onTensors(
		Def{Code: Quantize, Args: 1, Total: true, Infer: inferQuantize, Eval: evalQuantize, Shard: shardLikeFirst},
		Def{Code: Dequantize, Args: 1, Total: true, Infer: inferDequantize, Eval: evalDequantize, Shard: shardLikeFirst},
		Def{Code: Requantize, Args: 1, Total: true, Infer: quantized(1, inferLikeInput), Eval: evalRequantize, Shard: shardLikeFirst},
		Def{Code: Relabel, Args: 1, Total: true, Infer: inferRelabel, Eval: copyFirst, Shard: shardLikeFirst},
		Def{Code: Tabulated, Args: 2, Total: true, Infer: inferTabulated, Eval: evalTabulated, Shard: shardLikeFirst},
	)
}

// Quantized adds an op whose result has the dtype and the quantization of as.
func (b *Builder) Quantized(code ir.Opcode, as ir.Type, attrs ir.Attrs, args ...*ir.Value) *ir.Value {
	all := ir.Attrs{"types": []ir.Type{{DType: as.DType, Unranked: true, Quant: as.Quant}}}
	maps.Copy(all, attrs)
	return b.Op(code, all, args...)
}

// QuantizedConstant adds the constant c with a quantization, which may be nil.
func (b *Builder) QuantizedConstant(c *ir.Constant, q *ir.Quantization) *ir.Value {
	if q == nil {
		return b.Constant(c)
	}
	return b.Quantized(Const, ir.Type{DType: c.Type.DType, Quant: q}, ir.Attrs{"value": c})
}

// Relabel gives x's integers another quantization, or none, unless they have it already.
func (b *Builder) Relabel(x *ir.Value, q *ir.Quantization) *ir.Value {
	switch {
	case x.Type.Quant.Equal(q):
		return x
	case x.Constant != nil:
		return b.QuantizedConstant(x.Constant, q)
	}
	return b.Quantized(Relabel, ir.Type{DType: x.Type.DType, Quant: q}, nil, x)
}

// stated returns t's shape with the dtype and the quantization of op's attribute types.
func stated(op *ir.Op, t ir.Type) (ir.Type, error) {
	types := op.Attrs.Types("types")
	if len(types) != 1 {
		return t, fault.Invalid("it needs one type as its attribute types")
	}
	t.DType, t.Quant = types[0].DType, types[0].Quant
	return t, nil
}

// wantQuantized checks that t is a quantized type, with one scale or with one along an axis.
func wantQuantized(name string, t ir.Type) error {
	q := t.Quant
	if q == nil || !t.DType.IsInteger() || len(q.Scales) == 0 || len(q.ZeroPoints) != len(q.Scales) {
		return fault.Invalid("%s must be quantized, but is %v", name, t)
	}
	if slices.ContainsFunc(q.Scales, func(scale float32) bool { return !(scale >= 0 && scale <= math.MaxFloat32) }) {
		return fault.Invalid("the scales of %s must be finite and not negative, but it is %v", name, t)
	}
	return wantFittingScales(name, t)
}

func wantFittingScales(name string, t ir.Type) error {
	if t.FitsScales() {
		return nil
	}
	return fault.Invalid("%s has %d scales along axis %d of the shape %v", name, len(t.Quant.Scales), t.Quant.Axis, t.Dims)
}

// wantOneScale checks that t is quantized as a whole, in at most 32 bits.
func wantOneScale(name string, t ir.Type) error {
	if err := wantQuantized(name, t); err != nil {
		return err
	}
	return want(len(t.Quant.Scales) == 1 && t.DType.Size() <= 4 && t.DType != tensor.Uint32, "%s must have one scale and fit an int32, but is %v", name, t)
}

// quantized returns the type rule of an op that requantizes. Its first operands have one scale
// each, and shape gives the shape of its result.
func quantized(operands int, shape typeRule) typeRule {
	return func(op *ir.Op) ([]ir.Type, error) {
		for _, arg := range op.Args[:operands] {
			if err := wantOneScale("an operand", arg.Type); err != nil {
				return nil, err
			}
		}
		types, err := shape(op)
		if err != nil {
			return nil, err
		}
		t, err := stated(op, types[0])
		if err := cmp.Or(err, wantOneScale("the result", t)); err != nil {
			return nil, err
		}
		return []ir.Type{t}, want(t.Quant.Scales[0] > 0, "the scale of the result must not be zero")
	}
}

func inferQuantize(op *ir.Op) ([]ir.Type, error) {
	t, err := stated(op, op.Args[0].Type)
	return []ir.Type{t}, cmp.Or(err, wantClass("the input", op.Args[0], floatClass), wantQuantized("the result", t))
}

func inferDequantize(op *ir.Op) ([]ir.Type, error) {
	x := op.Args[0].Type
	return []ir.Type{x.WithDType(tensor.Float32)}, wantQuantized("the input", x)
}

func inferRelabel(op *ir.Op) ([]ir.Type, error) {
	x := op.Args[0].Type
	t, err := stated(op, x)
	return []ir.Type{t}, cmp.Or(err, want(t.DType == x.DType, "%v cannot be relabelled as %v", x, t.DType), wantFittingScales("the result", t))
}

func inferTabulated(op *ir.Op) ([]ir.Type, error) {
	x, table := op.Args[0].Type, op.Args[1].Type
	if !x.DType.IsInteger() || x.DType.Size() > 2 {
		return nil, fault.Invalid("the input must hold integers of 8 or 16 bits, not %v", x.DType)
	}
	entries := 1 << (8 * x.DType.Size())
	x.DType, x.Quant = table.DType, table.Quant
	return []ir.Type{x}, cmp.Or(wantClass("the table", op.Args[1], integerClass), want(table.Count().Is(entries), "the table must have %d entries, but is %v", entries, table))
}

// mapChannels sets each element of the result to f of the argument's, and of the scale and the zero point that t gives it.
func mapChannels(c *Call, t ir.Type, f func(x float64, scale float32, zeroPoint float64) float64) error {
	out, in := c.Out(0), c.In(0)
	run := in.Len()
	if len(t.Quant.Scales) > 1 {
		_, _, run = around(in.Shape(), t.Quant.Axis)
	}
	var buffer [chunk]float64
	for start := 0; start < in.Len(); start += chunk {
		values := buffer[:min(chunk, in.Len()-start)]
		load(values, in, start)
		for i, x := range values {
			channel := (start + i) / run % len(t.Quant.Scales)
			values[i] = f(x, t.Quant.Scales[channel], float64(t.Quant.ZeroPoints[channel]))
		}
		store(out, start, values)
		if err := c.tick(chunk); err != nil {
			return err
		}
	}
	return nil
}

func evalQuantize(c *Call) error {
	lowest, highest := extremes[float64](c.Out(0).DType())
	return mapChannels(c, c.Op.Result().Type, func(x float64, scale float32, zeroPoint float64) float64 {
		if q := math.Round(float64(float32(x)/scale)) + zeroPoint; q > lowest {
			return min(q, highest)
		}
		return lowest
	})
}

func evalDequantize(c *Call) error {
	return mapChannels(c, c.Op.Args[0].Type, func(q float64, scale float32, zeroPoint float64) float64 {
		return float64(scale) * (q - zeroPoint)
	})
}

func evalRequantize(c *Call) error {
	r := RequantizationOf(c.Op)
	return each(func(x int64) int64 { return r.Apply(r.centered(0, x), 0) })(c)
}

func evalTabulated(c *Call) error {
	table := c.In(1)
	mask := int64(table.Len() - 1)
	return each(func(x int64) int64 { return int64At(table, int(x&mask)) })(c)
}
