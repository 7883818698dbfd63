package main

import (
	"bytes"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

func hear(t *testing.T, l listener, file []byte) (sounds []sound) {
	if err := l.listen(t.Context(), file, func(s sound) { sounds = append(sounds, s) }); err != nil {
		t.Fatal(err)
	}
	return sounds
}

// runningSums scores each place in a frame by the sum of all the samples that it has held.
const runningSums = `skerry.ir 1

func @main(%0 "samples": float32[2]) {
  %1 = variable {name = "sums", types = [float32[2]], initial = float32[2](0, 0)}
  %2 = read_variable %1 {dtype = float32}
  %3 = add %2, %0
  assign_variable %1, %3
  return "scores" %3
}
`

func TestEachFileHasItsOwnState(t *testing.T) {
	model, err := skerry.OpenBytes(t.Context(), []byte(runningSums))
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	// Five samples of 8 bits, at 4 Hz: 0.5, 0.25, 0, 0.5 and 0.5.
	file := []byte("RIFF\x29\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x01\x00\x04\x00\x00\x00\x04\x00\x00\x00\x01\x00\x08\x00" +
		"data\x05\x00\x00\x00\xc0\xa0\x80\xc0\xc0")
	for range 2 {
		if got, want := hear(t, listener{model: model}, file), []sound{{0, 0, 0.5}, {0.5, 1, 0.75}, {1, 0, 1}}; !slices.Equal(got, want) {
			t.Errorf("got %v, want %v", got, want)
		}
	}
}

func TestHearsTheWordThatTensorFlowHears(t *testing.T) {
	if os.Getenv("SKERRY_CORPUS") == "" {
		t.Skip("SKERRY_CORPUS is not set")
	}
	folder := filepath.Join(os.Getenv("SKERRY_CORPUS"), "armkws-ds-cnn-s")
	array := func(file, name string) *tensor.Tensor {
		data, _ := os.ReadFile(filepath.Join(folder, file))
		arrays, err := tensor.ReadNPZ(bytes.NewReader(data), int64(len(data)))
		if err != nil {
			t.Fatal(err)
		}
		return arrays[name]
	}
	model, err := skerry.Open(t.Context(), filepath.Join(folder, "model.pb"))
	if err != nil {
		t.Fatal(err)
	}
	defer model.Close()
	files, _ := tensor.Values[[]byte](array("inputs.npz", "wav_data:0"))
	scores, _ := tensor.Values[float32](array("expected.npz", "labels_softmax:0"))
	got := hear(t, listener{model, "decoded_sample_data:0:float32:16000x1,decoded_sample_data:1", "labels_softmax:0"}, files[0])
	if best := slices.Max(scores); len(got) != 1 || scores[got[0].class] != best || math.Abs(float64(got[0].score-best)) > 1e-4 {
		t.Errorf("got %v, want the best of %v", got, scores)
	}
}
