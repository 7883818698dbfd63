package export

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// TensorFlow's recorded answers for each op go through this package in conformance/export_saved_test.go.

const demo = "../../../demo/model"

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse(text string) *ir.Module { return must(ops.Parse("skerry.ir 1\n" + text)) }

func modelOf(module *ir.Module) *Model { return &Model{Signatures: []Signature{{Module: module}}} }

func imported(t *testing.T, path string) *Model {
	source := must(open.Path(path, open.Options{}))
	t.Cleanup(func() { source.Close() })
	return must(Import(t.Context(), source))
}

func written(t *testing.T, m *Model) string {
	t.Helper()
	dir := filepath.Join(t.TempDir(), "model")
	if err := m.Write(t.Context(), dir); err != nil {
		t.Fatal(err)
	}
	return dir
}

func filesOf(dir string) map[string][]byte {
	files := map[string][]byte{}
	must(0, fs.WalkDir(os.DirFS(dir), ".", func(name string, entry fs.DirEntry, _ error) error {
		if !entry.IsDir() {
			files[name] = must(os.ReadFile(filepath.Join(dir, name)))
		}
		return nil
	}))
	return files
}

func metaGraphOf(dir string) *pb.MetaGraph {
	var saved pb.SavedModel
	must(0, proto.Unmarshal(filesOf(dir)["saved_model.pb"], &saved))
	return saved.MetaGraphs[0]
}

func expectRun(t *testing.T, dir string, inputs skerry.Tensors, want *tensor.Tensor) {
	t.Helper()
	model := must(skerry.Open(t.Context(), dir))
	defer model.Close()
	got := must(must(model.Signature(t.Context(), "")).Run(t.Context(), inputs))["y"]
	if !ir.TypeOf(got).Equal(ir.TypeOf(want)) || !bytes.Equal(got.Bytes(), want.Bytes()) {
		t.Errorf("got %v, want %v", got, want)
	}
}

func TestEveryOpHasARuleOrAReason(t *testing.T) {
	unfolded := []ir.Opcode{ops.Annotate, ops.Parallel, ops.Replicate, ops.ReplicaID, ops.AllReduce, ops.AllGather, ops.Exchange}
	for _, code := range ops.Opcodes() {
		vanishes := code == ops.Const || code == ops.CallFunc || code == ops.Island || slices.Contains(unfolded, code)
		if !vanishes && (allRules()[code] == nil) == (refusals[code] == "") {
			t.Errorf("%s needs either a rule or a refusal", code)
		}
	}
}

func TestSameInputSameBytes(t *testing.T) {
	m := imported(t, demo)
	first := filesOf(written(t, m))
	for _, again := range []*Model{m, imported(t, demo)} {
		if !maps.EqualFunc(first, filesOf(written(t, again)), bytes.Equal) {
			t.Error("the files differ")
		}
	}
}

func TestVariablesKeepTheirNamesAndFreeSizesStayFree(t *testing.T) {
	describe := func(m *Model) (facts []string) {
		variables, _ := findVariables([]*ir.Func{m.Signatures[0].Module.Entry()})
		for _, v := range variables {
			facts = append(facts, v.name+" "+v.value.Tensor().String())
		}
		for _, port := range m.Signatures[0].Inputs {
			facts = append(facts, port.Name+" "+port.Type.String())
		}
		return slices.Sorted(slices.Values(facts))
	}
	source := imported(t, demo)
	got, want := describe(imported(t, written(t, source))), describe(source)
	if !slices.Equal(got, want) || len(want) < 3 || !strings.Contains(strings.Join(want, ""), "[?,") {
		t.Errorf("got %.100q, want %.100q", got, want)
	}
}

const counter = `func @main(%x "größe:0": int32[]) {
  %v = variable {name = "_zähler: 1", types = [int32[]], initial = int32[](1)}
  %old = read_variable %v {dtype = int32}
  assign_variable %v, %x
  %new = read_variable %v {dtype = int32}
  %y = sub %new, %old
  return "y" %y
}`

func TestValuesWinOverTheCheckpointAndInit(t *testing.T) {
	m, inputs := modelOf(parse(counter)), skerry.Tensors{"größe:0": tensor.Scalar[int32](10)}
	expectRun(t, written(t, m), inputs, tensor.Scalar[int32](9))
	m.Init = parse(`func @init() {
  %v = variable {name = "_zähler: 1", types = [int32[]]}
  %two = const int32[](2)
  assign_variable %v, %two
  return
}`)
	expectRun(t, written(t, m), inputs, tensor.Scalar[int32](8))
	m.Values = map[string]*ir.Constant{"_zähler: 1": ir.NewConstant(tensor.Scalar[int32](3))}
	expectRun(t, written(t, m), inputs, tensor.Scalar[int32](7))

	for name, value := range map[string]*tensor.Tensor{"_zähler: 1": tensor.Of([]int32{3}), "other": tensor.Scalar[int32](3)} {
		m.Values = map[string]*ir.Constant{name: ir.NewConstant(value)}
		if err := m.Write(t.Context(), t.TempDir()); !errors.Is(err, fault.ErrInvalidInput) || !strings.Contains(err.Error(), name) {
			t.Errorf("a value %v for %s gives %v", value, name, err)
		}
	}
}

// Skerry's reader keeps the file's order of nodes, so running the model would not show a missing edge.
func TestEffectsHaveControlEdges(t *testing.T) {
	nodes, after := metaGraphOf(written(t, modelOf(parse(counter)))).GraphDef.Node, []string{}
	for _, n := range nodes {
		for _, earlier := range nodes {
			if slices.Contains(n.Input, "^"+earlier.Name) && !strings.HasPrefix(n.Name, "save/") {
				after = append(after, earlier.Op+" "+n.Op)
			}
		}
	}
	if want := []string{"ReadVariableOp AssignVariableOp", "AssignVariableOp ReadVariableOp", "AssignVariableOp Identity"}; !slices.Equal(after, want) {
		t.Errorf("the edges are %q, not %q", after, want)
	}
}

type onlyTrainable string

func (only onlyTrainable) Trainable(name string) bool { return name == string(only) }

func TestPackagingSurvives(t *testing.T) {
	const classify, warmUp = "tensorflow/serving/classify", "assets.extra/tf_serving_warmup_requests"
	module := parse(`func @main(%i "s.indices": int64[?,1], %v "s.values": float32[?], %d "s.dense_shape": int64[1], %k "k": float32[]) {
  %w = variable {name = "weight", types = [float32[]], initial = float32[](2)}
  %m = variable {name = "mean", types = [float32[]], initial = float32[](3)}
  %a = read_variable %w {dtype = float32}
  %b = read_variable %m {dtype = float32}
  return "a" %a, "b" %b
}`)
	inputs := []format.Port{{Name: "k", Default: ir.NewConstant(tensor.Scalar[float32](5))}}
	m := &Model{Signatures: []Signature{{format.Signature{Name: "one", Method: classify, Inputs: inputs}, module}, {format.Signature{Name: "two"}, module}}}
	m.Tags, m.Trainables = []string{"serve", "gpu"}, onlyTrainable("weight")
	m.Files = map[string][]byte{warmUp: []byte("records"), "assets/deep/empty.txt": {}}
	dir := written(t, m)
	meta := metaGraphOf(dir)
	ports := meta.SignatureDef["one"].Inputs
	meta.SignatureDef["one"].Inputs = map[string]*pb.TensorInfo{"k": ports["k"], "s": {
		Dtype: pb.DataType_DT_FLOAT, TensorShape: graph.EncodeShape(ir.OfRank(0, 1)), CooSparse: &pb.TensorInfo_Sparse{
			IndicesTensorName: ports["s.indices"].Name, ValuesTensorName: ports["s.values"].Name, DenseShapeTensorName: ports["s.dense_shape"].Name,
		},
	}}
	encoded := must(proto.Marshal(&pb.SavedModel{SavedModelSchemaVersion: 1, MetaGraphs: []*pb.MetaGraph{meta}}))
	must(0, os.WriteFile(filepath.Join(dir, "saved_model.pb"), encoded, 0o666))

	dir = written(t, imported(t, dir))
	got, again := metaGraphOf(dir), imported(t, dir)
	if len(got.SignatureDef) != 2 || !proto.Equal(got.SignatureDef["one"], meta.SignatureDef["one"]) {
		t.Errorf("the signatures are %v, not %v", got.SignatureDef, meta.SignatureDef)
	}
	if one, two := again.Signatures[0], again.Signatures[1]; one.Method != classify || two.Method != predictMethod || one.Inputs[0].Default == nil {
		t.Errorf("the signatures read as %v and %v", one.Signature, two.Signature)
	}
	if !slices.Equal(again.Tags, m.Tags) || !maps.EqualFunc(again.Files, m.Files, bytes.Equal) {
		t.Errorf("the tags are %q, and the files %q", again.Tags, again.Files)
	}
	if !again.Trainables.Trainable("weight") || again.Trainables.Trainable("mean") {
		t.Error("other variables are trainable")
	}
}

func TestRefusalsAreListedTogether(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "model")
	err := modelOf(parse(`func @main(%s "s": string[], %x "x": float32[1,4,4,1], %v "v": float32[1,1,1,1,65537]) {
  %a = skip_grams %s {width = 2} from "pairs"
  %b = skip_grams %s {width = 3} from "triples"
  %c = max_pool %x {window = [2, 2], strides = [1, 1], dilations = [2, 2], padding = "valid"} from "pool"
  %d = conv %v, %v {strides = [1, 1, 1], padding = "valid"}
  return "a" %a, "b" %b, "c" %c, "d" %d
}`)).Write(t.Context(), dir)
	for _, want := range []string{"65537 groups", `"skip_grams" at node "pairs", "triples"`, `"max_pool" at node "pool": TensorFlow's MaxPool takes no dilations`} {
		if !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), want) {
			t.Errorf("the error lacks %s: %v", want, err)
		}
	}
	if _, err := os.Stat(dir); err == nil {
		t.Error("the folder was made")
	}
}

func TestCancelledExportWritesNothing(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	dir := t.TempDir()
	if err := imported(t, demo).Write(ctx, dir); !errors.Is(err, context.Canceled) || len(filesOf(dir)) > 0 {
		t.Errorf("the error is %v, and the files %d", err, len(filesOf(dir)))
	}
}

// constantModel gives t as the output of two signatures.
func constantModel(t *tensor.Tensor) *Model {
	b := &ops.Builder{Region: &ir.Region{}}
	b.Region.Results = []*ir.Value{b.Tensor(t)}
	module := &ir.Module{Funcs: []*ir.Func{{Name: "main", Outputs: []string{"y"}, Body: b.Region}}}
	return &Model{Signatures: []Signature{{Module: module}, {format.Signature{Name: "twin"}, module}}}
}

func weights(levels int) *tensor.Tensor {
	values := make([]int8, 101*199)
	for i := range values {
		values[i] = int8(i*7%levels - levels/2)
	}
	return tensor.Of(values, 101, 199)
}

func TestWeightsStayCompact(t *testing.T) {
	const nodes = 2000 // Bytes.
	for levels, bits := range map[int]int{256: 8, 17: 8, 16: 4, 1: 0} {
		w := weights(levels)
		dir := written(t, constantModel(w))
		if size := len(filesOf(dir)["saved_model.pb"]); size > w.Len()*bits/8+nodes {
			t.Errorf("%d weights of %d bits take %d bytes", w.Len(), bits, size)
		}
		expectRun(t, dir, nil, w)
	}
}

func TestConstantsThatAGraphCannotHoldGoToTheCheckpoint(t *testing.T) {
	w, dir := weights(256), t.TempDir()
	must(0, newExporter(t.Context(), constantModel(w), w.Len()/2).save(dir))
	if size := len(filesOf(dir)["saved_model.pb"]); size > w.Len()/2 {
		t.Errorf("the graph has %d bytes", size)
	}
	expectRun(t, dir, nil, w)
}

// No importer makes these, so no recorded case has them.
func TestOpsOfTextIR(t *testing.T) {
	x := skerry.Tensors{"x": tensor.Of([]float32{1, 2, 4, 8}, 1, 4, 1)}
	for body, want := range map[string]*tensor.Tensor{
		`%y = max_pool %x {window = [2], strides = [2], padding = "valid"}`:                   tensor.Of([]float32{2, 8}, 1, 2, 1),
		`%y = conv %x, %w {strides = [1], dilations = [2], padding = "valid"}`:                tensor.Of([]float32{41, 82}, 1, 2, 1),
		`%y = conv_transpose %x, %w, %s {strides = [1], padding = "explicit", pads = [1, 0]}`: tensor.Of([]float32{12, 24, 48, 80}, 1, 4, 1),
		`%y = put_row %w, %i, %r`: tensor.Of([]float32{1, 5}, 2, 1, 1),
		`%y = stop_gradient %x`:   x["x"],
	} {
		expectRun(t, written(t, modelOf(parse(`func @main(%x "x": float32[1,n,1]) {
  %w = const float32[2,1,1](1, 10)
  %s = const int32[3](1, 4, 1)
  %i = const int32[](1)
  %r = const float32[1,1](5)
  `+body+`
  return "y" %y
}`))), x, want)
	}
}
