package lower

import (
	"context"
	"errors"
	"fmt"
	"os"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// The answers of exported files are tested in package conformance. These tests are of their form.

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

var anyElements = regexp.MustCompile(`float32\[([\d,]+)\]\(\*\)`)

// parse reads a function, in which (*) stands for arbitrary elements.
func parse(t *testing.T, text string) *ir.Module {
	t.Helper()
	module, err := ops.Parse("skerry.ir 1\n" + anyElements.ReplaceAllStringFunc(text, func(constant string) string {
		count := 1
		for size := range strings.SplitSeq(anyElements.FindStringSubmatch(constant)[1], ",") {
			n, _ := strconv.Atoi(size)
			count *= n
		}
		elements := make([]string, count)
		for i := range elements {
			elements[i] = fmt.Sprint(0.3 + float64(i%7)/8)
		}
		return strings.Replace(constant, "*", strings.Join(elements, ", "), 1)
	}))
	must(t, err)
	return module
}

// lowered returns the file of these functions, as it is read back.
func lowered(t *testing.T, functions ...string) (*graph.Model, []byte) {
	t.Helper()
	var signatures []Signature
	for _, text := range functions {
		module := parse(t, text)
		signatures = append(signatures, Signature{module.Entry().Name, module})
	}
	model, err := Model(t.Context(), signatures, nil)
	must(t, err)
	file, err := model.Bytes()
	must(t, err)
	model, err = graph.Read(file)
	must(t, err)
	return model, file
}

// outline lists the builtins of a subgraph, with their fused activations.
func outline(g *graph.Subgraph) string {
	var kinds []string
	for _, op := range g.Operators {
		activation := map[int]string{schema.Relu: "+relu", schema.Relu6: "+relu6", schema.ReluN1To1: "+relu1"}[op.Options.Int(activationOption)]
		kinds = append(kinds, op.Name()+activation)
	}
	return strings.Join(kinds, " ")
}

func TestBuiltins(t *testing.T) {
	text, err := os.ReadFile("testdata/builtins.txt")
	must(t, err)
	sections := strings.Split(strings.ReplaceAll(string(text), "\r\n", "\n"), "=== ")
	for _, section := range sections[1:] {
		title, rest, _ := strings.Cut(section, "\n")
		function, want, _ := strings.Cut(rest, "--> ")
		t.Run(title, func(t *testing.T) {
			// Every function may use the constants that the file starts with.
			model, _ := lowered(t, strings.Replace(function, "{\n", "{\n"+sections[0], 1))
			if got := outline(model.Subgraphs[0]); got != strings.TrimSpace(want) {
				t.Errorf("got %s\nwant %s", got, want)
			}
		})
	}
}

const (
	reader = `func @read(%z "z": float32[n,64], %a "a": float32[n,64]) {
		%v = variable {name = "v", types = [float32[64,64]], initial = float32[64,64](*)}
		%w = read_variable %v {dtype = float32}
		%y = matmul %z, %w from "dense"
		%sum = add %y, %a from "skip"
		%t = tanh %sum
		return "t" %t, "same" %t, "given" %a
	}`
	writer = `func @write(%x "x": float32[64,64]) {
		%v = variable {name = "v", types = [float32[64,64]], initial = float32[64,64](*)}
		assign_variable %v, %x
		return "y" %x
	}`
)

func TestSignatures(t *testing.T) {
	model, file := lowered(t, strings.Replace(reader, "@read", "@second", 1), reader)
	want := graph.Signature{
		Key: "read", Subgraph: 1,
		Inputs:  []graph.Port{{Key: "z"}, {Key: "a", Position: 1}},
		Outputs: []graph.Port{{Key: "t"}, {Key: "same", Position: 1}, {Key: "given", Position: 2}},
	}
	if len(model.Signatures) != 2 || model.Signatures[0].Key != "second" || !reflect.DeepEqual(model.Signatures[1], want) {
		t.Errorf("the signatures are %+v", model.Signatures)
	}
	g := model.Subgraphs[1]
	if got := outline(g); got != "FULLY_CONNECTED ADD TANH RESHAPE RESHAPE" {
		t.Errorf("a variable that nothing writes must be a constant, and each output its own tensor, but the ops are %s", got)
	}
	if sum := g.Operators[1]; sum.Inputs[0].Name != "dense" && !strings.HasPrefix(sum.Inputs[0].Name, "dense;") || sum.Outputs[0].Name != "skip" {
		t.Errorf("the tensors are named %q and %q, and not after their nodes", sum.Inputs[0].Name, sum.Outputs[0].Name)
	}
	if got := g.Outputs[0].Signature; !slices.Equal(got, []int{-1, 64}) {
		t.Errorf("the output has the shape %v", got)
	}
	if weights := 4 * 64 * 64; len(file) > weights*3/2 {
		t.Errorf("the file has %d bytes, so its signatures do not share their %d of weights", len(file), weights)
	}
	if _, again := lowered(t, strings.Replace(reader, "@read", "@second", 1), reader); !slices.Equal(file, again) {
		t.Error("a second export gives other bytes")
	}
}

func TestVariableThatAnotherSignatureWrites(t *testing.T) {
	model, _ := lowered(t, reader, writer)
	var got []string
	for _, g := range model.Subgraphs {
		got = append(got, outline(g))
	}
	want := []string{
		"CALL_ONCE VAR_HANDLE READ_VARIABLE BATCH_MATMUL ADD TANH RESHAPE RESHAPE",
		"CALL_ONCE VAR_HANDLE ASSIGN_VARIABLE RESHAPE",
		"VAR_HANDLE ASSIGN_VARIABLE",
	}
	if !slices.Equal(got, want) {
		t.Errorf("got %q\nwant %q", got, want)
	}
}

func TestRefusalsComeAtOnce(t *testing.T) {
	first := parse(t, `func @main(%x "x": float32[3], %wide "wide": float64[3]) {
		%a = lgamma %x from "inner"
		%b = digamma %a from "middle"
		%c = lgamma %b from "outer"
		%d = mul %wide, %wide from "square"
		return "c" %c, "d" %d
	}`)
	second := parse(t, `func @main(%x "x": float32[3]) {
		%a = lgamma %x from "elsewhere"
		%unused = erfinv %x
		return "a" %a
	}`)
	_, err := Model(t.Context(), []Signature{{"first", first}, {"second", second}}, nil)
	want := format.UnsupportedOps{
		{Name: "lgamma", Nodes: []string{"outer", "inner", "elsewhere"}},
		{Name: "digamma", Nodes: []string{"middle"}},
		{Name: "mul", Reason: "LiteRT does not run it on float64", Nodes: []string{"square"}},
	}
	if got, _ := errors.AsType[format.Unwritable](err); !reflect.DeepEqual(got.Ops, want) || !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("got %v\nwant %v", err, want)
	}
}

func TestStatedSizesTakeNoMemory(t *testing.T) {
	for params, body := range map[string]string{
		`%x: float32[4097,4096]`:                            "%k = const int32[](0)\n%z = const float32[](0)\n%y = diagonals %x, %k, %z",
		`%x: float32[1,1,1,1], %f: float32[1,1,1,16777217]`: `%y = conv %x, %f {padding = "same", strides = [1, 1]}`,
		`%x: float32[1,1,1,1], %f: float32[2,1,1,1]`: "%s = const int32[4](1, 1, 1, 1)\n" +
			`%y = conv_transpose %x, %f, %s {dilations = [16777216, 1], padding = "same", strides = [1, 1]}`,
		`%x: float32[...], %i: int32[1,255]`: "%y = gather_nd %x, %i {skip_bad = true}",
	} {
		module := parse(t, "func @main("+params+") {\n"+body+"\nreturn %y\n}")
		if _, err := Model(t.Context(), []Signature{{"main", module}}, nil); !regexp.MustCompile("a table of over|at most 254 axes").MatchString(fmt.Sprint(err)) {
			t.Errorf("%s: got %v", params, err)
		}
	}
}

func TestCancelled(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if _, err := Model(ctx, []Signature{{"read", parse(t, reader)}}, nil); !errors.Is(err, context.Canceled) {
		t.Errorf("got %v", err)
	}
}

func TestFlexMap(t *testing.T) {
	options := ir.Attrs{"count": -3, "share": 0.25, "on": true, "name": "a\x00b", "sizes": []int{1, 1 << 20}}
	encoded, err := encodeFlexMap(options)
	must(t, err)
	if got, err := schema.DecodeFlexMap(encoded); err != nil || !reflect.DeepEqual(got, options) {
		t.Errorf("got %v, %v", got, err)
	}
	if _, err := encodeFlexMap(ir.Attrs{"types": []ir.Type{}}); !errors.Is(err, fault.ErrUnsupported) {
		t.Errorf("got %v", err)
	}
}

func TestCutInTheMiddle(t *testing.T) {
	model, file := lowered(t, `func @main(%x "x": float32[n,4]) {
		%axis = const int32[](1)
		%a = exp %x from "a"
		%left, %right = split %axis, %a {count = 2} from "half"
		%b = add %left, %right from "b"
		%c = tanh %b from "c"
		%d = log %c
		return "y" %d
	}`)
	source, err := open.Bytes(file, open.Options{})
	must(t, err)
	defer source.Close()
	left := model.Subgraphs[0].Operators[2].Inputs[0].Name
	feeds := []format.Feed{{Name: left, Type: ir.Static(0, 5, 2)}, {Name: "x", Type: ir.Static(0, 5, 4)}}
	must(t, Cut(t.Context(), source, model, feeds, []string{"c"}))
	g := model.Subgraphs[0]
	if got := outline(g); got != "EXP SPLIT ADD TANH" || slices.Contains(g.Operators[1].Outputs, g.Inputs[0]) {
		t.Errorf("the ops are %s, and none may write an input", got)
	}
	if c := g.Outputs[0]; !slices.Equal(c.Shape, []int{5, 2}) || c.Signature != nil {
		t.Errorf("the output has the shape %v, %v", c.Shape, c.Signature)
	}
	want := graph.Signature{Key: "main", Inputs: []graph.Port{{Key: left}, {Key: "x", Position: 1}}, Outputs: []graph.Port{{Key: "c"}}}
	if !reflect.DeepEqual(model.Signatures, []graph.Signature{want}) {
		t.Errorf("the signatures are %+v", model.Signatures)
	}
	if err := Cut(t.Context(), source, model, nil, []string{"absent"}); !errors.Is(err, fault.ErrInvalidInput) {
		t.Errorf("got %v", err)
	}
}
