package ops

import (
	"cmp"
	"math"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// QuantizedResize is (images, size) {align_corners, half_pixel_centers}: a bilinear resize of the
// stored integers. Signed ones are weighted in steps of 1/1024, and unsigned ones in float32.
const QuantizedResize ir.Opcode = "quantized_resize"

func quantizedResizeDefs() []Def {
	return onTensors(Def{Code: QuantizedResize, Args: 2, ShapeArgs: []int{1}, Infer: inferQuantizedResize, Eval: unlessEmpty(evalQuantizedResize)})
}

func inferQuantizedResize(op *ir.Op) ([]ir.Type, error) {
	x, size := op.Args[0].Type, elementsOrUnknown(op.Args[1], 2)
	return []ir.Type{x.WithDims(x.Dim(0), size[0], size[1], x.Dim(3))}, cmp.Or(
		wantOneScale("the images", x), wantRank("the images", op.Args[0], 4), wantPositive("the images' size", x.Dim(1), x.Dim(2)),
		wantClass("the size", op.Args[1], integerClass), wantShape("the size", op.Args[1], ir.Size(2)), wantPositive("the size", size...),
	)
}

// A blend takes a share of the pixel at high, and the rest from the one at low.
type blend struct {
	low, high int
	share     float32
}

func blendsOf(attrs ir.Attrs, from, to int, inSteps bool) []blend {
	span, steps := from, to
	if attrs.Bool("align_corners") && to > 1 {
		span, steps = from-1, to-1
	}
	scale, stepScale := float32(span)/float32(steps), (span<<10+steps/2)/steps
	blends := make([]blend, to)
	for i := range blends {
		var position float32
		switch halfPixel := attrs.Bool("half_pixel_centers"); {
		case inSteps && halfPixel:
			position = float32(i*stepScale+stepScale/2-512) / 1024
		case inSteps:
			position = float32(i*stepScale) / 1024
		case halfPixel:
			position = float32((float32(i)+0.5)*scale) - 0.5
		default:
			position = float32(float32(i) * scale)
		}
		low := min(max(int(position), 0), from-1)
		blends[i] = blend{low, min(int(math.Ceil(float64(position))), from-1), position - float32(low)}
	}
	return blends
}

func evalQuantizedResize(c *Call) error {
	x, out := widen[float64](c.In(0)), c.Out(0)
	height, width, channels := c.In(0).Shape()[1], c.In(0).Shape()[2], out.Shape()[3]
	inSteps := out.DType() != tensor.Uint8
	rows, columns := blendsOf(c.Op.Attrs, height, out.Shape()[1], inSteps), blendsOf(c.Op.Attrs, width, out.Shape()[2], inSteps)
	mix := blendInFloats
	if inSteps {
		mix = blendExactly
	}
	pixel := make([]float64, channels)
	for i := range out.Len() / channels {
		image, row, column := i/len(columns)/len(rows), rows[i/len(columns)%len(rows)], columns[i%len(columns)]
		at := func(row, column int) []float64 { return x[((image*height+row)*width+column)*channels:] }
		a, b, d, e := at(row.low, column.low), at(row.high, column.low), at(row.low, column.high), at(row.high, column.high)
		for k := range pixel {
			pixel[k] = mix([4]float64{a[k], b[k], d[k], e[k]}, row.share, column.share)
		}
		store(out, i*channels, pixel)
		if err := c.tick(channels); err != nil {
			return err
		}
	}
	return nil
}

// blendExactly needs no integers: a float64 holds every product of an int16 and two steps.
func blendExactly(corners [4]float64, down, right float32) float64 {
	y, x := float64(down), float64(right)
	return math.Round((corners[0]*(1-y)+corners[1]*y)*(1-x) + (corners[2]*(1-y)+corners[3]*y)*x)
}

func blendInFloats(corners [4]float64, down, right float32) float64 {
	var sum float32
	for i, shares := range [4][2]float32{{1 - down, 1 - right}, {down, 1 - right}, {1 - down, right}, {down, right}} {
		sum += float32(float32(corners[i]) * shares[0] * shares[1])
	}
	return math.Floor(float64(sum + 0.5))
}
