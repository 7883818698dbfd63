package open_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/countdown"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/tensor"
)

// Each file here is small, and describes the product of two of its parts: hundreds of megabytes at these
// sizes, and more than any machine has at ten times them.

// repeated joins count copies of a text, in which # stands for the copy's number and + for the next.
func repeated(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(strings.ReplaceAll(text, "#", strconv.Itoa(i)), "+", strconv.Itoa(i+1)))
	}
	return all.String()
}

// wantSmall opens a model, runs its initializer and prepares its first signature, under a context that ends after
// some questions, as a watched one does when the heap has grown. That must take little memory, and give the wanted error.
func wantSmall(t *testing.T, path string, questions int64, want error) {
	t.Helper()
	ctx := countdown.Context(t.Context(), questions)
	var err error
	allocatesLittle(t, func() {
		var model *skerry.Model
		if model, err = skerry.Open(ctx, path); err == nil {
			defer model.Close()
			_, err = model.Signature(ctx, "")
		}
	})
	if !errors.Is(err, want) {
		t.Errorf("got %.300v, want %v", err, want)
	}
}

func allocatesLittle(t *testing.T, work func()) {
	t.Helper()
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 64<<20 {
		t.Errorf("it took %d MiB", (after.TotalAlloc-before.TotalAlloc)>>20)
	}
}

func saved(t *testing.T, contents []byte) string {
	return write(t, filepath.Join(t.TempDir(), "model"), contents)
}

// restoring returns a SavedModel with a table, whose restore op calls f0 so many times.
func restoring(calls int, functions string) string {
	return `meta_graphs { saver_def { restore_op_name: "restore" } graph_def {` + node("table", "MutableHashTableV2", "") +
		repeated(calls, node("call#", "f0", "")) + node("restore", "NoOp", repeated(calls, "^call# ")) + `library {` + functions + `} } }`
}

// wide returns a function of 1,000 parameters that does nothing, and a node y that chooses among 5,000 calls of it.
func wide() string {
	return placeholder + node("i", "Cast", "x", attr("SrcT", "type: DT_FLOAT"), attr("DstT", "type: DT_INT32")) +
		node("y", "Case", "i"+repeated(1000, " x"), attr("Tin", "list {"+repeated(1000, " type: DT_FLOAT")+"}"), attr("Tout", "list { type: DT_FLOAT }"),
			attr("branches", "list {"+repeated(5000, ` func { name: "F" }`)+"}")) +
		`library { function { signature { name: "F" ` + repeated(1000, `input_arg { name: "a#" type: DT_FLOAT }`) +
		`output_arg { name: "y" type: DT_FLOAT } } ret { key: "y" value: "a0" } } }`
}

func TestGraphsThatMultiplyAskTheirContext(t *testing.T) {
	long := strings.Repeat("n", 100_000)
	for name, c := range map[string]struct {
		text      string
		questions int64
	}{
		"a long name with many results": {placeholder + node(long, "Unpack", "x", attr("num", "i: 2000")), 50},
		"a long name with many components": {
			`meta_graphs { signature_def { key: "s" value { outputs { key: "` + long + `" value { composite_tensor {` + repeated(3000, "components {}") + `} } } } } }`, 50,
		},
		"many branches with many parameters": {wide(), 50},
		"a Merge of many after many":         {placeholder + node("y", "Merge", repeated(3000, "x ^x ")), 50},
		"loops that share their Enters": {
			placeholder + repeated(700, node("e#", "Enter", "x")) + node("cond", "Neg", repeated(700, "e# ")) +
				node("enter", "Enter", "x") + node("next", "NextIteration", "merge") + node("merge", "Merge", "enter next") +
				repeated(1500, node("c#", "LoopCond", "cond")+node("s#", "Switch", "merge c#")+node("exit#", "Exit", "s#")) +
				node("y", "Neg", repeated(1500, "exit# ")), 50,
		},
		"a restore op that calls one function often": {
			restoring(1000, `function { signature { name: "f0" } control_ret { key: "c" value: "n1000" } node_def { name: "n0" op: "NoOp" }`+
				repeated(1000, `node_def { name: "n+" op: "NoOp" input: "^n#" }`)+`}`), 5000,
		},
		"many readers of one vocabulary": {
			texts("words", `tensor_shape { dim { size: 70000 } } tensor_content: "`+strings.Repeat(`\0`, 70000)+`"`) +
				repeated(200, node("read#", "ReadFile", "words")), 10,
		},
	} {
		t.Run(name, func(t *testing.T) { wantSmall(t, saved(t, []byte(c.text)), c.questions, context.Canceled) })
	}
}

func TestEachSliceOfACheckpointAsksTheContext(t *testing.T) {
	const count = 2000
	shape := fmt.Sprintf("tensor_shape { dim { size: %d } } ", count)
	path := saved(t, []byte(texts("prefix", `string_val: "v"`)+texts("names", shape+`string_val: "words"`)+
		texts("slices", shape+repeated(count, fmt.Sprintf(`string_val: "%d #,1" `, count)))+
		node("all", "RestoreV2", "prefix names slices", attr("dtypes", "list {"+repeated(count, " type: DT_STRING")+"}"))+node("y", "StringLength", "all")))
	words := tensor.Of(slices.Repeat([]string{strings.Repeat("w", 100)}, count))
	check(t, bundle.Write(filepath.Join(filepath.Dir(path), "v"), map[string]*ir.Constant{"words": ir.NewConstant(words)}))
	wantSmall(t, path, 50, context.Canceled)
}

func TestLimitsThatAFewBytesCanPass(t *testing.T) {
	for name, text := range map[string]string{
		"the results of unused nodes": placeholder + repeated(20, node("y#", "Unpack", "x", attr("num", fmt.Sprint("i: ", limits.Operands)))),
		"the results of one node": placeholder + node("y", "F", "x", attr("N", fmt.Sprint("i: ", limits.Operands))) +
			`library { function { signature { name: "F" ` + repeated(20, `output_arg { name: "y#" type: DT_FLOAT number_attr: "N" }`) + `} } }`,
		"the calls of a restore op": restoring(1, repeated(limits.Nesting+1,
			`function { signature { name: "f#" } node_def { name: "n" op: "f+" } control_ret { key: "c" value: "n" } }`)+
			fmt.Sprintf(`function { signature { name: "f%d" } }`, limits.Nesting+1)),
	} {
		t.Run(name, func(t *testing.T) { wantSmall(t, saved(t, []byte(text)), 5000, skerry.ErrLimit) })
	}
}

func TestTheLimitOnTheMessagesOfAFile(t *testing.T) {
	field := func(number protowire.Number, payload []byte) []byte {
		return protowire.AppendBytes(protowire.AppendTag(nil, number, protowire.BytesType), payload)
	}
	const objectGraph, object = 7, 1
	objects := field(objectGraph, bytes.Repeat(field(object, nil), limits.Records))
	wantSmall(t, saved(t, field(pb.SavedModelMetaGraphs, objects)), 50, skerry.ErrLimit)
}

func TestAnAssetThatDoesNotFitInMemoryIsRefused(t *testing.T) {
	if runtime.GOOS != "linux" || strconv.IntSize < 64 {
		t.Skip("it needs a file with holes, and room to map it")
	}
	path := saved(t, []byte(texts("name", `string_val: "vast"`)+node("y", "ReadFile", "name")))
	check(t, os.Truncate(write(t, filepath.Join(filepath.Dir(path), "vast"), nil), memory.Available()/2+1))
	wantSmall(t, path, 50, skerry.ErrLimit)
}

func TestProductsOfALongSymbolAreNotSpelledOut(t *testing.T) {
	text := "skerry.ir 1\nfunc @main(%x: float32[" + repeated(20, strings.Repeat("n", 10_000)+",") + "]) {\n" +
		"%flat = const int32[1](-1)\n" + repeated(300, "%y# = reshape %x, %flat\n") + "return\n}"
	allocatesLittle(t, func() { must(open.Bytes([]byte(text), open.Options{}))(t) })
}

func lite(t *testing.T, subgraphs ...*graph.Subgraph) []byte {
	return must((&graph.Model{Subgraphs: subgraphs}).Bytes())(t)
}

func scalars(count int) (tensors []*graph.Tensor) {
	for range count {
		tensors = append(tensors, &graph.Tensor{})
	}
	return tensors
}

// wideLite is wide as a .tflite file.
func wideLite(t *testing.T) []byte {
	main, branch := &graph.Subgraph{Inputs: scalars(2), Outputs: scalars(1)}, &graph.Subgraph{Inputs: scalars(1000)}
	main.Inputs[0].Type, branch.Outputs = graph.Int32, branch.Inputs[:1]
	main.Add("STABLEHLO_CASE", ir.Attrs{"branch_subgraph_indices": slices.Repeat([]int{1}, 3000)},
		slices.Concat(main.Inputs[:1], slices.Repeat(main.Inputs[1:], 1000)), main.Outputs...)
	return lite(t, main, branch)
}

func TestLiteFilesThatMultiply(t *testing.T) {
	sharing, text := &graph.Subgraph{}, graph.NewConstant("", tensor.Scalar(strings.Repeat("t", 100_000)))
	for range 2000 {
		sharing.Outputs = append(sharing.Outputs, new(*text))
	}
	signed := &graph.Model{Subgraphs: []*graph.Subgraph{{Inputs: scalars(1000)}}, Signatures: make([]graph.Signature, limits.Nodes/1000+1)}
	sparse := &graph.Tensor{Shape: []int{1}, Data: make([]byte, 4), Sparsity: &schema.Sparsity{
		Order: []int{0, 1, 2}, BlockAxes: []int{0, 0}, Levels: slices.Repeat([]schema.Level{{Size: 1}}, 3),
	}}
	for name, c := range map[string]struct {
		file      []byte
		questions int64
		want      error
	}{
		"tensors that share their strings":   {lite(t, sharing), 50, context.Canceled},
		"many branches with many parameters": {wideLite(t), 1100, context.Canceled},
		"many signatures with many ports":    {must(signed.Bytes())(t), 5000, skerry.ErrLimit},
		"more axes of blocks than axes":      {lite(t, &graph.Subgraph{Outputs: []*graph.Tensor{sparse}}), 50, skerry.ErrCorrupt},
	} {
		t.Run(name, func(t *testing.T) { wantSmall(t, saved(t, c.file), c.questions, c.want) })
	}
}

func TestSketchesThatMultiplyAskTheirContext(t *testing.T) {
	for _, file := range [][]byte{[]byte(wide()), wideLite(t)} {
		sketcher := must(open.Bytes(file, open.Options{}))(t).(format.Sketcher)
		allocatesLittle(t, func() {
			if _, err := sketcher.Sketch(countdown.Context(t.Context(), 50), ""); !errors.Is(err, context.Canceled) {
				t.Errorf("got %v", err)
			}
		})
	}
}

func TestOnlyTheFirstCardIsDescribed(t *testing.T) {
	card := graph.Metadata{Name: schema.CardName, Data: schema.Card{Author: "Skerry"}.Encode()}
	file := must((&graph.Model{Subgraphs: []*graph.Subgraph{{}}, Metadata: []graph.Metadata{card, card}}).Bytes())(t)
	facts := must(open.Bytes(file, open.Options{}))(t).(format.Describer).Details().Metadata
	if authors := slices.DeleteFunc(facts, func(f format.Fact) bool { return f.Name != "author" }); len(authors) != 1 {
		t.Errorf("got %v", authors)
	}
}

func TestWindowsOfTooManyAxesAreRefusedAtOnce(t *testing.T) {
	g := &graph.Subgraph{Inputs: scalars(2), Outputs: scalars(1)}
	g.Add("STABLEHLO_GATHER", ir.Attrs{"collapsed_slice_dims": make([]int, limits.Rank+1)}, g.Inputs, g.Outputs...)
	wantSmall(t, saved(t, lite(t, g)), 50, skerry.ErrLimit)
}
