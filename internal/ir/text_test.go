package ir_test

import (
	"errors"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

const everything = `skerry.ir 1

func @main(%0 "x": float32[n,2*m*n,?], %1 "a \"b\"\n\xff": list<any[...]>, %2 "": resource<int8["a\x2ab",2]{axis 1, 0.5:-128, 1e-07:3}>) {
  %3 = const float32[2,3](1, -0, 1e-45, NaN, +Inf, -Inf) from "a\tnode // #"
  %4 = const string[2]("}", "\x00é")
  %5 = const complex64[2]((1, -2.5), (NaN, 0))
  %6 = const uint64[](18446744073709551615)
  %7 = const float16[2](0.5, 65504)
  %8 = const bool[0]()
  %9 = const {types = [int8[1]{0.25:1}, int8[...]{axis 3, 0.5:0, 2:0}], value = int8[1](-128)} : int8[1]{0.25:1}
  note {a = true, b = -3, c = 2.0, d = "text", e = bfloat16, f = [1, -2], g = [1.0, NaN, -Inf], h = ["x"], i = [], "odd name" = +Inf}
  %10, %11 = while %3, %6 : float32[2,3], uint64[] from "loop" do (%12: float32[2,3], %13: uint64[]) {
    if %12 do {
      yield
    } do {
      yield
    }
    yield %13
  } do (%14: float32[2,3], %15: uint64[]) {
    yield %3, %15
  }
  return "y" %10, "z" %0
}

func @"a b"() {
  return
}
`

func printed(t *testing.T, m *ir.Module) string {
	t.Helper()
	var text strings.Builder
	if err := ir.Print(&text, m, ir.PrintOptions{AllConstants: true}); err != nil {
		t.Fatal(err)
	}
	return text.String()
}

func parsed(t *testing.T, text string) *ir.Module {
	t.Helper()
	m, err := ir.Parse(text)
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestTextReadsAlikeHoweverItIsSaved(t *testing.T) {
	for name, text := range map[string]string{
		"as printed":       everything,
		"BOM":              "\uFEFF" + everything,
		"CRLF":             strings.ReplaceAll(everything, "\n", "\r\n"),
		"comments":         "# It's a model.\n" + strings.ReplaceAll(everything, "\n", " // \"why\n\n\t# it's so\n"),
		"no final newline": strings.TrimSpace(everything),
		"broken lines":     strings.ReplaceAll(everything, ", ", " ,\n\t"),
	} {
		t.Run(name, func(t *testing.T) {
			if got := printed(t, parsed(t, text)); got != everything {
				t.Errorf("got\n%s", got)
			}
		})
	}
}

func TestPortsTakeTheNamesOfTheirValues(t *testing.T) {
	f := parsed(t, "skerry.ir 1\nfunc @f(%x: bool[]) {\n%y = not %x {rate = 2, rates = [3]}\nreturn %y }").Entry()
	op := f.Body.Ops[0]
	if f.Inputs[0] != "x" || f.Outputs[0] != "y" || !op.Result().Type.Equal(ir.Unstated) {
		t.Errorf("got inputs %q, outputs %q and type %v", f.Inputs, f.Outputs, op.Result().Type)
	}
	if op.Attrs.Float("rate") != 2 || op.Attrs.Floats("rates")[0] != 3 {
		t.Errorf("whole numbers do not read as floats in %v", op.Attrs)
	}
}

func TestLargeTensors(t *testing.T) {
	values := make([]float64, 100)
	for i := range values {
		values[i] = 1 / float64(i)
	}
	m := parsed(t, "skerry.ir 1\nfunc @f() {\n%y = const bool[](true)\nreturn %y }")
	m.Entry().Body.Ops[0].Attrs["value"] = ir.NewConstant(tensor.Of(values, 4, 25))

	got := parsed(t, printed(t, m)).Entry().Body.Ops[0].Attrs.Constant("value")
	if got.Type.String() != "float64[4,25]" || string(got.Tensor().Bytes()) != string(tensor.Of(values).Bytes()) {
		t.Errorf("got another tensor, of type %v", got.Type)
	}
	if _, err := ir.Parse(m.String()); err == nil || !strings.Contains(err.Error(), "left out") {
		t.Errorf("text without its tensors gives %v", err)
	}
}

func TestErrorsGiveLineAndCause(t *testing.T) {
	for line, want := range map[string]string{
		`%y = neg %z`:                             "%z is not defined here",
		`%x = neg %x`:                             "%x is defined twice",
		`%y = neg %x %x`:                          `expected the end of the line, but found "%"`,
		`%y = neg %x : float[2]`:                  "expected a dtype such as",
		`%y = neg %x : int8[-1]`:                  "expected a size such as",
		`%y = neg %x : int8[], int8[]`:            "there are 1 results, but 2 types",
		`%y = neg %x : int8[?]{axis 1, 1:0, 2:0}`: "int8[?] cannot have 2 scales along axis 1",
		`%y = neg %x : int8[3]{1:0, 2:0}`:         "int8[3] cannot have 2 scales",
		`%y = const int8[](300)`:                  `"300" is not an integer of 8 bits`,
		`%y = const int8[3](1, 2)`:                "shape [3] needs 3 elements, but there are 2",
		`%y = const int8[n](1)`:                   "a tensor needs a dtype and a number for each size",
		`%y = const int8[2](1 2)`:                 `expected a comma or ")"`,
		`%y = const bool[1] base64 "Ag=="`:        "a bool is the byte 0 or 1",
		`%y = const int16[1] base64 "Ag=="`:       "1 raw bytes do not make int16 elements",
		`%y = pad %x {mode = reflect}`:            "text needs double quotes",
		`%y = pad %x {a = 1, a = 2}`:              `attribute "a" is given twice`,
		`%y = pad %x {a = [1, "b"]}`:              "not a mix",
		`%y = neg %x from “node”`:                 "expected a string in double quotes",
		`yield %x`:                                `expected an op or "return"`,
		"%y = neg %x from \"\xff\"":               "invalid UTF-8",
		`%y = if %x do (%p) { yield %p } : %p`:    "expected the end of the line",
	} {
		_, err := ir.Parse("skerry.ir 1\nfunc @f(%x: int8[]) {\n" + line + "\nreturn\n}")
		if !errors.Is(err, fault.ErrCorrupt) || !strings.HasPrefix(err.Error(), "line 3: ") || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want line 3 and %s", line, err, want)
		}
	}
}

func TestRefusals(t *testing.T) {
	for text, want := range map[string]error{
		"":              fault.ErrCorrupt,
		"skerry.ir 1\n": fault.ErrCorrupt,
		"skerry.ir 2\n": fault.ErrUnsupported,
		"skerry.ir 1\nfunc @f() {\n" + strings.Repeat("a do {\n", 100_000): fault.ErrLimit,
	} {
		if _, err := ir.Parse(text); !errors.Is(err, want) {
			t.Errorf("%.40q: got %v, want %v", text, err, want)
		}
	}
}

func TestCutTextIsRefusedOrReadsBack(t *testing.T) {
	for end := 0; end <= len(everything); end += 7 {
		m, err := ir.Parse(everything[:end])
		if err != nil {
			continue
		}
		if first := printed(t, m); printed(t, parsed(t, first)) != first {
			t.Errorf("this prints differently when read back:\n%s", first)
		}
	}
}
