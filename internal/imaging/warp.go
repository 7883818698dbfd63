package imaging

import (
	"context"
	"math"
	"slices"
)

// An Edge takes a position on an axis of some size to the one that is read in its place.
type Edge func(at, size float32) float32

// Edges has the ways to go on beyond an image, by name.
var Edges = map[string]Edge{
	"constant": func(at, _ float32) float32 { return at },
	"cut":      cutEdge,
	"nearest":  clampEdge,
	"reflect":  reflectEdge,
	"wrap":     wrapEdge,
}

func clampEdge(at, size float32) float32 { return min(max(at, 0), size-1) }

// cutEdge blends nothing of the image into a position beyond the centers of its outermost pixels.
func cutEdge(at, size float32) float32 {
	if at < 0 || at > size-1 {
		return -2
	}
	return at
}

func reflectEdge(at, size float32) float32 {
	period := 2 * size
	at -= float32(period * truncate(at/period))
	switch {
	case at < -size:
		at += period
	case at < 0:
		at = -at - 1
	case at >= size:
		at = period - at - 1
	}
	return clampEdge(at, size)
}

// wrapEdge counts laps of size-1 but steps back by size, as TensorFlow does.
func wrapEdge(at, size float32) float32 {
	switch {
	case size <= 1:
		return 0
	case at < 0:
		at += float32(size * (truncate(-at/(size-1)) + 1))
	case at > size-1:
		at -= float32(size * truncate(at/(size-1)))
	}
	return clampEdge(at, size)
}

func truncate(x float32) float32 { return float32(math.Trunc(float64(x))) }

// A Warp resamples images through projective transforms.
type Warp[T float32 | float64] struct {
	// Transforms holds the first eight entries of a 3×3 matrix, whose last is 1, for each image or
	// for all. It takes (x, y, 1) in the result to the source.
	Transforms []float32
	Bilinear   bool // Otherwise the nearest pixel is read.
	Edge       Edge
	Outside    T // What is read beyond the image.
}

// Apply fills dst from src.
func (w Warp[T]) Apply(ctx context.Context, dst, src Batch[T]) error {
	outside := slices.Repeat([]T{w.Outside}, src.Channels)
	for image := range dst.Count {
		matrix := w.Transforms[image*8%len(w.Transforms):]
		read := func(y, x float32) []T {
			if y >= 0 && x >= 0 && float64(y) < float64(src.Height) && float64(x) < float64(src.Width) {
				return src.pixel(image, int(y), int(x))
			}
			return outside
		}
		for y := range dst.Height {
			if err := ctx.Err(); err != nil {
				return err
			}
			for x := range dst.Width {
				atX, atY, finite := project(matrix, float32(x), float32(y))
				atX, atY = w.Edge(atX, float32(src.Width)), w.Edge(atY, float32(src.Height))
				switch pixel := dst.pixel(image, y, x); {
				case !finite:
					copy(pixel, outside)
				case w.Bilinear:
					weighFour(pixel, read, atY, atX)
				default:
					copy(pixel, read(round(atY), round(atX)))
				}
			}
		}
	}
	return nil
}

func project(m []float32, x, y float32) (atX, atY float32, finite bool) {
	depth := dot(m[6], x, m[7], y) + 1
	return (dot(m[0], x, m[1], y) + m[2]) / depth, (dot(m[3], x, m[4], y) + m[5]) / depth, depth != 0
}

func dot(a, x, b, y float32) float32 { return float32(a*x) + float32(b*y) }

func weighFour[T float32 | float64](pixel []T, read func(y, x float32) []T, y, x float32) {
	top, left := floor(y), floor(x)
	topLeft, topRight, bottomLeft, bottomRight := read(top, left), read(top, left+1), read(top+1, left), read(top+1, left+1)
	for c := range pixel {
		above := dot(left+1-x, float32(topLeft[c]), x-left, float32(topRight[c]))
		below := dot(left+1-x, float32(bottomLeft[c]), x-left, float32(bottomRight[c]))
		pixel[c] = T(dot(top+1-y, above, y-top, below))
	}
}
