package skerry_test

import (
	"bytes"
	"math"
	"os"
	"testing"

	"github.com/skerry-ml/skerry"
)

func TestExamplesAreEncodedAsTensorFlowDoes(t *testing.T) {
	want := must(os.ReadFile("testdata/example.pb"))
	for name, features := range map[string]map[string]any{
		"typed": {
			"age": -41, "city": "Malmö", "clicks": []uint16{1, 0, 300}, "empty": []float32{}, "member": true,
			"photo": []byte{0xff, 0}, "scores": []float64{0.1, 2}, "words": []string{"a", "", "bc"},
		},
		"mixed": {
			"age": []int8{-41}, "city": []any{"Malmö"}, "clicks": []any{true, 0, uint64(300)}, "empty": []float64(nil), "member": [1]int{1},
			"photo": [][]byte{{0xff, 0}}, "scores": []any{float32(0.1), 2.0}, "words": []any{"a", []byte{}, "bc"},
		},
	} {
		if got := must(skerry.EncodeExample(features)); !bytes.Equal(got, want) {
			t.Errorf("%s: got %q, want %q", name, got, want)
		}
	}
}

func TestBadFeaturesAreNamed(t *testing.T) {
	for message, value := range map[string]any{
		"it is nil":          nil,
		"not []int":          [][]int{{1}},
		"not map[string]int": map[string]int{},
		"all floats":         []any{1, 2.5},
		"too large":          uint64(math.MaxUint64),
	} {
		_, err := skerry.EncodeExample(map[string]any{"f": value})
		wantError(t, err, skerry.ErrInvalidInput, `feature "f"`, message)
	}
}
