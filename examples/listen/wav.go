package main

import (
	"context"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

// decoderGraph borrows TensorFlow's DecodeWav op, since Go's library has no decoder.
const decoderGraph = `
node { name: "file" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
node { name: "wav" op: "DecodeWav" input: "file" attr { key: "desired_channels" value { i: 1 } } }
`

// decodeWAV returns the first channel of a file, and its samples per second.
func decodeWAV(ctx context.Context, file []byte) (samples []float32, rate int32, err error) {
	model, err := skerry.OpenBytes(ctx, []byte(decoderGraph))
	if err != nil {
		return nil, 0, err
	}
	defer model.Close()
	decoder, err := model.Subgraph(ctx, []string{"file:0"}, []string{"wav:0", "wav:1"})
	if err != nil {
		return nil, 0, err
	}
	decoded, err := decoder.Run(ctx, skerry.Tensors{"file:0": tensor.Scalar(string(file))})
	if err != nil {
		return nil, 0, err
	}
	rates, err := tensor.Values[int32](decoded["wav:1"])
	if err != nil {
		return nil, 0, err
	}
	samples, err = tensor.Values[float32](decoded["wav:0"])
	return samples, rates[0], err
}
