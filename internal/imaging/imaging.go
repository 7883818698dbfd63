// Package imaging resamples batches of images as TensorFlow does.
//
// Coordinates are computed in float32, step by step, since the last bit decides which pixel is
// read. The conversions that look redundant keep the compiler from fusing two steps into one.
package imaging

import "math"

// A Batch holds images of one size, row by row, with the channels of a pixel side by side.
type Batch[T any] struct {
	Pix                            []T
	Count, Height, Width, Channels int
}

func (b Batch[T]) row(image, y int) []T {
	length := b.Width * b.Channels
	return b.Pix[(image*b.Height+y)*length:][:length]
}

func (b Batch[T]) pixel(image, y, x int) []T {
	return b.Pix[((image*b.Height+y)*b.Width+x)*b.Channels:][:b.Channels]
}

func floor(x float32) float32 { return float32(math.Floor(float64(x))) }
func ceil(x float32) float32  { return float32(math.Ceil(float64(x))) }
func round(x float32) float32 { return float32(math.Round(float64(x))) }
func abs(x float32) float32   { return max(x, -x) }

func lerp(from, to, share float32) float32 { return from + float32((to-from)*share) }

// clampIndex returns the index below size that is closest to a whole number.
func clampIndex(x float32, size int) int {
	return min(max(int(min(x, math.MaxInt32/2)), 0), size-1)
}
