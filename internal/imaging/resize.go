package imaging

import (
	"context"
	"math"
)

// A Grid says how the pixels of a resized image lie on those of the original. By default their
// top left corners meet.
type Grid struct {
	AlignCorners     bool // The centers of the first pixels meet, and so do those of the last.
	HalfPixelCenters bool // The outer edges meet.
}

// step returns how many source pixels apart neighbouring results lie.
func (g Grid) step(from, to int) float32 {
	if g.AlignCorners && from > 1 && to > 1 {
		from, to = from-1, to-1
	}
	return float32(from) / float32(to)
}

// locate returns the position in the source of result i.
func (g Grid) locate(i int, step float32) float32 {
	if g.HalfPixelCenters {
		return float32((float32(i)+0.5)*step) - 0.5
	}
	return float32(float32(i) * step)
}

// Nearest fills dst with copies of the closest pixels of src.
func Nearest[T any](ctx context.Context, dst, src Batch[T], g Grid) error {
	rows, columns := g.Nearest(src.Height, dst.Height), g.Nearest(src.Width, dst.Width)
	for image := range dst.Count {
		for y, source := range rows {
			if err := ctx.Err(); err != nil {
				return err
			}
			if y > 0 && source == rows[y-1] {
				copy(dst.row(image, y), dst.row(image, y-1))
				continue
			}
			pickColumns(dst.row(image, y), src.row(image, source.Low), columns, src.Channels)
		}
	}
	return nil
}

func pickColumns[T any](dst, src []T, columns []Between, channels int) {
	for x, column := range columns {
		copy(dst[x*channels:], src[column.Low*channels:][:channels])
	}
}

// Nearest returns the pixel that each result copies, when an axis is resized from one size to another.
func (g Grid) Nearest(from, to int) []Between {
	sources, step := make([]Between, to), g.step(from, to)
	for i := range sources {
		at := floor(float32(i) * step)
		if g.HalfPixelCenters {
			at = floor((float32(i) + 0.5) * step)
		} else if g.AlignCorners {
			at = round(float32(i) * step)
		}
		sources[i] = betweenPixels(at, from)
	}
	return sources
}

// A Between is a position on the way from one pixel to the next. Its value is low + (high − low) × Share.
type Between struct {
	Low, High int
	Share     float32
}

func betweenPixels(at float32, size int) Between {
	return Between{clampIndex(floor(at), size), clampIndex(ceil(at), size), at - floor(at)}
}

// Linear returns the position of each result, when an axis is resized from one size to another.
func (g Grid) Linear(from, to int) []Between {
	positions, step := make([]Between, to), g.step(from, to)
	for i := range positions {
		positions[i] = betweenPixels(g.locate(i, step), from)
	}
	return positions
}

// Bilinear fills dst with blends of the four closest pixels of src.
func Bilinear(ctx context.Context, dst, src Batch[float32], g Grid) error {
	if dst.Height == src.Height && dst.Width == src.Width {
		copy(dst.Pix, src.Pix)
		return nil
	}
	rows, columns := g.Linear(src.Height, dst.Height), g.Linear(src.Width, dst.Width)
	above, below := make([]float32, dst.Width*dst.Channels), make([]float32, dst.Width*dst.Channels)
	for image := range dst.Count {
		held := Between{Low: -1, High: -1} // The rows of src that above and below were stretched from.
		for y, at := range rows {
			if err := ctx.Err(); err != nil {
				return err
			}
			if at.Low == held.High {
				above, below, held.Low, held.High = below, above, held.High, held.Low
			}
			if at.Low != held.Low {
				stretch(above, src.row(image, at.Low), columns, src.Channels)
			}
			if at.High != held.High {
				stretch(below, src.row(image, at.High), columns, src.Channels)
			}
			held = at
			blend(dst.row(image, y), above, below, at.Share)
		}
	}
	return nil
}

func stretch(dst, src []float32, columns []Between, channels int) {
	for x, at := range columns {
		blend(dst[x*channels:][:channels], src[at.Low*channels:], src[at.High*channels:], at.Share)
	}
}

func blend(dst, from, to []float32, share float32) {
	from, to = from[:len(dst)], to[:len(dst)]
	for i := range dst {
		dst[i] = lerp(from[i], to[i], share)
	}
}

// Bicubic fills dst from the sixteen closest pixels of src.
func Bicubic(ctx context.Context, dst, src Batch[float32], g Grid) error {
	return filter(ctx, dst, src, g.cubic(src.Height, dst.Height), g.cubic(src.Width, dst.Width))
}

func (g Grid) cubic(from, to int) []taps {
	const tableSize = 1024 // TensorFlow looks its weights up in a table.
	all, step := make([]taps, to), g.step(from, to)
	for i := range all {
		at := g.locate(i, step)
		share := float32(math.RoundToEven(float64((at-floor(at))*tableSize))) / tableSize
		for offset := float32(-1); offset <= 2; offset++ {
			source, distance := clampIndex(floor(at)+offset, from), abs(offset-share)
			if !g.HalfPixelCenters {
				all[i] = append(all[i], tap{source, cubicConvolution(-0.75, distance)})
			} else if float32(source) == floor(at)+offset {
				all[i] = append(all[i], tap{source, cubicConvolution(-0.5, distance)})
			}
		}
		all[i].normalize()
	}
	return all
}

// Area fills dst with the means of what its pixels cover in src.
func Area(ctx context.Context, dst, src Batch[float32], g Grid) error {
	return filter(ctx, dst, src, g.covered(src.Height, dst.Height), g.covered(src.Width, dst.Width))
}

func (g Grid) covered(from, to int) []taps {
	all, step := make([]taps, to), g.step(from, to)
	for i := range all {
		start, end := float32(float32(i)*step), float32(float32(i+1)*step)
		for source := int(start); source < int(ceil(end)); source++ {
			overlap := min(float32(source+1), end) - max(float32(source), start)
			all[i] = append(all[i], tap{min(source, from-1), overlap / step})
		}
	}
	return all
}
