package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// denseLists turns each list of a fixed length, whose items all have one static shape, into a
// tensor with a row for each item. A device updates that in place.
func denseLists(j *job) (bool, error) {
	return j.eachBody(func(body *ir.Region) (bool, error) {
		families := listFamilies{}
		families.survey(body, false)
		families.exclude(body.Params, body.Results)
		dense := map[*ir.Op]ir.Type{}
		for op := range body.Walk() {
			if lists := listsAmong(op.Args, op.Results); len(lists) > 0 && len(op.Regions) == 0 && families.of(lists[0]).canBeDense() {
				dense[op] = families.of(lists[0]).stacked()
			}
		}
		for v := range families {
			if f := families.of(v); f.canBeDense() {
				v.Type = f.stacked()
			}
		}
		return ops.Rewrite(body, func(b *ops.Builder, op *ir.Op) []*ir.Value {
			if stacked, ok := dense[op]; ok {
				return []*ir.Value{onRows(b, op, stacked)}
			}
			return nil
		})
	})
}

// onRows does to a tensor of type stacked what op does to a list.
func onRows(b *ops.Builder, op *ir.Op, stacked ir.Type) *ir.Value {
	switch op.Code {
	case ops.ListNew:
		return b.Broadcast(b.Zero(stacked.DType), b.Ints(stacked.Shape()...))
	case ops.ListSet:
		return b.PutRow(op.Args[0], op.Args[1], op.Args[2])
	case ops.ListGet:
		return b.Gather(op.Args[0], b.Reshape(op.Args[2], b.Ints()), 0)
	case ops.ListGather:
		return b.Gather(op.Args[0], b.Flatten(op.Args[2]), 0)
	case ops.ListLength:
		return b.Tensor(tensor.Scalar(int32(stacked.Shape()[0])))
	}
	return op.Args[0] // It is made from rows, or stacked.
}

// A listFamily is the lists that flow into each other, through updates, branches and loops. They
// become dense together or not at all.
type listFamily struct {
	mergedInto *listFamily
	item       ir.Type
	length     ir.Dim
	hasRoom    bool // One of them may become longer than it was made.
	grows      bool // An update would take that room.
	irregular  bool
}

func (f *listFamily) stacked() ir.Type { return ops.RowsOf(f.item, f.length) }

func (f *listFamily) canBeDense() bool {
	count := countOf(f.stacked())
	return !f.irregular && (!f.grows || !f.hasRoom) && 0 < count && count <= limits.FoldedElements && f.item.DType != tensor.String
}

// learn adds what one op says of the items and the length, which is no use unless it is certain.
func (f *listFamily) learn(item ir.Type, length ir.Dim, certain bool) {
	var itemsAgree, lengthsAgree bool
	f.item, itemsAgree = f.item.Merge(item)
	f.length, lengthsAgree = f.length.Merge(length)
	f.irregular = f.irregular || !itemsAgree || !lengthsAgree || !certain
}

func (f *listFamily) learnShape(shape *ir.Value) {
	item, _ := ops.ItemType(f.item.DType, shape)
	_, known := ops.KnownInts(shape)
	f.learn(item, ir.Unknown, known)
}

type listFamilies map[*ir.Value]*listFamily

func (all listFamilies) of(v *ir.Value) *listFamily {
	if all[v] == nil {
		all[v] = &listFamily{item: ir.Unranked(v.Type.DType), length: ir.Unknown}
	}
	f := all[v]
	for ; f.mergedInto != nil; f = f.mergedInto {
		if further := f.mergedInto.mergedInto; further != nil {
			f.mergedInto = further
		}
	}
	return f
}

func (all listFamilies) join(lists ...*ir.Value) {
	f := all.of(lists[0])
	for _, list := range lists[1:] {
		if g := all.of(list); g != f {
			f.learn(g.item, g.length, !g.irregular)
			f.hasRoom, f.grows, g.mergedInto = f.hasRoom || g.hasRoom, f.grows || g.grows, f
		}
	}
}

func (all listFamilies) exclude(values ...[]*ir.Value) {
	for _, list := range listsAmong(values...) {
		all.of(list).irregular = true
	}
}

func isList(v *ir.Value) bool { return v.Type.Kind == ir.List }

func listsAmong(values ...[]*ir.Value) []*ir.Value {
	return slices.DeleteFunc(slices.Concat(values...), func(v *ir.Value) bool { return !isList(v) })
}

// survey gathers what the ops of r do with lists. In a loop on the host each update would copy a
// whole tensor, so there a list is better.
func (all listFamilies) survey(r *ir.Region, inHostLoop bool) {
	for _, op := range r.Ops {
		switch op.Code {
		case ops.While:
			condition, body := op.Regions[0], op.Regions[1]
			all.survey(condition, inHostLoop)
			all.survey(body, !couldCompile(op))
			all.joinSlots(op.Results, op.Args, condition.Params, body.Params, body.Results)
		case ops.If, ops.Case:
			for _, branch := range op.Regions {
				all.survey(branch, inHostLoop)
				all.joinSlots(op.Results, branch.Results)
			}
		default:
			all.note(op, inHostLoop)
		}
	}
}

// couldCompile reports whether a loop has no effects, and only lists and static numbers as values.
func couldCompile(loop *ir.Op) bool {
	for v := range loop.Regions[1].Values() {
		if !isList(v) && !v.Type.IsStatic() || v.Type.DType == tensor.String {
			return false
		}
	}
	return ops.EffectOf(loop) == ops.Pure
}

func (all listFamilies) joinSlots(results []*ir.Value, counterparts ...[]*ir.Value) {
	for i, result := range results {
		for _, values := range counterparts {
			if isList(result) {
				all.join(result, values[i])
			}
		}
	}
}

func (all listFamilies) note(op *ir.Op, inHostLoop bool) {
	lists := listsAmong(op.Args, op.Results)
	if len(lists) == 0 {
		return
	}
	all.join(lists...)
	switch f := all.of(lists[0]); op.Code {
	case ops.ListNew:
		length := dimOf(op.Args[1])
		f.learnShape(op.Args[0])
		f.learn(f.item, length, length.IsConstant())
		f.hasRoom = f.hasRoom || dimOf(op.Args[2]) != length
	case ops.ListFromRows:
		f.learnShape(op.Args[1])
		x := op.Args[0].Type
		f.learn(ops.RowOf(x), x.Dim(0), x.IsStatic())
		f.hasRoom = true
	case ops.ListSet:
		item := op.Args[2].Type
		f.learn(item, ir.Unknown, item.IsStatic() && item.Quant == nil && !inHostLoop)
		f.grows = f.grows || op.Attrs.Bool("grows")
	case ops.ListGet, ops.ListGather:
		f.learnShape(op.Args[1])
	case ops.ListStack:
		f.learnShape(op.Args[1])
		f.learn(f.item, ops.StatedLength(op), true)
	case ops.ListLength:
	default:
		f.irregular = true
	}
}
