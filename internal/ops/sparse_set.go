package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// SetOperation is (a..., b...) {layouts, set_operation, validate_indices}. Each of a and b is one
// dense tensor or the three parts of a sparse one, with a set along its last axis. The result is
// sparse, and its sets are sorted.
const SetOperation ir.Opcode = "set_operation"

// setOperations tell whether an element stays, given which sets have it.
var setOperations = map[string]func(inA, inB bool) bool{
	"a-b":          func(inA, inB bool) bool { return inA && !inB },
	"b-a":          func(inA, inB bool) bool { return inB && !inA },
	"intersection": func(inA, inB bool) bool { return inA && inB },
	"union":        func(inA, inB bool) bool { return inA || inB },
}

func setDefs() []Def {
	return onTensors(Def{
		Code: SetOperation, Args: Variadic, Infer: inferSetOperation,
		Eval: kernels{signed: combineSets[int64], unsigned: combineSets[uint64], strings: combineSets[string]}.by(0),
	})
}

// layoutParts has how many values make a tensor of each layout. Here the elements come first, and
// then a ragged tensor's row splits or a sparse one's indices and shape.
var layoutParts = map[string]int{DenseLayout: 1, RaggedLayout: 2, SparseLayout: 3}

// byLayout groups arguments into the tensors that they make. It returns nil if they do not.
func byLayout[T any](args []T, layouts []string) (tensors [][]T) {
	for _, layout := range layouts {
		count := layoutParts[layout]
		if count == 0 || count > len(args) {
			return nil
		}
		tensors, args = append(tensors, args[:count]), args[count:]
	}
	if len(args) > 0 {
		return nil
	}
	return tensors
}

// rankInLayout checks the parts of a dense or a sparse tensor, and returns its rank.
func rankInLayout(parts []*ir.Value) (ir.Dim, error) {
	if len(parts) == layoutParts[DenseLayout] {
		return rankPlus(parts[0].Type, 0), nil
	}
	indices, err := sparseType([]*ir.Value{parts[1], parts[0], parts[2]})
	return indices.Dim(1), err
}

func inferSetOperation(op *ir.Op) ([]ir.Type, error) {
	layouts := op.Attrs.Texts("layouts")
	sets := byLayout(op.Args, layouts)
	if len(sets) != 2 || slices.Contains(layouts, RaggedLayout) {
		return nil, fault.Invalid("it needs two dense or sparse tensors")
	}
	rankA, errA := rankInLayout(sets[0])
	rankB, errB := rankInLayout(sets[1])
	rank, agree := rankA.Merge(rankB)
	return sparseTypes(op.Args[0].Type.DType, rank), cmp.Or(errA, errB,
		want(agree && !exceeds(ir.Size(2), rank), "the sets must have one rank of 2 or more, not %v and %v", rankA, rankB),
		wantSameDType(sets[0][0], sets[1][0]), wantClass("the sets", op.Args[0], integerClass|stringClass),
		want(setOperations[op.Attrs.Text("set_operation")] != nil, "there is no set operation %q", op.Attrs.Text("set_operation")))
}

type setElement interface{ wideInteger | string }

// A setMember is an element of the set at a position, in the first or the second operand.
type setMember[W setElement] struct {
	set     int64
	element W
	operand int
}

func (m setMember[W]) compare(other setMember[W]) int {
	return cmp.Or(cmp.Compare(m.set, other.set), cmp.Compare(m.element, other.element))
}

// membersOf returns the members of an operand, and the shape that its sets are arranged in.
func membersOf[W setElement](c *Call, parts []Datum, operand int) (members []setMember[W], outer []int64, err error) {
	values := parts[0].(*tensor.Tensor)
	shape, position := make([]int64, len(values.Shape())), func(i int) (int64, error) { return int64(i), nil }
	mapInto(shape, values.Shape(), func(size int) int64 { return int64(size) })
	if len(parts) > 1 {
		indices := coordinatesOf(parts[1].(*tensor.Tensor))
		shape = valuesOf[int64](parts[2].(*tensor.Tensor))
		position = func(i int) (int64, error) { return indices.position(i, shape) }
		if _, err = denseCount(shape); err == nil && c.Op.Attrs.Bool("validate_indices") {
			err = indices.wantRising()
		}
	}
	for i, element := range widen[W](values) {
		at, outside := position(i)
		if err = cmp.Or(err, outside); err != nil {
			break
		}
		members = append(members, setMember[W]{at / shape[len(shape)-1], element, operand})
	}
	return members, shape[:len(shape)-1], err
}

func combineSets[W setElement](c *Call) error {
	operands, stays := byLayout(c.Args, c.Op.Attrs.Texts("layouts")), setOperations[c.Op.Attrs.Text("set_operation")]
	a, outer, errA := membersOf[W](c, operands[0], 0)
	b, outerB, errB := membersOf[W](c, operands[1], 1)
	if err := cmp.Or(errA, errB, want(slices.Equal(outer, outerB), "the sets are arranged as %v and as %v", outer, outerB)); err != nil {
		return err
	}
	all := slices.Concat(a, b)
	if err := sortFunc(c, all, setMember[W].compare); err != nil {
		return err
	}
	var kept []setMember[W]
	for first, end := 0, 0; first < len(all); first = end {
		var in [2]bool
		for ; end < len(all) && all[end].compare(all[first]) == 0; end++ {
			in[all[end].operand] = true
		}
		if stays(in[0], in[1]) {
			kept = append(kept, all[first])
		}
	}
	return putSets(c, kept, outer)
}

func putSets[W setElement](c *Call, members []setMember[W], outer []int64) error {
	indices, indicesErr := c.NewOut(0, len(members), len(outer)+1)
	values, err := c.NewOut(1, len(members))
	if err = cmp.Or(indicesErr, err); err != nil {
		return err
	}
	at, elements := coordinatesOf(indices), make([]W, len(members))
	var place, largest int64
	for i, member := range members {
		if i > 0 && member.set != members[i-1].set {
			place = 0
		}
		at.setPosition(i, member.set, outer)
		at.row(i)[len(outer)], elements[i] = place, member.element
		place++
		largest = max(largest, place)
	}
	narrow(values, elements)
	putVector(c, 2, append(slices.Clone(outer), largest))
	return nil
}
