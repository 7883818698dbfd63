package tensorio

import (
	"bytes"
	"errors"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"runtime"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// outcome is a tensor as it prints, or the error.
func outcome(t *tensor.Tensor, err error) string {
	if err != nil {
		return "error: " + err.Error()
	}
	return t.String()
}

func TestParseJSON(t *testing.T) {
	for _, c := range []struct {
		dtype      tensor.DType
		text, want string
	}{
		{tensor.Float32, " [[1, 2.5],\r\n [-1e3, NaN]]\n", "float32[2,2] [[1 2.5] [-1000 NaN]]"},
		{tensor.Float16, "[Infinity, -Infinity, 0.5,]", "float16[3] [+Inf -Inf 0.5]"},
		{tensor.Int64, "[9223372036854775807, -9223372036854775808, 3.0, 1e2]", "int64[4] [9223372036854775807 -9223372036854775808 3 100]"},
		{tensor.Uint64, "18446744073709551615", "uint64[] 18446744073709551615"},
		{tensor.Int8, "[-128, -0]", "int8[2] [-128 0]"},
		{tensor.Bool, "[true, false]", "bool[2] [true false]"},
		{tensor.Float32, "[[], []]", "float32[2,0] []"},
		{tensor.String, `["a\"]", "\u5cf6", {"b64": "AP8="}, {"b64": "_w"}]`, `string[4] ["a\"]" "島" "\x00\xff" "\xff"]`},

		{tensor.Int8, "[1,\n 128]", `line 2, column 2: expected int8, but "128" is out of range`},
		{tensor.Uint8, "-1", "out of range"},
		{tensor.Uint64, "-1", "out of range"},
		{tensor.Int64, "9223372036854775808", "out of range"},
		{tensor.Int64, "99999999999999999999", "out of range"},
		{tensor.Int32, "1.5", "not a whole number"},
		{tensor.Float16, "70000", "out of range"},
		{tensor.Float32, "null", "not a number"},
		{tensor.Float32, `"1"`, "without quotes"},
		{tensor.Float32, "1,5", "put several values in a list"},
		{tensor.Float32, "[1 2]", "a comma"},
		{tensor.Float32, "[1, 2", "the text ends"},
		{tensor.Float32, "", "the text ends"},
		{tensor.Float32, "[[1], [2, 3]]", "column 7: this list has 2 items"},
		{tensor.Float32, "[[1], 2]", "expected a list"},
		{tensor.Float32, "[1, [2]]", "expected a single value"},
		{tensor.Float32, "[[], [[]]]", "cannot be ragged"},
		{tensor.Float32, strings.Repeat("[", 1e6), "at most 64 deep"},
		{tensor.Bool, "1", "not true or false"},
		{tensor.String, "hello", "double quotes"},
		{tensor.String, `"open\`, "JSON line 1"},
		{tensor.String, "\"caf\xe9\"", "not UTF-8"},
		{tensor.String, `{"text": "a"}`, "the only object"},
		{tensor.Complex64, "1", "use a .npy file"},
	} {
		got, err := ParseJSON(c.text, c.dtype)
		if text := outcome(got, err); text != c.want && (err == nil || !strings.Contains(text, c.want)) {
			t.Errorf("%.40q as %v: got %s, want %s", c.text, c.dtype, text, c.want)
		}
	}
}

func TestJSONObjectsAreWrittenAsTheyAreRead(t *testing.T) {
	const text = `{"bool":true,"float32":[[0.1,NaN],[Infinity,-Infinity]],"int8":[[],[]],"string":["島\n",{"b64":"/w=="}],"uint64":[18446744073709551615]}`
	tensors, err := ParseJSONObject(text, ir.ParseDType)
	if err != nil {
		t.Fatal(err)
	}
	if got, err := AppendJSONObject(nil, tensors); string(got) != text {
		t.Errorf("got %s, %v", got, err)
	}
	if _, err := ParseJSONObject(`{"int8": 1, "int8": 2}`, ir.ParseDType); !errors.Is(err, fault.ErrInvalidInput) {
		t.Errorf("a repeated key gave %v", err)
	}
}

// twoPixels is a red pixel beside a half-transparent one.
func twoPixels(t *testing.T) string {
	picture := image.NewNRGBA(image.Rect(0, 0, 2, 1))
	picture.SetNRGBA(0, 0, color.NRGBA{255, 0, 0, 255})
	picture.SetNRGBA(1, 0, color.NRGBA{11, 20, 30, 128})
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	return file.String()
}

func TestDecodeFile(t *testing.T) {
	const stereo = "RIFF\x00\x00\x00\x00WAVEfmt \x10\x00\x00\x00\x01\x00\x02\x00\x40\x1f\x00\x00\x00\x00\x00\x00\x04\x00\x10\x00" +
		"data\x08\x00\x00\x00\x00\x40\x00\x80\x00\x00\x00\x20"
	mono := strings.Replace(stereo, "\x01\x00\x02\x00", "\x01\x00\x01\x00", 1)
	picture := twoPixels(t)
	var gray bytes.Buffer
	if err := jpeg.Encode(&gray, &image.Gray{Pix: []byte{128, 128}, Stride: 2, Rect: image.Rect(0, 0, 2, 1)}, nil); err != nil {
		t.Fatal(err)
	}
	typed := func(dtype tensor.DType, sizes ...int) ir.Type {
		want := ir.Static(dtype, sizes...)
		for i, size := range sizes {
			if size < 0 {
				want.Dims[i] = ir.Unknown
			}
		}
		return want
	}
	for _, c := range []struct {
		name, data string
		input      ir.Type
		scaling    Scaling
		want       string
	}{
		{"a.png", picture, typed(tensor.Uint8, -1, -1, -1, 3), Scaling{}, "uint8[1,1,2,3] [[[[255 0 0] [11 20 30]]]]"},
		{"a.png", picture, typed(tensor.Uint8, 1, 2, 4), Scaling{}, "uint8[1,2,4] [[[255 0 0 255] [11 20 30 128]]]"},
		{"a.png", picture, typed(tensor.Float32, 1, 3, -1, 2), Scaling{[]float64{5, 10, 20}, []float64{2}}, "float32[1,3,1,2] [[[[125 3]] [[-5 5]] [[-10 5]]]]"},
		{"a.png", picture, typed(tensor.Float32, -1, 1, 2), Scaling{}, "float32[1,1,2] [[[76 18]]]"},
		{"a.png", picture, typed(tensor.Uint8, 1, 1, 3), Scaling{}, "uint8[1,1,3] [[[133 10 15]]]"},
		{"a.png", picture, typed(tensor.Int8, 1, 2, 3), Scaling{}, "255 does not fit int8"},
		{"a.png", picture, typed(tensor.Uint8, 1, 2, 3), Scaling{Mean: []float64{1, 2}}, "each of 3 channels"},
		{"a.png", picture, typed(tensor.Float32, -1, 784), Scaling{}, "an image needs"},
		{"a.png", picture, typed(tensor.Uint8, 1e6, 1e6, 3), Scaling{}, "over the limit"},
		{"a.png", picture[:50], typed(tensor.Uint8, 1, 2, 3), Scaling{}, "the PNG file cannot be read"},
		{"a.jpg", gray.String(), typed(tensor.Uint8, -1, -1, 3), Scaling{}, "uint8[1,2,3] [[[128 128 128] [128 128 128]]]"},
		{"a.wav", mono, typed(tensor.Float32, -1, -1), Scaling{}, "float32[1,4] [[0.5 -1 0 0.25]]"},
		{"a.wav", mono, typed(tensor.Int16, -1, 1), Scaling{}, "int16[4,1] [[16384] [-32768] [0] [8192]]"},
		{"a.wav", stereo, typed(tensor.Float32, -1, -1), Scaling{}, "float32[2,2] [[0.5 -1] [0 0.25]]"},
		{"a.wav", stereo, typed(tensor.Float32, -1), Scaling{}, "2 samples in 2 channels at 8000 Hz"},
		{"a.jpg", "\xff\x00", typed(tensor.String, -1), Scaling{}, `string[1] ["\xff\x00"]`},
		{"a.RAW", "\x01\x00\x02\x00", typed(tensor.Int16, -1, 2), Scaling{}, "int16[1,2] [[1 2]]"},
		{"a.bin", "\x01\x00\x02", typed(tensor.Int16, -1), Scaling{}, "3 raw bytes do not fill"},
		{"a.csv", "1,2\n", typed(tensor.Float32, -1), Scaling{}, "must be a .npy array"},
		{"a.json", "\xef\xbb\xbf[1]", typed(tensor.Int8, -1), Scaling{}, "int8[1] [1]"},
		{"a.json", "\xff\xfe[\x001\x00]\x00", typed(tensor.Int8, -1), Scaling{}, "int8[1] [1]"},
	} {
		got, err := DecodeFile(c.name, []byte(c.data), c.input, c.scaling)
		if text := outcome(got, err); text != c.want && (err == nil || !strings.Contains(text, c.want)) {
			t.Errorf("%s for %v: got %s, want %s", c.name, c.input, text, c.want)
		}
	}
}

func TestAVastEmptyTensorIsNotSpelledOut(t *testing.T) {
	_, err := AppendJSONObject(nil, map[string]*tensor.Tensor{"y": tensor.Zeros(tensor.Float32, 1<<13, 1<<12, 0)})
	if !errors.Is(err, fault.ErrLimit) {
		t.Errorf("got error %v, want one about a limit", err)
	}
	if text, err := AppendJSONObject(nil, map[string]*tensor.Tensor{"y": tensor.Zeros(tensor.Float32, 2, 0, 1<<25)}); string(text) != `{"y":[[],[]]}` {
		t.Errorf("got %s and error %v", text, err)
	}
}

func TestAMisplacedOrMisnamedFileIsExplained(t *testing.T) {
	for name, want := range map[string]string{"batch.npz": "--inputs", "photo.JPG": "despite its name"} {
		_, err := DecodeFile(name, []byte("something else"), ir.Unranked(tensor.Float32), Scaling{})
		if !errors.Is(err, fault.ErrInvalidInput) || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got error %v, want one with %q", name, err, want)
		}
	}
}

func TestTheLimitsOnNesting(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	for depth, want := range map[int]error{limits.JSONRank: nil, limits.JSONRank + 1: fault.ErrLimit} {
		if _, err := ParseJSON(nested(depth), tensor.Int8); !errors.Is(err, want) {
			t.Errorf("a tensor of rank %d gives %v", depth, err)
		}
	}
	for depth, want := range map[int]error{maxNesting: nil, maxNesting + 1: fault.ErrInvalidInput} {
		if err := (&Scanner{Text: nested(depth)}).Skip(); !errors.Is(err, want) {
			t.Errorf("skipping %d lists gives %v", depth, err)
		}
	}
}

func TestEmptyListsCountAtEveryDepth(t *testing.T) {
	if _, err := NewPrinter("y", tensor.Zeros(tensor.Float32, 1<<23, 1, 1, 0), Style{}); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("got error %v, want one about a limit", err)
	}
}

func TestAnInputWithNoDTypeTakesNoRawBytes(t *testing.T) {
	if _, err := DecodeFile("x.bin", []byte{1}, ir.Unranked(0), Scaling{}); !errors.Is(err, fault.ErrInvalidInput) {
		t.Errorf("got error %v", err)
	}
}

// Resizing goes through an image of the new width and the old height.
func TestATallImageIsNotStretchedPastTheLimit(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 1, 100_001))); err != nil {
		t.Fatal(err)
	}
	if _, err := DecodeFile("x.png", file.Bytes(), ir.Static(tensor.Float32, 1, 1, 1000, 3), Scaling{}); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("got error %v, want one about a limit", err)
	}
}

func TestAnImageTakesLittleMoreThanItsTensor(t *testing.T) {
	var file bytes.Buffer
	if err := png.Encode(&file, image.NewGray(image.Rect(0, 0, 1000, 1000))); err != nil {
		t.Fatal(err)
	}
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	x, err := DecodeFile("x.png", file.Bytes(), ir.Unranked(tensor.Float32), Scaling{})
	if runtime.ReadMemStats(&after); err != nil || after.TotalAlloc-before.TotalAlloc > 3*uint64(len(x.Bytes())) {
		t.Errorf("it took %d bytes, and gave the error %v", after.TotalAlloc-before.TotalAlloc, err)
	}
}
