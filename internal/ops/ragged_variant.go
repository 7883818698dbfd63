package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/packed"
	"github.com/skerry-ml/skerry/tensor"
)

// TensorFlow wraps ragged tensors in variants to pass them through lists and loops. Here a wrapped
// one is a string, so all the ops that move strings move it. Its bytes never leave a run.
const (
	// WrapRagged is (ragged...) {batched_input}: one string, or one for each row. It may have no levels.
	WrapRagged ir.Opcode = "wrap_ragged"
	// UnwrapRagged is (strings) {levels, types}: the ragged tensor of them all, whose splits and
	// values have those two dtypes. Each axis of the strings is one of its levels, unless it has none.
	UnwrapRagged ir.Opcode = "unwrap_ragged"
)

func raggedVariantDefs() []Def {
	return onTensors(
		Def{Code: WrapRagged, Args: Variadic, Infer: inferWrapRagged, Eval: evalWrapRagged},
		Def{Code: UnwrapRagged, Args: 1, Infer: inferUnwrapRagged, Eval: evalUnwrapRagged},
	)
}

// wrap writes lists of counts, each after its length: the values' dtype and number of levels, their
// shape, and each level. Then come the elements.
func wrap(levels []rowSplits, shape []int, values *tensor.Tensor, first int) string {
	header := appendCounts(appendCounts(nil, []int{int(values.DType()), len(levels)}), shape)
	for _, level := range levels {
		header = appendCounts(header, level)
	}
	elements := tensor.Zeros(values.DType(), shape...)
	copyRun(elements, 0, values, first, elements.Len())
	return string(header) + packed.RowsOf(elements, elements.Len()).Pack(0)
}

func appendCounts[N int | int64](buffer []byte, counts []N) []byte {
	buffer = packed.AppendCount(buffer, len(counts))
	for _, count := range counts {
		buffer = packed.AppendCount(buffer, int(count))
	}
	return buffer
}

// cutCounts returns nil if s does not begin with a list.
func cutCounts[N int | int64](s string) (counts []N, rest string) {
	length, rest, ok := packed.CutCount(s)
	if !ok || length > len(rest) {
		return nil, ""
	}
	counts = make([]N, length)
	for i := range counts {
		var count int
		if count, rest, ok = packed.CutCount(rest); !ok {
			return nil, ""
		}
		counts[i] = N(count)
	}
	return counts, rest
}

func unwrap(s string, dtype tensor.DType, levels int) (ragged, error) {
	mismatch := func() (ragged, error) {
		return ragged{}, fault.Invalid("a variant does not hold a ragged tensor of %v with %d levels of rows", dtype, levels)
	}
	header, s := cutCounts[int](s)
	shape, s := cutCounts[int](s)
	count, known := ir.Product(ir.Sizes(shape...)).Int()
	if !slices.Equal(header, []int{int(dtype), levels}) || !known || count > len(s)+1 || len(shape) < min(levels, 1) {
		return mismatch()
	}
	var parts []Datum
	for range levels {
		var splits []int64
		splits, s = cutCounts[int64](s)
		parts = append(parts, tensor.Of(splits))
	}
	values := tensor.Zeros(dtype, shape...)
	if values.Err() != nil || !packed.RowsOf(values, count).Unpack(0, s) {
		return mismatch()
	}
	return raggedOf(append(parts, values))
}

func inferWrapRagged(op *ir.Op) ([]ir.Type, error) {
	if err := wantRagged(op.Args, 0); err != nil || !op.Attrs.Bool("batched_input") {
		return []ir.Type{ir.Static(tensor.String)}, err
	}
	rows := op.Args[0].Type.Dim(0)
	if len(op.Args) > 1 {
		rows = minus(rows, ir.Size(1))
	}
	return []ir.Type{ir.Shaped(tensor.String, rows)}, wantMinRank("the values", op.Args[0], 1)
}

func evalWrapRagged(c *Call) error {
	if err := c.reserveText(len(c.Args)-1, 4); err != nil {
		return err
	}
	r, err := raggedOf(c.Args)
	if err != nil {
		return err
	}
	out := valuesOf[string](c.Out(0))
	if !c.Op.Attrs.Bool("batched_input") {
		out[0] = wrap(r.levels, r.values.Shape(), r.values, 0)
		return nil
	}
	axes := len(r.levels) + len(r.values.Shape()) // The header of each string has them all.
	if err := c.reserve(32 * float64(axes) * float64(len(out))); err != nil {
		return err
	}
	for row := range out {
		levels, shape := emptyLevels(len(r.levels)), r.innerShape()
		first, count := r.appendRows(levels, row, row+1)
		if len(levels) > 0 {
			levels, shape = levels[1:], append([]int{count}, shape...)
		}
		out[row] = wrap(levels, shape, r.values, first*intmath.Product(r.innerShape()))
		if err := c.tick(workPerAxis * axes); err != nil {
			return err
		}
	}
	return nil
}

func inferUnwrapRagged(op *ir.Op) ([]ir.Type, error) {
	levels, types := op.Attrs.Int("levels"), op.Attrs.Types("types")
	if levels < 0 || levels > limits.Rank || len(types) != 2 || types[1].DType == 0 {
		return nil, fault.Invalid("it needs a number of levels and two types as attributes")
	}
	return raggedTypes(levels, types[0].DType, ir.Unranked(types[1].DType)), cmp.Or(
		wantStrings("the variants", op.Args[0]), wantSplitsDType(types[0].DType),
		want(levels == 0 || op.Args[0].Type.Rank() <= levels, "the variants %v make more than %d levels of rows", op.Args[0].Type, levels))
}

func evalUnwrapRagged(c *Call) error {
	if err := c.reserveText(0, 48); err != nil {
		return err
	}
	outer, dtype, count := c.In(0).Shape(), c.Op.Attrs.Types("types")[1].DType, c.Op.Attrs.Int("levels")
	items := make([]ragged, c.In(0).Len())
	for i, s := range stringsIn(c, 0) {
		var err error
		if items[i], err = unwrap(s, dtype, max(count-len(outer), 0)); err != nil {
			return err
		}
	}
	switch {
	case count > 0:
		return stackRagged(c, items, outer, count-len(outer))
	case len(outer) == 0:
		c.Results[0] = items[0].values
		return nil
	}
	for i, item := range items { // Dense tensors are stacked.
		items[i].values = item.values.Reshape(append([]int{1}, item.values.Shape()...)...)
	}
	return stackRagged(c, items, nil, 0)
}

// stackRagged joins items that have some levels each, and are arranged in the outer shape.
func stackRagged(c *Call, items []ragged, outer []int, count int) error {
	levels, lengths, runs := emptyLevels(count), noRows(len(items)), make([]valueRun, len(items))
	var inner []int
	for i, item := range items {
		if len(item.values.Shape()) == 0 || i > 0 && !slices.Equal(item.innerShape(), inner) {
			return fault.Invalid("the values %v and %v cannot be joined", ir.TypeOf(items[0].values), ir.TypeOf(item.values))
		}
		inner, lengths, runs[i].of = item.innerShape(), lengths.with(item.rows()), item.values
		_, runs[i].count = item.appendRows(levels, 0, item.rows())
	}
	if len(outer) > 0 {
		levels = slices.Insert(levels, 0, lengths)
	}
	return putRagged(c, outer, levels, runs, inner)
}
