package builtin

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func conversionOps() Table {
	return Table{
		"BITCAST":    always(one(func(n *Node) *ir.Value { return n.Op(ops.Bitcast, ir.Attrs{"dtype": n.Out().DType}, n.All()...) })),
		"CAST":       always(one(func(n *Node) *ir.Value { return n.Cast(n.In(0), n.Out().DType) })),
		"DENSIFY":    always((*Node).All), // Sparse constants arrive dense.
		"DEQUANTIZE": either(widenHalf, func(n *Node) *ir.Value { return n.Cast(direct(ops.Dequantize)(n), n.Out().DType) }),
		"FAKE_QUANT": plain(like("FakeQuantWithMinMaxArgs", "min", "min", "max", "max", "num_bits", "num_bits", "narrow_range", "narrow_range")),
		"QUANTIZE":   either(quantize, func(n *Node) *ir.Value { return n.requantized(ops.Requantize, nil, n.In(0)) }),
	}
}

func widenHalf(n *Node) *ir.Value {
	if x := n.In(0); !x.Type.DType.IsFloat() {
		return n.Invalid("its input %v is not quantized", x.Type)
	}
	return n.Cast(n.In(0), tensor.Float32)
}

func quantize(n *Node) *ir.Value { return n.Quantized(ops.Quantize, n.Out(), nil, n.In(0)) }
