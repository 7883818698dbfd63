package portdata

import (
	"math/rand/v2"
	"strconv"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// maxMadeUp bounds the elements of all the inputs that are made up for one run.
const maxMadeUp = 1 << 26

// A Guess is one way to make inputs up. Nothing says which values a model can take: an integer may
// be an index, a length or a divisor.
type Guess struct {
	batch, otherSizes int // What a free size becomes, on the first axis and on the others.
	rank              int // That of an input which may have any.
	lowest, highest   int // The integers. A string is an integer's digits, or empty for zero.
}

// Guesses lists the likely ones first. The rest are for a model that runs on none of those.
var Guesses = []Guess{
	{batch: 1, otherSizes: 32, rank: 0, highest: 1},
	{batch: 2, otherSizes: 32, rank: 1, highest: 1},
	{batch: 1, otherSizes: 1, rank: 0},
	{batch: 1, otherSizes: 1, rank: 4, lowest: 1, highest: 1},
	{batch: 2, otherSizes: 2, rank: 2},
}

// LikelyGuesses is how many of Guesses are likely.
const LikelyGuesses = 2

// Inputs returns a value for each port, the same for the same seed. Floats are from 0 to 1. A
// quantized port gets floats from all of its range.
func (g Guess) Inputs(ports []format.Port, seed int) (inputs []*tensor.Tensor, err error) {
	if err := g.checkSize(ports); err != nil {
		return nil, err
	}
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	inputs = make([]*tensor.Tensor, len(ports))
	for i := 0; i < len(ports) && err == nil; i++ {
		inputs[i], err = g.input(ports[i], random)
	}
	return inputs, err
}

func (g Guess) checkSize(ports []format.Port) error {
	room := maxMadeUp
	for _, port := range ports {
		if port.Default != nil {
			continue
		}
		shape := g.shape(port.Type)
		count, fits := limits.Product(shape...)
		if !fits || count > room {
			return fault.Limit("input %q would have the shape %v, but at most %d elements are made up in all", port.Name, shape, maxMadeUp)
		}
		room -= count
	}
	return nil
}

func (g Guess) input(port format.Port, random *rand.Rand) (*tensor.Tensor, error) {
	if port.Default != nil {
		return port.Default.Tensor(), nil
	}
	shape := g.shape(port.Type)
	count := intmath.Product(shape)
	integer := func() int { return g.lowest + random.IntN(g.highest-g.lowest+1) }
	draw := random.Float64
	switch dtype := port.Type.DType; {
	case dtype == tensor.String:
		texts := make([]string, count)
		for i := range texts {
			if n := integer(); n != 0 {
				texts[i] = strconv.Itoa(n)
			}
		}
		return tensor.Of(texts).Reshape(shape...), nil
	case port.Type.Quant != nil || dtype == tensor.Uint8 && g.lowest != g.highest: // Bytes are likely an image's.
		stored := tensor.Zeros(dtype, shape...)
		for i := range stored.Bytes() {
			stored.Bytes()[i] = byte(random.Uint32())
		}
		return FromPort(stored, port.Type)
	case !dtype.IsFloat() && !dtype.IsComplex():
		draw = func() float64 { return float64(integer()) }
	}
	values := make([]float64, count)
	for i := range values {
		values[i] = draw()
	}
	return Cast(tensor.Of(values).Reshape(shape...), port.Type.DType)
}

func (g Guess) shape(t ir.Type) []int {
	if t.Unranked {
		t = ir.OfRank(t.DType, g.rank)
	}
	shape := t.Sizes(g.otherSizes)
	for axis, size := range t.Dims {
		if !size.IsConstant() && (axis == 0 || size.Same(t.Dims[0])) {
			shape[axis] = g.batch
		}
	}
	return shape
}
