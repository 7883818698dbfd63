package main

import (
	"encoding/json"
	"math"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/diff"
)

// conformance/diff_models.py writes these, and records their errors as TensorFlow and LiteRT compute them.
const (
	diffData   = "../../internal/diff/testdata/"
	original   = diffData + "original"
	diffInputs = "--inputs=" + diffData + "inputs.npz"
)

func compare(t *testing.T, status int, args ...string) (report diff.Report) {
	t.Helper()
	got := call(t, slices.Concat([]string{"diff", "--json"}, args)...)
	if err := json.Unmarshal([]byte(got.stdout), &report); err != nil || got.status != status || report.Agree != (status == exitDone) {
		t.Fatalf("skerry diff %q: got %+v (%v), want status %d", args, got, err, status)
	}
	return report
}

// compareText returns what diff prints, with one blank between cells.
func compareText(t *testing.T, status int, args ...string) string {
	t.Helper()
	got := call(t, append([]string{"diff"}, args...)...)
	if got.status != status {
		t.Fatalf("skerry diff %q: got %+v, want status %d", args, got, status)
	}
	return regexp.MustCompile(" +").ReplaceAllString(got.stdout, " ")
}

func wantRecordedError(t *testing.T, model, name string, got diff.Ratio) {
	t.Helper()
	var recorded map[string]map[string]float64
	if err := json.Unmarshal([]byte(readText(t, diffData+"errors.json")), &recorded); err != nil {
		t.Fatal(err)
	}
	if want := recorded[model][name]; !(math.Abs(float64(got)/want-1) < 1e-3) {
		t.Errorf("%s of %s: got the error %v, want %v", name, model, got, want)
	}
}

// irModel writes text IR, whose statements may be parted by semicolons.
func irModel(t *testing.T, params, body string) string {
	t.Helper()
	return tempFile(t, "model.ir", "skerry.ir 1\nfunc @main("+params+") {\n"+strings.ReplaceAll(body, ";", "\n")+"\n}\n")
}

func TestDiffFindsAChangedWeight(t *testing.T) {
	for _, memory := range []string{"1GiB", "16KiB"} { // The second makes several runs of the inner tensors.
		report := compare(t, exitFailed, original, diffData+"changed", diffInputs, "--max-memory", memory)
		for _, output := range report.Outputs {
			wantRecordedError(t, "changed", output.A.Name, output.Error)
		}
		inner := report.Inner
		if inner == nil || inner.First == nil || inner.Before == nil || len(inner.Weights) != 1 {
			t.Fatalf("got %+v, and the notes %q", inner, report.Notes)
		}
		wantRecordedError(t, "changed", "product", inner.First.Error)
		got := []string{inner.MatchedBy, inner.Before.A.Name, inner.First.A.Name, inner.Weights[0].A.Name}
		if want := []string{diff.ByOrder, "net/flatten/Reshape", "net/hidden/MatMul", "hidden/kernel"}; !slices.Equal(got, want) {
			t.Errorf("got %q, want %q", got, want)
		}
		if weight := inner.Weights[0]; weight.Unequal != 1 || !slices.Equal(weight.Worst.Index, []int{5, 2}) {
			t.Errorf("got %d unequal weights, the worst %+v; want one, at [5 2]", weight.Unequal, weight.Worst)
		}
	}
}

func TestDiffMatchesASavedModelWithItsLiteFile(t *testing.T) {
	report := compare(t, exitDone, original, diffData+"float.tflite", "--inner")
	var got []string
	for _, match := range report.Inner.Matches {
		if got = append(got, match.A.Name); !match.Agrees {
			t.Errorf("%s and %s are off by %v", match.A.Name, match.B.Name, match.Error)
		}
	}
	want := []string{"net/rectify/Relu", "net/deep/Relu", "net/flatten/Reshape", "net/hidden/Relu", "net/size/BiasAdd", "net/colour/BiasAdd"}
	if report.Inner.MatchedBy != diff.ByName || !slices.Equal(got, want) {
		t.Errorf("got %q by %s, want %q by name", got, report.Inner.MatchedBy, want)
	}
}

func TestDiffComparesQuantizedPortsAsRealNumbers(t *testing.T) {
	quantized := diffData + "int8.tflite"
	report := compare(t, exitFailed, original, quantized, diffInputs)
	for _, output := range report.Outputs {
		wantRecordedError(t, "int8", output.A.Name, output.Error)
	}
	if first := report.Inner.First; first == nil || first.A.Name != "net/rectify/Relu" {
		t.Errorf("got %+v, want the first layer", first)
	}
	compare(t, exitDone, original, quantized, diffInputs, "--tolerance", "0.5%")
	compare(t, exitDone, quantized, original, diffInputs, "--tolerance", "0.005") // Only B takes the floats.
}

func TestDiffChoosesTheOtherDevice(t *testing.T) {
	for flags, device := range map[string]string{"": "reference", "--device reference": "cpu", "--device cpu:2 --replicas 2 --device-b cpu": "cpu"} {
		args := append([]string{original, "--shape", "image=2x6x6x2"}, strings.Fields(flags)...)
		wantAll(t, compareText(t, exitDone, args...), "B "+original+" on "+device, "input image float32[2,6,6,2] made up from seed 0")
	}
}

// In float32, (3 × 4097) × 4097 is not 3 × (4097 × 4097). Fetching the first product keeps the two factors from being merged.
func TestDiffFindsWhatFetchingWouldHide(t *testing.T) {
	model := irModel(t, `%x "x": float32[1]`, `%k = const float32[](4097); %n = neg %x from "flip"
		%p = mul %n, %k from "once"; %q = mul %p, %k from "twice"; %y = abs %q from "size"; return "y" %y`)
	got := compareText(t, exitFailed, model, "--input", "[3]", "--tolerance", "0")
	wantAll(t, got, "at [0] 5.035622e+07 / 5.035623e+07", "last to agree once", "first to part twice", "one tensor at a time")
}

func TestDiffFollowsOnlyTheOutputsThatDiffer(t *testing.T) {
	model := func(floor, factor string) string {
		return irModel(t, `%x "x": float32[2]`, `%f = const float32[](`+floor+`); %k = const float32[](`+factor+`); %z = const float32[](0)
			%low = maximum %x, %f from "harmless"; %a = maximum %low, %z from "rectify"; %b = mul %x, %k from "culprit"; return "a" %a, "b" %b`)
	}
	got := compareText(t, exitFailed, model("-1", "2"), model("-2", "3"), "--input", "[-4, 3]")
	wantAll(t, got, "output a float32[2] equal", "output b float32[2] error 0.5, 2 unequal, at [0] -8 / -12", "first to part culprit")
}

func TestDiffMeasuresEveryKindOfOutput(t *testing.T) {
	constant := func(value string) string { return irModel(t, "", `%y = const `+value+`; return "y" %y`) }
	for _, c := range []struct{ a, b, want string }{
		{"float32[2](3, 4)", "float64[2](3, 5)", "error 0.2, 1 unequal, at [1] 4 / 5"},
		{"complex64[2]((0, 0), (3, 4))", "complex64[2]((0, 0), (6, 8))", "error 1, 1 unequal, at [1] 4 / 8"},
		{"float32[2](1, NaN)", "float32[2](1, 2)", "NaN or infinity is in different places, 1 unequal, at [1] NaN / 2"},
		{"float32[2](0, 0)", "float32[2](0, 2)", "error 2,"},
		{"float64[1](1e200)", "float64[1](2e200)", "error 1,"},
		{"float64[1](1e-200)", "float64[1](2e-200)", "error 1,"},
		{"int64[2](9007199254740992, 7)", "int64[2](9007199254740993, 7)", "error 0.5, 1 unequal, at [0] 9007199254740992 / 9007199254740993"},
		{"uint64[1](18446744073709551615)", "uint64[1](1)", "at [0] 18446744073709551615 / 1"},
		{"bool[2](true, false)", "bool[2](true, true)", "error 0.5, 1 unequal, at [1] false / true"},
		{`string[2]("a", "b")`, `string[2]("a", "\x1b")`, `error 0.5, 1 unequal, at [1] "b" / "\x1b"`},
		{"float32[2](1, 2)", "float32[1,2](1, 2)", "the shapes differ"},
		{`string[]("1")`, "float32[](1)", "the dtypes differ"},
	} {
		wantAll(t, compareText(t, exitFailed, constant(c.a), constant(c.b)), c.want)
	}
	same := constant("float32[3](NaN, +Inf, 1)")
	wantAll(t, compareText(t, exitDone, same, same, "--tolerance", "0"), "output y float32[3] equal")
}

func TestDiffTellsWhenAgreementMeansLittle(t *testing.T) {
	model := func(op string) string { return irModel(t, `%x "x": float32[?]`, `%y = `+op+` %x; return "y" %y`) }
	root, logarithm := model("sqrt"), model("log")
	wantAll(t, compareText(t, exitDone, root, logarithm, "--input", "[-1, -2]"), `note: both have NaN at 2 of the 2 elements of output "y"`)
	wantAll(t, compareText(t, exitDone, root, logarithm, "--input", "[]"), `note: output "y" is empty`)
	if notes := compare(t, exitDone, root, "--input", "[4]").Notes; len(notes) > 0 {
		t.Errorf("got the notes %q", notes)
	}
	wantFailure(t, exitFailed, "neither has an output", "diff", graph, "--fetch", "^output")
}

func TestDiffTellsOfAnInputThatOneSideCannotHold(t *testing.T) {
	model := func(dtype string) string { return irModel(t, `%x "x": `+dtype+`[2]`, `return "y" %x`) }
	got := compareText(t, exitFailed, model("int32"), model("uint8"), "--input", "[7, 300]")
	wantAll(t, got, `note: A and B get input "x" with other values: error 0.5, 1 unequal, at [1] 300 / 44`)
}

func TestDiffComparesSignaturesOfOneName(t *testing.T) {
	model := func(ops ...string) string {
		text := "skerry.ir 1\n"
		for _, op := range ops {
			text += "func @" + op + `(%x "x": float32[]) {` + "\n%y = " + op + " %x\n" + `return "y" %y` + "\n}\n"
		}
		return tempFile(t, "model.ir", text)
	}
	first, second := model("neg", "exp"), model("exp", "neg", "abs")
	wantAll(t, compareText(t, exitDone, first, second), ", signature neg\n\n", `note: the signatures ["abs" "exp"] are not compared`)
	wantAll(t, compareText(t, exitDone, first, model("exp")), ", signature exp\nB", `note: the signatures ["neg"] are not compared`)
	compare(t, exitFailed, first, second, "--signature-b", "exp")
}

func TestDiffPairsPorts(t *testing.T) {
	first := irModel(t, `%x "x": float32[2], %y "y": float32[2]`, `%d = sub %x, %y; return "d" %d`)
	second := irModel(t, `%q "q": float32[2], %p "p": float32[2]`, `%d = sub %p, %q; return "out" %d`)
	wantFailure(t, exitFailed, `pair them, as in --pair "x=q"`, "diff", first, second)
	wantFailure(t, exitFailed, `"x" of A and "out" of B are not two inputs or two outputs`, "diff", first, second, "--pair", "x=out")
	wantAll(t, compareText(t, exitDone, first, second, "--pair", "x=p"), "input y / q", "output d / out float32[2] equal")
	compare(t, exitFailed, first, second, "--pair", "x=q")

	more := irModel(t, `%x "x": float32[2], %y "y": float32[2]`, `%d = sub %x, %y; %s = add %x, %y; return "d" %d, "s" %s`)
	wantAll(t, compareText(t, exitFailed, first, more), "output s float32[2] only B has it")
}

func TestDiffLooksThroughState(t *testing.T) {
	model := func(factor string) string {
		return irModel(t, `%x "x": float32[]`, `%v = variable {name = "v", types = [float32[]], initial = float32[](1)}
			%k = const float32[](`+factor+`); %old = read_variable %v; %step = mul %x, %k from "step"; %new = add %old, %step from "sum"
			assign_variable %v, %new; %y = read_variable %v from "read"; return "y" %y`)
	}
	got := compareText(t, exitFailed, model("2"), model("3"), "--input", "4", "--inner")
	wantAll(t, got, "inner read float32[] error 0.444, 1 unequal, at [] 9 / 13", "first to part step") // Each run starts from 1.
}

func TestDiffRefusals(t *testing.T) {
	wantFailure(t, exitBadUsage, "expected one MODEL or two", "diff", "a", "b", "c")
	wantFailure(t, exitBadUsage, "write a number from 0 up", "diff", "a", "--tolerance", "0,5")
	wantFailure(t, exitBadUsage, "write NAME_IN_A=NAME_IN_B", "diff", "a", "--pair", "x")
	wantFailure(t, exitFailed, "no-such-model", "diff", original, "no-such-model")
	wantFailure(t, exitFailed, `there is a shape for ["ids"]`, "diff", original, "--shape", "ids=1x2")
	wantFailure(t, exitFailed, `B: the model has no signature "other"`, "diff", original, "--signature-b", "other")
	wantFailure(t, exitFailed, "are made up in all", "diff", irModel(t, `%x "x": int8[40000000], %w "w": int8[40000000]`, `return "y" %x`))
	wantFailure(t, exitFailed, `input "image" cannot be both`, "diff", original, digits)
}
