package translate

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// signalOps are the Fourier transforms, the features of sound, and the decoders of speech models.
func signalOps() Table {
	table := Table{
		"AudioSpectrogram":     one(audioSpectrogram),
		"CTCBeamSearchDecoder": ctcBeamSearch,
		"CTCGreedyDecoder":     ctcGreedy,
		"DecodeWav":            decodeWav,
		"Mfcc":                 one(mfcc),
	}
	for suffix, rank := range map[string]int{"": 1, "2D": 2, "3D": 3} {
		table["FFT"+suffix] = fourier(ops.FFT, ir.Attrs{"rank": rank})
		table["IFFT"+suffix] = fourier(ops.FFT, ir.Attrs{"rank": rank, "inverse": true})
		table["RFFT"+suffix] = fourier(ops.RFFT, ir.Attrs{"rank": rank})
		table["IRFFT"+suffix] = fourier(ops.IRFFT, ir.Attrs{"rank": rank})
	}
	return table
}

func fourier(code ir.Opcode, attrs ir.Attrs) Func {
	return one(func(n *Node) *ir.Value {
		result := n.Op(code, attrs, n.Inputs...)
		if wanted := n.Outputs[0].DType; result.Type.DType != wanted {
			return n.Invalid("it cannot transform %v to %v", n.In(0).Type.DType, wanted)
		}
		return result
	})
}

func decodeWav(n *Node) []*ir.Value {
	return n.OpN(2, ops.DecodeWav, ir.Attrs{"samples": n.Attrs.Int("desired_samples"), "channels": n.Attrs.Int("desired_channels")}, n.In(0))
}

func audioSpectrogram(n *Node) *ir.Value {
	power := n.Op(ops.Spectrogram, ir.Attrs{"window": n.Attrs.Int("window_size"), "stride": n.Attrs.Int("stride")}, n.In(0))
	if n.Attrs.Bool("magnitude_squared") {
		return power
	}
	return n.Sqrt(power)
}

func mfcc(n *Node) *ir.Value {
	return n.Op(ops.MFCC, ir.Attrs{
		"low": n.Attrs.Float("lower_frequency_limit"), "high": n.Attrs.Float("upper_frequency_limit"),
		"bands": n.Attrs.Int("filterbank_channel_count"), "coefficients": n.Attrs.Int("dct_coefficient_count"),
	}, n.Inputs...)
}

func ctcGreedy(n *Node) []*ir.Value {
	attrs := ir.Attrs{"paths": 1, "blank": n.Attrs.Int("blank_index"), "merge_repeated": n.Attrs.Bool("merge_repeated")}
	return n.OpN(len(n.Outputs), ops.CTCDecode, attrs, n.Inputs...)
}

func ctcBeamSearch(n *Node) []*ir.Value {
	attrs := ir.Attrs{"paths": n.Attrs.Int("top_paths"), "width": n.Attrs.Int("beam_width"), "merge_repeated": n.Attrs.Bool("merge_repeated")}
	if attrs.Int("width") < 1 {
		n.Invalid("the beam's width must be positive, but is %d", attrs.Int("width"))
	}
	return n.OpN(len(n.Outputs), ops.CTCDecode, attrs, n.Inputs...)
}
