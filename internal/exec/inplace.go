package exec

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// A scatter into a variable works in place from this many bytes on, if it changes at most this
// share of them. Otherwise a copy costs no more than leaving the island and saving the old rows.
const (
	smallestInPlace = 32 << 10
	inPlaceShare    = 4
)

// inPlace is the attribute that names the variable whose memory a scatter changes.
const inPlace = "in_place"

// An update is a scatter that could change a variable's own memory.
type update struct {
	variable string
	readers  []*ir.Op // The other ops that use the contents from before it. They all come earlier.
}

// forgetUpdates drops the attributes that text IR has brought, since only findUpdates can prove them.
func forgetUpdates(body *ir.Region) {
	for op := range body.Walk() {
		if op.Code == ops.Scatter && op.Attrs[inPlace] != nil {
			op.Attrs = maps.Clone(op.Attrs)
			delete(op.Attrs, inPlace)
		}
	}
}

// findUpdates follows each variable that body reads once and writes once from the write back to
// the read, and returns the scatters that are all that lies between.
func findUpdates(body *ir.Region) map[*ir.Op]update {
	if !slices.ContainsFunc(body.Ops, isSparseScatter) {
		return nil
	}
	users, handles := usersIn(body), map[string]int{}
	for op := range body.Walk() {
		if op.Code == ops.Variable {
			handles[op.Attrs.Text("name")]++
		}
	}
	updates := map[*ir.Op]update{}
	for _, write := range body.Ops {
		if write.Code != ops.AssignVariable || write.Args[0].From(ops.Variable) == nil {
			continue
		}
		handle, name := write.Args[0], write.Args[0].Def.Attrs.Text("name")
		chain, op := map[*ir.Op]update{}, write.Args[1].Def
		for ; op != nil && isSparseScatter(op); op = op.Args[0].Def {
			if all := users[op.Args[0]]; slices.Index(all, op) == len(all)-1 {
				chain[op] = update{name, all[:len(all)-1]}
			}
		}
		if op != nil && op.Code == ops.ReadVariable && op.Args[0] == handle && len(users[handle]) == 2 && handles[name] == 1 {
			maps.Copy(updates, chain)
		}
	}
	return updates
}

func isSparseScatter(op *ir.Op) bool {
	if op.Code != ops.Scatter || !allStatic(op.Args) || op.Args[0].Type.DType == tensor.String {
		return false
	}
	size := sizeOfShape(op.Args[0].Type.DType, op.Args[0].Type.Shape())
	return size >= smallestInPlace && scatteredBytes(op) <= size/inPlaceShare
}

// scatteredBytes returns how much of its first argument a static scatter overwrites.
func scatteredBytes(op *ir.Op) int64 {
	x, indices := op.Args[0].Type, op.Args[1].Type.Shape()
	last := len(indices) - 1
	return sizeOfShape(x.DType, slices.Concat(indices[:last], x.Shape()[indices[last]:]))
}

// usersIn lists the ops of r that use each value, in order. A nil stands for r's results.
func usersIn(r *ir.Region) map[*ir.Value][]*ir.Op {
	users := map[*ir.Value][]*ir.Op{}
	for _, op := range r.Ops {
		for _, v := range op.Operands() {
			users[v] = append(users[v], op)
		}
	}
	for _, v := range r.Results {
		users[v] = append(users[v], nil)
	}
	return users
}

// scheduleUpdate puts op on the host after its readers, if it is an update and they are all in
// static islands: any other step could return a view of the variable.
func (p partitioner) scheduleUpdate(op *ir.Op, ready stage, stageOf map[*ir.Op]stage) (stage, bool) {
	u, ok := p.updates[op]
	for _, reader := range u.readers {
		ready, ok = max(ready, stageOf[reader]), ok && stageOf[reader].place() == inStaticIsland
	}
	if ok {
		op.Attrs, p.reasons[op] = maps.Clone(op.Attrs), "it changes a few rows of a variable in place"
		op.Attrs[inPlace] = u.variable
	}
	return ready.next(onHost), ok
}

// An inPlaceAction scatters into a variable, and saves what it overwrites in case the run fails.
type inPlaceAction struct{ variable string }

func (a inPlaceAction) bind(s *step, f *frame) func(*Workspace) error {
	var x, indices, updates tensor.Tensor // Bind wants the same tensors in each run.
	runtime, saved := &hostCall{}, scatteredBytes(s.op)
	scatter := ops.Bind(runtime, s.op, []*tensor.Tensor{&x, &indices, &updates}, []*tensor.Tensor{&x})
	arg := func(i int) *tensor.Tensor { return f.slots[s.args[i]].(*tensor.Tensor) }
	return func(w *Workspace) error {
		own, err := w.transaction.own(a.variable, arg(0))
		if err == nil {
			err = w.reserve(saved)
		}
		if err != nil {
			return s.op.Blame(err)
		}
		runtime.workspace, x, indices, updates = w, *own, *arg(1), *arg(2)
		defer func() { x, indices, updates = tensor.Tensor{}, tensor.Tensor{}, tensor.Tensor{} }()
		if err := ops.EachScatteredInto(s.op, own, &indices, w.transaction.save); err != nil {
			return s.op.Blame(err)
		}
		f.slots[s.results[0]] = own
		return s.op.Blame(scatter())
	}
}
