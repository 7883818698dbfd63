package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
)

// The ops that reorder elements by amounts which are data.
const (
	// Roll is (x, shifts, axes): x with its entries moved on, and round, along each of the axes.
	Roll ir.Opcode = "roll"
	// ReverseSequence is (x, lengths) {batch_dim, seq_dim}: for each entry along one axis, x with
	// that many of its first entries along another turned round.
	ReverseSequence ir.Opcode = "reverse_sequence"
)

func rollDefs() []Def {
	return onTensors(
		Def{Code: Roll, Args: 3, Infer: inferRoll, Follow: followMoved(isFirst), Eval: evalRoll, Grad: rollGrad},
		Def{Code: ReverseSequence, Args: 2, Infer: inferReverseSequence, Eval: evalReverseSequence, Grad: undoGrad},
	)
}

func inferRoll(op *ir.Op) ([]ir.Type, error) {
	x, shifts, axes := op.Args[0], op.Args[1], op.Args[2]
	_, paired := shifts.Type.Count().Merge(axes.Type.Count())
	return []ir.Type{x.Type}, cmp.Or(wantMinRank("the input", x, 1), wantInts("the shifts", shifts), wantInts("the axes", axes),
		want(paired, "the shifts %v and the axes %v must be as many", shifts.Type, axes.Type))
}

func evalRoll(c *Call) error {
	shape := c.In(0).Shape()
	shifts := make([]int, len(shape))
	for i, axis := range IntsOf(c.In(2)) {
		axis, err := resolveAxis(axis, len(shape))
		if err != nil {
			return err
		}
		size := max(shape[axis], 1)
		shifts[axis] = (shifts[axis] + int(int64At(c.In(1), i)%int64(size)) + size) % size
	}
	if c.In(0).Len() == 0 { // It can have any number of parts.
		return nil
	}
	return roll(c, viewOf(c.Out(0)), viewOf(c.In(0)), shifts, 0)
}

// roll swaps the two parts of each axis from the given one on.
func roll(c *Call, to, from view, shifts []int, axis int) error {
	if axis == len(shifts) {
		to.set(from)
		return c.tick(workPerAxis * len(shifts))
	}
	shift, rest := shifts[axis], to.shape[axis]-shifts[axis]
	if err := roll(c, to.slice(axis, shift, 1, rest), from.slice(axis, 0, 1, rest), shifts, axis+1); err != nil || shift == 0 {
		return err
	}
	return roll(c, to.slice(axis, 0, 1, shift), from.slice(axis, rest, 1, shift), shifts, axis+1)
}

func inferReverseSequence(op *ir.Op) ([]ir.Type, error) {
	x, lengths, batch, sequence := op.Args[0], op.Args[1], op.Attrs.Int("batch_dim"), op.Attrs.Int("seq_dim")
	return []ir.Type{x.Type}, cmp.Or(
		want(batch != sequence && min(batch, sequence) >= 0, "batch_dim %d and seq_dim %d must differ, and not be negative", batch, sequence),
		want(x.Type.Unranked || max(batch, sequence) < x.Type.Rank(), "%v has no axis %d", x.Type, max(batch, sequence)),
		wantClass("the lengths", lengths, integerClass), wantShape("the lengths", lengths, x.Type.Dim(batch)),
	)
}

func evalReverseSequence(c *Call) error {
	from, to, batch, sequence := viewOf(c.In(0)), viewOf(c.Out(0)), c.Op.Attrs.Int("batch_dim"), c.Op.Attrs.Int("seq_dim")
	copyAll(to.of, from.of)
	for i, length := range IntsOf(c.In(1)) {
		if length < 0 || length > from.shape[sequence] {
			return fault.Invalid("the length %d is out of range for sequences of %d", length, from.shape[sequence])
		}
		to.slice(batch, i, 1, 1).slice(sequence, 0, 1, length).set(from.slice(batch, i, 1, 1).slice(sequence, length-1, -1, length))
		if err := c.tick(workPerAxis * len(from.shape)); err != nil {
			return err
		}
	}
	return nil
}
