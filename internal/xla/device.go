// Package xla is the device that hands islands to XLA as StableHLO. It reaches XLA through a Client,
// and so links no native code itself.
package xla

import (
	"bytes"
	"context"
	"runtime"
	"sync"

	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/format/stablehlo"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// A Client is one of XLA's devices. It is safe for concurrent use.
type Client interface {
	Name() string
	// Upload copies t to the device, and does not keep it.
	Upload(t *tensor.Tensor) (Buffer, error)
	// Compile takes a StableHLO module's text.
	Compile(text []byte) (Code, error)
	// Close is called once all buffers and code have been freed.
	Close() error
}

// A Buffer is a tensor in a device's memory.
type Buffer interface{ Free() }

// Code is a compiled module.
type Code interface {
	// Run fills results, which have the module's types. It leaves args as they are.
	Run(args []Buffer, results []*tensor.Tensor) error
	Free()
}

// A Device is an exec.Device. Its executables share one copy of each weight.
type Device struct {
	client    Client
	precision stablehlo.Precision

	mu       sync.Mutex
	weights  map[*ir.Constant]*weight
	holdings map[*holding]bool
}

type weight struct {
	buffer Buffer
	users  int
}

// A holding is what one executable keeps on the device.
type holding struct {
	code      Code
	constants []*ir.Constant
	buffers   []Buffer
}

// New returns a device, which will close its client in the end.
func New(client Client, precision stablehlo.Precision) *Device {
	return &Device{client: client, precision: precision, weights: map[*ir.Constant]*weight{}, holdings: map[*holding]bool{}}
}

// Name implements exec.Device.
func (d *Device) Name() string { return d.client.Name() }

// Refusal implements exec.Device.
func (d *Device) Refusal(op *ir.Op) string { return stablehlo.Refusal(op) }

// Warnings implements exec.Device. This one has no fallbacks.
func (d *Device) Warnings() []string { return nil }

// Compile implements exec.Device. Plans are dropped without notice, so the collector says when an
// executable's code and weights can go.
func (d *Device) Compile(ctx context.Context, island *ir.Region) (exec.Executable, error) {
	program, err := stablehlo.Island(island, stablehlo.Options{Precision: d.precision, PassWeights: true})
	if err != nil {
		return nil, err
	}
	var text bytes.Buffer
	if err := program.Print(&text); err != nil {
		return nil, err
	}
	code, err := d.client.Compile(text.Bytes())
	if err != nil {
		return nil, err
	}
	held := &holding{code: code}
	if err := d.hold(ctx, held, program.Weights); err != nil {
		d.release(held)
		return nil, err
	}
	e := &executable{client: d.client, held: held, checks: program.Checks, sources: sourcesOf(island)}
	runtime.AddCleanup(e, d.release, held)
	return e, nil
}

// hold uploads those of the constants that are not on the device yet.
func (d *Device) hold(ctx context.Context, held *holding, constants []*ir.Constant) (err error) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.holdings[held] = true
	for _, c := range constants {
		if err := ctx.Err(); err != nil {
			return err
		}
		w := d.weights[c]
		if w == nil {
			w = &weight{}
			// The plugin gets a copy: if a mapped file were cut short under it, the fault would end the process.
			if c.Borrow(func(t *tensor.Tensor) { w.buffer, err = d.client.Upload(t.Clone()) }); err != nil {
				return err
			}
			d.weights[c] = w
		}
		w.users++
		held.constants, held.buffers = append(held.constants, c), append(held.buffers, w.buffer)
	}
	return nil
}

func (d *Device) release(held *holding) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.holdings[held] {
		d.free(held)
	}
}

func (d *Device) free(held *holding) {
	delete(d.holdings, held)
	held.code.Free()
	for _, c := range held.constants {
		w := d.weights[c]
		if w.users--; w.users == 0 {
			w.buffer.Free()
			delete(d.weights, c)
		}
	}
}

// Close implements exec.Device.
func (d *Device) Close() error {
	d.mu.Lock()
	defer d.mu.Unlock()
	for held := range d.holdings {
		d.free(held)
	}
	return d.client.Close()
}
