package main

import (
	"bytes"
	"image"
	"image/png"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/demo"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/tensor"
)

func npzFile(t *testing.T, arrays tensors) string {
	var content strings.Builder
	if err := tensor.WriteNPZ(&content, arrays); err != nil {
		t.Fatal(err)
	}
	return tempFile(t, "batch.npz", content.String())
}

func npyText(t *testing.T, array *tensor.Tensor) string {
	var content strings.Builder
	if err := tensor.WriteNPY(&content, array); err != nil {
		t.Fatal(err)
	}
	return content.String()
}

// The ranker adds up the weights 0.5, 1, 2 and 4 of its ids.
var ids, scores = tensor.Of([]int32{0, 1, 2, 3}, 2, 2), tensor.Of([]float32{1.5, 6})

func TestWaysToGiveAnInput(t *testing.T) {
	for _, words := range [][]string{
		{"--input", "ids=[[0, 1], [2, 3]]"},
		{"--input", "[[0,1],[2,3]]"},
		{"--input", "ids=@" + tempFile(t, "ids.npy", npyText(t, ids))},
		{"--input", "@" + tempFile(t, "a=b.bin", string(ids.Bytes()))},
		{"--input", "ids=@" + tempFile(t, "ids.json", "[[0, 1.0],\n [2, 3],]\n")},
		{"--inputs", tempFile(t, "NOTEPAD.JSON", "\ufeff{\r\n\t\"ids\": [[0, 1], [2, 3]]\r\n}\r\n")},
		{"--inputs", npzFile(t, tensors{"ids": ids})},
		{"--inputs", npzFile(t, tensors{"ids": ids}), "--device", "reference", "--threads", "1", "--tags", "serve"},
	} {
		if got := succeed(t, append([]string{"run", ranker}, words...)...); got != "score: float32[2] [1.5 6]\n" {
			t.Errorf("%q: got %s", words, got)
		}
	}
}

func TestBadInputs(t *testing.T) {
	for message, words := range map[string][]string{
		`missing input "ids"`: {},
		`there is no input "id"; the inputs are "ids" int32[?,2]`:            {"--input", "id=[[0,1]]"},
		`batch.npz: there is no input "arr_0"`:                               {"--inputs", npzFile(t, tensors{"arr_0": ids})},
		`batch.npz has float64[64,25]; convert it with astype("int32")`:      {"--inputs", npzFile(t, tensors{"ids": tensor.Zeros(tensor.Float64, 64, 25)})},
		`must be int32[?,2], but --input has int32[2]; add an axis in front`: {"--input", "ids=[0,1]"},
		`line 1, column 5: expected int32, but "1.5" is not a whole number`:  {"--input", "ids=[[0,1.5]]"},
		`to read that file, write @run.go`:                                   {"--input", "ids=run.go"},
		`"ids" is given twice`:                                               {"--input", "ids=[[0,1]]", "--inputs", npzFile(t, tensors{"ids": ids})},
		`give it as --input NAME=@ids.npy`:                                   {"--inputs", "ids.npy"},
		`not a whole .npz archive`:                                           {"--inputs", tempFile(t, "cut.npz", "PK\x03\x04")},
		`must be a .npy array, .json, an image`:                              {"--input", "@" + tempFile(t, "ids.csv", "0,1\n")},
		`absent.npz`:                                                         {"--inputs", "absent.npz"},
		`no signature "score"; it has "serving_default", "examples"`:         {"--signature", "score"},
		`9`: {"--input", "ids=[[0,9]]"},
	} {
		wantFailure(t, exitFailed, message, append([]string{"run", ranker}, words...)...)
	}
	wantFailure(t, exitFailed, "must begin with NAME=", "run", graph, "--fetch", "output", "--feed", "scale", "--input", "[[1,2]]")
}

func TestFeedsAndFetches(t *testing.T) {
	const want = `{"output:0":[[6,0],[10,12]]}` + "\n" // As in graph.json.
	product := tensor.Of([]float32{3, -4, 5, 6}, 2, 2)
	for _, words := range [][]string{
		{"--input", "layer/product:0=[[3,-4],[5,6]]"},
		{"--inputs", npzFile(t, tensors{"layer/product:0": product})},
		{"--feed", "layer/product:0:float32:?x2", "--inputs", npzFile(t, tensors{"layer/product:0": product})},
		{"--feed", "layer/product:0", "--input", "layer/product=[[3,-4],[5,6]]"},
		{"--feed", "layer/product", "--inputs", tempFile(t, "in.json", `{"layer/product:0": [[3,-4],[5,6]]}`)},
	} {
		if got := succeed(t, append([]string{"run", graph, "--json", "--fetch", "output:0"}, words...)...); got != want {
			t.Errorf("%q: got %s", words, got)
		}
	}
	wantFailure(t, exitFailed, "int32", "run", graph, "--fetch", "output", "--feed", "x:int32")
	wantFailure(t, exitFailed, `"outptu"`, "run", graph, "--fetch", "outptu")
}

func TestAnImageIsScaledToTheInput(t *testing.T) {
	glyphs, err := demo.Glyphs(demo.Drawing)
	if err != nil {
		t.Fatal(err)
	}
	levels, _ := tensor.Values[float32](demo.Pixels(glyphs[2:3]))
	picture := image.NewGray(image.Rect(0, 0, 48, 48))
	for i := range picture.Pix {
		picture.Pix[i] = 255 - uint8(255*levels[i/48/3*16+i%48/3]) // A large black 4 on white.
	}
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		t.Fatal(err)
	}
	text := succeed(t, "run", digits, "--json", "--input", "@"+tempFile(t, "four.png", file.String()), "--mean", "255", "--std", "-255")
	outputs, err := tensorio.ParseJSONObject(text, func(string) (tensor.DType, error) { return tensor.Float32, nil })
	probabilities, _ := tensor.Values[float32](outputs["probabilities"])
	if read, _ := readDigits(probabilities); err != nil || read != "4" {
		t.Errorf("read %q from %s (error %v)", read, text, err)
	}
}

func TestOutputFiles(t *testing.T) {
	for name, want := range map[string]string{
		"out.npz":  readText(t, npzFile(t, tensors{"score": scores})),
		"out.npy":  npyText(t, scores),
		"out.json": `{"score":[1.5,6]}` + "\n",
	} {
		path := tempFile(t, name, "older")
		if printed := succeed(t, "run", ranker, "--input", "[[0,1],[2,3]]", "-o", path); printed != "" || readText(t, path) != want {
			t.Errorf("%s: printed %q, and wrote %q", name, printed, readText(t, path))
		}
	}
}

func TestAFailureLeavesTheOldFileAndNothingElse(t *testing.T) {
	path := tempFile(t, "out.npy", "older")
	wantFailure(t, exitFailed, "missing input", "run", ranker, "-o", path)
	wantFailure(t, exitFailed, "holds one array", "run", graph, "--input", "x=[[1,2]]", "--fetch", "halves:0,halves:1", "-o", path)
	wantFailure(t, exitFailed, "cannot write "+filepath.Join(path, "below"), "run", counter, "--input", "1", "-o", filepath.Join(path, "below"))
	if files, _ := os.ReadDir(filepath.Dir(path)); len(files) != 1 || readText(t, path) != "older" {
		t.Errorf("the folder holds %v, and the file %.20q", files, readText(t, path))
	}
}

func TestNamesCannotCommandTheTerminal(t *testing.T) {
	model := tempFile(t, "escape.pbtxt", `
		node { name: "ö" op: "Placeholder" attr { key: "dtype" value { type: DT_STRING } } }
		node { name: "\033[2J" op: "Identity" input: "ö" attr { key: "T" value { type: DT_STRING } } }`)
	if got := succeed(t, "run", model, "--input", `ö="\u001b[2J två"`); got != `"\x1b[2J:0": string[] "\x1b[2J två"`+"\n" {
		t.Errorf("got %q", got)
	}
	for _, command := range []string{"inspect", "opt", "bench --profile --seconds=0"} {
		if got := succeed(t, append(strings.Fields(command), model, "--shape", "ö=2")...); strings.Contains(got, "\x1b") {
			t.Errorf("%s printed %q", command, got)
		}
	}
}

func TestAModelsMessageCannotCommandTheTerminal(t *testing.T) {
	model := tempFile(t, "escape.pbtxt", `
		node { name: "x" op: "Placeholder" attr { key: "dtype" value { type: DT_FLOAT } } }
		node { name: "log" op: "Log" input: "x" attr { key: "T" value { type: DT_FLOAT } } }
		node { name: "y" op: "CheckNumerics" input: "log" attr { key: "T" value { type: DT_FLOAT } }
			attr { key: "message" value { s: "\033[2J\r\302\233\233 två" } } }`)
	wantFailure(t, exitFailed, `an infinity: \x1b[2J\r\u009b\x9b två`, "run", model, "--input", "-1")
}
