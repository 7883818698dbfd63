package graph

import (
	"archive/zip"
	"bytes"
	"errors"
	"maps"
	"os"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

// published lists the files of the corpus and the zoo, where those are at hand.
func published() (paths []string) {
	for _, variable := range []string{"SKERRY_CORPUS", "SKERRY_ZOO"} {
		if folder := os.Getenv(variable); folder != "" {
			paths = append(paths, must(filepath.Glob(filepath.Join(folder, "*", "*.tflite")))...)
		}
	}
	return paths
}

// essence decodes a file, and blanks what Write works out afresh.
func essence(data []byte) *schema.Model {
	m := must(schema.Decode(data))
	statesRanks := m.StatesRanks()
	m.Metadata = slices.DeleteFunc(m.Metadata, func(e schema.Metadata) bool { return e.Name == runtimeMetadata || e.Name == "buffer_location" })
	m.Metadata = append([]schema.Metadata{}, m.Metadata...)
	for _, g := range m.Subgraphs {
		for i := range g.Tensors {
			t := &g.Tensors[i]
			t.HasRank = t.HasRank || !statesRanks || len(t.Shape) > 0
			if len(t.Data) == 0 {
				t.Data = nil
			}
		}
		for i := range g.Operators {
			g.Operators[i].Version = 0
		}
	}
	return m
}

func TestAFileIsWrittenBackWhole(t *testing.T) {
	for _, path := range append(published(), "../testdata/described.tflite", "../testdata/custom.tflite") {
		original := must(os.ReadFile(path))
		m, err := Read(original)
		if err != nil {
			t.Errorf("%s: %v", path, err)
			continue
		}
		written := must(m.Clone().Bytes())
		if !reflect.DeepEqual(essence(written), essence(original)) {
			t.Errorf("%s has changed", path)
		}
		again := must(Read(written))
		if !reflect.DeepEqual(again.Files, m.Files) || !bytes.Equal(must(again.Bytes()), written) {
			t.Errorf("%s changes when it is written a second time", path)
		}
	}
}

// TensorFlow gives all the uses of an op one version, that of the most demanding. Before it
// described its conversions, it could state a version too high, and a runtime that fits no op.
func TestVersionsAreThoseThatTensorFlowWrote(t *testing.T) {
	if len(published()) == 0 {
		t.Skip("set SKERRY_CORPUS or SKERRY_ZOO")
	}
	for _, path := range published() {
		m := must(Read(must(os.ReadFile(path))))
		i := slices.IndexFunc(m.Metadata, func(e Metadata) bool { return e.Name == runtimeMetadata })
		if m.Description != "MLIR Converted." || i < 0 {
			continue
		}
		isRecent := slices.ContainsFunc(m.Metadata, func(e Metadata) bool { return e.Name == "CONVERSION_METADATA" })
		stated, lowest := map[string]int{}, map[string]int{}
		for _, g := range m.Subgraphs {
			for _, op := range g.Operators {
				stated[op.Kind], lowest[op.Kind] = max(stated[op.Kind], op.Version), max(lowest[op.Kind], op.LowestVersion())
			}
		}
		for _, kind := range slices.Sorted(maps.Keys(stated)) {
			if lowest[kind] > stated[kind] || isRecent && lowest[kind] < stated[kind] {
				t.Errorf("%s: %s has version %d, not %d", path, kind, lowest[kind], stated[kind])
			}
		}
		if want := strings.TrimRight(string(m.Metadata[i].Data), "\x00"); isRecent && m.OldestRuntime() != want {
			t.Errorf("%s: the oldest runtime is %s, not %s", path, m.OldestRuntime(), want)
		}
	}
}

func TestEveryVersionHasARelease(t *testing.T) {
	for kind, history := range features {
		code := schema.BuiltinCode(kind)
		if latest := len(history) - 1; code < 0 || latest > schema.Builtins[code].Version || latest > len(strings.Fields(releases[kind])) {
			t.Errorf("%s has no version %d", kind, latest)
		}
	}
}

func dense(activations, weights Type, scales int, options ir.Attrs) *Model {
	x, y := &Tensor{Name: "x", Type: activations, Shape: []int{1, 2}}, &Tensor{Name: "y", Type: activations, Shape: []int{1, 2}}
	w := &Tensor{Name: "w", Type: weights, Shape: []int{2, 2}, Data: []byte{1, 2, 3, 4}}
	if scales > 0 {
		w.Quant = &ir.Quantization{Scales: slices.Repeat([]float32{1}, scales), ZeroPoints: make([]int, scales)}
	}
	g := &Subgraph{Inputs: []*Tensor{x}, Outputs: []*Tensor{y}}
	g.Add("FULLY_CONNECTED", options, []*Tensor{x, w, nil}, y)
	return &Model{Subgraphs: []*Subgraph{g}}
}

// The rows are those of LiteRT's op_version.cc and runtime_version.cc.
func TestVersionsOfFullyConnected(t *testing.T) {
	for _, c := range []struct {
		model   *Model
		version int
		runtime string
	}{
		{dense(Float32, Float32, 0, nil), 1, "1.5.0"},
		{dense(Float32, Int8, 1, nil), 3, "1.14.0"},
		{dense(Int8, Int8, 1, nil), 4, "1.14.0"},
		{dense(Float32, Float32, 0, ir.Attrs{"keep_num_dims": true}), 5, "2.0.0"},
		{dense(Float32, Int8, 1, ir.Attrs{"asymmetric_quantize_inputs": true}), 9, "2.3.0"},
		{dense(Int8, Int4, 1, nil), 10, "2.11.0"},
		{dense(Int16, Int8, 1, ir.Attrs{"quantized_bias_type": tensor.Int32}), 11, "2.15.0"},
		{dense(Float32, Int8, 2, nil), 12, "2.17.0"},
		{dense(Int16, Int4, 1, nil), 13, "2.18.0"},
	} {
		written := must(schema.Decode(must(c.model.Bytes())))
		version, runtime := written.Subgraphs[0].Operators[0].Version, strings.TrimRight(string(written.Metadata[0].Data), "\x00")
		if version != c.version || runtime != c.runtime {
			t.Errorf("got version %d and runtime %s, want %d and %s", version, runtime, c.version, c.runtime)
		}
	}
}

func TestEqualConstantsShareAnAlignedBuffer(t *testing.T) {
	g := &Subgraph{}
	for _, values := range [][]int8{{1, 2, 3}, {4}, {1, 2, 3}} {
		g.Outputs = append(g.Outputs, NewConstant("c", tensor.Of(values)))
	}
	file := must((&Model{Subgraphs: []*Subgraph{g}}).Bytes())
	var offsets []uintptr
	for i, c := range must(Read(file)).Subgraphs[0].Outputs {
		offsets = append(offsets, uintptr(unsafe.Pointer(&c.Data[0]))-uintptr(unsafe.Pointer(&file[0])))
		if offsets[i]%16 != 0 || !bytes.Equal(c.Data, g.Outputs[i].Data) {
			t.Errorf("constant %d is %v, at offset %d", i, c.Data, offsets[i])
		}
	}
	if offsets[0] != offsets[2] {
		t.Errorf("the offsets are %v", offsets)
	}
}

func TestWriteRefusesOptionsThatTheFormatLacks(t *testing.T) {
	for want, options := range map[string]ir.Attrs{
		`no option "keep_dims"`:    {"keep_dims": true},
		"keep_num_dims holds bool": {"keep_num_dims": 1},
		"which 300 is not":         {"fused_activation_function": 300},
	} {
		if _, err := dense(Float32, Float32, 0, options).Bytes(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestReadRefusesWhatItCouldNotWriteBack(t *testing.T) {
	for name, want := range map[string]error{
		"bad_index": fault.ErrCorrupt, "external": fault.ErrUnsupported, "newer_op": fault.ErrUnsupported, "newer_type": fault.ErrUnsupported,
	} {
		if _, err := Read(must(os.ReadFile("../testdata/" + name + ".tflite"))); !errors.Is(err, want) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

func TestKeepOnlyRenumbersWhatStays(t *testing.T) {
	m := &Model{Signatures: []Signature{{Key: "a"}, {Key: "b", Subgraph: 2}}}
	for _, name := range []string{"a", "body", "b", "init", "cond"} {
		m.Subgraphs = append(m.Subgraphs, &Subgraph{Name: name})
	}
	m.Subgraphs[0].Add("CALL_ONCE", ir.Attrs{"init_subgraph_index": 3}, nil)
	m.Subgraphs[2].Add("WHILE", ir.Attrs{"cond_subgraph_index": 4, "body_subgraph_index": 1}, nil)
	m.KeepOnly(2)
	var called []string
	for _, op := range m.Subgraphs[0].Operators {
		called = append(called, each(op.Callees(), func(index int) string { return m.Subgraphs[index].Name })...)
	}
	if !slices.Equal(called, []string{"init", "body", "cond"}) || len(m.Subgraphs) != 4 || !reflect.DeepEqual(m.Signatures, []Signature{{Key: "b"}}) {
		t.Errorf("it calls %q, and has %v", called, m.Signatures)
	}
}

func TestTheLimitOnPackedFiles(t *testing.T) {
	for size, want := range map[uint64]error{limits.PackedBytes: fault.ErrCorrupt, limits.PackedBytes + 1: fault.ErrLimit} {
		file := bytes.NewBuffer(must(os.ReadFile("../testdata/custom.tflite")))
		archive := zip.NewWriter(file)
		must(archive.CreateRaw(&zip.FileHeader{Name: "labels.txt", Method: zip.Deflate, UncompressedSize64: size})) // It has no data.
		must(0, archive.Close())
		if _, err := Read(file.Bytes()); !errors.Is(err, want) {
			t.Errorf("%d bytes give %v, not %v", size, err, want)
		}
	}
}
