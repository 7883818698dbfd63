package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/nms"
	"github.com/skerry-ml/skerry/tensor"
)

// Non-max suppression, in float32; see nms.Rule.
const (
	// NMS is (boxes[n,4], scores[n], most, max overlap, min score, sigma) {pad, overlaps, strict}. It gives the
	// int32 indices of the kept boxes, their scores and their count. With pad, zeros follow them up
	// to most. With overlaps, a matrix of those stands in place of the boxes.
	NMS ir.Opcode = "nms"
	// ClassNMS is (boxes[batch,n,1 or classes,4], scores[batch,n,classes], most per class, max overlap,
	// min score, most). It gives the best boxes of all classes, their scores and their classes, with
	// zeros after them up to most, and their count in each image. Of equal scores the lower class, and
	// then the lower box, comes first; {ordered_ties} says that the model relies on that.
	ClassNMS ir.Opcode = "class_nms"
)

func nmsDefs() []Def {
	return onTensors(
		Def{Code: NMS, Args: 6, ShapeArgs: []int{2}, Infer: checked(inferNMS, wantNMSRule), Eval: evalNMS},
		Def{Code: ClassNMS, Args: 6, ShapeArgs: []int{5}, Infer: checked(inferClassNMS, wantNMSRule), Eval: evalClassNMS},
	)
}

func wantNMSRule(op *ir.Op) error {
	return cmp.Or(wantCount("the most boxes to keep", op.Args[2]),
		wantFloat32s("the overlap threshold", op.Args[3]), wantFloat32s("the score threshold", op.Args[4]))
}

func nmsRuleOf(c *Call) (nms.Rule, error) {
	rule := nms.Rule{Most: IntAt(c.In(2), 0), MaxOverlap: valuesOf[float32](c.In(3))[0], MinScore: valuesOf[float32](c.In(4))[0]}
	rule.Strict = c.Op.Attrs.Bool("strict")
	return rule, want(c.Op.Attrs.Bool("overlaps") || rule.MaxOverlap >= 0 && rule.MaxOverlap <= 1,
		"the overlap threshold must be from 0 to 1, not %v", rule.MaxOverlap)
}

func inferNMS(op *ir.Op) ([]ir.Type, error) {
	boxes, kept := op.Args[0], ir.Unknown
	count, columns := boxes.Type.Dim(0), ir.Size(4)
	if op.Attrs.Bool("overlaps") {
		columns = count
	}
	if op.Attrs.Bool("pad") {
		kept = singleOf(op.Args[2])
	}
	return []ir.Type{ir.Shaped(tensor.Int32, kept), ir.Shaped(tensor.Float32, kept), ir.Static(tensor.Int32)},
		cmp.Or(wantFloat32s("the boxes", boxes, count, columns), wantFloat32s("the scores", op.Args[1], count), wantFloat32s("sigma", op.Args[5]))
}

func evalNMS(c *Call) error {
	rule, err := nmsRuleOf(c)
	rule.Sigma = valuesOf[float32](c.In(5))[0]
	if err := cmp.Or(err, want(rule.Sigma >= 0, "sigma must not be negative, but is %v", rule.Sigma)); err != nil {
		return err
	}
	scores, boxes, matrix := valuesOf[float32](c.In(1)), rawOf[nms.Box](c.In(0)), valuesOf[float32](c.In(0))
	overlap := func(i, j int) float32 { return boxes[i].IoU(boxes[j]) }
	if c.Op.Attrs.Bool("overlaps") {
		overlap = func(i, j int) float32 { return matrix[i*len(scores)+j] }
	}
	kept, err := rule.Select(c.Context(), scores, overlap)
	if err != nil {
		return err
	}
	for i := range 2 {
		if c.Op.Attrs.Bool("pad") {
			zero(c.Out(i))
		} else if _, err := c.NewOut(i, len(kept)); err != nil {
			return err
		}
	}
	mapInto(valuesOf[int32](c.Out(0)), kept, func(p nms.Pick) int32 { return int32(p.Index) })
	mapInto(valuesOf[float32](c.Out(1)), kept, func(p nms.Pick) float32 { return p.Score })
	valuesOf[int32](c.Out(2))[0] = int32(len(kept))
	return nil
}

func inferClassNMS(op *ir.Op) ([]ir.Type, error) {
	boxes, scores, most := op.Args[0], op.Args[1], singleOf(op.Args[5])
	batch, count, perClass := boxes.Type.Dim(0), boxes.Type.Dim(1), boxes.Type.Dim(2)
	classes := perClass
	if perClass.Is(1) || !perClass.IsConstant() {
		classes = ir.Unknown
	}
	each := ir.Shaped(tensor.Float32, batch, most)
	return []ir.Type{each.WithDims(batch, most, ir.Size(4)), each, each, ir.Shaped(tensor.Int32, batch)},
		cmp.Or(wantFloat32s("the boxes", boxes, batch, count, perClass, ir.Size(4)), wantFloat32s("the scores", scores, batch, count, classes),
			wantCount("the most boxes in all", op.Args[5]),
			wantPositive("the most boxes per class and in all", singleOf(op.Args[2]), most))
}

func evalClassNMS(c *Call) error {
	rule, err := nmsRuleOf(c)
	if err != nil {
		return err
	}
	for i := range c.Results {
		zero(c.Out(i))
	}
	batch, count, classes := around(c.In(1).Shape(), 1)
	boxes, perClass, most := rawOf[nms.Box](c.In(0)), c.In(0).Shape()[2], IntAt(c.In(5), 0)
	rule.Most = min(rule.Most, most)
	for image := range batch {
		box := func(index, class int) nms.Box { return boxes[(image*count+index)*perClass+class%perClass] }
		kept, err := rule.SelectByClass(c.Context(), valuesOf[float32](c.In(1))[image*count*classes:][:count*classes], classes, most, box)
		if err != nil {
			return err
		}
		mapInto(rawOf[nms.Box](c.Out(0))[image*most:], kept, func(p nms.Pick) nms.Box { return box(p.Index, p.Class) })
		mapInto(valuesOf[float32](c.Out(1))[image*most:], kept, func(p nms.Pick) float32 { return p.Score })
		mapInto(valuesOf[float32](c.Out(2))[image*most:], kept, func(p nms.Pick) float32 { return float32(p.Class) })
		valuesOf[int32](c.Out(3))[image] = int32(len(kept))
	}
	return nil
}
