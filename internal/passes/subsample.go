package passes

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// subsample leaves out the pixels that nothing reads. A strided convolution of size 1 skips most of
// its input, so the elementwise ops and the convolution before it can skip those too.
func subsample(j *job) (bool, error) {
	return j.eachBody(func(body *ir.Region) (bool, error) {
		sparse, sampled := sparselyRead(body), map[*ir.Value]bool{}
		return ops.Rewrite(body, func(b *ops.Builder, op *ir.Op) []*ir.Value {
			p := &peephole{Builder: b}
			if strides := sparse[op]; strides != nil {
				smaller := p.everyFew(op, strides, sampled) // Every user is replaced in its turn.
				sampled[smaller] = true
				return []*ir.Value{smaller}
			}
			if op.Code == ops.Conv && sampled[op.Args[0]] {
				return []*ir.Value{p.likeWith(op, withStrides(op.Attrs, unitStrides(op)), op.Args[0])}
			}
			return nil
		})
	})
}

func isPointwise(op *ir.Op) bool {
	if op.Code != ops.Conv {
		return false
	}
	w, known := ops.WindowOf(op)
	return known && len(w.Size) > 0 && slices.Max(w.Size) == 1 && slices.Max(slices.Concat(w.Before, w.After)) == 0
}

// skippedBy returns the strides of op, if it is a convolution that reads only the pixels at those.
func skippedBy(op *ir.Op) []int {
	if !isPointwise(op) || slices.Max(op.Attrs.Ints("strides")) == 1 {
		return nil
	}
	return op.Attrs.Ints("strides")
}

func unitStrides(op *ir.Op) []int { return slices.Repeat([]int{1}, len(op.Attrs.Ints("strides"))) }

func withStrides(attrs ir.Attrs, strides []int) ir.Attrs {
	attrs = maps.Clone(attrs)
	attrs["strides"] = strides
	return attrs
}

// sparselyRead returns the ops of whose results every user reads the same few pixels, with their strides.
func sparselyRead(r *ir.Region) map[*ir.Op][]int {
	sparse, uses := map[*ir.Op][]int{}, r.Uses()
	readers := map[*ir.Value][][]int{}
	for _, op := range slices.Backward(r.Ops) {
		if len(op.Results) != 1 || isQuantized(op) {
			continue
		}
		all := readers[op.Result()]
		if len(all) > 0 && len(all) == uses[op.Result()] && len(slices.CompactFunc(all, slices.Equal)) == 1 && canSubsample(op) {
			sparse[op] = all[0]
		}
		switch strides := sparse[op]; {
		case strides == nil && skippedBy(op) != nil:
			readers[op.Args[0]] = append(readers[op.Args[0]], skippedBy(op))
		case strides == nil:
		case op.Code != ops.Conv:
			for _, arg := range op.Args {
				if arg.Type.SameShape(op.Result().Type) {
					readers[arg] = append(readers[arg], strides)
				}
			}
		case isPointwise(op) && skippedBy(op) == nil:
			readers[op.Args[0]] = append(readers[op.Args[0]], strides)
		}
	}
	return sparse
}

func canSubsample(op *ir.Op) bool {
	if op.Code == ops.Conv {
		_, known := ops.WindowOf(op)
		return known && slices.Max(op.Attrs.Ints("strides")) < maxFoldedPadding
	}
	def := ops.Lookup(op.Code)
	return def.Elementwise && def.Total && !slices.ContainsFunc(op.Args, func(arg *ir.Value) bool {
		isChannels := arg.Type.Rank() == 0 || !arg.Type.Unranked && arg.Type.Count().Same(arg.Type.Dim(-1))
		return !isChannels && !arg.Type.SameShape(op.Result().Type)
	})
}

// everyFew returns op's result at some strides, from those arguments that are sampled already.
func (p *peephole) everyFew(op *ir.Op, strides []int, sampled map[*ir.Value]bool) *ir.Value {
	if op.Code == ops.Conv && !sampled[op.Args[0]] {
		pads, _ := explicitPadding(op)
		longer := slices.Clone(op.Attrs.Ints("strides"))
		for axis, stride := range strides {
			longer[axis] *= stride
		}
		return p.likeWith(op, withStrides(withPadding(op.Attrs, pads), longer), op.Args[0])
	}
	args := slices.Clone(op.Args)
	for i, arg := range args {
		if op.Code != ops.Conv && !sampled[arg] && arg.Type.SameShape(op.Result().Type) {
			zeros, whole := p.Ints(make([]int, 1+len(strides))...), 1<<(1+len(strides))-1
			args[i] = p.Op(ops.StridedSlice, ir.Attrs{"begin_mask": whole, "end_mask": whole}, arg, zeros, zeros, p.Ints(append([]int{1}, strides...)...))
		}
	}
	return p.like(op, args...)
}
