package passes_test

import (
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/countdown"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/tensor"
)

func TestPassesTakeNoMemoryByTheProductOfTwoSizes(t *testing.T) {
	sharedText := build([]ir.Type{ir.Static(tensor.String)}, func(b *ops.Builder, x []*ir.Value) []*ir.Value {
		attrs := ir.Attrs{"separator": strings.Repeat("-", 50_000)} // As after inlining.
		for range 1000 {
			x = b.OpN(1, ops.StringJoin, attrs, x...)
		}
		return x
	})
	manyBranches := build([]ir.Type{ir.Static(tensor.Int32)}, func(b *ops.Builder, x []*ir.Value) []*ir.Value {
		initial, branches := ir.NewConstant(tensor.Scalar[int32](0)), make([]*ir.Region, 50_000)
		for i := range branches {
			branches[i] = &ir.Region{}
		}
		for i := range 100 {
			b.ReadVariable(b.Variable(fmt.Sprint(i), initial.Type, initial), tensor.Int32)
		}
		return b.Case(x[0], branches...)
	})
	longFilter := build([]ir.Type{ir.Static(tensor.Float32, 1, 2, 1), ir.Static(tensor.Float32, 1<<21, 1, 1)}, func(b *ops.Builder, x []*ir.Value) []*ir.Value {
		return b.OpN(1, ops.ConvTranspose, ir.Attrs{"strides": []int{2}, "padding": "same"}, x[0], x[1], b.Ints(1, 4, 1))
	})
	for _, c := range []struct {
		pass      string
		module    *ir.Module
		questions int64
		want      error
	}{{"cse", sharedText, 20, context.Canceled}, {"lift", manyBranches, 300, context.Canceled}, {"split-phases", longFilter, 100, nil}} {
		var before, after runtime.MemStats
		runtime.ReadMemStats(&before)
		_, err := passes.Run(countdown.Context(t.Context(), c.questions), c.module, []string{c.pass}, passes.Options{})
		if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 32<<20 || !errors.Is(err, c.want) {
			t.Errorf("%s took %d MiB, and gave %v", c.pass, (after.TotalAlloc-before.TotalAlloc)>>20, err)
		}
	}
}

func TestAnOpWithTooManyArgumentsIsNotFolded(t *testing.T) {
	for parts, folds := range map[int]bool{limits.Operands - 1: true, limits.Operands: false} { // The axis is one more.
		m := build(nil, func(b *ops.Builder, _ []*ir.Value) []*ir.Value {
			return []*ir.Value{b.Concat(0, slices.Repeat([]*ir.Value{b.Tensor(tensor.Of([]float32{1}))}, parts)...)}
		})
		succeed(t)(passes.Run(t.Context(), m, []string{"fold"}, passes.Options{}))
		if folded := m.Entry().Body.Results[0].Constant != nil; folded != folds {
			t.Errorf("%d parts: folded is %v", parts, folded)
		}
	}
}
