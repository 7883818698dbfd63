package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/random"
	"github.com/skerry-ml/skerry/tensor"
)

// The algorithms of the stateless ops. On a CPU, TensorFlow has only the first, and chooses it.
const (
	philox       = 1
	anyAlgorithm = 3
)

// randomOps come in up to three kinds, which differ only in where their generator comes from.
func randomOps() Table {
	return Table{
		"Multinomial":                     one(multinomial),
		"RandomShuffle":                   one(shuffle),
		"RandomStandardNormal":            distribution("normal"),
		"RandomUniform":                   distribution("uniform"),
		"RandomUniformInt":                one(uniformInt),
		"StatelessMultinomial":            one(multinomial),
		"StatelessRandomGetAlg":           one(algorithm),
		"StatelessRandomGetKeyCounter":    keyAndCounter,
		"StatelessRandomGetKeyCounterAlg": func(n *Node) []*ir.Value { return append(keyAndCounter(n), algorithm(n)) },
		"StatelessRandomNormal":           distribution("normal"),
		"StatelessRandomNormalV2":         distribution("normal"),
		"StatelessRandomUniform":          distribution("uniform"),
		"StatelessRandomUniformFullInt":   distribution("uniform"),
		"StatelessRandomUniformFullIntV2": distribution("uniform"),
		"StatelessRandomUniformInt":       one(uniformInt),
		"StatelessRandomUniformIntV2":     one(uniformInt),
		"StatelessRandomUniformV2":        distribution("uniform"),
		"StatelessShuffle":                one(shuffle),
		"StatelessTruncatedNormal":        distribution("truncated_normal"),
		"StatelessTruncatedNormalV2":      distribution("truncated_normal"),
		"TruncatedNormal":                 distribution("truncated_normal"),
	}
}

func algorithm(n *Node) *ir.Value { return n.Scalar(tensor.Int32, philox) }

func keyAndCounter(n *Node) []*ir.Value {
	g := n.Op(ops.SeedGenerator, nil, n.In(0))
	return []*ir.Value{n.Head(g, n.Ints(1)), n.Tail(g, n.Ints(1))}
}

// generator returns the node's generator. One with seeds as attributes moves on by the positions
// that TensorFlow sets aside for a run, so that later runs agree too.
func generator(n *Node, positions *ir.Value) *ir.Value {
	switch {
	case n.Input("seed") != nil:
		return n.Op(ops.SeedGenerator, nil, n.Input("seed"))
	case n.Input("key") != nil:
		asked := n.EnsureRank(n.Input("alg"), 0)
		isPhilox := n.Or(n.Equal(asked, algorithm(n)), n.Equal(asked, n.Scalar(tensor.Int32, anyAlgorithm)))
		g := n.Concat(0, n.EnsureShape(n.Input("key"), ir.Static(tensor.Uint64, 1)), n.Head(n.Input("counter"), n.Ints(2)))
		return n.Require(g, isPhilox, "the random algorithm must be philox or auto_select, as for TensorFlow on a CPU")
	case n.Attrs.Int("seed") == 0 && n.Attrs.Int("seed2") == 0:
		return n.Op(ops.FreshGenerator, nil)
	}
	attrs := n.Keep("seed", "seed2")
	attrs["name"] = n.ResourceName
	return n.Op(ops.NextGenerator, attrs, positions)
}

// draw fills the shape that is the node's first input.
func draw(n *Node, distribution string, dtype tensor.DType) *ir.Value {
	count := n.Reduce(ops.ReduceProd, n.Cast(n.In(0), tensor.Int64), n.Int(0), false)
	g := generator(n, n.Mul(count, n.Int(random.Reserve)))
	return n.Op(ops.Random, ir.Attrs{"distribution": distribution, "dtype": dtype}, g, n.In(0))
}

func distribution(name string) Func {
	return one(func(n *Node) *ir.Value { return draw(n, name, n.Outputs[0].DType) })
}

func uniformInt(n *Node) *ir.Value {
	low, high, unsigned := n.EnsureRank(n.Input("minval"), 0), n.EnsureRank(n.Input("maxval"), 0), tensor.Uint32
	if low.Type.DType.Size() == 8 {
		unsigned = tensor.Uint64
	}
	bits := draw(n, "uniform", unsigned)
	possible := n.Or(n.Less(low, high), n.Equal(n.CountOf(bits), n.Int(0)))
	span := n.Require(n.Cast(n.Sub(high, low), unsigned), possible, "minval must be less than maxval")
	return n.Add(low, n.Cast(n.Op(ops.Remainder, nil, bits, span), low.Type.DType))
}

// blocksFor returns how many positions of a generator hold count words of 32 bits.
func blocksFor(n *Node, count *ir.Value) *ir.Value {
	return n.Div(n.Add(n.Cast(count, tensor.Int64), n.Int(3)), n.Int(4))
}

func multinomial(n *Node) *ir.Value {
	logits, count := n.In(0), n.In(1)
	const perBlock = 4 * 2 * random.Reserve // A sample takes two words.
	g := generator(n, n.Mul(n.Mul(n.SizeOf(logits, 0), blocksFor(n, count)), n.Int(perBlock)))
	return n.Cast(n.Op(ops.Categorical, nil, g, logits, count), n.Outputs[0].DType)
}

func shuffle(n *Node) *ir.Value {
	x := n.In(0)
	rows := n.Reduce(ops.ReduceProd, n.Head(n.ShapeOf(x), n.Ints(1)), n.Int(0), false)
	swaps := n.Sub(n.Minimum(rows, n.CountOf(x)), n.Int(1))
	return n.Op(ops.Shuffle, nil, generator(n, blocksFor(n, swaps)), x)
}
