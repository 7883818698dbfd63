package cpu

import (
	"context"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// reference lowers an op with no kernel to its reference evaluation, on tensors in the arena.
func (l *lowering) reference(op *ir.Op) {
	job := &referenceJob{op: op, number: len(l.references), args: make([]view, len(op.Args))}
	var used []view
	for i, arg := range op.Args {
		if arg.Constant != nil {
			arg.Constant.Tensor() // A deferred one is computed now, while time and memory are watched.
			continue
		}
		v := l.view(arg)
		if !l.isArgument(arg) && (v.buffer.base != 0 || !v.isDense()) {
			v = l.clone(v)
		}
		job.args[i], used = v, append(used, v)
	}
	for _, result := range op.Results {
		job.results = append(job.results, l.allocateFor(result))
	}
	l.bind(op.Results, job.results)
	l.references = append(l.references, job)
	l.add(step{kernel: "reference " + string(op.Code), job: job, units: 1}, slices.Concat(used, job.results)...)
}

// isArgument reports whether v is a parameter of the island, whose tensor can be used as it comes.
func (l *lowering) isArgument(v *ir.Value) bool { return v.Def == nil && l.views[v].buffer.base != 0 }

type referenceJob struct {
	op            *ir.Op
	number        int
	args, results []view // A constant has none.
}

// A boundCall is a referenceJob in one runner.
type boundCall struct {
	args     []*tensor.Tensor
	evaluate func() error
}

func (j *referenceJob) bind(w *worker) boundCall {
	inArena := func(v *view, of *ir.Value) *tensor.Tensor {
		return tensor.FromBytes(of.Type.DType, w.bytes(v, 0, v.count()*v.size), v.shape...)
	}
	args, results := make([]*tensor.Tensor, len(j.args)), make([]*tensor.Tensor, len(j.results))
	for i, arg := range j.op.Args {
		switch {
		case arg.Constant != nil:
			args[i] = arg.Constant.Tensor()
		case j.args[i].buffer.base == 0:
			args[i] = inArena(&j.args[i], arg)
		default:
			args[i] = new(tensor.Tensor)
		}
	}
	for i, result := range j.op.Results {
		results[i] = inArena(&j.results[i], result)
	}
	return boundCall{args, ops.Bind(islandRuntime{runner: w.runner}, j.op, args, results)}
}

func (j *referenceJob) do(w *worker, _, _ int) error {
	if err := w.ctx.Err(); err != nil {
		return err
	}
	call := &w.calls[j.number]
	j.lend(call, func(argument int) tensor.Tensor { return *w.args[argument] })
	defer j.lend(call, func(int) tensor.Tensor { return tensor.Tensor{} })
	return call.evaluate()
}

// lend sets those of the call's arguments that are the island's own.
func (j *referenceJob) lend(call *boundCall, argument func(int) tensor.Tensor) {
	for i := range j.args {
		if b := j.args[i].buffer; b != nil && b.base != 0 {
			*call.args[i] = argument(b.base - 1)
		}
	}
}

// islandRuntime is as much of a runtime as a pure op without regions can use.
type islandRuntime struct {
	ops.Runtime
	runner *runner
}

func (r islandRuntime) Budget() ops.Budget       { return r.runner.budget }
func (r islandRuntime) Context() context.Context { return r.runner.ctx }

func (islandRuntime) Allocate(dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	t := tensor.Zeros(dtype, shape...)
	return t, t.Err()
}
