package imaging

import (
	"context"
	"math"
)

// A tap is the weight of one source pixel in a result, along one axis.
type tap struct {
	source int
	weight float32
}

type taps []tap

// normalize makes the weights add up to 1, or clears them if they cancel out.
func (t taps) normalize() {
	var total, factor float32
	for _, tap := range t {
		total += tap.weight
	}
	if abs(total) >= 1000*0x1p-126 {
		factor = 1 / total
	}
	for i := range t {
		t[i].weight *= factor
	}
}

// mix sets dst to a weighted sum of the runs of src that are as long as dst.
func (t taps) mix(dst, src []float32) {
	clear(dst)
	run := func(tap tap) []float32 { return src[tap.source*len(dst):][:len(dst)] }
	for ; len(t) >= 2; t = t[2:] { // In pairs, to go over dst half as often.
		first, second, firstWeight, secondWeight := run(t[0]), run(t[1]), t[0].weight, t[1].weight
		for i := range dst {
			dst[i] = dst[i] + firstWeight*first[i] + secondWeight*second[i]
		}
	}
	for _, tap := range t {
		for i, value := range run(tap) {
			dst[i] += tap.weight * value
		}
	}
}

// mixPixel is mix for a short dst, whose sums stay in registers.
func (t taps) mixPixel(dst, src []float32) {
	for c := range dst {
		var sum float32
		for _, tap := range t {
			sum += tap.weight * src[tap.source*len(dst)+c]
		}
		dst[c] = sum
	}
}

// filter mixes rows, and then columns.
func filter(ctx context.Context, dst, src Batch[float32], rows, columns []taps) error {
	mixed := make([]float32, src.Width*src.Channels)
	for image := range dst.Count {
		for y, row := range rows {
			if err := ctx.Err(); err != nil {
				return err
			}
			row.mix(mixed, src.Pix[image*src.Height*len(mixed):])
			out := dst.row(image, y)
			for x, column := range columns {
				column.mixPixel(out[x*dst.Channels:][:dst.Channels], mixed)
			}
		}
	}
	return nil
}

// A Kernel weighs the pixels within its radius by their distance.
type Kernel struct {
	radius float32
	weight func(distance float32) float32
}

// Kernels has the kernels by TensorFlow's names.
var Kernels = map[string]Kernel{
	"box":           {1, box},
	"triangle":      {1, func(x float32) float32 { return max(1-x, 0) }},
	"gaussian":      {1.5, gaussian},
	"keyscubic":     {2, func(x float32) float32 { return cubicConvolution(-0.5, x) }},
	"mitchellcubic": {2, mitchell},
	"lanczos1":      lanczos(1),
	"lanczos3":      lanczos(3),
	"lanczos5":      lanczos(5),
}

func box(x float32) float32 {
	switch {
	case x < 0.5:
		return 1
	case x == 0.5:
		return 0.5
	}
	return 0
}

func gaussian(x float32) float32 {
	if x >= 1.5 {
		return 0
	}
	return float32(math.Exp(float64(-2 * x * x)))
}

// cubicConvolution is Keys's family of kernels, whose slope at distance 1 is a.
func cubicConvolution(a, x float32) float32 {
	switch {
	case x < 1:
		return ((a+2)*x-(a+3))*x*x + 1
	case x < 2:
		return ((a*x-5*a)*x+8*a)*x - 4*a
	}
	return 0
}

func mitchell(x float32) float32 {
	switch {
	case x < 1:
		return (7.0/6*x-2)*x*x + 8.0/9
	case x < 2:
		return ((-7.0/18*x+2)*x-10.0/3)*x + 16.0/9
	}
	return 0
}

func lanczos(radius float32) Kernel {
	sinc := func(x float32) float32 { return float32(math.Sin(float64(math.Pi*x))) / (math.Pi * x) }
	return Kernel{radius, func(x float32) float32 {
		switch {
		case x <= 1e-3:
			return 1
		case x <= radius:
			return sinc(x) * sinc(x/radius)
		}
		return 0
	}}
}

// A Placement takes position x of one axis to x×Scale + Shift. The scale is positive.
type Placement struct{ Scale, Shift float32 }

// Place fills dst with src scaled and shifted, and with zeros around that. To antialias is to widen
// the kernel as much as the image shrinks.
func Place(ctx context.Context, dst, src Batch[float32], down, across Placement, k Kernel, antialias bool) error {
	return filter(ctx, dst, src, down.taps(src.Height, dst.Height, k, antialias), across.taps(src.Width, dst.Width, k, antialias))
}

func (p Placement) taps(from, to int, k Kernel, antialias bool) []taps {
	step, widening := 1/p.Scale, float32(1)
	if antialias {
		widening = max(step, 1)
	}
	all, reach := make([]taps, to), float32(k.radius*widening)
	for i := range all {
		at := float32((float32(i)+0.5)*step) - float32(step*p.Shift)
		if inside := at >= 0 && at <= float32(from); !inside {
			continue
		}
		first, last := clampIndex(ceil(at-reach-0.5), from), clampIndex(floor(at+reach-0.5), from)
		for source := first; source <= last; source++ {
			all[i] = append(all[i], tap{source, k.weight(abs((float32(source) + 0.5 - at) * (1 / widening)))})
		}
		all[i].normalize()
	}
	return all
}
