package sharding

import (
	"math"
	"testing"
)

func TestScalingDoesNotOverflow(t *testing.T) {
	const half = math.MaxInt / 2
	if got := (Span{half, 2 * half}).Scaled(2*half, half+1); got != (Span{half/2 + 1, half + 1}) {
		t.Errorf("got %v", got)
	}
}
