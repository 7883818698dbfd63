package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/ctc"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// CTCDecode is (logits[time,batch,classes], lengths[batch]) {paths, width, blank, merge_repeated}: a
// beam search, or with no width a greedy one, whose blank may be any class. Each of the best paths is
// a sparse [batch, position] tensor. It gives the indices of all, the values of all, the shapes of
// all, and then the scores as [batch, paths].
const CTCDecode ir.Opcode = "ctc_decode"

func ctcDefs() []Def {
	return onTensors(Def{Code: CTCDecode, Args: 2, Infer: inferCTCDecode, Eval: evalCTCDecode})
}

func inferCTCDecode(op *ir.Op) ([]ir.Type, error) {
	logits, paths, width := op.Args[0], op.Attrs.Int("paths"), op.Attrs.Int("width")
	if width > limits.BeamWidth {
		return nil, fault.Limit("a beam of %d paths is over the limit of %d", width, limits.BeamWidth)
	}
	batch, blank := logits.Type.Dim(1), op.Attrs.Int("blank")
	classes, known := logits.Type.Dim(2).Int()
	err := cmp.Or(wantClass("the logits", logits, floatClass), wantRank("the logits", logits, 3),
		wantPositive("the number of frames and of classes", logits.Type.Dim(0), logits.Type.Dim(2)),
		wantClass("the lengths", op.Args[1], integerClass), wantShape("the lengths", op.Args[1], batch),
		want(width >= 0 && paths >= 1 && paths <= max(width, 1), "a beam of width %d cannot give %d paths", width, paths),
		want(!known || -classes <= blank && blank < classes, "the blank %d is not among %d classes", blank, classes))
	if err != nil {
		return nil, err
	}
	var types []ir.Type
	for _, part := range [][]ir.Dim{{ir.Unknown, ir.Size(2)}, {ir.Unknown}, {ir.Size(2)}} {
		types = append(types, slices.Repeat([]ir.Type{ir.Shaped(tensor.Int64, part...)}, paths)...)
	}
	return append(types, ir.Shaped(logits.Type.DType, batch, ir.Size(paths))), nil
}

func evalCTCDecode(c *Call) error {
	paths, found := c.Op.Attrs.Int("paths"), make([][]ctc.Path, c.In(1).Len())
	var scores []float64
	for sequence := range found {
		var err error
		if found[sequence], err = decodeSequence(c, sequence); err != nil {
			return err
		}
		if len(found[sequence]) < paths {
			return fault.Invalid("sequence %d has only %d of the %d paths that are asked for", sequence, len(found[sequence]), paths)
		}
		for _, path := range found[sequence][:paths] {
			scores = append(scores, path.Score)
		}
	}
	narrow(c.Out(3*paths), scores)
	for place := range paths {
		var indices, values []int64
		longest := 0
		for sequence, best := range found {
			longest = max(longest, len(best[place].Labels))
			for position, label := range best[place].Labels {
				indices, values = append(indices, int64(sequence), int64(position)), append(values, int64(label))
			}
		}
		c.Results[place], c.Results[paths+place] = tensor.Of(indices, len(values), 2), tensor.Of(values)
		setInts(c.Out(2*paths+place), []int{len(found), longest})
	}
	return nil
}

func decodeSequence(c *Call, sequence int) ([]ctc.Path, error) {
	frames, batch, classes := around(c.In(0).Shape(), 1)
	attrs, length := c.Op.Attrs, IntAt(c.In(1), sequence)
	if length > frames {
		return nil, fault.Invalid("sequence %d has length %d, but there are %d frames", sequence, length, frames)
	}
	var decoder ctc.Decoder = &ctc.Greedy{Blank: (attrs.Int("blank") + classes) % classes, MergeRepeats: attrs.Bool("merge_repeated")}
	if attrs.Int("width") > 0 {
		decoder = ctc.NewBeam(attrs.Int("width"), attrs.Bool("merge_repeated"))
	}
	logits := make([]float64, classes)
	for frame := range length {
		load(logits, c.In(0), (frame*batch+sequence)*classes)
		if err := decoder.Step(c.Context(), logits); err != nil {
			return nil, err
		}
	}
	return decoder.Paths(), nil
}
