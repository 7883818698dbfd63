package ops

import (
	"errors"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

func TestTooManySkipGramsAreRefused(t *testing.T) {
	b := &Builder{Region: &ir.Region{}}
	sentence := tensor.Scalar(strings.Repeat("word ", 200))
	grams := b.Op(SkipGrams, ir.Attrs{"width": 100, "skip": 100}, b.Tensor(sentence))
	if _, err := Evaluate(smallMemory{}, grams.From(SkipGrams), []Datum{sentence}); !errors.Is(err, fault.ErrLimit) || !strings.Contains(err.Error(), "skip-grams") {
		t.Errorf("got %v", err)
	}
}
