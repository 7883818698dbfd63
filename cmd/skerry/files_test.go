package main

import (
	"errors"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"golang.org/x/text/encoding/unicode"
)

// savings are the ways in which editors save a text.
var savings = map[string]func(text string) string{
	"a byte order mark": func(text string) string { return "\ufeff" + text },
	"CRLF":              func(text string) string { return strings.ReplaceAll(text, "\n", "\r\n") },
	"CR":                func(text string) string { return strings.ReplaceAll(text, "\n", "\r") },
	"blank lines":       func(text string) string { return "\n \n" + text + "\n\r\n \t\n" },
	"no last line end":  func(text string) string { return strings.TrimSuffix(text, "\n") },
	"PowerShell's UTF-16": func(text string) string {
		return inUTF16(unicode.LittleEndian, strings.ReplaceAll(text, "\n", "\r\n"))
	},
	"big-endian UTF-16": func(text string) string { return inUTF16(unicode.BigEndian, text) },
}

func inUTF16(order unicode.Endianness, text string) string {
	encoded, _ := unicode.UTF16(order, unicode.UseBOM).NewEncoder().String(text)
	return encoded
}

func TestTextGivesTheSameHoweverItIsSaved(t *testing.T) {
	const file = "FILE"
	for _, c := range []struct {
		name, text string
		args       []string
	}{
		{"graph.pbtxt", "# Größe\n" + readText(t, samples+"graph.pbtxt"), []string{"run", file, "--input", "x=[[1,2]]", "--fetch", "output"}},
		{"model.ir", "// Größe\n" + succeed(t, "opt", graph, "--fetch", "output"), []string{"run", file, "--input", "[[1,2]]"}},
		{"inputs.json", "{\n\"x\": [\n[1, 2]\n]}\n", []string{"run", graph, "--inputs", file, "--fetch", "output"}},
		{"x.json", "[\n[1, 2]\n]\n", []string{"run", graph, "--input", "x=@" + file, "--fetch", "output"}},
		{"settings", "# Größe\nmodel_name: \"größe\"\nthreads: 3\n", []string{"serve", "--config", file, "--print-config"}},
	} {
		path := tempFile(t, c.name, c.text)
		args := strings.Split(strings.ReplaceAll(strings.Join(c.args, "\n"), file, path), "\n")
		want := succeed(t, args...)
		for saving, save := range savings {
			if err := os.WriteFile(path, []byte(save(c.text)), 0o666); err != nil {
				t.Fatal(err)
			}
			if got := call(t, args...); got != (outcome{exitDone, want, ""}) {
				t.Errorf("%s with %s gives %+v, not %s", c.name, saving, got, want)
			}
		}
	}
}

func copyModel(t *testing.T, model, to string) string {
	t.Helper()
	if err := os.CopyFS(to, os.DirFS(model)); err != nil {
		t.Fatal(err)
	}
	return to
}

func TestPathsMayHaveAnyCharacters(t *testing.T) {
	names := []string{"my models (2)", "模型 модель é", "[a]{b}=c,d;e%20#@&'"}
	if runtime.GOOS == "linux" {
		names = append(names, "Latin-1 \xe9 *?:\\")
	}
	want := succeed(t, "run", ranker, "--input", "[[0, 1]]")
	for _, name := range names {
		in := filepath.Join(t.TempDir(), name, name)
		model := copyModel(t, ranker, in)
		if err := os.WriteFile(in+".json", []byte("[[0, 1]]"), 0o666); err != nil {
			t.Fatal(err)
		}
		succeed(t, "run", model, "--input", "@"+in+".json", "-o", in+".npz")
		if got := call(t, "convert", model, "--signature", "serving_default", "-o", in+".tflite"); got.status != exitDone {
			t.Errorf("%q: %s", name, got.stderr)
		}
		if got := call(t, "convert", in+".tflite", "-o", in+" again"); got.status != exitDone {
			t.Errorf("%q: %s", name, got.stderr)
		}
		if got := succeed(t, "run", in+" again", "--input", "@"+in+".json"); got != want || len(arraysIn(t, in+".npz")) != 1 {
			t.Errorf("%q gives %s, not %s", name, got, want)
		}
	}
}

// A fullDisk takes only so many bytes.
type fullDisk struct{ room int }

func (d *fullDisk) Write(p []byte) (int, error) {
	if d.room -= len(p); d.room < 0 {
		return 0, errors.New("no space left on device")
	}
	return len(p), nil
}

func TestResultsThatCannotBePrintedAreAFailure(t *testing.T) {
	for _, line := range []string{
		"--help", "--version", "demo", "run " + ranker + " --input [[0,1]]", "run " + ranker + " --input [[0,1]] --json",
		"inspect " + ranker, "opt " + ranker, "train " + network + " --list", "serve --print-config",
	} {
		args := strings.Fields(line)
		for _, room := range []int{0, len(succeed(t, args...)) / 2} {
			var stderr strings.Builder
			status := execute(t.Context(), args, io.MultiReader(), &fullDisk{room}, &stderr)
			if status != exitFailed || !strings.Contains(stderr.String(), "cannot print the results: no space left") {
				t.Errorf("skerry %s, with room for %d bytes: status %d, %s", line, room, status, &stderr)
			}
		}
	}
}
