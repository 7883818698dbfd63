package ctc

import "testing"

// With rising logits, each class enters the beam and drives the one before it out.
func TestAFrameAddsNoMorePrefixesThanTheBeamHolds(t *testing.T) {
	const width = 3
	beam, logits := NewBeam(width, false), make([]float64, 1000)
	for class := range len(logits) - 1 {
		logits[class] = float64(class)
	}
	root := beam.kept[0]
	if err := beam.Step(t.Context(), logits); err != nil || len(root.children) != width {
		t.Errorf("it adds %d prefixes, with the error %v", len(root.children), err)
	}
}
