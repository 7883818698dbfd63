package main

import (
	"path/filepath"
	"testing"
)

func TestConvertQuantizesAsItsFlagsSay(t *testing.T) {
	const folder = "../../convert/testdata/lopsided/"
	out := filepath.Join(t.TempDir(), "out.tflite")
	with := func(flags ...string) []string {
		return append([]string{"convert", folder + "model", "-o", out}, flags...)
	}
	got := call(t, with("--quantize", "INT8", "--calibration", "serving_default="+folder+"calibration.npz",
		"--ranges", "percentile:99.9", "--per-tensor", "--io-type", "uint8", "--max-error", "5%")...)
	wantAll(t, got.stdout, "layers that lose most", "8, given")
	wantAll(t, got.stderr, "calibrating", "2 of 6 layers stay in float32")
	wantAll(t, succeed(t, "inspect", out), "uint8[")

	wantFailure(t, exitBadUsage, "choose one of dynamic, float16", with("--quantize", "int4")...)
	wantFailure(t, exitBadUsage, "as 0.02 or 2%", with("--max-error", "0,02")...)
	wantFailure(t, exitBadUsage, "choose mse, minmax", with("--ranges", "entropy")...)
	wantFailure(t, exitBadUsage, "takes one dataset", with("--calibration", "a.npz", "--calibration", "b.npz")...)
	wantFailure(t, exitFailed, "need a dataset", with("--quantize", "int8")...)
}
