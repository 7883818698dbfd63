package main

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/view"
)

// pageOf returns the data of a model's page. .ci/browser tests what a browser makes of it.
func pageOf(t *testing.T, args ...string) (page view.Page) {
	t.Helper()
	path := filepath.Join(t.TempDir(), "page.html")
	succeed(t, append([]string{"inspect", "--html", path}, args...)...)
	text, _ := os.ReadFile(path)
	compressed, _ := base64.StdEncoding.DecodeString(string(regexp.MustCompile(`id="data"[^>]*>([^<]*)`).FindSubmatch(text)[1]))
	data, err := gzip.NewReader(bytes.NewReader(compressed))
	if err == nil {
		err = json.NewDecoder(data).Decode(&page)
	}
	if err != nil {
		t.Fatal(err)
	}
	return page
}

func nodeOf(t *testing.T, g *view.Graph, op string) view.Node {
	t.Helper()
	i := slices.IndexFunc(g.Nodes, func(node view.Node) bool { return node.Op == op })
	if i < 0 {
		t.Fatalf("there is no %s in %+v", op, g.Nodes)
	}
	return g.Nodes[i]
}

func TestInspectGivesEachDevicePartOfAFreeSize(t *testing.T) {
	for flags, want := range map[string]string{
		"--replicas 2": "float32[2,2]", "--shard x=3x1": "float32[3,2]", "--replicas 2 --shard x=2x1": "float32[4,2]",
		"--replicas 2 --shape x=5x2": "float32[5,2]",
	} {
		page := pageOf(t, append(strings.Fields(flags), shardable(t))...)
		s := page.Signatures[0]
		devices := map[int]bool{}
		for _, node := range s.Running.Nodes {
			if node.Op == "matmul" {
				devices[node.Device] = true
			}
		}
		if got := s.Running.Values[0].Type; got != want || len(s.Problems) > 0 || len(devices) < 2 || len(devices) != len(page.Devices) {
			t.Errorf("%s: got %s on %v of %q, and %q", flags, got, devices, page.Devices, s.Problems)
		}
		if !nodeOf(t, s.Running, "reverse").Gathers || nodeOf(t, s.Running, "matmul").Gathers {
			t.Errorf("%s: the wrong ops gather", flags)
		}
	}
}

func TestThePageShowsFetchesAsSaved(t *testing.T) {
	s := pageOf(t, graph, "--feed", "layer/product:0", "--fetch", "output").Signatures[0]
	if nodeOf(t, s.Saved, "Relu"); s.Running == nil || slices.ContainsFunc(s.Saved.Nodes, func(node view.Node) bool { return node.Op == "MatMul" }) {
		t.Errorf("got %+v", s.Saved.Nodes)
	}
	refused := pageOf(t, graph, "--fetch", "after_python").Signatures[0]
	if nodeOf(t, refused.Saved, "PyFunc").Unsupported == "" || nodeOf(t, refused.Saved, "Neg").Unsupported != "" || refused.Running != nil {
		t.Errorf("got %+v", refused)
	}
}

func TestThePageNamesTheOptionsOfABuiltin(t *testing.T) {
	lite := filepath.Join(t.TempDir(), "digits.tflite")
	if got := call(t, "convert", digits, "-o", lite); got.status != exitDone {
		t.Fatal(got)
	}
	var attrs []string
	for _, attr := range nodeOf(t, pageOf(t, lite).Signatures[0].Saved, "CONV_2D").Attrs {
		attrs = append(attrs, attr.Name+"="+attr.Value)
	}
	want := `dilation_h_factor=1 dilation_w_factor=1 fused_activation_function="RELU" padding="SAME" stride_h=1 stride_w=1`
	if got := strings.Join(attrs, " "); got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}

func TestThePageProfilesTheGivenInputs(t *testing.T) {
	page := pageOf(t, ranker, "--profile", "--seconds", "0", "--input", "ids=[[0,1],[2,3],[1,1]]")
	s := page.Signatures[0]
	if len(page.Signatures) != 1 || s.Profile.MadeUp || s.Running.Values[0].Type != "int32[3,2]" || len(s.Profile.Steps[0].Nodes) == 0 {
		t.Errorf("got %+v and %+v", s.Profile, s.Running.Values)
	}
}

func TestPageFlagsAreChecked(t *testing.T) {
	model := shardable(t)
	wantFailure(t, exitBadUsage, "name the page", "inspect", model, "--profile")
	wantFailure(t, exitBadUsage, "add --profile", "inspect", model, "--html", model+".html", "--input", "x=[[1,2]]")
	wantFailure(t, exitBadUsage, "needs the name of a file", "inspect", model, "--html", "--profile")
	wantFailure(t, exitBadUsage, "would replace", "inspect", model, "--html", model)
	wantFailure(t, exitBadUsage, "would replace", "inspect", filepath.Dir(model), "--html", model)
	succeed(t, "inspect", model, "--html", tempFile(t, "older.HTML", "<p>"))
	wantFailure(t, exitFailed, "cannot write", "inspect", model, "--html", filepath.Join(model+".absent", "page.html"))
}
