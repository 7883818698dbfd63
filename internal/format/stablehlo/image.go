package stablehlo

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/imaging"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func imageRules() rules {
	return rules{ops.Resize: single(resize), ops.CropAndResize: single(cropAndResize)}
}

func (b *builder) lerp(from, to, share value) value {
	return b.apply("add", from, b.apply("multiply", b.apply("subtract", to, from), share))
}

func resize(n node) value {
	x, method := n.in(0), n.Attrs.Text("method")
	n.checkTable(max(n.out().shape[1], n.out().shape[2]))
	rows, columns := ops.ResizeSources(n.Op)
	switch {
	case rows == nil:
		n.refuse("the method %s has no translation to StableHLO", method)
	case method == "bilinear" && slices.Equal(x.shape, n.out().shape):
		return x
	}
	along := func(x value, axis int, sources []imaging.Between) value {
		low := n.take(x, n.intVector(mapped(sources, func(s imaging.Between) int { return s.Low })), axis, 0)
		if method == "nearest" {
			return low
		}
		high := n.take(x, n.intVector(mapped(sources, func(s imaging.Between) int { return s.High })), axis, 0)
		shares := n.tensor(tensor.Of(mapped(sources, func(s imaging.Between) float32 { return s.Share })))
		return n.lerp(low, high, n.spread(shares, low.shape, axis))
	}
	return along(along(x, 2, columns), 1, rows)
}

// cropPoints returns where along an axis of its image each pixel of each box lies.
func (n node) cropPoints(axis int) (points, isInside value) {
	boxes, count := n.in(2), n.out().shape[axis]
	start, end, last := n.part(boxes, 1, axis-1, 1), n.part(boxes, 1, axis+1, 1), n.like(boxes, float64(n.in(0).shape[axis]-1))
	if count == 1 {
		points = n.apply("multiply", n.apply("multiply", n.apply("add", start, end), n.like(last, 0.5)), last)
	} else {
		step := n.quotient(n.apply("multiply", n.apply("subtract", end, start), last), n.like(last, float64(count-1)))
		points = n.apply("add", n.rounded(n.apply("multiply", start, last)), n.rounded(n.apply("multiply", n.iota(boxes.resized(1, count), 1), step)))
	}
	return points, n.apply("and", n.compare("GE", points, n.like(last, 0)), n.compare("LE", points, last))
}

func cropAndResize(n node) value {
	images, out := n.in(0), n.out()
	n.check(n.isFinite(n.in(2)), "the boxes must be finite")
	owners := n.spread(n.convert(n.indices(3, images.shape[0]), tensor.Int64), out.shape[:3], 0)
	pixels := n.reshape(images, intmath.Product(images.shape[:3]), images.shape[3])
	// step goes from the number of an image to that of a row, or from there to a pixel's.
	step := func(outer, points value, axis int, rounding string) value {
		whole := n.spread(n.convert(n.apply(rounding, points), tensor.Int64), owners.shape, 0, axis)
		return n.apply("add", n.apply("multiply", outer, n.like(outer, float64(images.shape[axis]))), whole)
	}
	sample := func(outer, points value, axis int, read func(value) value) value {
		if n.Attrs.Text("method") == "nearest" {
			return read(step(outer, points, axis, "round_nearest_afz"))
		}
		share := n.spread(n.apply("subtract", points, n.apply("floor", points)), out.shape, 0, axis)
		return n.lerp(read(step(outer, points, axis, "floor")), read(step(outer, points, axis, "ceil")), share)
	}
	rows, isRowInside := n.cropPoints(1)
	columns, isColumnInside := n.cropPoints(2)
	crops := sample(owners, rows, 1, func(row value) value {
		return sample(row, columns, 2, func(pixel value) value { return n.take(pixels, pixel, 0, 0) })
	})
	isInside := n.apply("and", n.spread(isRowInside, out.shape, 0, 1), n.spread(isColumnInside, out.shape, 0, 2))
	return n.choose(isInside, crops, n.like(crops, n.Attrs.Float("outside")))
}
