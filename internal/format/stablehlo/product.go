package stablehlo

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func productRules() rules {
	return rules{
		ops.MatMul: single(matMul), ops.Conv: single(conv), ops.ConvTranspose: single(convTranspose), ops.ConvFilter: single(convFilter),
		ops.FFT: single(fourier), ops.RFFT: single(fourier), ops.IRFFT: single(fourier),
	}
}

// multiply writes a matrix product or a convolution at the program's precision.
func (b *builder) multiply(name string, x, y value, shape []int, attrs ...string) value {
	result, precision := x.shaped(shape...), "HIGHEST"
	if b.Precision != Float32 && x.dtype == tensor.Float32 {
		precision = "DEFAULT"
	}
	if b.Precision == BFloat16 && x.dtype == tensor.Float32 {
		x, y = b.convert(x, tensor.BFloat16), b.convert(y, tensor.BFloat16)
	}
	attrs = append(attrs, fmt.Sprintf("precision_config = [#stablehlo<precision %s>, #stablehlo<precision %[1]s>]", precision))
	return b.convert(b.op(name, result.of(accumulator(result.dtype)), []value{x, y}, attrs...), result.dtype)
}

// batched broadcasts the leading axes of matrices.
func (b *builder) batched(x value, batch []int) value {
	return b.broadcast(x, slices.Concat(batch, x.shape[x.rank()-2:]))
}

func matMul(n node) value {
	x, y, out := n.in(0), n.in(1), n.out()
	batch := out.shape[:out.rank()-2]
	paired := intmath.Series(0, len(batch))
	if y.rank() == 2 { // Weights are not copied for each matrix of a batch.
		paired = nil
	} else {
		x, y = n.batched(x, batch), n.batched(y, batch)
	}
	xDepth, yDepth := x.rank()-1, y.rank()-2
	if n.Attrs.Bool("transpose_a") {
		xDepth--
	}
	if n.Attrs.Bool("transpose_b") {
		yDepth++
	}
	return n.multiply("dot_general", x, y, out.shape, fmt.Sprintf("dot_dimension_numbers = #stablehlo.dot<lhs_batching_dimensions = %s, "+
		"rhs_batching_dimensions = %[1]s, lhs_contracting_dimensions = [%d], rhs_contracting_dimensions = [%d]>", list(paired), xDepth, yDepth))
}

// The orders of the axes of a convolution's two operands and its result; * stands for the spatial ones.
const (
	imageByFilter = "[b, *, f]x[*, i, o]->[b, *, f]"
	imageByImage  = "[f, *, b]x[i, *, o]->[*, b, f]"
)

// convolve slides y over x, whose pixels lie gaps apart, and pads at the end to give the result's shape.
func (n node) convolve(x, y value, layout string, w ops.Window, gaps []int, groups int) value {
	if !x.dtype.IsFloat() {
		n.refuse("GPUs convolve only floats")
	}
	out := n.out().shape
	sizes, featureGroups, batchGroups := out[1:], groups, 1
	if layout == imageByImage {
		sizes, featureGroups, batchGroups = out, 1, groups
	}
	spatial := intmath.Series(0, len(w.Size))
	after := mapped(spatial, func(axis int) int {
		needed := (sizes[axis]-1)*w.Strides[axis] + (w.Size[axis]-1)*w.Dilations[axis] - (x.shape[1+axis]-1)*gaps[axis] - w.Before[axis]
		if needed < 0 && -needed < w.Strides[axis] { // Pixels that no window reaches need no cropping.
			return 0
		}
		return needed
	})
	return n.multiply("convolution", x, y, out,
		"dimension_numbers = #stablehlo.conv<"+strings.ReplaceAll(layout, "*", strings.Trim(list(spatial), "[]"))+">",
		array("window_strides", w.Strides), paddingAttr(w.Before, after), array("lhs_dilation", gaps), array("rhs_dilation", w.Dilations),
		integer("feature_group_count", featureGroups), integer("batch_group_count", batchGroups))
}

// convWindow returns the window and the groups of the convolution of such an image by such a filter.
func (n node) convWindow(image, filter *ir.Value) (w ops.Window, groups int) {
	x, f := n.typeOf(image), n.typeOf(filter)
	w, _ = ops.WindowOf(&ir.Op{Code: ops.Conv, Attrs: n.Attrs, Args: []*ir.Value{image, filter}})
	if len(w.Size) < 1 || len(w.Size) > 3 {
		n.refuse("GPUs convolve over one to three axes")
	}
	return w, x.shape[x.rank()-1] / f.shape[f.rank()-2]
}

func conv(n node) value {
	w, groups := n.convWindow(n.Args[0], n.Args[1])
	return n.convolve(n.in(0), n.in(1), imageByFilter, w, repeat(1, len(w.Size)), groups)
}

// convTranspose spreads the pixels out by the strides, and slides the mirrored filter over them, with
// the inputs and the outputs of each group swapped.
func convTranspose(n node) value {
	w, groups := n.convWindow(n.Result(), n.Args[1])
	filter, rank := n.in(1), len(w.Size)
	inputs, outputs := filter.shape[rank], filter.shape[rank+1]/groups
	filter = n.transpose(n.reshape(filter, intmath.Product(w.Size), inputs, groups, outputs), 0, 3, 2, 1)
	filter = n.reverse(n.reshape(filter, append(slices.Clip(w.Size), outputs, groups*inputs)...), intmath.Series(0, rank)...)
	before := mapped(intmath.Series(0, rank), func(axis int) int { return (w.Size[axis]-1)*w.Dilations[axis] - w.Before[axis] })
	back := ops.Window{Size: w.Size, Strides: repeat(1, rank), Dilations: w.Dilations, Before: before}
	return n.convolve(n.in(0), filter, imageByFilter, back, w.Strides, groups)
}

// convFilter slides the cotangent over the image, and sums over the batch.
func convFilter(n node) value {
	w, groups := n.convWindow(n.Args[0], n.Result())
	y, rank := n.in(1), len(w.Size)
	across := ops.Window{Size: y.shape[1 : rank+1], Strides: w.Dilations, Dilations: w.Strides, Before: w.Before}
	return n.convolve(n.in(0), y, imageByImage, across, repeat(1, rank), groups)
}

func fourier(n node) value {
	x, out, rank := n.in(0), n.out(), n.Attrs.Int("rank")
	if rank > 3 || x.dtype.Size() < 4 {
		n.refuse("XLA transforms at most three axes, of at least 32 bits")
	}
	kind, last := strings.ToUpper(string(n.Code)), x.rank()-1
	signal, read := out.shape, out.shape
	switch {
	case n.Code == ops.RFFT:
		signal = with(out.shape, last, n.ints(1)[rank-1])
		read = signal
	case n.Code == ops.IRFFT:
		read = with(signal, last, signal[last]/2+1)
	case n.Attrs.Bool("inverse"):
		kind = "IFFT"
	}
	x = n.slice(x, repeat(0, x.rank()), repeat(1, x.rank()), read)
	return n.op("fft", out, []value{x}, "fft_type = #stablehlo<fft_type "+kind+">", array("fft_length", signal[x.rank()-rank:]))
}
