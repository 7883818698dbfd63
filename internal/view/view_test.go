package view

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func parse(t *testing.T, text string) *ir.Module {
	t.Helper()
	m, err := ops.Parse("skerry.ir 1\n" + text)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func graphOf(t *testing.T, m *ir.Module) *Graph {
	t.Helper()
	g, err := new(Grapher).Graph(t.Context(), m, Notes{})
	if err != nil {
		t.Fatal(err)
	}
	return g
}

// chain returns a module of ops in a row, with these names.
func chain(names ...string) *ir.Module {
	body := &ir.Region{}
	x := body.AddParam(ir.Static(tensor.Float32, 2))
	for _, name := range names {
		op := &ir.Op{Code: ops.Tanh, Args: []*ir.Value{x}, Source: name}
		body.Ops, x = append(body.Ops, op), op.AddResult(x.Type)
	}
	body.Results = []*ir.Value{x}
	return &ir.Module{Funcs: []*ir.Func{{Name: "main", Inputs: []string{"x"}, Outputs: []string{"y"}, Body: body}}}
}

func numbered(format string, count int) (names []string) {
	for i := range count {
		names = append(names, fmt.Sprintf(format, i))
	}
	return names
}

// tree spells the labels within a node, as in "x dense(a b) y".
func tree(g *Graph, parent int) string {
	var parts []string
	for i, node := range g.Nodes {
		if i == 0 || node.Parent != parent {
			continue
		}
		if inner := tree(g, i); inner != "" {
			node.Label += "(" + inner + ")"
		}
		parts = append(parts, node.Label)
	}
	return strings.Join(parts, " ")
}

func TestScopesBecomeLayers(t *testing.T) {
	for names, want := range map[string]string{
		"a b":                             "x a b y",
		"m/d/a m/d/b m/e/c":               "x m(d(a b) e/c) y",
		"m/n/d/a m/n/d/b":                 "x m/n/d(a b) y",
		"d/read e/a e/b d/a":              "x e(a b) d(read a) y",
		"d/relu;e/bias;f/conv d/pool":     "x d(relu pool) y",
		"/a//b/ a/c":                      "x a(b c) y",
		"__proto__/a __proto__/toString ": "x __proto__(a toString) y",
	} {
		if got := tree(graphOf(t, chain(strings.Fields(names)...)), 0); got != want {
			t.Errorf("%s: got %s, want %s", names, got, want)
		}
	}
}

func TestNumberedBlocksFoldWhenThereAreMany(t *testing.T) {
	var names, want []string
	for _, block := range numbered("block_%d", 20) {
		names = append(names, block+"_a", block+"_b", block+"_c")
		want = append(want, fmt.Sprintf("%s_…(%[1]s_a %[1]s_b %[1]s_c)", block))
	}
	if got := tree(graphOf(t, chain(names...)), 0); got != "x "+strings.Join(want, " ")+" y" {
		t.Errorf("got %s", got)
	}
}

func TestNoNodeHoldsTooMany(t *testing.T) {
	for _, names := range [][]string{
		make([]string, 10_000), numbered("n%d", 43), numbered("n%d", 577), numbered("layer%d/op", 3000), numbered("a1_%d", 1000),
		numbered(strings.Repeat("deep/", 5000)+"%d", 100), numbered(strings.Repeat("a1_", 2000)+"%d", 100),
	} {
		g := graphOf(t, chain(names...))
		children, depths, count := map[int]int{}, make([]int, len(g.Nodes)), 0
		for i, node := range g.Nodes[1:] {
			children[node.Parent]++
			if depths[i+1] = depths[node.Parent] + 1; children[node.Parent] > maxChildren+2 || depths[i+1] > 8 {
				t.Fatalf("%.20s: node %d has %d siblings, and lies %d deep", names[0], i+1, children[node.Parent], depths[i+1])
			}
			if node.Kind == kindOp {
				count++
			}
		}
		if count != len(names) {
			t.Errorf("%.20s: the graph has %d ops of %d", names[0], count, len(names))
		}
	}
}

func TestRunsEndWhereFewValuesCross(t *testing.T) {
	m := chain(numbered("n%d", 300)...)
	all := m.Entry().Body.Ops
	for i := 5; i < len(all); i += 5 { // Each block of five has a shortcut.
		all[i+4].Args = append(all[i+4].Args, all[i-1].Result())
	}
	for _, node := range graphOf(t, m).Nodes {
		if node.Kind == kindRun && !strings.HasSuffix(node.Label, "4") && !strings.HasSuffix(node.Label, "9") {
			t.Errorf("the run %s ends within a block", node.Label)
		}
	}
}

func TestEdgesPassThroughIslandsAndIntoRegions(t *testing.T) {
	g := graphOf(t, parse(t, `func @main(%x "x": float32[]) {
  %a = island %x {core = 1} do (%p: float32[]) {
    %n = neg %p from "first/neg"
    yield %n
  }
  %y = while %a from "loop" do (%i: float32[]) {
    %more = less %i, %a from "loop/less"
    yield %more
  } do (%j: float32[]) {
    %next = exp %j from "loop/exp"
    yield %next
  }
  return "y" %y
}`))
	if got, want := tree(g, 0), "x island 1(neg) loop(condition(value 0 less yield) body(value 0 exp yield)) y"; got != want {
		t.Fatalf("got %s, want %s", got, want)
	}
	var edges []string
	for _, node := range g.Nodes {
		for _, arg := range node.Args {
			edges = append(edges, g.Nodes[g.Values[arg].Node].Label+">"+node.Label)
		}
		if onIsland := node.Label == "neg" || node.Kind == kindIsland; onIsland != (node.Island == 1 && node.Device == 1) {
			t.Errorf("%s is on island %d of device %d", node.Label, node.Island, node.Device)
		}
	}
	if got, want := strings.Join(edges, ", "), "x>neg, neg>loop, value 0>less, neg>less, less>yield, value 0>exp, exp>yield, loop>y"; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestSummaries(t *testing.T) {
	nan, ramp := math.NaN(), make([]int16, 32_000)
	for i := range ramp {
		ramp[i] = int16(i)
	}
	ends := append(append([]int{1}, make([]int, histogramBars-2)...), 1)
	for _, c := range []struct {
		of     *tensor.Tensor
		first  string
		spread *Spread
	}{
		{tensor.Of([]float64{0, nan, math.Inf(-1), 3}, 2, 2), "0 NaN -Inf 3", &Spread{0, 3, 1.5, 1, 2, ends}},
		{tensor.Of([]float64{-math.MaxFloat64, math.MaxFloat64}, 2), "-1.7976931348623157e+308 1.7976931348623157e+308", &Spread{-math.MaxFloat64, math.MaxFloat64, 0, 0, 0, ends}},
		{tensor.Scalar(nan), "NaN", &Spread{NotFinite: 1}},
		{tensor.Of(ramp, len(ramp)), "0 1 2 3 4 5 6 7", &Spread{0, 31_999, 15_999.5, 1, 0, slices.Repeat([]int{1000}, histogramBars)}},
		{tensor.Of([]string{"<b>", "\xff"}, 2), `"<b>" "\xff"`, nil},
		{tensor.Scalar(true), "true", nil},
		{tensor.Zeros(tensor.Float32, 0, 3), "", nil},
	} {
		got := summarize(ir.NewConstant(c.of))
		if got.Spread != nil {
			got.Spread.Mean = float64(float32(got.Spread.Mean))
		}
		if got.Count != c.of.Len() || strings.Join(got.First, " ") != c.first || !reflect.DeepEqual(got.Spread, c.spread) {
			t.Errorf("%v: got %+v and %+v", c.of, got, got.Spread)
		}
	}
}

func TestAStepIsChargedToItsChiefOp(t *testing.T) {
	s := Signature{Running: graphOf(t, parse(t, `func @main(%x "x": float32[2,2]) {
  %n = neg %x from "dense"
  %m = matmul %n, %x from "dense"
  %t = tanh %m from "act"
  %u = tanh %t from "act"
  return "y" %u
}`))}
	s.SetProfile(&Profile{Steps: []Step{
		{Kernel: "matmul float32[2,2]", Sources: []string{"dense", "act"}, Time: 8},
		{Kernel: "elementwise", Sources: []string{"act"}, Time: 2},
		{Kernel: "copy", Time: 1},
	}})
	var times []float64
	for _, node := range s.Running.Nodes[2:6] {
		times = append(times, node.Time)
	}
	if steps := s.Profile.Steps; !slices.Equal(times, []float64{0, 8, 1, 1}) || !slices.Equal(steps[0].Nodes, []int{3, 4, 5}) || len(steps[2].Nodes) > 0 {
		t.Errorf("got the times %v, and %+v", times, steps)
	}
}

func TestReadable(t *testing.T) {
	for name, want := range map[string]string{
		`</script>"é"`: `</script>"é"`, "a\xffb\x00\n": `a\xffb\x00\n`, "\u202egpj.exe": `\u202egpj.exe`,
		strings.Repeat("€", 100_000): strings.Repeat("€", 250) + "…" + strings.Repeat("€", 83),
	} {
		if got := Readable(name); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestThePageIsSealed(t *testing.T) {
	const name = `</script><img src=x onerror=alert(1)><!--{{data}}`
	page := &Page{Title: name, Signatures: []*Signature{{Name: name, Running: graphOf(t, chain(name))}}}
	var written strings.Builder
	if err := page.Write(&written); err != nil {
		t.Fatal(err)
	}
	text := written.String()
	if strings.Contains(text, "<img") || strings.Contains(text, "<!--") || !strings.Contains(text, "Copyright (c) 2012-2014 Chris Pettitt") {
		t.Error("a name has become markup, or the licence is missing")
	}
	policy := regexp.MustCompile(`"Content-Security-Policy" content="(default-src 'none';[^"]*)"`).FindStringSubmatch(text)[1]
	inlined := regexp.MustCompile(`(?s)<(?:script|style)>(.*?)</(?:script|style)>`).FindAllStringSubmatch(text, -1)
	for _, element := range inlined {
		if hash := sha256.Sum256([]byte(element[1])); !strings.Contains(policy, base64.StdEncoding.EncodeToString(hash[:])) {
			t.Errorf("the policy refuses %.60q", element[1])
		}
	}
	if len(inlined) != strings.Count(policy, "sha256-") || strings.Contains(policy, "unsafe") {
		t.Errorf("the policy allows more than the %d elements: %s", len(inlined), policy)
	}

	compressed, _ := base64.StdEncoding.DecodeString(regexp.MustCompile(`id="data"[^>]*>([^<]*)`).FindStringSubmatch(text)[1])
	data, err := gzip.NewReader(bytes.NewReader(compressed))
	var held Page
	if err == nil {
		err = json.NewDecoder(data).Decode(&held)
	}
	if err != nil || !reflect.DeepEqual(&held, page) {
		t.Errorf("the page holds %+v: %v", held, err)
	}
}
