package fuzz

import (
	"encoding/binary"
	"slices"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/example"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/format/tf/tfrecord"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/tensor"
)

// FuzzRequestValues reads the same bytes as all that a request may hold: a tensor in JSON or as a
// TensorProto, an Example, a SequenceExample, and the records of a warm-up file.
func FuzzRequestValues(f *testing.F) {
	for dtype := tensor.Bool; dtype <= tensor.String; dtype++ {
		x := ir.TypeOf(tensor.Zeros(dtype, 2, 1))
		listed := &pb.Tensor{
			Dtype: graph.DataTypeOf(x), TensorShape: graph.EncodeShape(x), BoolVal: []bool{true}, IntVal: []int32{1, -2}, Int64Val: []int64{-1},
			Uint32Val: []uint32{1}, Uint64Val: []uint64{1}, HalfVal: []int32{0x3c00}, FloatVal: []float32{1, 2}, DoubleVal: []float64{3},
			ScomplexVal: []float32{1, 2}, DcomplexVal: []float64{1, 2}, StringVal: [][]byte{[]byte("a"), {}},
		}
		raw := &pb.Tensor{Dtype: listed.Dtype, TensorShape: listed.TensorShape, TensorContent: make([]byte, 2*max(dtype.Size(), 1))}
		f.Add(must(proto.Marshal(listed)), uint8(dtype))
		f.Add(must(proto.Marshal(raw)), uint8(dtype))
		for _, text := range []string{`[[[1]], [[2e0]],]`, `{"a": [true, false], "b": [[], []]}`, `[["\u00e9\n", {"b64": "AA=="}]]`, `[NaN, -Infinity, -0.5]`} {
			f.Add([]byte(text), uint8(dtype))
		}
	}
	features := must(skerry.EncodeExample(map[string]any{"a": []string{"x", ""}, "b": []float32{1, 2}, "c": []int64{-1, 300}}))
	f.Add(features, uint8(0))
	f.Add([]byte("\x12\x0e\x0a\x0c\x0a\x01a\x12\x07\x0a\x05\x1a\x03\x0a\x01\x07"), uint8(0)) // A SequenceExample.
	f.Add(recordOf(features), uint8(0))
	f.Fuzz(func(t *testing.T, data []byte, choice uint8) {
		dtype := max(tensor.DType(choice)%(tensor.String+1), tensor.Bool)
		readJSON(t, string(data), dtype)
		readTensorProto(t, data, dtype)
		readExample(t, string(data))
		readRecords(t, data)
	})
}

func readJSON(t *testing.T, text string, dtype tensor.DType) {
	dtypeOf := func(string) (tensor.DType, error) { return dtype, nil }
	_, err := tensorio.ParseJSONObject(text, dtypeOf)
	accepted(t, err)
	_, err = (&tensorio.Scanner{Text: text, Strict: true}).Members("a", "b")
	accepted(t, err)
	strict, strictErr := (&tensorio.Scanner{Text: text, Strict: true}).Tensor(dtype)
	x, err := (&tensorio.Scanner{Text: text}).Tensor(dtype)
	if accepted(t, strictErr) {
		wantSame(t, x, strict)
	}
	if !accepted(t, err) {
		return
	}
	wantSound(t, x)
	written := string(must(tensorio.AppendJSONObject(nil, map[string]*tensor.Tensor{"x": x})))
	again, err := tensorio.ParseJSONObject(written, dtypeOf)
	if err != nil {
		t.Fatalf("%s cannot be read back: %v", written, err)
	}
	wantSame(t, again["x"], x)
}

// readTensorProto holds the two readers against each other: that of graphs and requests, and that of the op ParseTensor.
func readTensorProto(t *testing.T, data []byte, dtype tensor.DType) {
	if _, leading, err := example.Tensor(string(data), dtype); accepted(t, err) {
		wantSound(t, leading)
	}
	message := &pb.Tensor{}
	if pb.Decode(data, message) != nil {
		return
	}
	c, err := graph.Constant(message)
	if err != nil || !isSmall(c.Type) {
		return
	}
	wantUnfolds(t, c)
	whole := c.Tensor()
	wantSound(t, whole)
	shape, leading, err := example.Tensor(string(must(proto.Marshal(message))), whole.DType())
	if !accepted(t, err) {
		return
	}
	if !slices.Equal(shape, whole.Shape()) {
		t.Fatalf("one reader finds the shape %v, and the other %v", shape, whole.Shape())
	}
	if leading.Len() == whole.Len() {
		wantSame(t, leading.Reshape(shape...), whole)
	}
}

func valuesOf(feature example.Feature) *tensor.Tensor {
	values := tensor.Zeros(feature.DType, feature.Len)
	feature.Decode(values, 0)
	return values
}

func readExample(t *testing.T, message string) {
	keys := []string{"a", "b", "c", ""}
	if lists, err := example.FeatureLists([]string{message}, keys); accepted(t, err) {
		for _, step := range slices.Concat(slices.Concat(lists...)...) {
			if step.DType != 0 {
				wantSound(t, valuesOf(step))
			}
		}
	}
	columns, err := example.Features([]string{message}, keys)
	for i := 0; accepted(t, err) && i < len(keys); i++ {
		if feature := columns[i][0]; feature.Len > 0 {
			x := valuesOf(feature)
			texts, _ := tensor.Values[string](x)
			floats, _ := tensor.Values[float32](x)
			integers, _ := tensor.Values[int64](x)
			values := map[tensor.DType]any{tensor.String: texts, tensor.Float32: floats, tensor.Int64: integers}[x.DType()]
			written := must(skerry.EncodeExample(map[string]any{"x": values}))
			wantSame(t, valuesOf(must(example.Features([]string{string(written)}, []string{"x"}))[0][0]), x)
		}
	}
}

func recordOf(data []byte) []byte {
	checked := func(part []byte) []byte {
		return binary.LittleEndian.AppendUint32(slices.Clone(part), bundle.Checksum(part))
	}
	return append(checked(binary.LittleEndian.AppendUint64(nil, uint64(len(data)))), checked(data)...)
}

func readRecords(t *testing.T, file []byte) {
	var written []byte
	for record, err := range tfrecord.All(file) {
		if !accepted(t, err) {
			return
		}
		written = append(written, recordOf(record)...)
	}
	if !slices.Equal(written, file) {
		t.Fatalf("the records make %q", written)
	}
}
