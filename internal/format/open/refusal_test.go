package open_test

import (
	"context"
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/tensor"
)

func TestAllRefusalsComeAtOnce(t *testing.T) {
	model := opened(t, "testdata/refused")
	_, err := model.Run(t.Context(), words)
	wantError(t, err, skerry.ErrUnsupported,
		`"WriteFile"`, "touches files", `"Send"`, "network", `"EagerPyFunc"`, "Python", `"XlaCallModule"`, "JAX",
		"name is not fixed", `"../outside.txt" lies outside the model's folder`)

	harmless := must(model.Signature(t.Context(), "harmless"))(t)
	if got := must(harmless.Run(t.Context(), words))(t)["output_0"].String(); got != "int32[] 2" {
		t.Errorf("the other signature counts %v words", got)
	}
}

// textGraph opens a graph of a float placeholder x and these nodes, in the text format.
func textGraph(t *testing.T, nodes string, options ...skerry.Option) *skerry.Model {
	return opened(t, write(t, filepath.Join(t.TempDir(), "graph.pbtxt"), []byte(placeholder+nodes)), options...)
}

const (
	placeholder = `node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }`
	ofFloats    = `attr { key: "T" value { type: DT_FLOAT } }`
)

func TestOtherLibrariesAreNamed(t *testing.T) {
	libraries := map[string]string{
		"TFText>FastWordpieceTokenizeWithOffsets": "TensorFlow Text",
		"SentencepieceTokenizeOp":                 "TensorFlow Text",
		"SimpleMLInferenceOpWithHandle":           "Decision Forests",
		"Addons>Gelu":                             "Addons",
		"HomeMade":                                "custom op",
	}
	var nodes strings.Builder
	var phrases []string
	previous := "x"
	for op, library := range libraries { // A known op between each two must not end the search.
		fmt.Fprintf(&nodes, `node { name: "%[1]s" op: "%[1]s" input: "%s" }`, op, previous)
		fmt.Fprintf(&nodes, `node { name: "after%[1]s" op: "Softmax" input: "%[1]s:1" %s }`, op, ofFloats)
		previous, phrases = "after"+op, append(phrases, op, library)
	}
	_, err := textGraph(t, nodes.String()).Signature(t.Context(), "")
	wantError(t, err, skerry.ErrUnsupported, phrases...)
}

func TestARefusalIsReportedThoughAFetchIsDead(t *testing.T) {
	model := textGraph(t, `node { name: "odd" op: "HomeMade" input: "x" }
		node { name: "no" op: "Const" attr { key: "dtype" value { type: DT_BOOL } } attr { key: "value" value { tensor { dtype: DT_BOOL bool_val: false } } } }
		node { name: "ways" op: "Switch" input: "odd" input: "no" `+ofFloats+` }
		node { name: "y" op: "Neg" input: "ways:1" `+ofFloats+` }`)
	_, err := model.Subgraph(t.Context(), nil, []string{"y"})
	wantError(t, err, skerry.ErrUnsupported, "HomeMade")
}

func TestCustomOps(t *testing.T) {
	cut := func(_ context.Context, inputs []*tensor.Tensor, attrs map[string]any) ([]*tensor.Tensor, error) {
		values, err := tensor.Values[float32](inputs[0])
		at := attrs["at"].(int)
		return []*tensor.Tensor{tensor.Of(values[:at]), tensor.Of(values[at:])}, err
	}
	for _, op := range []string{"Cut", "TFText>Cut"} {
		model := textGraph(t, `node { name: "cut" op: "`+op+`" input: "x" attr { key: "at" value { i: 1 } } }
			node { name: "y" op: "Mul" input: "cut" input: "cut:1" `+ofFloats+` }`, skerry.CustomOp(op, []tensor.DType{0, 0}, cut))
		outputs := must(model.Run(t.Context(), skerry.Tensors{"x": tensor.Of([]float32{2, 3, 4})}))(t)
		if got := outputs["y:0"].String(); got != "float32[2] [6 8]" {
			t.Errorf("%s gives %s", op, got)
		}
	}
	_, err := textGraph(t, withFunction(`op: "Cut" input: "in"`), skerry.CustomOp("Cut", []tensor.DType{0, 0}, cut)).Signature(t.Context(), "")
	wantError(t, err, skerry.ErrUnsupported, "does not declare their order")
}

func TestGraphsThatTensorFlowWouldReject(t *testing.T) {
	for phrase, nodes := range map[string]string{
		"depends on itself": `node { name: "y" op: "Neg" input: "z" ` + ofFloats + `} node { name: "z" op: "Neg" input: "y" ` + ofFloats + `}`,
		"byte 0 or 1": `node { name: "y" op: "Const" attr { key: "dtype" value { type: DT_BOOL } }
			attr { key: "value" value { tensor { dtype: DT_BOOL tensor_content: "\002" } } } }`,
		"-9223372036854775808 outputs": `node { name: "y" op: "_SwitchN" input: "x" input: "x" attr { key: "num_outs" value { i: -9223372036854775808 } } ` + ofFloats + `}`,
		"1 inputs, not 2":              `node { name: "y" op: "Add" input: "x" ` + ofFloats + `}`,
		`lacks the attribute "T"`:      `node { name: "y" op: "Neg" input: "x" }`,
		"not of type bool":             `node { name: "y" op: "MatMul" input: "x" input: "x" attr { key: "transpose_a" value { i: 1 } } ` + ofFloats + `}`,
		`lacks the function "f"`: `node { name: "y" op: "PartitionedCall" input: "x" attr { key: "f" value { func { name: "f" } } }
			attr { key: "Tin" value { list { type: DT_FLOAT } } } attr { key: "Tout" value { list { type: DT_FLOAT } } } }`,
	} {
		_, err := textGraph(t, nodes).Subgraph(t.Context(), nil, []string{"y"})
		wantError(t, err, skerry.ErrCorrupt, phrase)
	}
}

// withFunction returns a node y that calls the function F of one float, whose result is the node out.
func withFunction(out string) string {
	return `node { name: "y" op: "F" input: "x" } library { function {
		signature { name: "F" input_arg { name: "in" type: DT_FLOAT } output_arg { name: "y" type: DT_FLOAT } }
		node_def { name: "out" ` + out + ` } ret { key: "y" value: "out:y:0" } } }`
}

func TestARecursiveFunctionIsOverTheLimit(t *testing.T) {
	_, err := textGraph(t, withFunction(`op: "F" input: "in"`)).Signature(t.Context(), "")
	wantError(t, err, skerry.ErrLimit, "calls itself")
}

func TestAFunctionIsDecodedOnlyWhenNeeded(t *testing.T) {
	model := textGraph(t, withFunction(`op: "Neg" input: "absent" `+ofFloats))
	must(model.Subgraph(t.Context(), nil, []string{"x"}))(t)
	_, err := model.Signature(t.Context(), "")
	wantError(t, err, skerry.ErrCorrupt, `function "F"`, `no node "absent"`)
}
