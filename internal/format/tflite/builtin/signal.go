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
		"RANDOM_STANDARD_NORMAL": plain(one(seeded("RandomStandardNormal"))),
		"RANDOM_UNIFORM":         plain(one(seeded("RandomUniform"))),
		"RFFT2D":                 plain(one(rfft2D)),
	}
}

// rfft2D pads its input with zeros to the transform's size, which TensorFlow's op leaves to its caller.
func rfft2D(n *Node) *ir.Value {
	x, size := n.In(0), n.Cast(n.In(1), tensor.Int64)
	shape := n.ShapeOf(x)
	after := n.Sub(n.Vector(n.Head(shape, n.Ints(-2)), size), shape)
	return n.tf("RFFT2D", nil, n.padOrCrop(x, n.Mul(after, n.Int(0)), after, n.ScalarLike(x, 0)), n.In(1))
}

func seeded(op string) func(n *Node) *ir.Value {
	return func(n *Node) *ir.Value {
		return n.tf(op, ir.Attrs{"dtype": tensor.Float32, "seed": n.Options["seed"], "seed2": n.Options["seed2"]}, n.All()...)
	}
}
