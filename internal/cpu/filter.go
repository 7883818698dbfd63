package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// copiedBytes is how much of its windows the gradient of a dense filter copies at a time.
const copiedBytes = 32 << 20

// convFilter lowers the gradient of a convolution's filter.
func (l *lowering) convFilter(op *ir.Op) (view, bool) {
	w, ok := ops.WindowOf(op)
	if !ok || len(w.Size) == 0 || op.Args[2].Constant == nil || op.Result().Type.DType != tensor.Float32 || !hasFilterKernel(op, w) {
		return view{}, false
	}
	x, y, out := l.view(op.Args[0]), l.dense(l.view(op.Args[1])), l.denseHome(op.Result())
	if isDepthwiseFilter(op) {
		l.depthwiseFilter(out, l.withDenseRows(l.repeatChannels(x, y.dim(1))), y, w)
	} else {
		l.denseFilter(out, l.padded(x, w, 0), y, w)
	}
	return out, true
}

func isDepthwiseFilter(op *ir.Op) bool {
	return op.Result().Type.Dim(-2).Is(1) && !op.Args[0].Type.Dim(-1).Is(1)
}

// denseFilter multiplies the windows of x, transposed, by y. Copies of windows could take any amount
// of memory, so it takes a few of their lines at a time.
func (l *lowering) denseFilter(out, x, y view, w ops.Window) {
	spatial, depth, groups := len(w.Size), out.dim(2), x.dim(1)/out.dim(2)
	pixels, outputs := y.count()/y.dim(1), y.dim(1)/groups
	windows := x.split(append(slices.Clone(x.shape[:1+spatial]), groups, depth)...)
	windows = windows.drop(1+spatial).insert(0, groups, windows.stride(2))
	for i, size := range w.Size {
		windows = windows.slice(2+i, 0, w.Strides[i], y.shape[1+i]).insert(windows.rank()-1, size, w.Dilations[i]*x.strides[1+i])
	}
	lineAxis, lineRows := 2+spatial, intmath.Product(w.Size[1:])*depth
	b := l.rightSideOf(y.split(pixels, groups, outputs).permute(1, 0, 2), w.Size[0]*lineRows)
	for first, most := 0, max(1, copiedBytes/floatSize/groups/pixels/lineRows); first < w.Size[0]; first += most {
		lines := min(most, w.Size[0]-first)
		rows := lines * lineRows
		a := l.leftMatrices(l.reshape(windows.slice(lineAxis, first, 1, lines), groups, pixels, rows).swapLast(), b)
		sums := out.slice(0, first, 1, lines).split(rows, groups, outputs).permute(1, 0, 2)
		l.addProduct("conv_filter", &productJob{output: newOutput(unchanged, sums), a: a, start: -1}, b, b.forEachRow([]int{groups, rows}))
	}
}

// depthwiseFilter gives each band of y's lines a filter of its own, and then sums those.
func (l *lowering) depthwiseFilter(out, x, y view, w ops.Window) {
	const bandProducts = 256 << 10
	taps, channels := intmath.Product(w.Size), y.dim(1)
	products, lines := int64(y.count())*int64(taps), y.count()/channels/y.dim(2)
	bands := int(min(products/bandProducts+1, int64(lines), longestColumn))
	parts := l.allocate(floatSize, bands, taps, channels)

	var b formula.Builder
	added := b.Finish(b.Apply(simd.Add, b.Accumulator(), b.Operand(0, simd.Word)), formula.PerElement, simd.Word)
	job := &depthwiseFilterJob{output: newOutput(added, parts, parts), x: x, y: y, window: w, lines: lines, longest: intmath.CeilDiv(mostStreamed/floatSize, 2*channels)}
	job.kernel = l.kernels.Kernel(kernel.Dots{}, added, channels)
	l.add(step{kernel: "depthwise_filter", job: job, units: bands, flops: 2 * products}, parts, x, y)
	l.reduceColumns(simd.Add, newOutput(unchanged, out.split(1, out.count())), parts.split(1, bands, out.count()))
}

// A depthwiseFilterJob's units are bands of y's lines.
type depthwiseFilterJob struct {
	output
	x, y    view
	window  ops.Window
	lines   int
	longest int // The most pixels in one call.
	kernel  *kernel.Kernel
}

func (j *depthwiseFilterJob) walks() []view {
	pixelBytes := j.columns() * floatSize
	return append(j.output.walks(), j.x.slice(0, 0, 1, j.y.shape[0]).walkedAs(j.x.dim(2), pixelBytes), j.y.walkedDensely(j.lines, j.y.dim(2), pixelBytes))
}

func (j *depthwiseFilterJob) do(w *worker, from, to int) error {
	parts, last := &j.views[0], len(j.window.Size)-1
	w.Rows, w.Columns = 1, j.columns()
	for band := from; band < to; band++ {
		clear(w.bytes(parts, band*parts.strides[0], parts.strides[0]))
		lineAt := func(band int) int { return int(int64(j.lines) * int64(band) / int64(parts.shape[0])) }
		for line := lineAt(band); line < lineAt(band+1); line++ {
			for tapLine := range j.rows() / j.window.Size[last] {
				err := w.pace()
				if offset, ok := j.inputLine(line, tapLine); ok && err == nil {
					err = j.addLine(w, band, tapLine, offset, line*j.y.stride(3))
				}
				if err != nil {
					return err
				}
			}
		}
	}
	return nil
}

// inputLine returns the offset of the line of x that a line of the filter meets, unless that is padding.
func (j *depthwiseFilterJob) inputLine(line, tapLine int) (offset int, ok bool) {
	for axis := len(j.window.Size) - 2; axis >= 0; axis-- {
		var position, tap int
		line, position = divide(line, j.y.shape[1+axis])
		tapLine, tap = divide(tapLine, j.window.Size[axis])
		at, ok := inputAt(j.window, axis, position, tap, j.x.shape[1+axis])
		if !ok {
			return 0, false
		}
		offset += at * j.x.strides[1+axis]
	}
	return offset + line*j.x.strides[0], true
}

func (j *depthwiseFilterJob) addLine(w *worker, band, tapLine, xOffset, yOffset int) error {
	last := len(j.window.Size) - 1
	size, stride := j.window.Size[last], j.window.Strides[last]
	for tap := range size {
		if err := w.pace(); err != nil {
			return err
		}
		shift := tap*j.window.Dilations[last] - j.window.Before[last]
		first, _ := divide(max(-shift, 0)+stride-1, stride)
		end, _ := divide(max(j.x.dim(2)-shift, 0)+stride-1, stride)
		for end = min(end, j.y.dim(2)); first < end; first += w.Depth {
			w.Depth = min(end-first, j.longest)
			j.aim(w, band, tapLine*size+tap, 0)
			w.A = kernel.Matrix{At: w.at(&j.x, xOffset+(first*stride+shift)*j.x.stride(2)), Stride: stride * j.x.stride(2)}
			w.B = kernel.Matrix{At: w.at(&j.y, yOffset+first*j.y.stride(2)), Stride: j.y.stride(2)}
			j.kernel.Run(&w.Frame)
		}
	}
	return nil
}
