// Faces finds the faces in a photo, with MediaPipe's short-range BlazeFace model.
//
//	go run ./examples/faces face_detection_short_range.tflite photo.jpg
package main

import (
	"cmp"
	"context"
	"fmt"
	"image"
	_ "image/jpeg"
	_ "image/png"
	"log"
	"math"
	"os"
	"slices"

	"golang.org/x/image/draw"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	side       = 128 // Of the square that the model sees.
	perAnchor  = 16  // A box's center and size, and six key points.
	maxOverlap = 0.3
)

type face struct {
	box   image.Rectangle
	score float64
}

func main() {
	log.SetFlags(0)
	if len(os.Args) != 3 {
		log.Fatal("usage: faces MODEL PHOTO")
	}
	photo, err := readPhoto(os.Args[2])
	if err != nil {
		log.Fatalf("%s: %v", os.Args[2], err)
	}
	faces, err := findFaces(context.Background(), os.Args[1], photo)
	if err != nil {
		log.Fatal(err)
	}
	for _, f := range faces {
		fmt.Printf("%v %.2f\n", f.box, f.score)
	}
}

func readPhoto(path string) (image.Image, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	photo, _, err := image.Decode(file)
	return photo, err
}

func findFaces(ctx context.Context, modelPath string, photo image.Image) ([]face, error) {
	model, err := skerry.Open(ctx, modelPath)
	if err != nil {
		return nil, err
	}
	defer model.Close()

	zoom := float64(max(photo.Bounds().Dx(), photo.Bounds().Dy())) / side
	out, err := model.Run(ctx, skerry.Tensors{"input": shrink(photo, zoom)})
	if err != nil {
		return nil, err
	}
	offsets, _ := tensor.Values[float32](out["regressors"])
	logits, _ := tensor.Values[float32](out["classificators"])
	centers := anchors()
	if len(logits) != len(centers) || len(offsets) != perAnchor*len(centers) {
		return nil, fmt.Errorf("%s is not the short-range BlazeFace model", modelPath)
	}

	var faces []face
	for i, center := range centers {
		if score := 1 / (1 + math.Exp(-float64(logits[i]))); score > 0.5 {
			faces = append(faces, face{boxAround(center, offsets[i*perAnchor:], zoom), score})
		}
	}
	return bestOfOverlapping(faces), nil
}

// shrink puts the photo in the top left of the model's square, with levels from -1 to 1.
func shrink(photo image.Image, zoom float64) *tensor.Tensor {
	square, size := image.NewRGBA(image.Rect(0, 0, side, side)), photo.Bounds().Size()
	draw.BiLinear.Scale(square, image.Rect(0, 0, round(float64(size.X)/zoom), round(float64(size.Y)/zoom)), photo, photo.Bounds(), draw.Src, nil)
	var levels []float32
	for pixel := range slices.Chunk(square.Pix, 4) {
		for _, level := range pixel[:3] {
			levels = append(levels, float32(level)/127.5-1)
		}
	}
	return tensor.Of(levels, 1, side, side, 3)
}

// anchors returns the points that the model's guesses start from: several in each cell of two grids.
func anchors() (centers []image.Point) {
	for _, grid := range []struct{ step, guesses int }{{8, 2}, {16, 6}} {
		for y := grid.step / 2; y < side; y += grid.step {
			for x := grid.step / 2; x < side; x += grid.step {
				centers = append(centers, slices.Repeat([]image.Point{{x, y}}, grid.guesses)...)
			}
		}
	}
	return centers
}

func boxAround(anchor image.Point, offsets []float32, zoom float64) image.Rectangle {
	corner := func(toward float32) image.Point {
		x, y := float32(anchor.X)+offsets[0]+toward*offsets[2], float32(anchor.Y)+offsets[1]+toward*offsets[3]
		return image.Pt(round(float64(x)*zoom), round(float64(y)*zoom))
	}
	return image.Rectangle{corner(-0.5), corner(0.5)}
}

func round(x float64) int { return int(math.Round(x)) }

func bestOfOverlapping(faces []face) (kept []face) {
	area := func(r image.Rectangle) float64 { return float64(r.Dx() * r.Dy()) }
	slices.SortFunc(faces, func(a, b face) int { return cmp.Compare(b.score, a.score) })
	for _, f := range faces {
		overlaps := func(better face) bool {
			shared := area(f.box.Intersect(better.box))
			return shared > maxOverlap*(area(f.box)+area(better.box)-shared)
		}
		if !slices.ContainsFunc(kept, overlaps) {
			kept = append(kept, f)
		}
	}
	return kept
}
