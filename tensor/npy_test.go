package tensor_test

import (
	"archive/zip"
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// numpyArrays is what testdata/make.py gave to NumPy.
func numpyArrays() map[string]string {
	arrays := map[string]string{
		"bool":               "bool[2,3] [[false true true] [true true true]]",
		"complex64":          "complex64[2,3] [[(0+0i) (1+0i) (2+0i)] [(3+0i) (4+0i) (5+0i)]]",
		"big-endian":         "float32[2,3] [[0 1 2] [3 4 5]]",
		"big-endian complex": "complex128[1] [(1+2i)]",
		"big-endian unicode": `string[1] ["två"]`,
		"fortran":            "int16[2,3,2] [[[0 1] [2 3] [4 5]] [[6 7] [8 9] [10 11]]]",
		"fortran strings":    `string[2,2] [["a" "bb"] ["ccc" ""]]`,
		"bytes":              `string[3] ["a\x00b" "" "\xff"]`,
		"unicode":            `string[3] ["島" "skär" "😀"]`,
		"scalar":             "float32[] 2.5",
		"scalar string":      `string[] "isle"`,
		"empty":              "float32[0,3] []",
		"empty strings":      "string[0] []",
		"/dense/BiasAdd:0;x": "int32[1] [7]",
	}
	for dtype := tensor.Int8; dtype <= tensor.Float64; dtype++ {
		arrays[dtype.String()] = dtype.String() + "[2,3] [[0 1 2] [3 4 5]]"
	}
	return arrays
}

func testdata(t testing.TB, name string) []byte {
	t.Helper()
	data, err := os.ReadFile("testdata/" + name)
	if err != nil {
		t.Fatal(err)
	}
	return data
}

func readNPZ(data []byte) (map[string]*tensor.Tensor, error) {
	return tensor.ReadNPZ(bytes.NewReader(data), int64(len(data)))
}

func checkNumPyArrays(t *testing.T, data []byte) map[string]*tensor.Tensor {
	t.Helper()
	got, err := readNPZ(data)
	if err != nil || len(got) != len(numpyArrays()) {
		t.Fatalf("got %d arrays and error %v", len(got), err)
	}
	for key, want := range numpyArrays() {
		if got[key].String() != want {
			t.Errorf("%s is %v, want %s", key, got[key], want)
		}
	}
	return got
}

func TestNPZIsReadAndWrittenBack(t *testing.T) {
	for _, name := range []string{"plain.npz", "compressed.npz"} {
		var file bytes.Buffer
		if err := tensor.WriteNPZ(&file, checkNumPyArrays(t, testdata(t, name))); err != nil {
			t.Fatal(err)
		}
		checkNumPyArrays(t, file.Bytes())
	}
}

func TestNPYIsWrittenAsNumPyWritesIt(t *testing.T) {
	for from, to := range map[string]string{"float32": "float32", "version3": "float32", "bytes": "bytes", "scalar": "scalar"} {
		array, err := tensor.ReadNPY(bytes.NewReader(testdata(t, from+".npy")))
		var got bytes.Buffer
		if err := errors.Join(err, tensor.WriteNPY(&got, array)); err != nil {
			t.Fatal(err)
		}
		if want := testdata(t, to+".npy"); !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%s:\n got %q\nwant %q", from, got.Bytes(), want)
		}
	}
}

func TestLargeNPY(t *testing.T) {
	values := make([]int32, 1_500_001)
	for i := range values {
		values[i] = int32(i)
	}
	var file bytes.Buffer
	if err := tensor.WriteNPY(&file, tensor.Of(values)); err != nil {
		t.Fatal(err)
	}
	if got, err := tensor.ReadNPY(&file); err != nil || !bytes.Equal(got.Bytes(), tensor.Of(values).Bytes()) {
		t.Errorf("got %v, %v", got, err)
	}
}

func npyWith(descr, shape string) []byte {
	header := "{'descr': '" + descr + "', 'fortran_order': False, 'shape': (" + shape + "), }\n"
	return append([]byte{0x93, 'N', 'U', 'M', 'P', 'Y', 1, 0, byte(len(header)), 0}, header+"12345678"...)
}

func TestBadNPY(t *testing.T) {
	for _, c := range []struct {
		file []byte
		kind error
		says string
	}{
		{nil, fault.ErrInvalidInput, "not a .npy"},
		{testdata(t, "plain.npz"), fault.ErrInvalidInput, "not a .npy"},
		{testdata(t, "objects.npy"), fault.ErrUnsupported, "Python objects"},
		{testdata(t, "fields.npy"), fault.ErrUnsupported, "named fields"},
		{testdata(t, "dates.npy"), fault.ErrUnsupported, "<M8[D]"},
		{testdata(t, "float32.npy")[:40], fault.ErrInvalidInput, "cut short"},
		{[]byte("\x93NUMPY\x09\x00"), fault.ErrUnsupported, "version 9"},
		{[]byte("\x93NUMPY\x02\x00\xff\xff\xff\xff"), fault.ErrLimit, "header"},
		{[]byte("\x93NUMPY\x01\x00\x02\x00{}"), fault.ErrInvalidInput, "damaged"},
		{npyWith("<f4", "500000000,"), fault.ErrInvalidInput, "8 of 2000000000 bytes"},
		{npyWith("<f4", "1000000000, 1000000000"), fault.ErrLimit, "too large"},
		{npyWith("|S500000000", "1000000,"), fault.ErrLimit, "too large"},
		{npyWith("|S0", "1000000000,"), fault.ErrUnsupported, "S0"},
		{npyWith("<f4", "-1,"), fault.ErrInvalidInput, "negative"},
		{npyWith("<f4", "two,"), fault.ErrInvalidInput, "not possible"},
	} {
		if _, err := tensor.ReadNPY(bytes.NewReader(c.file)); !errors.Is(err, c.kind) || !strings.Contains(err.Error(), c.says) {
			t.Errorf("%.80q: got %v, want %q (%v)", c.file, err, c.says, c.kind)
		}
	}
}

func TestBadNPZ(t *testing.T) {
	plain := testdata(t, "plain.npz")
	if _, err := readNPZ(plain[:len(plain)/2]); !errors.Is(err, fault.ErrInvalidInput) {
		t.Errorf("a cut archive gave %v", err)
	}
	if _, err := readNPZ(bytes.Replace(plain, []byte("a\x00b"), []byte("a\x00c"), 1)); err == nil || !strings.Contains(err.Error(), "checksum") {
		t.Errorf("a changed byte gave %v", err)
	}
}

func TestTheLimitOnAnArchive(t *testing.T) {
	claiming := func(size uint64) []byte {
		var file bytes.Buffer
		archive := zip.NewWriter(&file)
		_, err := archive.CreateRaw(&zip.FileHeader{Name: "x.npy", Method: zip.Deflate, UncompressedSize64: size}) // It has no data.
		if err := errors.Join(err, archive.Close()); err != nil {
			t.Fatal(err)
		}
		return file.Bytes()
	}
	most := limits.ArchiveGrowth + uint64(len(claiming(0)))
	for size, want := range map[uint64]error{most: fault.ErrInvalidInput, most + 1: fault.ErrLimit} {
		if _, err := readNPZ(claiming(size)); !errors.Is(err, want) {
			t.Errorf("%d bytes give %v, not %v", size, err, want)
		}
	}
}

func TestNumPysLimitsOnAHeader(t *testing.T) {
	for _, c := range []struct {
		rank, length int
		want         error
	}{{64, 10_000, nil}, {65, 10_000, fault.ErrInvalidInput}, {64, 10_001, fault.ErrLimit}} {
		header := fmt.Sprintf("%-*s", c.length, "{'descr': '|u1', 'fortran_order': False, 'shape': ("+strings.Repeat("1,", c.rank)+")}")
		file := append(binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(c.length)), header+"x"...)
		if _, err := tensor.ReadNPY(bytes.NewReader(file)); !errors.Is(err, c.want) {
			t.Errorf("%d axes in %d bytes give %v, not %v", c.rank, c.length, err, c.want)
		}
	}
}

func TestShortStringsCountAsTheyLieInMemory(t *testing.T) {
	var file bytes.Buffer
	archive := zip.NewWriter(&file)
	entry, err := archive.Create("x.npy")
	if err == nil {
		_, err = entry.Write(npyWith("|S1", "2000000000,")) // Its data would be within the limit.
	}
	if err := errors.Join(err, archive.Close()); err != nil {
		t.Fatal(err)
	}
	if _, err := readNPZ(file.Bytes()); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("got %v", err)
	}
}
