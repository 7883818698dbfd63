package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// lowerEinsum spells an einsum as sums, transposes and one product. One that reads or writes a
// diagonal stays, and so does one whose sizes are not yet known to agree.
func lowerEinsum(j *job) (bool, error) {
	return j.peepholes(func(p *peephole, op *ir.Op) *ir.Value {
		if op.Code != ops.Einsum {
			return nil
		}
		labels, result, known := ops.EinsumLabels(op)
		unranked := slices.ContainsFunc(op.Args, func(v *ir.Value) bool { return v.Type.Unranked })
		if !known || unranked || slices.ContainsFunc(labels, hasRepeat) || hasRepeat(result) {
			return nil
		}
		a := term{op.Args[0], labels[0]}
		if len(labels) == 1 {
			return a.summedTo(p, result).arranged(p, result)
		}
		b := term{op.Args[1], labels[1]}
		if !agree(a, b, result) {
			return nil
		}
		a, b = a.summedTo(p, slices.Concat(b.labels, result)), b.summedTo(p, slices.Concat(a.labels, result))
		if belongsOnTheRight(a, b, result) {
			a, b = b, a
		}
		return contract(p, a, b, result).arranged(p, result)
	})
}

// A term is a value with a label for each axis.
type term struct {
	value  *ir.Value
	labels []rune
}

func (t term) dim(label rune) ir.Dim { return t.value.Type.Dims[slices.Index(t.labels, label)] }

func hasRepeat(labels []rune) bool {
	return len(slices.Compact(slices.Sorted(slices.Values(labels)))) < len(labels)
}

func within(labels, others []rune) []rune {
	return slices.DeleteFunc(slices.Clone(labels), func(label rune) bool { return !slices.Contains(others, label) })
}

func without(labels, others []rune) []rune {
	return slices.DeleteFunc(slices.Clone(labels), func(label rune) bool { return slices.Contains(others, label) })
}

// agree reports whether a product would hold the shared labels to what the einsum does. It checks
// a single contracted axis itself, and broadcasts the rest, as only an ellipsis may.
func agree(a, b term, result []rune) bool {
	shared := within(a.labels, b.labels)
	contracted := without(shared, result)
	return !slices.ContainsFunc(shared, func(label rune) bool {
		return label >= 0 && !a.dim(label).Same(b.dim(label)) && !slices.Equal(contracted, []rune{label})
	})
}

// belongsOnTheRight reports whether a holds the weights, or else gives the result its last axis.
func belongsOnTheRight(a, b term, result []rune) bool {
	if (a.value.Constant == nil) != (b.value.Constant == nil) {
		return a.value.Constant != nil
	}
	return len(result) > 0 && !slices.Contains(b.labels, result[len(result)-1])
}

// summedTo returns t summed along the labels that are not needed.
func (t term) summedTo(p *peephole, needed []rune) term {
	unneeded := without(t.labels, needed)
	if len(unneeded) == 0 {
		return t
	}
	return term{p.Reduce(ops.ReduceSum, t.value, p.Ints(positionsIn(t.labels, unneeded)...), false), within(t.labels, needed)}
}

// arranged returns t's value with its axes in this order.
func (t term) arranged(p *peephole, labels []rune) *ir.Value {
	return p.transpose(t.value, positionsIn(t.labels, labels))
}

// grouped returns t's value with an axis for each group of labels. An empty group has size 1.
func (t term) grouped(p *peephole, groups ...[]rune) *ir.Value {
	return regroup(p, t.arranged(p, slices.Concat(groups...)), groups, t)
}

// singly returns a group for each label.
func singly(labels []rune) [][]rune { return slices.Collect(slices.Chunk(labels, 1)) }

// contract multiplies two terms, and sums along the labels that they share and the result lacks.
func contract(p *peephole, a, b term, result []rune) term {
	shared := within(a.labels, b.labels)
	batch, depth := within(result, shared), without(shared, result)
	rows, columns := within(result, without(a.labels, shared)), within(result, without(b.labels, shared))

	aGroups, bGroups := append(singly(batch), rows, depth), append(singly(batch), depth, columns)
	if len(batch) == 0 && len(rows) > 1 { // The leading axes of a broadcast against one matrix.
		aGroups = append(singly(rows), depth)
	}
	left, right := a.grouped(p, aGroups...), b.grouped(p, bGroups...)
	code := ops.MatMul
	if len(depth) == 0 {
		code = ops.Mul
	}
	product := p.Op(code, nil, left, right)
	if p.Err() != nil {
		return term{product, result}
	}
	labels := slices.Concat(batch, rows, columns)
	return term{regroup(p, product, singly(labels), term{product, batch}, a, b), labels}
}

// regroup reshapes x to an axis for each group. The first term that has a label gives its size.
func regroup(p *peephole, x *ir.Value, groups [][]rune, terms ...term) *ir.Value {
	owner := func(label rune) term {
		return terms[slices.IndexFunc(terms, func(t term) bool { return slices.Contains(t.labels, label) })]
	}
	dims := slices.Repeat([]ir.Dim{ir.Size(1)}, len(groups))
	for i, group := range groups {
		for _, label := range group {
			dims[i] = dims[i].Mul(owner(label).dim(label))
		}
	}
	if x.Type.SameShape(x.Type.WithDims(dims...)) {
		return x
	}
	if shape, ok := plainShape(dims); ok {
		return p.reshape(x, shape...)
	}
	sizes := make([]*ir.Value, len(groups))
	for i, group := range groups {
		if size, constant := dims[i].Int(); constant {
			sizes[i] = p.Ints(size)
			continue
		}
		sizes[i] = owner(group[0]).size(p, group[0])
		for _, label := range group[1:] {
			sizes[i] = p.Mul(sizes[i], owner(label).size(p, label))
		}
	}
	return p.Reshape(x, p.Concat(0, sizes...))
}

// size adds the size along a label, as a vector of one.
func (t term) size(p *peephole, label rune) *ir.Value {
	return p.Gather(p.ShapeOf(t.value), p.Ints(slices.Index(t.labels, label)), 0)
}
