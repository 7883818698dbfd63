package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/dsp"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// Fourier transforms over the last few axes; the attribute rank says how many. The lengths are those
// of the real signal, whose spectrum has length/2+1 entries along the last axis. An argument that is
// longer than the lengths ask for is cut, and a shorter one fails.
const (
	FFT   ir.Opcode = "fft"   // (complex x) {rank, inverse}
	RFFT  ir.Opcode = "rfft"  // (signal, lengths) {rank}
	IRFFT ir.Opcode = "irfft" // (spectrum, lengths) {rank}
)

func fourierDefs() []Def {
	return onTensors(
		Def{
			Code: FFT, Args: 1, Eval: unlessEmpty(evalFFT), Grad: fftGrad,
			Infer: func(op *ir.Op) ([]ir.Type, error) { return ir.Types(op.Args), wantTransformable(op, complexClass) },
		},
		Def{Code: RFFT, Args: 2, ShapeArgs: []int{1}, Infer: inferRealFFT, Eval: fromCutInput(evalRFFT), Grad: rfftGrad},
		Def{Code: IRFFT, Args: 2, ShapeArgs: []int{1}, Infer: inferRealFFT, Eval: fromCutInput(evalIRFFT), Grad: irfftGrad},
	)
}

func wantTransformable(op *ir.Op, takes class) error {
	rank := op.Attrs.Int("rank")
	return cmp.Or(want(rank >= 1 && rank <= limits.Rank, "it cannot transform %d axes", rank),
		wantClass("the input", op.Args[0], takes), wantMinRank("the input", op.Args[0], rank))
}

func inferRealFFT(op *ir.Op) ([]ir.Type, error) {
	x, rank := op.Args[0].Type, op.Attrs.Int("rank")
	takes, dtype := floatClass, complexOf(x.DType)
	if op.Code == IRFFT {
		takes, dtype = complexClass, PartOf(x.DType)
	}
	err := cmp.Or(wantTransformable(op, takes), wantInts("the lengths", op.Args[1]), wantShape("the lengths", op.Args[1], ir.Size(rank)))
	if err != nil || x.Unranked {
		return []ir.Type{ir.Unranked(dtype)}, err
	}
	read, written := realFFTSizes(op)
	for i, needed := range read {
		if size := x.Dim(i - rank); exceeds(needed, size) && !size.Is(0) {
			return nil, fault.Invalid("the last axes of %v must be at least %v long", x, read)
		}
	}
	return []ir.Type{ir.Shaped(dtype, slices.Concat(x.Dims[:x.Rank()-rank], written)...)},
		wantSizes("the lengths", elementsOrUnknown(op.Args[1], rank)...)
}

// realFFTSizes returns the sizes of the transformed axes, before and after.
func realFFTSizes(op *ir.Op) (read, written []ir.Dim) {
	signal := elementsOrUnknown(op.Args[1], op.Attrs.Int("rank"))
	spectrum, last := slices.Clone(signal), len(signal)-1
	if length, known := signal[last].Int(); !known {
		spectrum[last] = ir.Unknown
	} else if length > 0 {
		spectrum[last] = ir.Size(length/2 + 1)
	}
	if op.Code == IRFFT {
		return spectrum, signal
	}
	return signal, spectrum
}

// fromCutInput gives eval as much of the input as the lengths ask for. An empty one makes zeros.
func fromCutInput(eval func(c *Call, x *tensor.Tensor) error) func(*Call) error {
	return unlessEmpty(func(c *Call) error {
		x := c.In(0)
		if x.Len() == 0 {
			zero(c.Out(0))
			return nil
		}
		read, _ := realFFTSizes(c.Op)
		sizes, _ := ir.Ints(read)
		if shape := slices.Concat(x.Shape()[:len(x.Shape())-len(sizes)], sizes); !slices.Equal(shape, x.Shape()) {
			corner := viewOf(x)
			corner.shape, x = shape, tensor.Zeros(x.DType(), shape...)
			corner.writeTo(x)
		}
		return eval(c, x)
	})
}

func evalFFT(c *Call) error {
	plan := dsp.Forward
	if c.Op.Attrs.Bool("inverse") {
		plan = dsp.Inverse
	}
	values := widen[complex128](c.In(0))
	err := transformAxes(c, values, c.In(0).Shape(), 1, plan)
	narrow(c.Out(0), values)
	return err
}

func evalRFFT(c *Call, x *tensor.Tensor) error {
	out := c.Out(0)
	signal, bins := make([]float64, lastOf(x.Shape())), lastOf(out.Shape())
	spectra, forward := make([]complex128, out.Len()), dsp.ForwardReal(len(signal))
	for row := range len(spectra) / bins {
		if err := c.Context().Err(); err != nil {
			return err
		}
		load(signal, x, row*len(signal))
		forward(spectra[row*bins:][:bins], signal)
	}
	err := transformAxes(c, spectra, out.Shape(), 2, dsp.Forward)
	narrow(out, spectra)
	return err
}

func evalIRFFT(c *Call, x *tensor.Tensor) error {
	spectra := widen[complex128](x)
	if err := transformAxes(c, spectra, x.Shape(), 2, dsp.Inverse); err != nil {
		return err
	}
	signal, bins := make([]float64, lastOf(c.Out(0).Shape())), lastOf(x.Shape())
	inverse := dsp.InverseReal(len(signal))
	for row := range len(spectra) / bins {
		if err := c.Context().Err(); err != nil {
			return err
		}
		inverse(signal, spectra[row*bins:][:bins])
		store(c.Out(0), row*len(signal), signal)
	}
	return nil
}

// transformAxes transforms values in place along the op's axes, from the one that is first from the end.
func transformAxes(c *Call, values []complex128, shape []int, first int, plan func(n int) func([]complex128)) error {
	for back := first; back <= c.Op.Attrs.Int("rank"); back++ {
		outer, size, inner := around(shape, len(shape)-back)
		transform, line := plan(size), make([]complex128, size)
		for i := range outer * inner {
			if err := c.Context().Err(); err != nil {
				return err
			}
			strided := values[i/inner*size*inner+i%inner:]
			for j := range line {
				line[j] = strided[j*inner]
			}
			transform(line)
			for j, z := range line {
				strided[j*inner] = z
			}
		}
	}
	return nil
}
