package builtin

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

func signalOps() Table {
	return Table{
		"AudioSpectrogram":       plain(func(n *Node) []*ir.Value { return n.TensorFlow(n.Kind, n.FlexOptions(), n.All()...) }),
		"Mfcc":                   plain(one(func(n *Node) *ir.Value { return n.tf(n.Kind, n.FlexOptions(), n.In(0), n.scalar(1)) })),
		"MULTINOMIAL":            plain(like("Multinomial", "seed", "seed", "seed2", "seed2")),
		"RANDOM_STANDARD_NORMAL": plain(one(random("RandomStandardNormal"))),
		"RANDOM_UNIFORM":         plain(one(random("RandomUniform"))),
		"RFFT2D":                 plain(like("RFFT2D")),
	}
}

func random(op string) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value {
		return n.tf(op, ir.Attrs{"dtype": tensor.Float32, "seed": n.Options.Int("seed"), "seed2": n.Options.Int("seed2")}, n.All()...)
	}
}
