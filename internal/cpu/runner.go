package cpu

import (
	"cmp"
	"context"
	"time"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/cpu/pool"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/tensor"
)

// A runner is an executable with an arena.
type runner struct {
	*executable
	addresses []unsafe.Pointer // Of each base.
	calls     []boundCall
	workers   []*worker // One for each member of the team.
	team      *pool.Team
	threads   int

	// During a run.
	ctx       context.Context
	budget    ops.Budget
	args      []*tensor.Tensor
	step      *step
	tasks     int
	round     uint64 // It counts the steps that have run.
	isOddTrip bool   // Of the loop that went round last.
}

// A worker is one thread's part of a runner.
type worker struct {
	kernel.Frame
	*runner
	scratch []byte
	windows [longestChain]int // Where each one's buffer would start, from the start of scratch.
	held    heldBand
	paces   uint8
	touched byte // It keeps reads that only warm the cache from being compiled away.
}

func (r *runner) Run(run *exec.Run, args, results []*tensor.Tensor) error {
	outside := r.addresses[1:][:len(args)+len(results)]
	r.ctx, r.budget, r.args, r.isOddTrip = run.Context, run.Budget, args, false
	defer func() {
		r.ctx, r.args = nil, nil
		clear(outside)
		for _, w := range r.workers {
			w.Forget()
		}
	}()
	if err := cmp.Or(r.point(0, args), r.point(len(args), results)); err != nil {
		return err
	}
	if r.parallel {
		r.formTeam(run.Threads)
		defer r.returnScratch(r.borrowScratch())
		r.team.Begin()
		defer r.team.End()
	}
	return r.runSteps(run.Profile)
}

// point makes tensors stand for the outside buffers from first on.
func (r *runner) point(first int, tensors []*tensor.Tensor) error {
	for i, t := range tensors {
		b, bytes := r.outside[first+i], t.Bytes()
		if err := b.checkSize(len(bytes)); err != nil {
			return err
		}
		r.addresses[b.base] = unsafe.Pointer(unsafe.SliceData(bytes))
	}
	return nil
}

func (r *runner) formTeam(threads int) {
	if r.solitary {
		threads = 1
	}
	if r.team != nil && r.threads == threads {
		return
	}
	r.team, r.threads = pool.NewTeam(threads), threads
	for len(r.workers) < r.team.Capacity() {
		r.workers = append(r.workers, &worker{runner: r})
	}
}

// borrowScratch shares one block out among all workers but the first, for this run.
func (r *runner) borrowScratch() []byte {
	helpers, each := r.workers[1:r.team.Capacity()], intmath.CeilDiv(r.scratchSize, cacheLine)*cacheLine
	block := r.lender.take(len(helpers) * each)
	for i, w := range helpers {
		w.scratch = block[i*each:][:each:each]
	}
	return block
}

func (r *runner) returnScratch(block []byte) {
	for _, w := range r.workers[1:] {
		w.scratch = nil // Or an idle runner would keep a block that the store has outgrown.
	}
	r.lender.put(block)
}

func (r *runner) runSteps(profile func(exec.StepTiming)) error {
	for next := 0; next < len(r.steps); {
		s := &r.steps[next]
		next++
		if s.jump != nil {
			if err := r.ctx.Err(); err != nil {
				return err
			}
			target := s.jump.target(r.workers[0])
			next, r.isOddTrip = target, r.isOddTrip != (target < next)
			continue
		}
		var start time.Time
		if profile != nil {
			start = platform.Now()
		}
		if err := r.runStep(s); err != nil {
			return s.blame(err)
		}
		if profile != nil {
			profile(s.timing(platform.Since(start)))
		}
	}
	return nil
}

func (r *runner) runStep(s *step) error {
	r.round++
	if !s.isParallel() {
		if s.cost > longestTask && r.ctx.Err() != nil {
			return r.ctx.Err()
		}
		return s.job.do(r.workers[0], 0, s.units)
	}
	r.step, r.tasks = s, s.tasks(r.team.Recruit())
	return r.team.Run(r, r.tasks)
}

// Do does one task of the current step.
func (r *runner) Do(member, task int) error {
	if err := r.ctx.Err(); err != nil {
		return err
	}
	units := int64(r.step.units)
	return r.step.job.do(r.workers[member], int(units*int64(task)/int64(r.tasks)), int(units*int64(task+1)/int64(r.tasks)))
}

// pace comes before each call of a kernel, and notices cancellation where a task has very many.
func (w *worker) pace() error {
	if w.paces++; w.paces%32 != 0 {
		return nil
	}
	return w.ctx.Err()
}

// at returns the address of the element that lies offset bytes from v's first.
func (w *worker) at(v *view, offset int) unsafe.Pointer {
	base, offset := w.origin(v, offset)
	return unsafe.Add(base, offset)
}

// origin is at in two parts, for an element that may lie outside its window.
func (w *worker) origin(v *view, offset int) (unsafe.Pointer, int) {
	b := v.buffer
	if b.window != 0 {
		return unsafe.Pointer(unsafe.SliceData(w.scratch)), w.windows[b.window] + v.offset + offset
	}
	return w.addresses[b.base], b.offset + v.offset + offset
}

func (w *worker) bytes(v *view, offset, count int) []byte {
	return unsafe.Slice((*byte)(w.at(v, offset)), count)
}

// matrix returns the rest of one of the matrices in v, which are its last two axes.
func (w *worker) matrix(v *view, outer, row, column int) kernel.Matrix {
	rows := len(v.strides) - 2
	offset := v.offsetOf(outer, rows) + row*v.strides[rows] + column*v.strides[rows+1]
	return kernel.Matrix{At: w.at(v, offset), Stride: v.strides[rows]}
}
