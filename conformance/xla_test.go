package conformance

import (
	"context"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/engine"
	device "github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/format/stablehlo"
	"github.com/skerry-ml/skerry/internal/xla"
	"github.com/skerry-ml/skerry/tensor"
)

var (
	jaxPython = flag.String("jax", "", "a Python with xla_requirements.txt, for TestInXLA")
	jaxEvery  = flag.Int("jax-every", 1, "run only one in so many cases in XLA")
)

// TestInXLA runs the cases on the GPU's device, with jaxlib's CPU compiler in the place of the plugin.
func TestInXLA(t *testing.T) {
	if *jaxPython == "" {
		t.Skip("it needs the flag -jax")
	}
	client := startJaxlib(t)
	for _, family := range append(families(t), gradientFamilies()...) {
		t.Run(family, func(t *testing.T) {
			for i, c := range readFamily(t, family) {
				if i%*jaxEvery == 0 {
					t.Run(c.name, func(t *testing.T) {
						if err := c.checkInXLA(t.Context(), client); err != nil {
							t.Fatalf("%s (%.60s): %v", c.name, c.Summary, err)
						}
					})
				}
			}
		})
	}
	t.Logf("%d islands ran", client.runs)
}

func gradientFamilies() (names []string) {
	paths, _ := filepath.Glob(filepath.Join(*archives, "gradients", "*.tar.gz"))
	for _, path := range paths {
		names = append(names, "gradients/"+strings.TrimSuffix(filepath.Base(path), ".tar.gz"))
	}
	return names
}

func (c *testCase) checkInXLA(ctx context.Context, client *jaxlib) error {
	config := engine.Config{Device: "gpu", OpenGPU: func(int) (device.Device, error) { return xla.New(client, stablehlo.Float32), nil }}
	if c.Failure != "" {
		return nil // It cannot be differentiated.
	}
	if c.Runs[0].Cotangents != nil {
		return c.checkGradients(ctx, c.Models[0], config, c.Runs[0])
	}
	model, err := skerry.OpenFS(ctx, c.files, c.Models[0], engine.Option(func(c *engine.Config) { *c = config }))
	if err != nil {
		return c.judge(c.Runs[0], nil, err)
	}
	defer model.Close()
	for i, r := range c.Runs {
		got, err := r.on(ctx, model)
		if err := c.judge(r, got, err); err != nil {
			return fmt.Errorf("run %d: %w", i+1, err)
		}
	}
	return nil
}

// jaxlib is an xla.Client that asks xla_runtime.py.
type jaxlib struct {
	requests io.Writer
	answers  *json.Decoder
	runs     int
}

func startJaxlib(t *testing.T) *jaxlib {
	python := exec.CommandContext(t.Context(), *jaxPython, "xla_runtime.py")
	python.Env, python.Stderr = append(os.Environ(), "JAX_PLATFORMS=cpu"), os.Stderr
	requests, _ := python.StdinPipe()
	answers, _ := python.StdoutPipe()
	if err := python.Start(); err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = python.Wait() })
	return &jaxlib{requests: requests, answers: json.NewDecoder(answers)}
}

type jaxBuffer struct {
	DType string
	Shape []int
	Data  []byte
}

type jaxCode struct {
	*jaxlib
	text string
}

func (*jaxlib) Name() string                            { return "jaxlib" }
func (*jaxlib) Close() error                            { return nil }
func (j *jaxlib) Compile(text []byte) (xla.Code, error) { return jaxCode{j, string(text)}, nil }
func (jaxBuffer) Free()                                 {}
func (jaxCode) Free()                                   {}

func (*jaxlib) Upload(t *tensor.Tensor) (xla.Buffer, error) {
	return jaxBuffer{t.DType().String(), t.Shape(), t.Clone().Bytes()}, nil
}

func (c jaxCode) Run(args []xla.Buffer, results []*tensor.Tensor) error {
	var answer struct {
		Results [][]byte
		Error   string
	}
	c.runs++
	err := errors.Join(json.NewEncoder(c.requests).Encode(map[string]any{"Text": c.text, "Args": args}), c.answers.Decode(&answer))
	if err != nil || len(answer.Results) != len(results) {
		return errors.Join(err, fmt.Errorf("jaxlib: %.1000s\n%.4000s", answer.Error, c.text))
	}
	for i, data := range answer.Results {
		if copy(results[i].Bytes(), data); len(data) != len(results[i].Bytes()) {
			return fmt.Errorf("result %d has %d bytes, but should be like %v", i, len(data), results[i])
		}
	}
	return nil
}
