package cpu

import (
	"fmt"
	"slices"
	"time"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A winograd is a convolution by Winograd's method: tiles of the image and the filter are both
// transformed to points, multiplied point by point, and transformed back.
type winograd struct {
	down, across  *kernel.Tiling
	height, width int // Of the result.
	top, left     int // The padding.
}

// memoryBytesPerNanosecond is how fast one core streams weights that no cache holds.
const memoryBytesPerNanosecond = 8

func (w *winograd) points() int { return w.down.Points() * w.across.Points() }

// tiles returns how many tiles an image has along each axis.
func (w *winograd) tiles() (down, across int) {
	return intmath.CeilDiv(w.height, w.down.Outputs), intmath.CeilDiv(w.width, w.across.Outputs)
}

// winogradsOf returns each way in which op could run by Winograd's method.
func (d *device) winogradsOf(op *ir.Op) (ways []*winograd) {
	if op.Code != ops.Conv || op.Args[1].Constant == nil || op.Args[0].Type.Dim(-1) != op.Args[1].Type.Dim(-2) {
		return nil
	}
	window, _ := ops.WindowOf(op)
	filter, shape := op.Args[1].Type.Shape(), op.Result().Type.Shape()
	if len(window.Size) > 2 || !slices.Contains(window.Size, 3) || slices.Max(slices.Concat(window.Strides, window.Dilations, window.Before, window.After)) > 1 ||
		slices.Max(filter) > deepestTap || roleOf(op) != anchoring || compactFormat(op) != simd.Word {
		return nil
	}
	flat := func(sizes []int, missing int) []int { return append([]int{missing}, sizes...)[len(sizes)-1:] }
	size, image, before := flat(window.Size, 1), flat(shape[1:len(shape)-1], 1), flat(window.Before, 0)
	for _, down := range d.tilings {
		for _, across := range d.tilings {
			if down.Taps == size[0] && across.Taps == size[1] {
				ways = append(ways, &winograd{down, across, image[0], image[1], before[0], before[1]})
			}
		}
	}
	return ways
}

// bestWinograds returns the quickest way for each convolution that had best not be direct. The batch
// has no say, so that every plan shares one form of the weights.
func (d *device) bestWinograds(island *ir.Region) map[*ir.Op]*winograd {
	best := map[*ir.Op]*winograd{}
	for op := range island.Walk() {
		ways := d.winogradsOf(op)
		if ways == nil {
			continue
		}
		filter := op.Args[1].Type.Shape()
		taps, inputs, outputs := intmath.Product(filter[:len(filter)-2]), filter[len(filter)-2], filter[len(filter)-1]
		estimate := func(tiles, points, pointsMoved int) time.Duration {
			weights := int64(points) * int64(inputs) * int64(outputs)
			moved := int64(tiles) * int64(pointsMoved) * int64(max(inputs, d.kernels.Lanes)+max(outputs, d.kernels.Lanes)) * floatSize
			return time.Duration(max(2*weights*int64(tiles)/d.flopsPerNanosecond(), weights*floatSize/memoryBytesPerNanosecond) + 3*moved/d.nearBytesPerNanosecond())
		}
		least := estimate(ways[0].height*ways[0].width, taps, 0) * 4 / 5 // A small gain is not worth the memory and the rounding.
		for _, w := range ways {
			down, across := w.tiles()
			if elapsed := estimate(down*across, w.points(), w.points()); elapsed < least {
				best[op], least = w, elapsed
			}
		}
	}
	return best
}

// winogradConv lowers a group whose anchor is a convolution to three steps, which a chain may join again.
func (l *lowering) winogradConv(d *draft) {
	w, x := d.winograd, l.withDenseRows(l.input(d.anchor))
	if x.rank() == 3 {
		x = x.insert(1, 1, 0)
	}
	if !isNear(x) {
		x = l.clone(x)
	}
	images, outputs := x.shape[0], count(d.anchor.Result())/x.shape[0]/w.height/w.width
	views := l.arrange(d, images, w.height*w.width, outputs)
	tilesDown, tilesAcross := w.tiles()
	allocate := func(channels int) view { // Rows whose stride is a multiple of 4 KiB would crowd into one set of the cache.
		tiles := l.allocate(floatSize, images*tilesDown*tilesAcross, w.points()*channels+cacheLine/floatSize)
		return tiles.slice(1, 0, 1, w.points()*channels).split(tiles.shape[0], w.points(), channels)
	}
	points, products := allocate(x.dim(1)), allocate(outputs)

	to := &toPointsJob{winograd: w, x: x, points: points}
	to.makeKernels(l.kernels)
	l.add(step{kernel: "to points", job: to, units: images * tilesDown, flops: 4 * int64(points.count()), scratch: kernel.ScratchBytes}, x, points)

	b := l.winogradFilter(d.anchor.Args[1].Constant, w)
	job := &productJob{output: newOutput(unchanged, products.permute(1, 0, 2)), a: points.permute(1, 0, 2), together: w.points(), start: -1}
	l.addProduct(fmt.Sprintf("winograd %dx%d", w.down.Outputs, w.across.Outputs), job, b, b.forEachRow(job.a.shape[:2]))

	from := &fromPointsJob{winograd: w, output: newOutput(d.formula, views...), products: products}
	from.makeKernels(l.kernels)
	s := step{kernel: "from points", job: from, units: images * tilesDown, flops: 4*int64(products.count()) + from.flops(), scratch: kernel.ScratchBytes}
	l.add(s, append(slices.Clip(views), products)...)
}

// winogradFilter returns a matrix for each point.
func (l *lowering) winogradFilter(filter *ir.Constant, w *winograd) rightSide {
	shape := filter.Type.Shape()
	inputs, outputs := shape[len(shape)-2], shape[len(shape)-1]
	p := l.floatPanels(inputs, outputs)
	down, across := w.down, w.across
	unscaled, scales := unfolded(filter)
	return l.packed(filter, unscaled, [2]*kernel.Tiling{down, across}, p, []int{w.points()}, func(packed []byte, from *tensor.Tensor) {
		taps, line := elementsOf[float32](from.Bytes()), make([]float32, across.Taps*inputs*outputs)
		for i := range down.Points() {
			mix(line, taps, len(line), filterFactors(down, i))
			for row := 0; scales != nil && row < len(line); row += outputs {
				scale(line[row:][:outputs], line[row:], scales)
			}
			for j := range across.Points() {
				factors := filterFactors(across, j)
				p.eachRow(packed[(i*across.Points()+j)*p.matrixBytes():], denseView(nil, 1, []int{inputs, outputs}), func(words []byte, _, offset, columns int) {
					mix(elementsOf[float32](words)[:columns], line[offset:], inputs*outputs, factors)
				})
			}
		}
	})
}

func filterFactors(t *kernel.Tiling, point int) []float32 {
	factors := make([]float32, t.Taps)
	for tap := range factors {
		factors[tap] = float32(t.FilterFactor(point, tap))
	}
	return factors
}

// mix sets out to the sum of one or three taps, which lie a stride apart, each times its factor.
func mix(out, taps []float32, stride int, factors []float32) {
	if len(factors) == 1 {
		copy(out, taps)
		return
	}
	a, b, c := taps[:len(out)], taps[stride:][:len(out)], taps[2*stride:][:len(out)]
	fa, fb, fc := factors[0], factors[1], factors[2]
	for i := range out {
		out[i] = fa*a[i] + fb*b[i] + fc*c[i]
	}
}
