package ops

import (
	"cmp"
	"math"

	"github.com/skerry-ml/skerry/internal/dsp"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/wav"
	"github.com/skerry-ml/skerry/tensor"
)

// Ops on sound, in float32.
const (
	// DecodeWav is (file) {samples, channels}, each -1 for what the file has. It gives the sound as
	// [samples, channels] and the int32 rate. Silence fills missing samples, the last channel missing channels.
	DecodeWav ir.Opcode = "decode_wav"
	// Spectrogram is (sound[samples,channels]) {window, stride}. It gives squared magnitudes, as
	// [channels, frames, bins].
	Spectrogram ir.Opcode = "spectrogram"
	// MFCC is (spectrogram, rate) {low, high, bands, coefficients}: the mel-frequency cepstrum of each frame.
	MFCC ir.Opcode = "mfcc"
)

func audioDefs() []Def {
	return onTensors(
		Def{Code: DecodeWav, Args: 1, Infer: inferDecodeWav, Eval: evalDecodeWav},
		Def{Code: Spectrogram, Args: 1, Infer: inferSpectrogram, Eval: unlessEmpty(evalSpectrogram)},
		Def{Code: MFCC, Args: 2, Infer: inferMFCC, Eval: unlessEmpty(evalMFCC)},
	)
}

func inferDecodeWav(op *ir.Op) ([]ir.Type, error) {
	sizes := ir.Sizes(op.Attrs.Int("samples"), op.Attrs.Int("channels"))
	for i := range sizes {
		if sizes[i].Is(-1) {
			sizes[i] = ir.Unknown
		}
	}
	return []ir.Type{ir.Shaped(tensor.Float32, sizes...), ir.Static(tensor.Int32)},
		cmp.Or(wantString("the file", op.Args[0]), wantSizes("the numbers of samples and channels", sizes...))
}

func evalDecodeWav(c *Call) error {
	if err := c.reserveText(0, 6); err != nil {
		return err
	}
	audio, err := wav.Decode([]byte(valuesOf[string](c.In(0))[0]))
	if err != nil {
		return err
	}
	valuesOf[int32](c.Out(1))[0] = int32(audio.Rate)
	recorded := len(audio.Samples) / audio.Channels
	samples, channels := c.Op.Attrs.Int("samples"), c.Op.Attrs.Int("channels")
	if samples == -1 {
		samples = recorded
	}
	if channels == -1 {
		channels = audio.Channels
	}
	out, err := c.shapedOut(0, samples, channels)
	if err != nil {
		return err
	}
	sound := valuesOf[float32](out)
	clear(sound)
	for i := range min(samples, recorded) {
		for channel := range channels {
			sound[i*channels+channel] = audio.Samples[i*audio.Channels+min(channel, audio.Channels-1)]
		}
	}
	return nil
}

func inferSpectrogram(op *ir.Op) ([]ir.Type, error) {
	sound, window, stride := op.Args[0], op.Attrs.Int("window"), op.Attrs.Int("stride")
	if window > limits.SpectrogramWindow {
		return nil, fault.Limit("a window of %d samples is over the limit of %d", window, limits.SpectrogramWindow)
	}
	if window < 2 || stride < 1 {
		return nil, fault.Invalid("it needs a window of 2 or more and a stride of 1 or more, not %d and %d", window, stride)
	}
	frames := ir.Unknown
	if samples, known := sound.Type.Dim(0).Int(); known && samples < window {
		frames = ir.Size(0)
	} else if known {
		frames = ir.Size((samples-window)/stride + 1)
	}
	return []ir.Type{ir.Shaped(tensor.Float32, sound.Type.Dim(1), frames, ir.Size(dsp.PowerOfTwo(window)/2+1))},
		wantFloat32s("the sound", sound, ir.Unknown, ir.Unknown)
}

func evalSpectrogram(c *Call) error {
	channels, frames, bins := around(c.Out(0).Shape(), 1)
	frame, power := make([]float64, c.Op.Attrs.Int("window")), make([]float64, bins)
	spectrum, tracks := dsp.PowerSpectrum(len(frame)), transposed(c.In(0), []int{1, 0})
	for row := range channels * frames {
		if err := c.Context().Err(); err != nil {
			return err
		}
		load(frame, tracks, row/frames*tracks.Shape()[1]+row%frames*c.Op.Attrs.Int("stride"))
		spectrum(power, frame)
		store(c.Out(0), row*bins, power)
	}
	return nil
}

func inferMFCC(op *ir.Op) ([]ir.Type, error) {
	x, bands, coefficients := op.Args[0].Type, op.Attrs.Int("bands"), op.Attrs.Int("coefficients")
	low, high := op.Attrs.Float("low"), op.Attrs.Float("high")
	if bands > limits.MelBands {
		return nil, fault.Limit("%d mel bands are over the limit of %d", bands, limits.MelBands)
	}
	return []ir.Type{ir.Shaped(tensor.Float32, x.Dim(0), x.Dim(1), ir.Size(coefficients))}, cmp.Or(
		wantFloat32s("the spectrogram", op.Args[0], ir.Unknown, ir.Unknown, ir.Unknown), wantCount("the sample rate", op.Args[1]),
		wantPositive("the sample rate", singleOf(op.Args[1])),
		want(!exceeds(ir.Size(2), x.Dim(2)), "the spectrogram needs 2 bins or more, but is %v", x),
		want(low >= 0 && high > low, "%v Hz to %v Hz is no range of frequencies", low, high),
		want(coefficients >= 1 && coefficients <= bands, "%d mel bands cannot give %d coefficients", bands, coefficients))
}

func evalMFCC(c *Call) error {
	attrs, out := c.Op.Attrs, c.Out(0)
	power, coefficients := make([]float64, lastOf(c.In(0).Shape())), make([]float64, lastOf(out.Shape()))
	bank := dsp.MelBank{
		Bands: attrs.Int("bands"), Low: attrs.Float("low"), High: attrs.Float("high"),
		BinWidth: 0.5 * float64(IntAt(c.In(1), 0)) / float64(len(power)-1),
	}
	if math.Floor(bank.High/bank.BinWidth) >= float64(len(power)) {
		zero(out) // TensorFlow's answer when the bands reach beyond the spectrum.
		return nil
	}
	cepstrum := bank.Cepstrum()
	for row := range out.Len() / len(coefficients) {
		if err := c.Context().Err(); err != nil {
			return err
		}
		load(power, c.In(0), row*len(power))
		cepstrum(coefficients, power)
		store(out, row*len(coefficients), coefficients)
	}
	return nil
}
