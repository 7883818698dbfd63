package kernel

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/cpu/formula"
	"github.com/skerry-ml/skerry/internal/cpu/simd"
)

// An evaluation emits some of a formula's nodes for several vectors side by side, which hides the
// latency of long chains such as exp's.
type evaluation struct {
	*generator
	formula  *formula.Formula
	order    []formula.Ref
	inMemory func(formula.Ref) bool // Such a node is one float32, splatted where it is used.

	// load, if it knows a node, returns a register that holds its ith vector.
	load func(ref formula.Ref, i int) (simd.Vec, bool)
	// use is given each node's vectors: for Reduce and Output, those of the first argument.
	use func(ref formula.Ref, vectors []simd.Vec)
}

// needs returns how many registers each vector takes, and how many more all of them share.
func (e *evaluation) needs() (each, shared int) {
	for _, ref := range e.order {
		node, splats := &e.formula.Nodes[ref], 0
		for _, arg := range node.Args() {
			if e.inMemory(arg) {
				splats++
			}
		}
		if node.Kind == formula.Reduce || node.Op == simd.MulHigh {
			splats++ // A spare.
		}
		shared = max(shared, splats)
	}
	return e.formula.Live(e.order, e.inMemory), shared
}

// home returns where a node that is in memory lies.
func (g *generator) home(ref formula.Ref) simd.Mem {
	if node := &g.formula.Nodes[ref]; node.Kind == formula.Constant {
		return constantsReg.At(int(node.Index) * floatSize)
	}
	return frameUniform(ref).Plus(slotReg, floatSize)
}

func (e *evaluation) emit(width int) {
	values := make([][]simd.Vec, len(e.formula.Nodes))
	last := e.formula.LastUses(e.order)
	for _, ref := range e.order {
		node := &e.formula.Nodes[ref]
		if node.Kind == formula.Constant {
			continue
		}
		if values[ref] = e.loadAll(ref, width); values[ref] != nil {
			continue
		}
		args := node.Args()
		if node.Kind == formula.Reduce {
			args = args[:1]
		}
		var splats []simd.Vec
		var dying []formula.Ref
		for i, arg := range args {
			switch {
			case slices.Contains(args[:i], arg):
			case e.inMemory(arg):
				splats = append(splats, e.take())
				e.Splat(splats[len(splats)-1], e.home(arg), simd.Word)
				values[arg] = slices.Repeat(splats[len(splats)-1:], width)
			case last[arg] == ref:
				dying = append(dying, arg)
			}
		}
		if node.Kind == formula.Apply {
			values[ref] = e.apply(node, values, dying)
			e.use(ref, values[ref])
		} else {
			e.use(ref, values[args[0]])
			for _, arg := range dying {
				e.release(values[arg]...)
			}
		}
		e.release(splats...)
	}
}

func (e *evaluation) loadAll(ref formula.Ref, width int) (vectors []simd.Vec) {
	for i := range width {
		v, ok := e.load(ref, i)
		if !ok {
			return nil
		}
		vectors = append(vectors, v)
	}
	return vectors
}

// apply emits node for each vector, into the register of a dying argument if there is one.
func (e *evaluation) apply(node *formula.Node, values [][]simd.Vec, dying []formula.Ref) []simd.Vec {
	results := make([]simd.Vec, len(values[node.Args()[0]]))
	var spare []simd.Vec
	if node.Op == simd.MulHigh {
		spare = e.takeN(1)
		defer e.release(spare...)
	}
	for i := range results {
		var args []simd.Vec
		for _, arg := range node.Args() {
			args = append(args, values[arg][i])
		}
		for _, arg := range dying {
			e.release(values[arg][i])
		}
		results[i] = e.take()
		e.Apply(node.Op, results[i], append(args, spare...)...)
	}
	return results
}
