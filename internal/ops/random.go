package ops

import (
	"cmp"
	"math/rand/v2"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/random"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that make a generator, which is the uint64[3] of a random.Generator. Only they have state.
const (
	// SeedGenerator is (two integers): the same generator for the same seeds.
	SeedGenerator ir.Opcode = "seed_generator"
	// FreshGenerator is (): another generator each time.
	FreshGenerator ir.Opcode = "fresh_generator"
	// NextGenerator is (count) {name, seed, seed2}: where a named sequence stands, which then moves on
	// by count positions.
	NextGenerator ir.Opcode = "next_generator"
)

// The ops that draw from a generator.
const (
	// Random is (generator, shape) {dtype, distribution}. Floats are uniform, normal or
	// truncated_normal. Integers are uniform over all their 32 or 64 bits.
	Random ir.Opcode = "random"
	// RandomWords is (generator, count) {algorithm}: that many uint32 by one of random.Algorithms.
	RandomWords ir.Opcode = "random_words"
	// Categorical is (generator, logits[batch,classes], count): count int64 classes for each row.
	Categorical ir.Opcode = "categorical"
	// Shuffle is (generator, x), along the first axis.
	Shuffle ir.Opcode = "shuffle"
)

func randomDefs() []Def {
	generatorType := typed(ir.Static(tensor.Uint64, 3))
	return onTensors(
		Def{Code: SeedGenerator, Args: 1, Eval: evalSeedGenerator, Infer: checked(generatorType, func(op *ir.Op) error {
			return cmp.Or(wantClass("the seed", op.Args[0], integerClass), wantShape("the seed", op.Args[0], ir.Size(2)))
		})},
		Def{Code: FreshGenerator, Effect: Reads, Eval: evalFreshGenerator, Infer: generatorType},
		Def{Code: NextGenerator, Args: 1, Effect: Writes, Eval: evalNextGenerator, Infer: checked(generatorType, func(op *ir.Op) error {
			return cmp.Or(wantInt("the count", op.Args[0]), want(op.Attrs.Text("name") != "", "it needs a name as its attribute"))
		})},
		Def{Code: Random, Args: 2, ShapeArgs: []int{1}, Eval: evalRandom, Infer: checked(inferRandom, wantGenerator)},
		Def{Code: RandomWords, Args: 2, ShapeArgs: []int{1}, Eval: unlessEmpty(evalRandomWords), Infer: checked(inferRandomWords, wantGenerator)},
		Def{Code: Categorical, Args: 3, ShapeArgs: []int{2}, Eval: unlessEmpty(evalCategorical), Infer: checked(inferCategorical, wantGenerator)},
		Def{Code: Shuffle, Args: 2, Eval: unlessEmpty(evalShuffle), Infer: checked(inferShuffle, wantGenerator), Grad: movedGrad},
	)
}

func wantGenerator(op *ir.Op) error {
	return cmp.Or(wantDType("the generator", op.Args[0], tensor.Uint64), wantShape("the generator", op.Args[0], ir.Size(3)))
}

func generatorIn(t *tensor.Tensor) *random.Generator { return &rawOf[random.Generator](t)[0] }

func evalSeedGenerator(c *Call) error {
	seeds := widen[uint64](c.In(0))
	*generatorIn(c.Out(0)) = random.FromSeeds(seeds[0], seeds[1])
	return nil
}

func evalFreshGenerator(c *Call) error {
	*generatorIn(c.Out(0)) = random.Generator{Key: rand.Uint64(), High: rand.Uint64()}
	return nil
}

func evalNextGenerator(c *Call) error {
	attrs := c.Op.Attrs
	g, started := c.State().Load(attrs.Text("name")).(random.Generator)
	if !started {
		g = random.Generator{Key: uint64(attrs.Int64("seed")), High: uint64(attrs.Int64("seed2"))}
	}
	*generatorIn(c.Out(0)) = g
	return c.State().Store(attrs.Text("name"), g.Skip(uint64(int64At(c.In(0), 0))))
}

func inferRandom(op *ir.Op) ([]ir.Type, error) {
	shape, dtype, name := op.Args[1], op.Attrs.DType("dtype"), op.Attrs.Text("distribution")
	err := cmp.Or(wantInts("the shape", shape), wantRank("the shape", shape, 1),
		want(dtype.IsFloat() && random.Distributions[name] != nil || dtype.IsInteger() && dtype.Size() >= 4 && name == "uniform",
			"there is no distribution %q of %v", name, dtype))
	sizes, known := ElementsOf(shape)
	if err != nil || !known {
		return []ir.Type{ir.Unranked(dtype)}, err
	}
	return []ir.Type{ir.Shaped(dtype, sizes...)}, wantSizes("the shape", sizes...)
}

// FractionBits counts the bits that each float dtype stores of its significand.
var FractionBits = map[tensor.DType]int{tensor.BFloat16: 7, tensor.Float16: 10, tensor.Float32: 23, tensor.Float64: 52}

func evalRandom(c *Call) error {
	g, dtype := *generatorIn(c.In(0)), c.Out(0).DType()
	switch stream := g.Stream(); {
	case dtype.IsFloat():
		return drawInto(c, random.Distributions[c.Op.Attrs.Text("distribution")](g, FractionBits[dtype]))
	case dtype.Size() == 4:
		return drawInto(c, func() uint64 { return uint64(stream.Uint32()) })
	default:
		return drawInto(c, stream.Uint64)
	}
}

// drawInto fills the result with values that are drawn in turn.
func drawInto[W wideReal](c *Call, draw func() W) error {
	out := c.Out(0)
	var buffer [chunk]W
	for start := 0; start < out.Len(); start += chunk {
		if err := c.Context().Err(); err != nil {
			return err
		}
		values := buffer[:min(chunk, out.Len()-start)]
		for i := range values {
			values[i] = draw()
		}
		store(out, start, values)
	}
	return nil
}

func inferRandomWords(op *ir.Op) ([]ir.Type, error) {
	return []ir.Type{ir.Shaped(tensor.Uint32, singleOf(op.Args[1]))}, cmp.Or(
		wantChoice(op, "algorithm", "philox", "threefry"), wantCount("the count", op.Args[1]))
}

func evalRandomWords(c *Call) error {
	random.Algorithms[c.Op.Attrs.Text("algorithm")].Fill(valuesOf[uint32](c.Out(0)), *generatorIn(c.In(0)))
	return nil
}

func inferCategorical(op *ir.Op) ([]ir.Type, error) {
	logits, count := op.Args[1], op.Args[2]
	return []ir.Type{ir.Shaped(tensor.Int64, logits.Type.Dim(0), singleOf(count))}, cmp.Or(
		wantClass("the logits", logits, floatClass), wantRank("the logits", logits, 2),
		wantPositive("the number of classes", logits.Type.Dim(1)), wantCount("the number of samples", count))
}

func evalCategorical(c *Call) error {
	stream, logits, perRow := generatorIn(c.In(0)).Stream(), make([]float64, c.In(1).Shape()[1]), c.Out(0).Shape()[1]
	var class func() int
	drawn := 0
	return drawInto(c, func() int64 {
		if drawn%perRow == 0 {
			load(logits, c.In(1), drawn/perRow*len(logits))
			class = stream.Categorical(logits)
		}
		drawn++
		return int64(class())
	})
}

func inferShuffle(op *ir.Op) ([]ir.Type, error) { return one(op.Args[1].Type) }

func evalShuffle(c *Call) error {
	x := c.In(1)
	rows := intmath.Product(x.Shape()[:min(len(x.Shape()), 1)])
	for row, source := range generatorIn(c.In(0)).Stream().Permutation(rows) {
		copyRun(c.Out(0), row*(x.Len()/rows), x, source*(x.Len()/rows), x.Len()/rows)
	}
	return nil
}
