package conformance

import (
	"flag"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

var damages = flag.Int("damages", 10, "how many damaged inputs each case gets")

// These families take their structure from a request's own numbers and bytes.
var structuredFamilies = []string{"decoding", "examples", "ragged", "sparse", "strings", "tables"}

// TestDamagedInputs changes one element of a case's inputs at a time. The run must give an answer or a deliberate error.
func TestDamagedInputs(t *testing.T) {
	for _, family := range structuredFamilies {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			for _, c := range readFamily(t, family) {
				if r := c.Runs[0]; len(r.Inputs) > 0 && !r.Rejected && !c.Unsupported {
					t.Run(c.name, c.testDamaged)
				}
			}
		})
	}
}

func (c *testCase) testDamaged(t *testing.T) {
	model, err := skerry.OpenFS(t.Context(), c.files, c.Models[0], skerry.Device("reference"), skerry.MaxMemory(16<<20))
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	random, names := rand.New(rand.NewPCG(1, 2)), slices.Sorted(maps.Keys(c.Runs[0].Inputs))
	for range *damages {
		r, name := c.Runs[0], names[random.IntN(len(names))]
		r.Inputs = maps.Clone(r.Inputs)
		r.Inputs[name] = damaged(r.Inputs[name], random)
		if _, err := r.on(t.Context(), model); err != nil && !isRejection(err) {
			t.Fatalf("%s, from %v: %v", c.Summary, r.Inputs, err)
		}
	}
}

func damaged(whole *tensor.Tensor, random *rand.Rand) *tensor.Tensor {
	t := whole.Clone()
	if t.Len() == 0 {
		return t
	}
	numbers := []int64{-1, -2, 0, 1, 2, 5, 100, math.MaxInt32, math.MinInt32, 1 << 40, 1 << 62, math.MaxInt64, math.MinInt64}
	i, number := random.IntN(t.Len()), numbers[random.IntN(len(numbers))]
	if longs, err := tensor.Values[int64](t); err == nil {
		longs[i] = number
	} else if ints, err := tensor.Values[int32](t); err == nil {
		ints[i] = int32(number)
	} else if texts, err := tensor.Values[string](t); err == nil && texts[i] != "" {
		at := random.IntN(len(texts[i]))
		texts[i] = texts[i][:at] + string([]byte{byte(random.Uint32())}) + texts[i][at+random.IntN(2):]
	}
	return t
}
