package main

import (
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// Models that TensorFlow saved: conformance/api_models.py and conformance/samples.py define them.
const (
	ranker  = "../../testdata/ranker"
	counter = "../../testdata/counter"
	samples = "../../internal/format/open/testdata/"
	graph   = samples + "graph.pb"
	digits  = "../../internal/demo/model"
)

type outcome struct {
	status         int
	stdout, stderr string
}

func call(t *testing.T, args ...string) outcome {
	t.Helper()
	var stdout, stderr strings.Builder
	status := execute(t.Context(), args, strings.NewReader(""), &stdout, &stderr)
	return outcome{status, stdout.String(), stderr.String()}
}

// succeed returns what a command that must succeed prints.
func succeed(t *testing.T, args ...string) string {
	t.Helper()
	got := call(t, args...)
	if got.status != exitDone || got.stderr != "" {
		t.Fatalf("skerry %q: status %d, %s", args, got.status, got.stderr)
	}
	return got.stdout
}

func wantFailure(t *testing.T, status int, message string, args ...string) {
	t.Helper()
	if got := call(t, args...); got.status != status || got.stdout != "" || !strings.Contains(got.stderr, message) {
		t.Errorf("skerry %q: got %+v\nwant status %d and %q", args, got, status, message)
	}
}

func wantAll(t *testing.T, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is missing from:\n%s", part, text)
		}
	}
}

func tempFile(t *testing.T, name, content string) string {
	t.Helper()
	path := filepath.Join(t.TempDir(), name)
	if err := os.WriteFile(path, []byte(content), 0o644); err != nil {
		t.Fatal(err)
	}
	return path
}

func readText(t *testing.T, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	if err != nil {
		t.Fatal(err)
	}
	return string(data)
}

func TestBadUsage(t *testing.T) {
	for line, message := range map[string]string{
		"rn":                              "Did you mean this?\n\trun",
		"run":                             "expected one MODEL",
		"run m in.npz":                    `expected one MODEL, but got ["m" "in.npz"]`,
		"run m --speed":                   "unknown flag: --speed",
		"run m --threads many":            `invalid argument "many"`,
		"run m --timeout 5":               "missing unit",
		"run m --max-memory 1,5GB":        "write a size as",
		"run m --signature s --fetch y:0": "[fetch signature] were all set",
		"bench m --seconds NaN":           "--seconds must be from 0",
		"bench m --shape 1x2":             "write NAME=SHAPE",
		"inspect m --shape x=1x?":         `"?" is not a size`,
		"opt m --passes fold --islands":   "[islands passes] were all set",
	} {
		wantFailure(t, exitBadUsage, message, strings.Fields(line)...)
	}
}

func TestEveryCommandExplainsABadModel(t *testing.T) {
	cut := readText(t, graph)
	for model, message := range map[string]string{
		"no-such-model":          "no-such-model",
		samples + "no_signature": "no callable signature",
		samples + "model.keras":  "export a SavedModel",
		samples + "model.h5":     "export a SavedModel",
		tempFile(t, "saved_model.pb", readText(t, ranker+"/saved_model.pb")):                                 "variables",
		tempFile(t, "cut.pb", cut[:len(cut)/2]):                                                              "damaged",
		tempFile(t, "lfs.pb", "version https://git-lfs.github.com/spec/v1\noid sha256:4d7a21\nsize 12345\n"): "git lfs pull",
		tempFile(t, "model.tar.gz", readText(t, "../../conformance/testdata/basics.tar.gz")):                 "unpack it",
	} {
		for _, command := range []string{"run", "bench", "inspect", "opt"} {
			wantFailure(t, exitFailed, message, command, model)
		}
	}
}

func TestLimits(t *testing.T) {
	wantFailure(t, exitFailed, "raise --timeout", "run", graph, "--input", "x=[[0,0]]", "--fetch", "loop/Exit", "--timeout", "20ms") // 0 × 3 never grows.
	wantFailure(t, exitFailed, "limit", "bench", digits, "--shape", "image=500x16x16x1", "--max-memory", "64KiB")
}

func TestTheManualNamesEveryFlag(t *testing.T) {
	manual := readText(t, "../../docs/cli.md")
	for _, command := range []string{"run", "bench", "inspect", "opt"} {
		_, flags, _ := strings.Cut(succeed(t, command, "--help"), "Flags:")
		for word := range strings.FieldsSeq(flags) {
			if strings.HasPrefix(word, "--") && !strings.Contains(manual, strings.TrimRight(word, ",;")) {
				t.Errorf("docs/cli.md lacks %s of skerry %s", word, command)
			}
		}
	}
}

func TestTimeoutEndsACommandThatIsStuck(t *testing.T) {
	unread, stdout := io.Pipe()
	defer unread.Close()
	args := []string{"run", ranker, "--input", "[[0, 1]]", "--timeout", "300ms"}
	if status := execute(t.Context(), args, nil, stdout, io.Discard); status != exitFailed {
		t.Errorf("got status %d, want %d", status, exitFailed)
	}
}
