package stablehlo

import (
	"errors"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/sharding"
)

// These tests read the text. What it computes is for XLA to say: see conformance/xla_test.go.

func parsed(t *testing.T, function string) *ir.Func {
	t.Helper()
	module, err := ops.Parse("skerry.ir 1\nfunc @main" + function)
	if err != nil {
		t.Fatal(err)
	}
	return module.Entry()
}

func printed(t *testing.T, function string, options Options, shardings ...sharding.Sharding) (*Program, string) {
	t.Helper()
	f := parsed(t, function)
	p, _, err := Function(f, append(shardings, make([]sharding.Sharding, len(f.Inputs))...), options)
	var text strings.Builder
	if err != nil || p.Print(&text) != nil {
		t.Fatal(err)
	}
	return p, text.String()
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("there is no %s in\n%s", part, text)
		}
	}
}

const dense = `(%x "x": float32[4,6], %w "w": float32[6,3]) {
  %y = matmul %x, %w from "dense\n\"é"
  return "y\\" %y
}`

func TestPrecision(t *testing.T) {
	for name, want := range map[string][]string{
		"":         {"precision HIGHEST", "(tensor<4x6xf32>, tensor<6x3xf32>) -> (tensor<4x3xf32>)"},
		"TF32":     {"precision DEFAULT", "(tensor<4x6xf32>, tensor<6x3xf32>) -> (tensor<4x3xf32>)"},
		"bfloat16": {"precision DEFAULT", "(tensor<4x6xbf16>, tensor<6x3xbf16>) -> (tensor<4x3xf32>)"},
	} {
		precision, err := ParsePrecision(name)
		if err != nil {
			t.Fatal(err)
		}
		_, text := printed(t, dense, Options{Precision: precision})
		wantAll(t, text, want...)
	}
}

func TestNamesStayText(t *testing.T) {
	_, text := printed(t, dense, Options{})
	wantAll(t, text, `loc("dense\0A\22\C3\A9")`, `skerry.name = "y\5C"`)
}

func TestShardings(t *testing.T) {
	partly := sharding.Sharding{Tiles: []int{2, 1}, Devices: []int{0, 1, 2, 3}}
	_, text := printed(t, dense, Options{}, sharding.Tiled(2, 2), partly)
	wantAll(t, text, "mhlo.num_partitions = 4", `%arg0: tensor<4x6xf32> {mhlo.sharding = "{devices=[2,2]0,1,2,3}"`,
		`{devices=[2,1,2]0,1,2,3 last_tile_dim_replicate}`, `-> (tensor<4x3xf32> {mhlo.sharding = "{replicated}"`)
	_, text = printed(t, dense, Options{}, sharding.Tiled(1, 4), sharding.OnDevice(2))
	wantAll(t, text, `%arg0: tensor<4x6xf32> {mhlo.sharding = "{replicated}"`, `"Sharding", mhlo.sharding = "{devices=[1,4]0,1,2,3}"`, "{maximal device=2}")
}

func TestOnlyLargeWeightsArePassed(t *testing.T) {
	function := `(%x "x": float32[65]) {
  %w = const float32[65](` + strings.Repeat("2,", 64) + `2)
  %half = const float32[](0.5)
  %p = mul %x, %w
  %q = mul %p, %half
  %y = add %q, %w
  return "y" %y
}`
	p, text := printed(t, function, Options{PassWeights: true})
	if wantAll(t, text, "%arg1: tensor<65xf32>)", "dense<5.00000000e-01>"); len(p.Weights) != 1 {
		t.Errorf("it passes %d weights", len(p.Weights))
	}
	_, text = printed(t, function, Options{})
	wantAll(t, text, `dense<"0x`+strings.Repeat("00000040", 65)+`">`)
}

func TestOnlyWhatCanFailIsChecked(t *testing.T) {
	p, text := printed(t, `(%x "x": int32[5], %i "i": int32[2]) {
  %zero = const int32[](0)
  %four = const int32[](4)
  %last = gather %x, %four, %zero
  %some = gather %x, %i, %zero from "lookup"
  %quarter = div %last, %four
  %y = div %quarter, %some from "ratio"
  return "y" %y
}`, Options{})
	if len(p.Checks) != 2 || !errors.Is(p.Checks[0], fault.ErrInvalidInput) {
		t.Fatalf("the checks are %q", p.Checks)
	}
	wantAll(t, p.Checks[0].Error(), "lookup", "out of range for an axis of size 5")
	wantAll(t, text, "// skerry.failure = 2: ", `tensor<i32> {skerry.name = "skerry.failure"})`)
}

func TestRefusalsNameEachKindOfOp(t *testing.T) {
	f := parsed(t, `(%x "x": float32[2,2], %c "c": bool[]) {
  %at = where %x
  %y = if %c do () {
    %q = ndtri %x
    yield %q
  } do () {
    yield %x
  }
  return "y" %y, "at" %at
}`)
	_, _, err := Function(f, make([]sharding.Sharding, 2), Options{})
	if !errors.Is(err, fault.ErrUnsupported) {
		t.Fatalf("got %v", err)
	}
	wantAll(t, err.Error(), "where", "it holds a ndtri, and it has no translation")
}

func TestStatedSizesTakeNoMemory(t *testing.T) {
	for params, body := range map[string]string{
		`%x: float32[8192,8192]`:                    "%k = const int32[2](-1024, 1024)\n%z = const float32[](0)\n%y = diagonals %x, %k, %z",
		`%x: float32[4097,4096], %d: float32[4096]`: "%k = const int32[](0)\n%y = set_diagonals %x, %d, %k",
		`%x: float32[1,2,2,1]`:                      "%s = const int32[2](1, 16777217)\n" + `%y = resize %x, %s {method = "nearest"}`,
	} {
		f := parsed(t, "("+params+") {\n"+body+"\nreturn %y\n}")
		if reason := Refusal(f.Body.Results[0].Def); !strings.Contains(reason, "a table of over") {
			t.Errorf("%s: got %q", params, reason)
		}
	}
}
