package main

import (
	"bytes"
	"image"
	"image/color"
	"math"
	"os"
	"path/filepath"
	"testing"

	"github.com/skerry-ml/skerry/tensor"
)

func floatsIn(t *testing.T, path, name string) []float32 {
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	arrays, err := tensor.ReadNPZ(bytes.NewReader(data), int64(len(data)))
	if err != nil {
		t.Fatal(err)
	}
	values, err := tensor.Values[float32](arrays[name])
	if err != nil {
		t.Fatal(err)
	}
	return values
}

// The corpus's input is a portrait. LiteRT's best guess for it is that of anchor 209, at (68, 52).
func TestFindsTheFaceThatLiteRTFinds(t *testing.T) {
	if os.Getenv("SKERRY_CORPUS") == "" {
		t.Skip("SKERRY_CORPUS is not set")
	}
	in := func(name string) string {
		return filepath.Join(os.Getenv("SKERRY_CORPUS"), "mediapipe-face-detection-short-range", name)
	}
	levels, photo := floatsIn(t, in("inputs.npz"), "input"), image.NewRGBA(image.Rect(0, 0, side, side))
	level := func(i int) uint8 { return uint8(round(float64(levels[i]+1) * 127.5)) }
	for i := range side * side {
		photo.Set(i%side, i/side, color.RGBA{level(3 * i), level(3*i + 1), level(3*i + 2), 255})
	}
	faces, err := findFaces(t.Context(), in("model.tflite"), photo)
	if err != nil || len(faces) != 1 {
		t.Fatalf("got %v and error %v, want one face", faces, err)
	}
	box := boxAround(image.Pt(68, 52), floatsIn(t, in("expected.npz"), "regressors")[209*perAnchor:], 1)
	score := 1 / (1 + math.Exp(-float64(floatsIn(t, in("expected.npz"), "classificators")[209])))
	if faces[0].box != box || math.Abs(faces[0].score-score) > 1e-4 {
		t.Errorf("got %v, want %v", faces[0], face{box, score})
	}
}
