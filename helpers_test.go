package skerry_test

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func onEachDevice(t *testing.T, test func(t *testing.T, device skerry.Option)) {
	for _, name := range []string{"cpu", "reference"} {
		t.Run(name, func(t *testing.T) { test(t, skerry.Device(name)) })
	}
}

func closeLater(t testing.TB, model *skerry.Model) *skerry.Model {
	t.Cleanup(func() {
		if err := model.Close(); err != nil {
			t.Error(err)
		}
	})
	return model
}

func openPath(t testing.TB, path string, options ...skerry.Option) *skerry.Model {
	return closeLater(t, must(skerry.Open(t.Context(), path, options...)))
}

func openText(t testing.TB, text string, options ...skerry.Option) *skerry.Model {
	return closeLater(t, must(skerry.OpenBytes(t.Context(), []byte("skerry.ir 1\n"+text), options...)))
}

func wantValues[T interface {
	tensor.Element
	comparable
}](t *testing.T, got *tensor.Tensor, want ...T) {
	t.Helper()
	if values, err := tensor.Values[T](got); err != nil || !slices.Equal(values, want) {
		t.Errorf("got %v and error %v, want %v", values, err, want)
	}
}

func wantError(t *testing.T, err, kind error, parts ...string) {
	t.Helper()
	if !errors.Is(err, kind) {
		t.Errorf("got error %v, want one of the kind %q", err, kind)
		return
	}
	for _, part := range parts {
		if !strings.Contains(err.Error(), part) {
			t.Errorf("error %q does not say %q", err, part)
		}
	}
}

func wantNoAllocation(t *testing.T, model *skerry.Model, inputs skerry.Tensors) {
	t.Helper()
	ctx, outputs := t.Context(), skerry.Tensors{}
	run := func() { check(model.RunInto(ctx, inputs, outputs)) }
	run()
	run() // A variable's second buffer is made by the second run.
	if allocations := testing.AllocsPerRun(3, run); allocations != 0 {
		t.Errorf("a warm RunInto allocates %v times", allocations)
	}
}

func floats(values ...float32) *tensor.Tensor { return tensor.Of(values) }
