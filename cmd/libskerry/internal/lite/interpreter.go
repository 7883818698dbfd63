package lite

import (
	"context"
	"sync"
	"unsafe"

	"github.com/skerry-ml/skerry/cmd/libskerry/internal/abi"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/limits"
)

// An Interpreter has tensors and state of its own. Its methods take an entry by its place in the directory.
type Interpreter struct {
	model     *Model
	heap      abi.Heap
	reporter  unsafe.Pointer
	state     *exec.State
	runners   map[*subgraph]*runner
	pool      *abi.Pool
	directory *abi.Directory

	mu      sync.Mutex
	threads int
	ctx     context.Context // Invocations share it until one is cancelled, so that they allocate none.
	cancel  context.CancelFunc
}

// NewInterpreter returns an interpreter whose tensors lie in heap, and point to reporter.
func (m *Model) NewInterpreter(heap abi.Heap, reporter unsafe.Pointer) *Interpreter {
	in := &Interpreter{
		model: m, heap: heap, reporter: reporter, state: m.engine.NewState(),
		runners: map[*subgraph]*runner{}, pool: abi.NewPool(heap),
	}
	entries := make([]abi.Entry, len(m.entries))
	for i, e := range m.entries {
		if in.runners[e.subgraph] == nil {
			in.runners[e.subgraph] = newRunner(in, e.subgraph)
		}
		r := in.runners[e.subgraph]
		entries[i] = abi.Entry{Key: in.pool.Text(e.key), Inputs: in.listPorts(r, e.inputs), Outputs: in.listPorts(r, e.outputs)}
	}
	variables := abi.Convert[int32](in.runner(abi.OwnEntry).variables)
	in.directory = abi.Keep(in.pool, abi.Directory{
		SignatureCount: int32(len(entries) - abi.FirstSignature), Entries: abi.Keep(in.pool, entries...),
		VariableCount: int32(len(variables)), Variables: abi.Keep(in.pool, variables...),
	})
	m.retain()
	return in
}

func (in *Interpreter) listPorts(r *runner, ports []schema.NamedTensor) abi.Ports {
	indices, keys, tensors := make([]int32, len(ports)), make([]*byte, len(ports)), make([]*abi.Tensor, len(ports))
	for i, port := range ports {
		indices[i], keys[i], tensors[i] = int32(port.Tensor), in.pool.Text(port.Key), r.slot(port.Tensor).Tensor
	}
	return abi.Ports{
		Count: int32(len(ports)), Indices: abi.Keep(in.pool, indices...), Keys: abi.Keep(in.pool, keys...), Tensors: abi.Keep(in.pool, tensors...),
	}
}

func (in *Interpreter) runner(entry int) *runner { return in.runners[in.model.entries[entry].subgraph] }

// Directory returns what C finds the tensors by. It lasts as long as the interpreter.
func (in *Interpreter) Directory() *abi.Directory { return in.directory }

// SetThreads caps the threads of an invocation. As in LiteRT, 0 means one, and -1 leaves it open.
func (in *Interpreter) SetThreads(n int) {
	in.mu.Lock()
	defer in.mu.Unlock()
	in.threads, in.ctx = max(n, 1), nil
	if n < 0 {
		in.threads = 0
	}
}

// Resize gives an input a new shape. The interpreter's own take any, and a signature's only the sizes that are free.
func (in *Interpreter) Resize(entry, input int, dims []int32) error {
	if len(dims) > limits.Rank {
		return limits.TooManyAxes(len(dims))
	}
	return in.runner(entry).resize(in.model.entries[entry].inputs[input].Tensor, abi.Convert[int](dims), entry != abi.OwnEntry)
}

// Allocate compiles an entry for the shapes of its inputs, and gives its tensors their memory.
func (in *Interpreter) Allocate(entry int) error { return in.runner(entry).allocate() }

// Invoke computes an entry's outputs from its inputs.
func (in *Interpreter) Invoke(entry int) error { return in.runner(entry).invoke(in.context()) }

func (in *Interpreter) context() context.Context {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.ctx == nil || in.ctx.Err() != nil {
		ctx := context.Background()
		if in.threads > 0 {
			ctx = exec.WithThreads(ctx, in.threads)
		}
		in.ctx, in.cancel = context.WithCancel(ctx)
	}
	return in.ctx
}

// Cancel ends the invocations that are under way, and no later ones.
func (in *Interpreter) Cancel() {
	in.mu.Lock()
	defer in.mu.Unlock()
	if in.cancel != nil {
		in.cancel()
	}
}

// Tensor returns the first subgraph's tensor of that index, or nil if there is none.
func (in *Interpreter) Tensor(index int) (*abi.Tensor, error) {
	return in.runner(abi.OwnEntry).expose(index)
}

// Lend makes memory of the program's hold an input or an output.
func (in *Interpreter) Lend(index int, memory []byte) error {
	return in.runner(abi.OwnEntry).lend(index, memory)
}

// ResetVariables returns a .tflite file's variable tensors to their first values; as in LiteRT, its
// resource variables stay. Other formats have only the latter, so all their state is reset.
func (in *Interpreter) ResetVariables() error {
	if in.model.engine.Source().Format() != "tflite" {
		in.state.Reset()
		return nil
	}
	r := in.runner(abi.OwnEntry)
	r.mu.Lock()
	defer r.mu.Unlock()
	return r.resetVariables()
}

// NewWarnings returns the fallbacks that the model has taken and not told of yet, or nil.
func (in *Interpreter) NewWarnings() error { return in.model.newWarnings() }

// Close frees the tensors and the state, and releases the model.
func (in *Interpreter) Close() error {
	for _, r := range in.runners {
		r.free()
	}
	in.pool.Free()
	in.state.Reset() // Or it would count against the model's limit until it is collected.
	return in.model.Release()
}
