//go:build 386 || arm || wasm

package skerry_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/tensor"
)

// ampleMemory leaves only the address space to refuse a model.
var ampleMemory = skerry.MaxMemory(1 << 40)

const broadcastBytes = `func @main(%n: int64[1]) {
  %one = const int8[](1)
  %y = broadcast %one, %n
  return %y
}`

func TestATensorOverTheAddressSpaceIsRefused(t *testing.T) {
	onEachDevice(t, func(t *testing.T, device skerry.Option) {
		model := openText(t, broadcastBytes, device, ampleMemory)
		for _, n := range []int64{1<<31 - 1, 1 << 31, 1<<32 + 5} {
			_, err := model.Run(t.Context(), skerry.Tensors{"n": tensor.Of([]int64{n})})
			wantError(t, fmt.Errorf("%d bytes: %w", n, err), skerry.ErrLimit)
		}
	})
}

// Each product has 900 MB. In 32 bits, the sum of three is negative, and that of five is small.
func TestValuesThatTogetherAreOverTheAddressSpaceAreRefused(t *testing.T) {
	for products := 2; products <= 5; products++ {
		made, used := "", ""
		for i := range products {
			made += fmt.Sprintf("%%u%d = exp %%u%d\n%%a%[1]d = matmul %%u%[1]d, %%v\n", i+1, i)
			used += fmt.Sprintf("%%b%d = matmul %%b%d, %%a%[1]d\n", i+1, i)
		}
		text := "func @main(%u0: float32[15000,1], %v: float32[1,15000]) {\n%a0 = matmul %u0, %v\n" + made +
			"%b0 = matmul %v, %a0\n" + used + fmt.Sprintf("return %%b%d\n}", products)
		ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
		_, err := openText(t, text, ampleMemory).Run(ctx, skerry.Tensors{
			"u0": tensor.Zeros(tensor.Float32, 15000, 1), "v": tensor.Zeros(tensor.Float32, 1, 15000),
		})
		cancel()
		wantError(t, fmt.Errorf("%d products: %w", products+1, err), skerry.ErrLimit)
	}
}

func TestAPaddedCopyOverTheAddressSpaceIsRefused(t *testing.T) {
	model := openText(t, `func @main(%x: float32[1,4000,4000,4], %w: float32[3,3,4,4]) {
	  %y = conv %x, %w {strides = [3900,3900], padding = "explicit", pads = [3900,3900,3900,3900]}
	  return %y
	}`, ampleMemory)
	_, err := model.Run(t.Context(), skerry.Tensors{"x": tensor.Zeros(tensor.Float32, 1, 4000, 4000, 4), "w": tensor.Zeros(tensor.Float32, 3, 3, 4, 4)})
	wantError(t, err, skerry.ErrLimit)
}

// fileOf returns a .tflite file that takes no room on the disk.
func fileOf(t *testing.T, size int64) string {
	path := filepath.Join(t.TempDir(), "large.tflite")
	check(os.WriteFile(path, []byte("\x08\x00\x00\x00TFL3"), 0o600))
	check(os.Truncate(path, size))
	return path
}

func TestAFileOverTheAddressSpaceIsRefused(t *testing.T) {
	for _, size := range []int64{1 << 31, 1<<32 + 1<<20} {
		_, err := skerry.Open(t.Context(), fileOf(t, size))
		wantError(t, err, skerry.ErrLimit, "large.tflite", "address space")
		_, err = skerry.Open(t.Context(), fileOf(t, size), skerry.CopyWeights())
		wantError(t, err, skerry.ErrLimit, "large.tflite")
	}
}

// Go would end the process if it could not grow its heap.
func TestAFullAddressSpaceIsAnError(t *testing.T) {
	const piece = 256 << 20
	model, path := openText(t, broadcastBytes, skerry.Device("reference"), ampleMemory), fileOf(t, 3*piece)
	var others []*memory.Block
	for {
		block, err := memory.Allocate(piece)
		if err != nil {
			break
		}
		others = append(others, block)
	}
	others[0].Free() // For the test itself.
	_, err := model.Run(t.Context(), sized(3*piece))
	wantError(t, err, skerry.ErrLimit)
	_, err = skerry.Open(t.Context(), path)
	wantError(t, err, skerry.ErrLimit, "large.tflite")
	for _, block := range others {
		block.Free()
	}
}
