package conformance

import (
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry/internal/format/open"
)

// TestDamagedLiteFiles changes a few bytes of each model. Opening and importing it may fail, but
// must not panic. It goes below the public API, which would recover.
func TestDamagedLiteFiles(t *testing.T) {
	random, refused, total := rand.New(rand.NewPCG(1, 2)), 0, 0
	for _, c := range liteCases(t) {
		for i := range *damages {
			data := slices.Clone(c.files[c.Models[i%len(c.Models)]].Data)
			for range 1 + random.IntN(3) {
				data[8+random.IntN(len(data)-8)] = []byte{0, 1, 2, 0xff, 0x7f, byte(random.Uint32())}[random.IntN(6)]
			}
			if total++; importDamaged(t, c.name, data) != nil {
				refused++
			}
		}
	}
	if refused == 0 || refused == total {
		t.Errorf("%d of %d damaged files were refused, but some damage is harmless and some is not", refused, total)
	}
}

func importDamaged(t *testing.T, name string, data []byte) error {
	defer func() {
		if failure := recover(); failure != nil {
			t.Errorf("%s: %v\n%s", name, failure, debug.Stack())
		}
	}()
	source, err := open.Bytes(data, open.Options{})
	if err != nil {
		return err
	}
	defer source.Close()
	if _, err = source.ImportInit(t.Context()); err == nil {
		_, err = source.Import(t.Context(), "")
	}
	return err
}
