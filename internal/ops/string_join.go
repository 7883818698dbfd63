package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that join strings, with the attribute separator between each two.
const (
	// StringJoin is (xs...), element by element. They have one shape, or are scalars.
	StringJoin ir.Opcode = "string_join"
	// ReduceJoin is (x, axes) {keep_dims}. The first of the axes varies fastest.
	ReduceJoin ir.Opcode = "reduce_join"
	// SegmentJoin is (x, segments, count). A segment's leading empty strings get no separator.
	SegmentJoin ir.Opcode = "segment_join"
	// NGrams is (tokens, row splits) {ngram_widths, left_pad, right_pad, pad_width,
	// preserve_short_sequences}, and gives the n-grams of each row and their row splits.
	NGrams ir.Opcode = "ngrams"
)

func joinDefs() []Def {
	return onTensors(
		Def{Code: StringJoin, Args: Variadic, Infer: inferStringJoin, Eval: evalStringJoin},
		Def{Code: ReduceJoin, Args: 2, ShapeArgs: []int{1}, Infer: checked(inferReduction, wantJoinable), Eval: unlessEmpty(evalReduceJoin)},
		Def{Code: SegmentJoin, Args: 3, ShapeArgs: []int{2}, Infer: checked(inferSegmentJoin, wantJoinable), Eval: evalSegmentJoin},
		Def{Code: NGrams, Args: 2, Infer: inferNGrams, Eval: evalNGrams},
	)
}

func wantJoinable(op *ir.Op) error { return wantStrings("the input", op.Args[0]) }

// joinEach sets each string of the result to the parts that the function appends for it, joined.
func joinEach(c *Call, separator string, appendParts func(parts []string, i int) []string) error {
	out := valuesOf[string](c.Out(0))
	var parts []string
	size := int64(0)
	for i := range out {
		parts = appendParts(parts[:0], i)
		size += int64(text.JoinedSize(parts, separator))
		if err := c.tick(1 + len(parts)); err != nil {
			return err
		}
	}
	block, err := c.stringBlock(size)
	if err != nil {
		return err
	}
	for i := range out {
		parts = appendParts(parts[:0], i)
		out[i], block = takeString(text.AppendJoined(block, parts, separator))
		if err := c.tick(1 + len(parts)); err != nil {
			return err
		}
	}
	return nil
}

func inferStringJoin(op *ir.Op) ([]ir.Type, error) {
	t, mayBeAny := ir.Static(tensor.String), false
	for _, arg := range op.Args {
		merged, ok := t.Merge(arg.Type)
		switch err := wantStrings("the inputs", arg); {
		case err != nil:
			return nil, err
		case arg.Type.Rank() <= 0:
			mayBeAny = mayBeAny || arg.Type.Unranked
		case t.Rank() == 0:
			t = arg.Type
		case !ok:
			return nil, fault.Invalid("the inputs must have one shape or be scalars, but are %v", ir.Types(op.Args))
		default:
			t = merged
		}
	}
	if mayBeAny && t.Rank() == 0 {
		t = ir.Unranked(tensor.String)
	}
	return one(t)
}

func evalStringJoin(c *Call) error {
	columns := make([][]string, len(c.Args))
	for i := range columns {
		columns[i] = stringsIn(c, i)
	}
	return joinEach(c, c.Op.Attrs.Text("separator"), func(parts []string, i int) []string {
		for _, column := range columns {
			parts = append(parts, column[min(i, len(column)-1)])
		}
		return parts
	})
}

func evalReduceJoin(c *Call) error {
	x, axes := c.In(0), IntsOf(c.In(1))
	rank := len(x.Shape())
	joined, err := axisSet(axes, rank)
	if err != nil {
		return err
	}
	order := slices.DeleteFunc(intmath.Series(0, rank), func(axis int) bool { return joined[axis] })
	for _, axis := range slices.Backward(axes) {
		order = append(order, (axis+rank)%rank)
	}
	rows := tensor.Zeros(tensor.String, x.Len())
	viewOf(x).transpose(order).writeTo(rows)
	all, width := valuesOf[string](rows), x.Len()/c.Out(0).Len()
	return joinEach(c, c.Op.Attrs.Text("separator"), func(parts []string, i int) []string { return append(parts, all[i*width:][:width]...) })
}

func inferSegmentJoin(op *ir.Op) ([]ir.Type, error) {
	x, segments, count := op.Args[0].Type, op.Args[1].Type, singleOf(op.Args[2])
	err := cmp.Or(wantClass("the segments", op.Args[1], integerClass), wantInt("the count", op.Args[2]), wantSizes("the count", count))
	if err != nil || x.Unranked || segments.Unranked {
		return []ir.Type{withRank(x, -1)}, err
	}
	leading := min(segments.Rank(), x.Rank())
	if _, ok := segments.Merge(segments.WithDims(x.Dims[:leading]...)); !ok {
		return nil, fault.Invalid("the shape of %v must begin with that of the segments, %v", x, segments)
	}
	return one(x.WithDims(slices.Concat([]ir.Dim{asSize(count)}, x.Dims[leading:])...))
}

func evalSegmentJoin(c *Call) error {
	x, shape := stringsIn(c, 0), c.Out(0).Shape()
	members, width := map[int][]int{}, intmath.Product(shape[1:])
	for i, segment := range IntsOf(c.In(1)) {
		if segment < 0 || segment >= shape[0] {
			return fault.Invalid("segment %d is out of range for %d segments", segment, shape[0])
		}
		members[segment] = append(members[segment], i)
	}
	return joinEach(c, c.Op.Attrs.Text("separator"), func(parts []string, i int) []string {
		for _, member := range members[i/width] {
			if part := x[member*width+i%width]; part != "" || len(parts) > 0 {
				parts = append(parts, part)
			}
		}
		return parts
	})
}

func nGramsOf(attrs ir.Attrs) text.NGrams {
	return text.NGrams{
		Widths: attrs.Ints("ngram_widths"), Separator: attrs.Text("separator"),
		LeftPad: attrs.Text("left_pad"), RightPad: attrs.Text("right_pad"),
		Pads: attrs.Int("pad_width"), KeepShort: attrs.Bool("preserve_short_sequences"),
	}
}

func inferNGrams(op *ir.Op) ([]ir.Type, error) {
	grams, splits := nGramsOf(op.Attrs), op.Args[1]
	if slices.Max(append([]int{grams.Pads}, grams.Widths...)) > limits.NGramWidth {
		return nil, fault.Limit("an n-gram may have at most %d tokens", limits.NGramWidth)
	}
	return []ir.Type{anyVector(tensor.String), ranked(splits.Type, 1)}, cmp.Or(
		wantJoinable(op), wantRank("the tokens", op.Args[0], 1), wantRowSplits(splits), wantPositive("the widths", ir.Sizes(grams.Widths...)...))
}

func evalNGrams(c *Call) error {
	grams, tokens := nGramsOf(c.Op.Attrs), stringsIn(c, 0)
	rows, err := rowSplitsOf(c.In(1), len(tokens))
	if err != nil {
		return err
	}
	if len(tokens) == 0 { // Then TensorFlow makes no n-grams of pads either.
		grams.Widths = nil
	}
	splits := make(rowSplits, len(rows))
	for row := range rows.count() {
		splits[row+1] = splits[row] + int64(grams.Count(rows.length(row)))
		if err := c.tick(len(grams.Widths)); err != nil {
			return err
		}
	}
	narrow(c.Out(1), []int64(splits))
	out, err := c.NewOut(0, splits.total())
	if err != nil {
		return err
	}
	size := int64(0)
	if err := eachNGram(c, grams, rows, func(row []string, w text.Window) { size += int64(grams.Size(row, w)) }); err != nil {
		return err
	}
	block, err := c.stringBlock(size)
	if err != nil {
		return err
	}
	next := valuesOf[string](out)
	return eachNGram(c, grams, rows, func(row []string, w text.Window) {
		next[0], block = takeString(grams.Append(block, row, w))
		next = next[1:]
	})
}

func eachNGram(c *Call, grams text.NGrams, rows rowSplits, visit func(row []string, w text.Window)) error {
	tokens := stringsIn(c, 0)
	for row := range rows.count() {
		for window := range grams.Windows(rows.length(row)) {
			visit(rowOf(tokens, rows, row), window)
			if err := c.tick(window.End - window.Start); err != nil {
				return err
			}
		}
		if err := c.tick(len(grams.Widths)); err != nil {
			return err
		}
	}
	return nil
}
