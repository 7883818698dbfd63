package cpu

import (
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
)

// This file has the jobs before and after the products of Winograd's method.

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
