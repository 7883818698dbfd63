package tensorio

import (
	"bytes"
	"math"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/imagefile"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/userfile"
	"github.com/skerry-ml/skerry/internal/wav"
	"github.com/skerry-ml/skerry/tensor"
)

// DecodeFile reads the content of the named file as a value for an input of type want.
func DecodeFile(name string, data []byte, want ir.Type, scaling Scaling) (*tensor.Tensor, error) {
	extension := strings.ToLower(filepath.Ext(name))
	switch {
	case extension == ".npy" || bytes.HasPrefix(data, []byte("\x93NUMPY")):
		return tensor.ReadNPY(bytes.NewReader(data))
	case want.DType == 0:
		return nil, fault.Invalid("the model does not say which dtype the input has; give a .npy array")
	case extension == ".json":
		return ParseJSON(string(userfile.Text(data)), want.DType)
	case want.DType == tensor.String: // The model decodes the file itself.
		return tensor.Scalar(data).Reshape(slices.Repeat([]int{1}, len(want.Dims))...), nil
	case extension == ".bin" || extension == ".raw":
		return decodeRaw(data, want)
	case wav.Is(data):
		return decodeSound(data, want)
	case isImage(data):
		return DecodeImage(data, want, scaling)
	case extension == ".npz":
		return nil, fault.Invalid("a .npz archive names its own arrays; give it with --inputs")
	case slices.Contains([]string{".png", ".jpg", ".jpeg", ".gif", ".bmp"}, extension):
		return nil, fault.Invalid("despite its name, it is no PNG, JPEG, GIF or BMP image; if it is WebP or HEIC, convert it")
	}
	return nil, fault.Invalid("a file for an input of %v must be a .npy array, .json, an image (PNG, JPEG, GIF, BMP), "+
		"a WAV sound, or raw elements named .bin or .raw", want.DType)
}

func isImage(data []byte) bool {
	file, _ := imagefile.Open(string(data), imagefile.Options{})
	return file.Format != ""
}

func decodeRaw(data []byte, want ir.Type) (*tensor.Tensor, error) {
	shape, ok := fill(want, len(data)/want.DType.Size())
	if !ok || len(data)%want.DType.Size() != 0 {
		return nil, fault.Invalid("%d raw bytes do not fill %v", len(data), want)
	}
	t := tensor.Zeros(want.DType, shape...)
	copy(t.Bytes(), data)
	if want.DType == tensor.Bool && slices.ContainsFunc(data, func(b byte) bool { return b > 1 }) {
		return nil, fault.Invalid("raw bools must be the bytes 0 and 1")
	}
	return t, nil
}

// decodeSound gives floats from -1 to 1, or integers on the scale of 16 bits. It does not resample.
func decodeSound(data []byte, want ir.Type) (*tensor.Tensor, error) {
	audio, err := wav.Decode(data)
	if err != nil {
		return nil, err
	}
	shape, ok := fill(want, len(audio.Samples))
	if audio.Channels > 1 {
		if want.Unranked || want.Rank() > 1 && !want.Dim(-1).IsConstant() {
			shape, ok = append(slices.Repeat([]int{1}, max(want.Rank()-2, 0)), len(audio.Samples)/audio.Channels, audio.Channels), true
		}
		ok = ok && shape[len(shape)-1] == audio.Channels
	}
	if !ok {
		return nil, fault.Invalid("%d samples in %d channels at %d Hz do not fill %v; cut, pad or mix the sound to fit",
			len(audio.Samples)/audio.Channels, audio.Channels, audio.Rate, want)
	}
	samples := make([]float64, len(audio.Samples))
	for i, sample := range audio.Samples {
		if samples[i] = float64(sample); want.DType.IsInteger() {
			samples[i] = min(samples[i]*(1<<15), math.MaxInt16)
		}
	}
	return fromFloats(samples, want.DType, shape)
}

// fill returns a shape of type t with count elements. The last unknown size takes up the slack.
func fill(t ir.Type, count int) ([]int, bool) {
	if t.Unranked {
		return []int{count}, true
	}
	shape, free, product := make([]int, t.Rank()), -1, 1
	for axis, dim := range t.Dims {
		size, known := dim.Int()
		if !known {
			size, free = 1, axis
		}
		shape[axis], product = size, product*size
	}
	if free >= 0 && product > 0 && count%product == 0 {
		shape[free], product = count/product, count
	}
	return shape, product == count
}

// fromFloats converts values as if they had been typed, so that one out of range is an error.
func fromFloats(values []float64, dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	if err := wantReal(dtype); err != nil {
		return nil, err
	}
	elements := codecs[dtype].newColumn()
	for _, value := range values {
		if dtype.IsInteger() {
			value = math.Round(value)
		}
		if err := elements.add(strconv.FormatFloat(value, 'g', -1, 64)); err != nil {
			return nil, fault.Invalid("the value %v does not fit %v; scale an image with a mean and a std", value, dtype)
		}
	}
	return elements.vector().Reshape(shape...), nil
}

func wantReal(dtype tensor.DType) error {
	if !dtype.IsFloat() && !dtype.IsInteger() {
		return fault.Invalid("an image or a sound cannot become %v", dtype)
	}
	return nil
}
