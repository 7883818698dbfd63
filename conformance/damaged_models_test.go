package conformance

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"hash/crc32"
	"maps"
	"math"
	"math/rand/v2"
	"strings"
	"testing"
	"testing/fstest"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/conformance/harm"
	"github.com/skerry-ml/skerry/internal/fault"
)

var (
	copies    = flag.Float64("copies", 0.25, "how many damaged copies of each case's model to run, on average")
	firstCopy = flag.Uint64("first-copy", 0, "the seed of the first of them")
)

// TestDamagedModels runs damaged copies of the cases' models, which have every op. Each must give
// an answer or a deliberate error.
func TestDamagedModels(t *testing.T) {
	for _, family := range families(t) {
		t.Run(family, func(t *testing.T) {
			t.Parallel()
			for _, c := range readFamily(t, family) {
				for i := range uint64(math.Ceil(*copies)) {
					seed := *firstCopy + i
					if random := rand.New(rand.NewPCG(seed, uint64(crc32.ChecksumIEEE([]byte(c.name))))); random.Float64() < *copies {
						t.Run(fmt.Sprint(c.name, "#", seed), func(t *testing.T) { c.runDamaged(t, random) })
					}
				}
			}
		})
	}
}

func (c *testCase) runDamaged(t *testing.T, random *rand.Rand) {
	path, contents := c.Models[random.IntN(len(c.Models))], map[string][]byte{}
	for name, file := range c.files {
		if name == path || strings.HasPrefix(name, path+"/") {
			contents[name] = file.Data
		}
	}
	name, data, what := harm.Model(random, contents)
	files, device := maps.Clone(c.files), []string{"cpu", "cpu", "reference"}[random.IntN(3)]
	files[name] = &fstest.MapFile{Data: data}

	ctx, cancel := context.WithTimeout(t.Context(), time.Second) // Damage can make a loop endless.
	defer cancel()
	model, err := skerry.OpenFS(ctx, files, path, skerry.Device(device), skerry.MaxMemory(64<<20))
	if err == nil {
		defer model.Close()
		_, err = c.Runs[0].on(ctx, model)
	}
	if err != nil && (errors.Is(err, fault.ErrInternal) || strings.Contains(err.Error(), fault.ErrInternal.Error())) {
		t.Errorf("%s on the %s device, with %s: %v", name, device, what, err)
	}
}
