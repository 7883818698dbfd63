package tensor_test

import (
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/tensor"
)

func ExampleOf() {
	grid := tensor.Of([]float32{1, 2, 3, 4, 5, 6}, 2, 3)
	fmt.Println(grid)

	values, _ := tensor.Values[float32](grid)
	values[0] = 0.5
	fmt.Println(grid.Reshape(6))
	// Output:
	// float32[2,3] [[1 2 3] [4 5 6]]
	// float32[6] [0.5 2 3 4 5 6]
}

func TestImpossibleTensorsCarryAnError(t *testing.T) {
	for name, c := range map[string]struct {
		tensor *tensor.Tensor
		kind   error
	}{
		"nil":         {nil, fault.ErrInvalidInput},
		"zero":        {new(tensor.Tensor), fault.ErrInvalidInput},
		"wrong count": {tensor.Of([]int32{1, 2, 3}, 2, 2), fault.ErrInvalidInput},
		"negative":    {tensor.Zeros(tensor.Int32, -1), fault.ErrInvalidInput},
		"no dtype":    {tensor.Zeros(99, 1), fault.ErrInvalidInput},
		"odd bytes":   {tensor.FromBytes(tensor.Int32, make([]byte, 5), 1), fault.ErrInvalidInput},
		"overflow":    {tensor.Zeros(tensor.Int32, math.MaxInt, 0, math.MaxInt), fault.ErrLimit},
	} {
		_, err := tensor.Values[int32](c.tensor.Clone().Reshape(1))
		if !errors.Is(err, c.kind) || !strings.HasPrefix(c.tensor.String(), "invalid tensor") {
			t.Errorf("%s: got %v, want %v", name, err, c.kind)
		}
	}
}

func TestCloneSharesNothing(t *testing.T) {
	values := []string{"a", "b"}
	clone := tensor.Of(values).Clone()
	values[0] = "changed"
	if got, err := tensor.Values[[]byte](clone); err != nil || string(got[0]) != "a" {
		t.Errorf("got %q, %v", got, err)
	}
	if _, err := tensor.Values[float32](clone); !errors.Is(err, fault.ErrInvalidInput) {
		t.Errorf("strings as floats gave %v", err)
	}
}

func TestBF16RoundsToNearestEven(t *testing.T) {
	for bits, want := range map[uint32]tensor.BF16{0x3f808000: 0x3f80, 0x3f818000: 0x3f82, 0x3f808001: 0x3f81, 0x7f800001: 0x7fc0} {
		if got := tensor.ToBF16(math.Float32frombits(bits)); got != want {
			t.Errorf("%#x became %#x, want %#x", bits, uint16(got), uint16(want))
		}
	}
}

func TestStringShortensLargeTensors(t *testing.T) {
	if got, want := tensor.Zeros(tensor.Int8, 2, 600).String(), "int8[2,600] [[0 0 0 ... 0 0 0] [0 0 0 ... 0 0 0]]"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
	for _, large := range []*tensor.Tensor{tensor.Zeros(tensor.Int8, slices.Repeat([]int{2}, 20)...), tensor.Scalar(strings.Repeat("x", 1e6))} {
		if got := large.String(); len(got) > 5000 || !strings.Contains(got, "...") {
			t.Errorf("got %d bytes: %.100s", len(got), got)
		}
	}
}
