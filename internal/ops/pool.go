package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/ir"
)

func poolDefs() []Def {
	return onTensors(
		pooling(MaxPool, kernels{signed: pool(maxOf[int64]()), unsigned: pool(maxOf[uint64]()), floats: pool(maxOf[float64]())}),
		pooling(AvgPool, kernels{floats: pool(meanOf(floatMean))}),
	)
}

func pooling(code ir.Opcode, k kernels) Def {
	return Def{Code: code, Args: 1, Eval: k.by(0), Infer: func(op *ir.Op) ([]ir.Type, error) {
		x := op.Args[0]
		if err := cmp.Or(wantClass("the input", x, k.class()), wantPool(op)); err != nil {
			return nil, err
		}
		t, err := windowed(op.Attrs, x.Type, windowSize(op), x.Type.Dim(-1))
		return []ir.Type{t}, err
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
				for i, element := range channels {
					totals[i] = r.combine(totals[i], element)
				}
			}
			if r.finish != nil {
				mapInto(totals, totals, func(total W) W { return r.finish(total, len(taps)) })
			}
			store(out, pixel*count, totals)
		})
	}
}
