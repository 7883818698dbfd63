package export

import (
	"math"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// randomRules draw with TensorFlow's stateless ops, whose key and counter are the parts of a generator.
// So a seeded model gives the numbers that it gave before.
func randomRules() rules {
	return rules{
		ops.SeedGenerator: one(func(w *writer) *ir.Value {
			parts := w.tfN("StatelessRandomGetKeyCounter", nil, w.args...)
			return w.Concat(0, w.nth(parts, 0), w.nth(parts, 1))
		}),
		ops.FreshGenerator: one(func(w *writer) *ir.Value {
			return w.tf("RandomUniformInt", nil, w.Ints(3), w.Int(0), w.Tensor(tensor.Scalar[int64](math.MaxInt64)))
		}),
		ops.NextGenerator: one(nextGenerator),
		ops.Random:        one(random),
		ops.RandomWords:   one(randomWords),
		ops.Categorical:   one(categorical),
		ops.Shuffle:       one(func(w *writer) *ir.Value { return draw(w, "StatelessShuffle", nil) }),
	}
}

// nextGenerator keeps the place in a sequence in a variable.
func nextGenerator(w *writer) *ir.Value {
	s, name := w.scope, w.attrs.Text("name")
	if _, made := s.handles[name]; !made {
		start := tensor.Of([]uint64{uint64(w.attrs.Int64("seed")), 0, uint64(w.attrs.Int64("seed2"))})
		s.handles[name] = s.hiddenVariable(name, ir.NewConstant(start)).handle
	}
	handle := w.valueOf(s.handles[name])
	generator := w.tf("ReadVariableOp", ir.Attrs{"dtype": tensor.Uint64}, handle)
	w.tfN("AssignVariableOp", nil, handle, w.Add(generator, w.Cast(w.Vector(w.Int(0), w.args[0], w.Int(0)), tensor.Uint64)))
	return generator
}

// draw adds a node that takes the op's second argument, and its generator.
func draw(w *writer, op string, attrs ir.Attrs) *ir.Value {
	const philox = 1
	return w.tf(op, attrs, w.args[1], w.Head(w.args[0], w.Ints(1)), w.Tail(w.args[0], w.Ints(1)), w.Int(philox))
}

func random(w *writer) *ir.Value {
	op := map[string]string{
		"uniform": "StatelessRandomUniformV2", "normal": "StatelessRandomNormalV2", "truncated_normal": "StatelessTruncatedNormalV2",
	}[w.attrs.Text("distribution")]
	if w.result().DType.IsInteger() {
		op = "StatelessRandomUniformFullIntV2"
	}
	return draw(w, op, w.keep(nil, "dtype"))
}

// categorical is spelt out because TensorFlow's op takes seeds and no generator.
func categorical(w *writer) *ir.Value {
	logits := w.Cast(w.args[1], tensor.Float64)
	logits = w.Select(w.Less(logits, w.ScalarLike(logits, math.Inf(1))), logits, w.ScalarLike(logits, math.Inf(-1)))
	weights := w.Exp(w.Sub(logits, w.Reduce(ops.ReduceMax, logits, w.Int(1), true)))
	totals := w.Cumulative(ops.CumSum, weights, w.Int(1), false, false)
	shares := w.Op(ops.Random, ir.Attrs{"distribution": "uniform", "dtype": tensor.Float64}, w.args[0], w.Vector(w.SizeOf(logits, 0), w.args[2]))
	return w.Op(ops.SearchSorted, ir.Attrs{"dtype": tensor.Int64, "right": true}, totals, w.Mul(shares, w.Reduce(ops.ReduceMax, totals, w.Int(1), true)))
}

func randomWords(w *writer) *ir.Value {
	count := w.Vector(w.args[1])
	if w.attrs.Text("algorithm") == "philox" {
		return philoxWords(w, w.args[0], count)
	}
	blocks := w.Cast(w.Range(w.Int(0), w.Div(w.Add(count, w.Int(1)), w.Int(2))), tensor.Uint64)
	first, second := threefry(w, w.At(w.args[0], 0), w.Add(w.At(w.args[0], 1), blocks))
	return w.Head(w.Flatten(w.Stack(1, first, second)), count)
}

// philoxWords takes back the carry that TensorFlow makes where the low half of the position wraps.
func philoxWords(w *writer, generator, count *ir.Value) *ir.Value {
	words := func(generator *ir.Value) *ir.Value {
		return w.Op(ops.Random, ir.Attrs{"distribution": "uniform", "dtype": tensor.Uint32}, generator, count)
	}
	first := w.At(generator, 1)
	positions := w.Add(first, w.Cast(w.Div(w.Range(w.Int(0), count), w.Int(4)), tensor.Uint64))
	return w.Select(w.Less(positions, first), words(w.Sub(generator, w.Tensor(tensor.Of([]uint64{0, 0, 1})))), words(generator))
}

// threefry gives the two words of Threefry-2×32-20 for each position. On a CPU, TensorFlow has only Philox.
func threefry(w *writer, key, positions *ir.Value) (a, b *ir.Value) {
	word := func(n float64) *ir.Value { return w.Scalar(tensor.Uint32, n) }
	xor := func(x, y *ir.Value) *ir.Value { return w.Op(ops.Xor, nil, x, y) }
	halves := func(x *ir.Value) (low, high *ir.Value) {
		return w.Cast(x, tensor.Uint32), w.Cast(w.Op(ops.ShiftRight, nil, x, w.ScalarLike(x, 32)), tensor.Uint32)
	}
	low, high := halves(key)
	keys, rotations := [...]*ir.Value{low, high, xor(xor(low, high), word(0x1bd11bda))}, [...]float64{13, 15, 26, 6, 17, 29, 16, 24}
	a, b = halves(positions)
	a, b = w.Add(a, keys[0]), w.Add(b, keys[1])
	for round := range 20 {
		a = w.Add(a, b)
		b = xor(a, w.Or(w.Op(ops.ShiftLeft, nil, b, word(rotations[round%8])), w.Op(ops.ShiftRight, nil, b, word(32-rotations[round%8]))))
		if injection := round/4 + 1; round%4 == 3 {
			a, b = w.Add(a, keys[injection%3]), w.Add(b, w.Add(keys[(injection+1)%3], word(float64(injection))))
		}
	}
	return a, b
}
