package cpu

import (
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// segmentElements keeps a unit of work short.
const segmentElements = 32 << 10

func isConv(op *ir.Op) bool { return op.Code == ops.Conv || op.Code == ops.QuantizedConv }

func isPool(op *ir.Op) bool {
	return op.Code == ops.MaxPool || op.Code == ops.AvgPool || op.Code == ops.QuantizedAvgPool
}

// isNear reports whether a kernel can reach along x's lines by offsets in its code.
func isNear(x view) bool { return x.stride(2) >= 0 && x.stride(2) <= nearFloats*floatSize/x.dim(2) }

func isDepthwise(conv *ir.Op) bool {
	return conv.Args[1].Type.Dim(-2).Is(1) && !conv.Args[0].Type.Dim(-1).Is(1)
}

func (l *lowering) pool(d *draft) {
	window, _ := ops.WindowOf(d.anchor)
	op := simd.Add
	if d.anchor.Code == ops.MaxPool {
		op = simd.Max
	}
	l.slide(windowName(string(d.anchor.Code), window), d, op, l.input(d.anchor), nil)
}

// slide lowers a group whose anchor moves a window over each channel of x by itself.
func (l *lowering) slide(name string, d *draft, op simd.Op, x view, weights *view) {
	w, _ := ops.WindowOf(d.anchor)
	result := d.anchor.Result().Type.Shape()
	if hasLongEdges(w, result[len(w.Size)]) {
		x, w = l.paddedLines(x, w, formula.Identity(op))
	} else if !x.hasDenseRows() || !isNear(x) {
		x = l.clone(x)
	}
	views, channels := l.arrange(d, result...), x.dim(1)
	if weights == nil && isNarrow(w, x, views[0]) {
		w, x = transposed(w), x.permute(0, 2, 1, 3)
		for i, v := range views {
			views[i] = v.permute(0, 2, 1, 3)
		}
	}
	shape, last := views[0].shape, len(w.Size)-1
	job := &windowJob{output: newOutput(d.formula, views...), x: x, weights: weights, window: w, start: d.start}
	job.lines = lineTaps(w, x, shape, w.Size[last]*channels*floatSize)
	spec := kernel.Window{Op: op, Size: w.Size[last], Stride: w.Strides[last], Dilation: w.Dilations[last], PixelBytes: x.stride(2), Starts: d.start >= 0}
	used := append(slices.Clip(job.views), x)
	if weights != nil {
		spec.WeightBytes, used = channels*floatSize, append(used, *weights)
	}
	job.cutLine(l.kernels, spec, w.Before[last])
	flops := 2*int64(intmath.Product(shape))*int64(intmath.Product(w.Size)) + job.flops()
	l.add(step{kernel: name, job: job, units: job.matrices() * len(job.segments), flops: flops}, used...)
}

// isNarrow reports whether a pool of small images had best run down their columns, as on a sensor's
// few channels over time. A call for each short line would cost more than its work.
func isNarrow(w ops.Window, x, out view) bool {
	const fewElements, smallBytes = 64, 256 << 10
	return len(w.Size) == 2 && out.dim(3) > out.dim(2) && out.dim(2)*out.dim(1) < fewElements &&
		x.stride(3) >= 0 && x.dim(3)*x.stride(3) < smallBytes && w.Size[0]*w.Dilations[0] <= tileSteps && w.Strides[0] <= tileSteps &&
		w.Before[0] <= tileSteps && w.After[0] <= tileSteps && w.Size[1] <= tileSteps
}

func transposed(w ops.Window) ops.Window {
	swap := func(pair []int) []int { return []int{pair[1], pair[0]} }
	return ops.Window{Size: swap(w.Size), Strides: swap(w.Strides), Dilations: swap(w.Dilations), Before: swap(w.Before), After: swap(w.After)}
}

// lineTaps lists, for each line of an image of the result, the lines of its window that are not padding.
func lineTaps(w ops.Window, x view, shape []int, weightBytes int) [][]kernel.Tap {
	lines := [][]kernel.Tap{{{}}}
	for axis := len(w.Size) - 2; axis >= 0; axis-- {
		var outer [][]kernel.Tap
		for position := range shape[1+axis] {
			for _, inner := range lines {
				var taps []kernel.Tap
				for i := range w.Size[axis] {
					if at, ok := inputAt(w, axis, position, i, x.shape[1+axis]); ok {
						for _, tap := range inner {
							taps = append(taps, kernel.Tap{Input: tap.Input + at*x.strides[1+axis], Weights: tap.Weights + i*weightBytes})
						}
					}
				}
				outer = append(outer, taps)
			}
		}
		lines, weightBytes = outer, weightBytes*w.Size[axis]
	}
	return lines
}

// inputAt returns the input that the ith step of an output position's window meets, unless it is padding.
func inputAt(w ops.Window, axis, position, i, size int) (int, bool) {
	at := position*w.Strides[axis] + i*w.Dilations[axis] - w.Before[axis]
	return at, 0 <= at && at < size
}

// windowCounts returns how many inputs each window of a pool has, in a shape that broadcasts to its result.
func windowCounts(pool *ir.Op) *tensor.Tensor {
	w, _ := ops.WindowOf(pool)
	if !isPadded(w) {
		return tensor.Scalar(float32(intmath.Product(w.Size)))
	}
	from, to := pool.Args[0].Type.Shape(), pool.Result().Type.Shape()
	counts := []float32{1}
	for axis, size := range w.Size {
		finer := make([]float32, 0, len(counts)*to[1+axis])
		for _, outer := range counts {
			for position := range to[1+axis] {
				origin, dilation := position*w.Strides[axis]-w.Before[axis], w.Dilations[axis]
				first, end := intmath.CeilDiv(max(-origin, 0), dilation), min(size, intmath.CeilDiv(max(from[1+axis]-origin, 0), dilation))
				finer = append(finer, outer*float32(max(end-first, 0)))
			}
		}
		counts = finer
	}
	return tensor.Of(counts, append(to[1:len(to)-1], 1)...)
}

// A windowJob's units are the segments of each line of the result.
type windowJob struct {
	output
	x        view
	weights  *view
	window   ops.Window
	start    int // The operand that the sums start from, or -1.
	lines    [][]kernel.Tap
	segments []segment
	piece    int // The most channels in one call.
}

// A segment is tiles of a line that meet the padding alike.
type segment struct {
	kernel       *kernel.Kernel
	first, count int // Its pixels.
	input        int // The first input pixel that it reads.
}

func (j *windowJob) cutLine(library *kernel.Library, spec kernel.Window, padding int) {
	width, inputs := j.rows(), j.x.dim(2)
	met := spec.Size * max(len(slices.MaxFunc(j.lines, func(x, y []kernel.Tap) int { return len(x) - len(y) })), 1)
	widest := max(1, min(kernel.WindowTile(library.ISA), tileSteps/spec.Size, mostMet/met))
	tile := intmath.CeilDiv(width, intmath.CeilDiv(width, widest))
	longest := max(1, min(segmentElements, mostStreamed/floatSize/met)/j.columns())
	j.piece = max(1, mostStreamed/floatSize/met/tile/library.Lanes) * library.Lanes
	var previous kernel.Window
	for first := 0; first < width; first += tile {
		spec.Pixels = min(tile, width-first)
		start := first*spec.Stride - padding
		spec.Before = min(max(-start, 0), spec.Span())
		spec.After = min(max(start+spec.Span()-inputs, 0), spec.Span())
		if last := len(j.segments) - 1; spec == previous && spec.Before+spec.After == 0 && j.segments[last].count < longest {
			j.segments[last].count += spec.Pixels
			continue
		}
		j.segments = append(j.segments, segment{library.Kernel(spec, j.formula, j.columns()), first, spec.Pixels, min(max(start, 0), inputs-1)})
		previous = spec
	}
}

func (j *windowJob) do(w *worker, from, to int) error {
	for unit := from; unit < to; unit++ {
		line, segment := divide(unit, len(j.segments))
		image, lineOfImage := divide(line, len(j.lines))
		s, taps := &j.segments[segment], j.lines[lineOfImage]
		w.Taps, w.TapCount, w.Rows = unsafe.SliceData(taps), len(taps), s.count
		for channel, channels := 0, j.columns(); channel < channels; channel += j.piece {
			if err := w.pace(); err != nil {
				return err
			}
			w.Columns = min(j.piece, channels-channel)
			j.aim(w, line, s.first, channel)
			w.A.At, w.Origin = w.origin(&j.x, image*j.x.strides[0]+s.input*j.x.stride(2)+channel*floatSize)
			if j.weights != nil {
				w.B.At = w.at(j.weights, channel*floatSize)
			}
			if j.start >= 0 {
				w.Start = w.Operands[j.start]
			}
			s.kernel.Run(&w.Frame)
		}
	}
	return nil
}

func (j *windowJob) walks() []view {
	pixelBytes := j.columns() * floatSize
	walks := append(j.output.walks(), j.x.slice(0, 0, 1, j.matrices()/len(j.lines)).walkedAs(j.x.dim(2), pixelBytes))
	if j.weights != nil {
		walks = append(walks, j.weights.walkedDensely(intmath.Product(j.window.Size), pixelBytes))
	}
	if j.start >= 0 {
		walks = append(walks, j.views[1+j.start].walkedAs(j.rows(), pixelBytes))
	}
	return walks
}

func (j *windowJob) lining() lining {
	lined := j.output.lining(j.matrices(), func(v view) reach { return reachOf(v, v.rank()-2) })
	read, w := reachOf(j.x, 1), j.window
	if outer := j.views[0].shape[1:len(w.Size)]; len(outer) > 0 {
		covers := (w.Size[0]-1)*w.Dilations[0] + 1
		read = sliding{positions: outer[0], stride: w.Strides[0], before: w.Before[0], covers: covers, each: intmath.Product(outer[1:])}.over(j.x)
	}
	if lined.reads = append(lined.reads, read); j.weights != nil {
		lined.reads = append(lined.reads, wholeReach(*j.weights))
	}
	return lined
}

func (j *windowJob) prepare(span) {}

func (j *windowJob) doLines(w *worker, lines span) error {
	return j.do(w, lines.from*len(j.segments), lines.to*len(j.segments))
}
