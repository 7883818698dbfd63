package main

import (
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/demo"
)

func decode[T any](t *testing.T, text string) (value T) {
	t.Helper()
	if err := json.Unmarshal([]byte(text), &value); err != nil {
		t.Fatalf("%v in %s", err, text)
	}
	return value
}

func TestDemo(t *testing.T) {
	wantAll(t, succeed(t, "demo"), demo.Drawing, "reads this as 31415926.")
	typed := "xxxxxx\t.oooo.\n    xx\to....o\n   xx\to....o\n  xx\to....o\n  xx\to....o\n xx\to....o\n xx\t.oooo.\n"
	wantAll(t, succeed(t, "demo", tempFile(t, "mine.txt", "\ufeff\r\n"+strings.ReplaceAll(typed, "\n", "\r\n"))), "reads this as 70.")
	wantFailure(t, exitFailed, "the drawing is empty", "demo", "-")
	wantFailure(t, exitFailed, "at most 500", "demo", tempFile(t, "wide.txt", strings.Repeat("#", 501)))
	if _, err := readDrawing(strings.NewReader(strings.Repeat(" ", maxDrawingBytes+1)), []string{"-"}); err == nil {
		t.Error("standard input is read whatever its length")
	}
}

func TestBench(t *testing.T) {
	fields := decode[map[string]any](t, succeed(t, "bench", ranker, "--input", "[[0,1]]", "--seconds", "0.01", "--threads", "1", "--json"))
	want := []string{"device", "first_run_ms", "load_ms", "median_ms", "memory_bytes", "min_ms", "p99_ms", "runs", "threads"}
	if got := slices.Sorted(maps.Keys(fields)); !slices.Equal(got, want) || fields["threads"] != 1.0 {
		t.Errorf("got %v", fields)
	}

	m := decode[measurement](t, succeed(t, "bench", digits, "--shape", "image=3x16x16x1", "--seconds", "0.01", "--profile", "--json"))
	if m.Runs < 1 || m.Min > m.Median || m.Median > m.P99 {
		t.Errorf("got %+v", m)
	}
	if !slices.ContainsFunc(m.Profile, func(step profileStep) bool {
		return step.Flops >= 2*3*8*8*16*3*3*16 && strings.Contains(strings.Join(step.Nodes, " "), "conv2d_1/convolution")
	}) {
		t.Errorf("the second convolution is missing from %+v", m.Profile)
	}
	wantAll(t, succeed(t, "bench", digits, "--seconds", "0", "--profile"), "of 1 runs", "GFLOP/s")
	wantFailure(t, exitFailed, "but --shape has float32[1,2]", "bench", digits, "--shape", "image=1x2")
	wantFailure(t, exitFailed, "are made up", "bench", digits, "--shape", "image=999999999x16x16x1")
	wantFailure(t, exitFailed, "are made up", "bench", irModel(t, `%x "x": int8[200000000], %w "w": int8[200000000]`, `return "y" %x`))
}

func TestInspect(t *testing.T) {
	wantAll(t, strings.Join(strings.Fields(succeed(t, "inspect", ranker)), " "),
		"format savedmodel", "signature serving_default input ids int32[?,2] output score float32[?]",
		"signature examples", "not compiled parse_example: it works on strings")

	report := decode[modelReport](t, succeed(t, "inspect", digits, "--json", "--shape", "image=2x16x16x1"))
	entry := report.Signatures[0]
	if weights := 4 * (3*3*16 + 3*3*16*16 + 256*32 + 32*10); entry.Plan.WeightBytes < weights || !slices.Equal(entry.Inputs[0].Shape, []int{-1, 16, 16, 1}) {
		t.Errorf("got %+v and %+v", entry, entry.Plan)
	}
	if islands := entry.Plan.Islands; len(islands) != 1 || islands[0].Ops["conv"] != 2 || len(entry.Plan.NotCompiled) != 0 {
		t.Errorf("got %+v", entry.Plan)
	}
	wantFailure(t, exitFailed, `there is no input "imgae"`, "inspect", digits, "--shape", "imgae=1")
}

func TestAFreeRankIsNotGuessed(t *testing.T) {
	model := tempFile(t, "any.pbtxt", `
		node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "y" op: "Softmax" input: "x" attr { key: "T" value { type: DT_FLOAT } } }`)
	const remedy = "give its shape, as in --shape x:0=1x3"
	wantAll(t, succeed(t, "inspect", model), remedy)
	wantFailure(t, exitFailed, remedy, "bench", model)
	wantFailure(t, exitFailed, remedy, "opt", model, "--islands")
	wantAll(t, succeed(t, "inspect", model, "--shape", "x=1x3"), "1 softmax")
}

func TestInspectListsEveryUnsupportedOp(t *testing.T) {
	report := decode[modelReport](t, succeed(t, "inspect", samples+"refused", "--json"))
	var names []string
	for _, group := range report.Signatures[0].Unsupported {
		names = append(names, group.Op)
	}
	wantAll(t, strings.Join(names, " "), "WriteFile", "Send", "EagerPyFunc", "XlaCallModule", "ReadFile")
	if harmless := report.Signatures[1]; harmless.Name != "harmless" || harmless.Plan == nil {
		t.Errorf("got %+v", harmless)
	}
	wantAll(t, succeed(t, "inspect", graph, "--fetch", "after_python"), "unsupported  PyFunc (python)")
}

func TestOpt(t *testing.T) {
	for words, has := range map[string]map[string]bool{
		"--imported":                     {"shape_of": true, "variable": true},
		"--passes dead-code":             {"variable": true},
		"--passes freeze,fold,dead-code": {"variable": false, "conv": true},
		"":                               {"variable": false, "island": false},
		"--shape image=3x16x16x1":        {"island": true, "shape_of": false},
	} {
		text := succeed(t, append([]string{"opt", digits, "--no-sources"}, strings.Fields(words)...)...)
		for op, want := range has {
			if strings.Contains(text, " = "+op+" ") != want {
				t.Errorf("opt %s: having %s should be %v in\n%.2000s", words, op, want, text)
			}
		}
	}
	wantFailure(t, exitFailed, `no pass "inlin": choose from inline`, "opt", digits, "--passes", "inlin")
}

func TestPrintedIRIsAModel(t *testing.T) {
	model := tempFile(t, "ranker.ir", succeed(t, "opt", ranker, "--all-constants"))
	wantAll(t, succeed(t, "run", model, "--input", "[[0,1],[2,3]]"), "[1.5 6]")
}

func TestPrintedIRKeepsItsInitializer(t *testing.T) {
	const lookUp = `func @main(%keys: int64[?]) {
		%table = table {name = "ids", types = [int64[], int64[]]}
		%absent = const int64[](-1)
		%found = table_find %table, %keys, %absent
		return %found
	}`
	const fill = `func @"skerry.init"() {
		%table = table {name = "ids", types = [int64[], int64[]]}
		%keys = const int64[1](4)
		%values = const int64[1](7)
		table_import %table, %keys, %values
		return
	}`
	model := tempFile(t, "first.ir", "skerry.ir 1\n"+fill+"\n"+lookUp)
	for _, stage := range []string{"--imported", "--all-constants", "--islands"} {
		printed := tempFile(t, "again.ir", succeed(t, "opt", model, stage, "--all-constants"))
		wantAll(t, succeed(t, "run", printed, "--input", "[4]"), "[7]")
	}
	wantFailure(t, exitFailed, `"skerry.init"`, "run", model, "--signature", "skerry.init")
	for text, message := range map[string]string{
		fill: "needs another beside it",
		lookUp + "\n" + strings.Replace(fill, "()", "(%x: int64[])", 1):                     "must take no inputs",
		fill + "\nfunc @main() {\n call {callee = \"skerry.init\", types = []}\n return\n}": "nor be called",
	} {
		wantFailure(t, exitFailed, message, "run", tempFile(t, "bad.ir", "skerry.ir 1\n"+text))
	}
}
