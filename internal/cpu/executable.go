package cpu

import (
	"fmt"
	"runtime"
	"slices"
	"time"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/pool"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
)

// An executable is a compiled island.
type executable struct {
	steps       []step
	arenaSize   int
	scratchSize int           // Each worker has as much. The first one's comes after the arena.
	lender      *scratchStore // Of the other workers' scratch.
	outside     []*buffer     // The arguments, the results and then the constants. Their bases follow the arena's.
	constants   []loaded
	references  []*referenceJob
	parallel    bool // Some step is worth sharing among threads.
	solitary    bool // Its scratch is too large to lend to other threads.
}

// A job is work in units that may be done in any order, and at the same time.
type job interface {
	do(w *worker, from, to int) error
}

// A step is a job or a jump.
type step struct {
	job     job
	units   int
	jump    *jump
	cost    time.Duration // On one core, roughly.
	views   []view        // All that it touches.
	scratch int           // The bytes that it needs of its worker's own.

	kernel       string
	ops          []*ir.Op // The last one gives its result.
	flops, bytes int64
}

const (
	// Handing work to a thread that is spinning costs well under a microsecond.
	smallestTask = 2 * time.Microsecond
	// Generated code cannot be preempted, and cancellation is noticed between tasks.
	longestTask = 100 * time.Microsecond
	// Where one unit would take far longer than a task, these keep each of its calls to about a millisecond.
	mostProducts, mostVectorOps, mostStreamed = 64 << 20, 256 << 10, 8 << 20
	// More than one task each evens out threads that run at different speeds.
	tasksPerThread = 8
	// A team counts its tasks in 32 bits.
	mostTasks = 1 << 24
)

func (s *step) isParallel() bool { return s.units > 1 && s.cost >= 2*smallestTask }

// tasks returns into how many parts to cut s for so many threads.
func (s *step) tasks(threads int) int {
	tasks := int(min(s.cost/longestTask, mostTasks)) + 1
	if threads > 1 {
		tasks = intmath.CeilDiv(max(tasks, int(min(time.Duration(tasksPerThread*threads), s.cost/smallestTask))), threads) * threads
	}
	return min(tasks, s.units)
}

func (s *step) blame(err error) error {
	if len(s.ops) == 0 {
		return err
	}
	return s.ops[0].Blame(err)
}

func (s *step) timing(elapsed time.Duration) exec.StepTiming {
	timing := exec.StepTiming{Kernel: s.kernel, Flops: s.flops, Bytes: s.bytes, Elapsed: elapsed}
	for _, op := range s.ops {
		if op.Source != "" && !slices.Contains(timing.Sources, op.Source) {
			timing.Sources = append(timing.Sources, op.Source)
		}
	}
	if last := len(s.ops) - 1; last >= 0 && len(s.ops[last].Results) > 0 {
		timing.Kernel += " " + s.ops[last].Result().Type.String()
	}
	return timing
}

// link lays the arena out and loads the constants, which is where a model's loading time goes.
func (l *lowering) link() (exec.Executable, error) {
	if l.failure != nil {
		return nil, l.failure
	}
	l.arenaSize = layOut(l.buffers)
	for _, s := range l.steps {
		l.parallel, l.scratchSize = l.parallel || s.isParallel(), max(l.scratchSize, s.scratch)
	}
	l.solitary = l.scratchSize > max(mostLent, 2*lastCacheShare*l.cacheBytes)
	l.constants = make([]loaded, len(l.loaders))
	team := pool.NewTeam(runtime.GOMAXPROCS(0))
	team.Begin()
	defer team.End()
	if l.packs > 1 {
		team.Recruit()
	}
	if err := team.Run(&loading{l}, len(l.loaders)); err != nil {
		return nil, fmt.Errorf("load the weights: %w", err)
	}
	return l.executable, nil
}

type loading struct{ *lowering }

func (l *loading) Do(_, i int) (err error) {
	if err = l.ctx.Err(); err != nil {
		return err
	}
	if l.constants[i], err = l.loaders[i](); err != nil {
		return err
	}
	return l.bufferOfConstant(i).checkSize(len(l.constants[i].bytes))
}

func (e *executable) bufferOfConstant(i int) *buffer {
	return e.outside[len(e.outside)-len(e.constants)+i]
}

func (e *executable) ArenaSize() int { return memory.Sum(e.arenaSize, e.scratchSize) }

func (e *executable) Bind(arena []byte) exec.Runner {
	r := &runner{executable: e, addresses: make([]unsafe.Pointer, 1+len(e.outside))}
	r.addresses[0] = unsafe.Pointer(unsafe.SliceData(arena))
	for i, constant := range e.constants {
		r.addresses[e.bufferOfConstant(i).base] = unsafe.Pointer(unsafe.SliceData(constant.bytes))
	}
	r.workers = []*worker{{runner: r, scratch: arena[e.arenaSize:e.ArenaSize():len(arena)]}}
	for _, job := range e.references {
		r.calls = append(r.calls, job.bind(r.workers[0]))
	}
	return r
}
