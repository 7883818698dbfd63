package open_test

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// These graphs are well formed as files, but no exporter writes them.

func attr(key, value string) string { return fmt.Sprintf(" attr { key: %q value { %s } }", key, value) }

// node returns a node with T as float. Its inputs are separated by spaces.
func node(name, op, inputs string, attrs ...string) string {
	text := fmt.Sprintf("node { name: %q op: %q %s %s", name, op, ofFloats, strings.Join(attrs, ""))
	for input := range strings.FieldsSeq(inputs) {
		text += fmt.Sprintf(" input: %q", input)
	}
	return text + " }\n"
}

func texts(name, contents string) string {
	return node(name, "Const", "", attr("dtype", "type: DT_STRING"), attr("value", "tensor { dtype: DT_STRING "+contents+" }"))
}

// loopOver returns a loop of TensorFlow 1 that negates x while it is below itself. It lacks its Exit.
func loopOver(x string) string {
	return node("enter", "Enter", x, attr("frame_name", `s: "f"`)) + node("merge", "Merge", "enter next") + node("less", "Less", "merge merge") +
		node("cond", "LoopCond", "less") + node("switch", "Switch", "merge cond") +
		node("neg", "Neg", "switch:1") + node("next", "NextIteration", "neg")
}

var inCluster = attr("_tpu_replicate", `s: "c"`)

func cluster(replicas int) string {
	return node("cluster", "TPUReplicateMetadata", "", inCluster, attr("num_replicas", fmt.Sprint("i: ", replicas)), attr("num_cores_per_replica", "i: 1"))
}

func TestOddGraphsAreRefusedWithACause(t *testing.T) {
	split := func(count, odd string) string {
		return node("y", "TPUPartitionedOutputV2", "x", odd, attr("num_splits", "i: "+count), attr("partition_dims", "list { i: 4 }"))
	}
	for name, c := range map[string]struct {
		nodes, phrase string
		feeds         []string
	}{
		"an Enter is fed": {loopOver("x") + node("y", "Exit", "switch"), "feed the tensor before it", []string{"enter:0:float32"}},
		"a loop leaves a cluster twice": {
			cluster(1) + node("in", "Neg", "x") + loopOver("in") + node("fed", "Identity", "switch") + node("first", "Exit", "fed", inCluster) +
				node("second", "Exit", "switch") + node("y", "Add", "first second"), `"cond"`, []string{"fed:0:float32"},
		},
		"a cluster's output has two inputs": {cluster(1) + node("y", "TPUReplicatedOutput", "x x", inCluster), "2 inputs, not 1", nil},
		"fewer devices than tiles":          {split("2", attr("_XlaSharding", `s: "\010\003\032\001\004\042\002\000\001"`)), "do not make its 2 tensors", nil},
		"parts of a packed output":          {split("5", attr("is_packed", "b: true")), "do not make its 5 tensors", nil},
		"an argument is counted twice": {
			node("y", "F", "x", attr("N", "i: 2")) + `library { function { signature { name: "F" output_arg { name: "out" number_attr: "N" type_list_attr: "L" } } } }`,
			"1 inputs, not 0", nil,
		},
	} {
		t.Run(name, func(t *testing.T) {
			_, err := textGraph(t, c.nodes).Subgraph(t.Context(), c.feeds, []string{"y:0"})
			if err == nil || strings.Contains(err.Error(), "internal error") || !strings.Contains(err.Error(), c.phrase) {
				t.Errorf("got %.900v, want an error with %q", err, c.phrase)
			}
		})
	}
}

func TestAResultThatIsNotImportedIsNotTapped(t *testing.T) {
	source := must(open.Bytes([]byte(placeholder+node("call", "F", "x")+node("y", "Neg", "call:1")+`library { function {
		signature { name: "F" input_arg { name: "in" type: DT_FLOAT } output_arg { name: "a" type: DT_FLOAT } output_arg { name: "b" type: DT_FLOAT } }
		ret { key: "a" value: "in" } ret { key: "b" value: "in" } } }`), open.Options{}))(t)
	taps := format.Taps{"call:0": func(_ *ops.Builder, v *ir.Value) *ir.Value {
		t.Errorf("the tap is shown %v", v)
		return v
	}}
	must(format.ForGradients(source, taps).Import(t.Context(), ""))(t)
}

func TestTheDefaultsOfInputsExpandWithinTheLimit(t *testing.T) {
	input := `inputs { key: "x#" value { name: "x:0" dtype: DT_FLOAT } }
		defaults { key: "x#" value { dtype: DT_FLOAT tensor_shape { dim { size: 200000000 } } } }`
	for count, want := range map[int]error{1: nil, 2: skerry.ErrLimit} {
		text := `meta_graphs { graph_def {` + placeholder + `} signature_def { key: "s" value {` + repeated(count, input) + `} } }`
		if _, err := must(open.Bytes([]byte(text), open.Options{}))(t).Import(t.Context(), "s"); !errors.Is(err, want) {
			t.Errorf("%d defaults give %v, not %v", count, err, want)
		}
	}
}

func TestASavedTableThatACallReturnsAmongOtherThings(t *testing.T) {
	twoStrings := attr("dtypes", "list { type: [DT_STRING, DT_STRING] }")
	path := saved(t, []byte(`meta_graphs { saver_def { restore_op_name: "import" } graph_def {`+
		node("table", "MutableHashTableV2", "", attr("key_dtype", "type: DT_STRING"), attr("value_dtype", "type: DT_STRING"))+
		texts("names", `tensor_shape { dim { size: 2 } } string_val: "words"`)+texts("whole", `tensor_shape { dim { size: 2 } }`)+
		node("both", "RestoreV2", "names names whole", twoStrings)+node("call", "F", "table")+
		node("import", "LookupTableImportV2", "call both both:1")+node("init", "LookupTableSizeV2", "call:1")+
		`library { function { signature { name: "F" input_arg { name: "in" type: DT_RESOURCE } output_arg { name: "a" type: DT_RESOURCE }
			output_arg { name: "b" type: DT_RESOURCE } } ret { key: "a" value: "in" } ret { key: "b" value: "in" } } } }
		collection_def { key: "legacy_init_op" value { node_list { value: "init" } } } }`))
	variables := filepath.Join(filepath.Dir(path), "variables")
	check(t, os.Mkdir(variables, 0o777))
	check(t, bundle.Write(filepath.Join(variables, "variables"), map[string]*ir.Constant{"words": ir.NewConstant(tensor.Of([]string{"isle"}))}))
	_, err := skerry.Open(t.Context(), path)
	wantError(t, err, skerry.ErrUnsupported, `"call" makes a saved table`)
}
