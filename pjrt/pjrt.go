// Package pjrt runs models on NVIDIA GPUs, through XLA's PJRT plugin for CUDA. docs/gpu.md is its manual.
//
// It needs no cgo, but a program that imports it is linked dynamically. The plugin loads only on Linux.
package pjrt

import (
	"cmp"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/format/stablehlo"
	binding "github.com/skerry-ml/skerry/internal/pjrt"
	"github.com/skerry-ml/skerry/internal/xla"
)

// An Option changes how the GPU is reached, or how it computes.
type Option func(*settings)

type settings struct{ plugin, precision string }

// Plugin names the plugin's file. The default, and the meaning of "", is the one that the environment
// variable SKERRY_PJRT_PLUGIN names, or else the one that pip has installed with JAX.
func Plugin(path string) Option { return func(s *settings) { s.plugin = path } }

// Precision says how convolutions and matrix products treat float32 operands. The default, "float32",
// keeps all 23 bits of their fractions. "tf32" may round them to 10 bits, and "bfloat16" rounds them
// to 7, which lets tensor cores do the work. Sums stay in float32.
func Precision(name string) Option { return func(s *settings) { s.precision = name } }

// GPU offers the device "gpu" to [skerry.Open], and chooses it unless [skerry.Device] names another.
// If there is no plugin, no driver or no GPU, opening fails with [skerry.ErrUnsupported]. A run that
// finds too little memory on the GPU fails with [skerry.ErrLimit].
func GPU(options ...Option) skerry.Option {
	var s settings
	for _, option := range options {
		if option != nil {
			option(&s)
		}
	}
	return engine.Option(func(c *engine.Config) { c.Device, c.OpenGPU = cmp.Or(c.Device, "gpu"), s.open })
}

func (s settings) open(index int) (exec.Device, error) {
	precision, err := stablehlo.ParsePrecision(s.precision)
	if err == nil && s.plugin == "" {
		s.plugin, err = binding.Find()
	}
	if err != nil {
		return nil, err
	}
	client, err := binding.Open(s.plugin, index)
	if err != nil {
		return nil, err
	}
	return xla.New(client, precision), nil
}
