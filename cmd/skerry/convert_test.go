package main

import (
	"archive/zip"
	"io/fs"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestConvertPrintsSizeRuntimeErrorAndPartition(t *testing.T) {
	out := filepath.Join(t.TempDir(), "ranker.tflite")
	printed := succeed(t, "convert", ranker, "-o", out, "--signature", "serving_default", "--targets", "cpu,GPU")
	wantAll(t, printed, "wrote", out, "bytes)", "oldest runtime  TensorFlow Lite ", "0 (relative L2", "2, made up", "CPU", "GATHER", "0 transfers")
	wantAll(t, succeed(t, "run", out, "--input", "[[0,1],[2,3]]"), "score: float32[2] [1.5 6]")
	wantAll(t, readText(t, strings.TrimSuffix(out, "tflite")+"rtmeta"), "CPU", "GPU")
}

func TestThePathOfATargetMayHoldCommas(t *testing.T) {
	npu := tempFile(t, "npu, fast,2.json", `{"name": "NPU", "ops": ["*"], "giga_ops_per_second": {"*": 1e6}, "gigabytes_per_second": 1e6}`)
	for _, list := range []string{npu, "CPU, " + npu + ",GPU"} {
		wantAll(t, succeed(t, "convert", digits, "-o", filepath.Join(t.TempDir(), "out.tflite"), "--targets", list), "NPU")
	}
}

func TestConvertWritesASavedModelBelowNewFolders(t *testing.T) {
	versions := filepath.Join(t.TempDir(), "ranker")
	for range 2 { // The second replaces the first.
		succeed(t, "convert", ranker, "-o", filepath.Join(versions, "1"), "--signature", "serving_default")
	}
	wantAll(t, succeed(t, "run", versions, "--input", "[[0,1],[2,3]]"), "score: float32[2] [1.5 6]")
	if entries, _ := os.ReadDir(versions); len(entries) != 1 {
		t.Errorf("the folder holds %v", entries)
	}
}

func TestLabelsArePackedAlikeHoweverTheyWereSaved(t *testing.T) {
	out := filepath.Join(t.TempDir(), "ranker.tflite")
	for _, saved := range []string{"å\n\nc", "\ufeffå \r\n\r\nc\r\n\r\n", "å\r\rc\r", "\xff\xfe\xe5\x00\n\x00\n\x00c\x00"} {
		succeed(t, "convert", ranker, "-o", out, "--feed", "ids::3x2", "--labels", tempFile(t, "labels.txt", saved), "--mean", "1.5")
		packed, err := zip.OpenReader(out)
		if err != nil {
			t.Fatal(err)
		}
		if labels, err := fs.ReadFile(packed, "labels.txt"); string(labels) != "å\n\nc\n" {
			t.Errorf("%q became %q (%v)", saved, labels, err)
		}
		packed.Close()
	}
	wantAll(t, succeed(t, "inspect", out), "labels.txt", "mean [1.5], std [1]")
}

func TestConvertNamesWhatIsWrong(t *testing.T) {
	out := filepath.Join(t.TempDir(), "out.tflite")
	wantFailure(t, exitBadUsage, `"output" not set`, "convert", counter)
	wantFailure(t, exitFailed, "has no labels", "convert", counter, "-o", out, "--labels", tempFile(t, "labels.txt", "\n"))
	wantFailure(t, exitFailed, "save the labels as UTF-8", "convert", counter, "-o", out, "--labels", tempFile(t, "labels.txt", "\xe5"))
	wantFailure(t, exitFailed, `target "TPU" is not CPU, GPU or`, "convert", counter, "-o", out, "--targets", "CPU,TPU")
	wantFailure(t, exitFailed, "time limit", "convert", counter, "-o", out, "--timeout", "1ns")
	if entries, _ := os.ReadDir(filepath.Dir(out)); len(entries) != 0 {
		t.Errorf("the folder holds %v", entries)
	}
}
