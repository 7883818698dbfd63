package cpu

import (
	"fmt"
	"slices"
	"time"
	"unsafe"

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

// winogradFor returns the tilings that make op quickest, or nil if it had best be direct. The batch
// has no say, so that every plan shares one form of the weights.
func (l *lowering) winogradFor(op *ir.Op) (best *winograd) {
	if op.Code != ops.Conv || op.Args[1].Constant == nil || compactFormat(op) != simd.Word || op.Args[0].Type.Dim(-1) != op.Args[1].Type.Dim(-2) {
		return nil
	}
	window, _ := ops.WindowOf(op)
	if len(window.Size) > 2 || intmath.Product(window.Strides)*intmath.Product(window.Dilations) != 1 || slices.Max(slices.Concat(window.Before, window.After)) > 1 {
		return nil
	}
	flat := func(sizes []int, missing int) []int { return append([]int{missing}, sizes...)[len(sizes)-1:] }
	filter, shape := op.Args[1].Type.Shape(), op.Result().Type.Shape()
	size, image, before := flat(window.Size, 1), flat(shape[1:len(shape)-1], 1), flat(window.Before, 0)
	inputs, outputs := filter[len(filter)-2], filter[len(filter)-1]
	estimate := func(tiles, points, pointsMoved int) time.Duration {
		weights := int64(points) * int64(inputs) * int64(outputs)
		moved := int64(tiles) * int64(pointsMoved) * int64(max(inputs, l.kernels.Lanes)+max(outputs, l.kernels.Lanes)) * floatSize
		return time.Duration(max(2*weights*int64(tiles)/l.flopsPerNanosecond(), weights*floatSize/memoryBytesPerNanosecond) + 3*moved/l.nearBytesPerNanosecond())
	}
	least := estimate(intmath.Product(image), intmath.Product(size), 0) * 4 / 5 // A small gain is not worth the memory and the rounding.
	for _, down := range l.tilings {
		for _, across := range l.tilings {
			w := &winograd{down, across, image[0], image[1], before[0], before[1]}
			if down.Taps != size[0] || across.Taps != size[1] || w.points() == 1 {
				continue
			}
			tilesDown, tilesAcross := w.tiles()
			if elapsed := estimate(tilesDown*tilesAcross, w.points(), w.points()); elapsed < least || l.alwaysWinograd {
				best, least = w, elapsed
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
	p := newPanels(l.kernels.ISA, inputs, outputs, inputs, simd.MulAdd, simd.Word)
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

// A tileSegment is tiles of a line that meet the image's edges alike.
type tileSegment struct {
	kernel *kernel.Kernel
	tiles  span
}

// segmentsOf joins those of so many tiles that have the same spec.
func segmentsOf(tiles, channels int, specOf func(tile int) kernel.Spec, kernelOf func(kernel.Spec) *kernel.Kernel) (segments []tileSegment) {
	for tile := range tiles {
		if last := len(segments) - 1; tile > 0 && specOf(tile) == specOf(tile-1) && segments[last].tiles.size()*channels < segmentElements/8 {
			segments[last].tiles.to++
		} else {
			segments = append(segments, tileSegment{kernelOf(specOf(tile)), span{tile, tile + 1}})
		}
	}
	return segments
}

// A toPointsJob transforms the tiles of images. Its units and its lines are lines of tiles.
type toPointsJob struct {
	*winograd
	x, points view
	lines     [][]tileSegment
}

// inside returns the positions of a tile that are not padding, and the first of them in the image.
func inside(t *kernel.Tiling, tile, padding, size int) (positions kernel.Span, first int) {
	start := tile*t.Outputs - padding
	return kernel.Span{From: max(-start, 0), To: min(size-start, t.Points())}, min(max(start, 0), size-1)
}

func (j *toPointsJob) makeKernels(library *kernel.Library) {
	tilesDown, tilesAcross := j.tiles()
	known := map[kernel.Span][]tileSegment{}
	for line := range tilesDown {
		lines, _ := inside(j.down, line, j.top, j.x.dim(3))
		if known[lines] == nil {
			known[lines] = segmentsOf(tilesAcross, j.x.dim(1), func(tile int) kernel.Spec {
				pixels, _ := inside(j.across, tile, j.left, j.x.dim(2))
				return kernel.ToPoints{Down: j.down, Across: j.across, Lines: lines, Pixels: pixels, PixelBytes: j.x.stride(2)}
			}, func(spec kernel.Spec) *kernel.Kernel { return library.Kernel(spec, unchanged, j.x.dim(1)) })
		}
		j.lines = append(j.lines, known[lines])
	}
}

func (j *toPointsJob) do(w *worker, from, to int) error {
	tilesDown, tilesAcross := j.tiles()
	w.Columns, w.B.Stride, w.Scratch = j.x.dim(1), j.points.stride(2), unsafe.Pointer(&w.scratch[0])
	for line := from; line < to; line++ {
		image, tile := divide(line, tilesDown)
		_, top := inside(j.down, tile, j.top, j.x.dim(3))
		for _, s := range j.lines[tile] {
			_, left := inside(j.across, s.tiles.from, j.left, j.x.dim(2))
			w.A = kernel.Matrix{At: w.at(&j.x, image*j.x.strides[0]+top*j.x.stride(3)+left*j.x.stride(2)), Stride: j.x.stride(3)}
			w.Out = kernel.Matrix{At: w.at(&j.points, (line*tilesAcross+s.tiles.from)*j.points.strides[0]), Stride: j.points.strides[0]}
			w.Rows = s.tiles.size()
			s.kernel.Run(&w.Frame)
		}
	}
	return nil
}

// byLines returns the reach of lines of tiles in their points.
func (w *winograd) byLines(points view) (lines int, r reach) {
	_, across := w.tiles()
	lines = points.shape[0] / across
	return lines, reachOf(points.split(lines, across, points.dim(2), points.dim(1)), 1)
}

func (j *toPointsJob) walks() []view {
	return []view{j.points.walkedAs(j.winograd.points(), j.x.dim(1)*floatSize)}
}

func (j *toPointsJob) lining() lining {
	lines, result := j.byLines(j.points)
	read := sliding{positions: len(j.lines), stride: j.down.Outputs, before: j.top, covers: j.down.Points(), each: 1}
	return lining{lines, result, []reach{read.over(j.x)}}
}

func (j *toPointsJob) prepare(span)                        {}
func (j *toPointsJob) doLines(w *worker, lines span) error { return j.do(w, lines.from, lines.to) }

// A fromPointsJob transforms products to results. Its units and its lines are lines of tiles.
type fromPointsJob struct {
	*winograd
	output
	products    view
	whole, last []tileSegment // Only the last line of tiles may be cut short.
}

func (j *fromPointsJob) makeKernels(library *kernel.Library) {
	tilesDown, tilesAcross := j.tiles()
	segments := func(line int) []tileSegment {
		return segmentsOf(tilesAcross, j.columns(), func(tile int) kernel.Spec {
			lines, pixels := min(j.down.Outputs, j.height-line*j.down.Outputs), min(j.across.Outputs, j.width-tile*j.across.Outputs)
			return kernel.FromPoints{Down: j.down, Across: j.across, Lines: lines, Pixels: pixels}
		}, func(spec kernel.Spec) *kernel.Kernel { return library.Kernel(spec, j.formula, j.columns()) })
	}
	j.whole, j.last = segments(0), segments(tilesDown-1)
}

func (j *fromPointsJob) do(w *worker, from, to int) error {
	tilesDown, tilesAcross := j.tiles()
	w.Columns, w.Depth, w.B.Stride, w.Scratch = j.columns(), j.width, j.products.stride(2), unsafe.Pointer(&w.scratch[0])
	for line := from; line < to; line++ {
		image, tile := divide(line, tilesDown)
		segments := j.whole
		if tile == tilesDown-1 {
			segments = j.last
		}
		for _, s := range segments {
			left := s.tiles.from * j.across.Outputs
			j.aim(w, image, tile*j.down.Outputs*j.width+left, 0)
			w.A = kernel.Matrix{At: w.at(&j.products, (line*tilesAcross+s.tiles.from)*j.products.strides[0]), Stride: j.products.strides[0]}
			w.Rows = min(s.tiles.to*j.across.Outputs, j.width) - left
			s.kernel.Run(&w.Frame)
		}
	}
	return nil
}

func (j *fromPointsJob) walks() []view {
	return append(j.output.walks(), j.products.walkedAs(j.points(), j.columns()*floatSize))
}

func (j *fromPointsJob) lining() lining {
	lines, products := j.byLines(j.products)
	tilesDown, _ := j.tiles()
	written := sliding{positions: tilesDown, stride: j.down.Outputs, covers: j.down.Outputs, each: 1}
	lined := j.output.lining(lines, func(v view) reach { return written.over(v.split(v.shape[0], j.height, j.width, v.dim(1))) })
	lined.reads = append(lined.reads, products)
	return lined
}

func (j *fromPointsJob) prepare(span)                        {}
func (j *fromPointsJob) doLines(w *worker, lines span) error { return j.do(w, lines.from, lines.to) }
