package translate

import (
	"math"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func nmsOps() Table {
	return Table{
		"CombinedNonMaxSuppression":     combinedNMS,
		"NonMaxSuppression":             suppression,
		"NonMaxSuppressionV2":           suppression,
		"NonMaxSuppressionV3":           suppression,
		"NonMaxSuppressionV4":           suppression,
		"NonMaxSuppressionV5":           suppression,
		"NonMaxSuppressionWithOverlaps": suppression,
	}
}

// suppression translates every version. Each takes one more input than the last, or gives one more output.
func suppression(n *Node) []*ir.Value {
	float := func(i int, absent float64) *ir.Value {
		if i < len(n.Inputs) {
			return n.Cast(n.In(i), tensor.Float32)
		}
		return n.Scalar(tensor.Float32, absent)
	}
	attrs := ir.Attrs{"pad": n.Attrs.Bool("pad_to_max_output_size"), "overlaps": n.Input("overlaps") != nil}
	results := n.OpN(3, ops.NMS, attrs, float(0, 0), float(1, 0), n.In(2),
		float(3, n.Attrs.Float("iou_threshold")), float(4, -math.MaxFloat32), float(5, 0))
	indices, scores, count := results[0], results[1], results[2]
	if len(n.Outputs) == 3 {
		return []*ir.Value{indices, n.Cast(scores, n.Outputs[1].DType), count}
	}
	return []*ir.Value{indices, count}[:min(len(n.Outputs), 2)]
}

func combinedNMS(n *Node) []*ir.Value {
	boxes, scores, perClass, total := n.In(0), n.In(1), n.In(2), n.In(3)
	if n.Attrs.Bool("pad_per_class") {
		total = n.Minimum(n.Cast(total, tensor.Int64), n.Mul(n.Cast(perClass, tensor.Int64), n.SizeOf(scores, 2)))
	}
	results := n.OpN(4, ops.ClassNMS, nil, boxes, scores, perClass, n.Input("iou_threshold"), n.Input("score_threshold"), total)
	if n.Attrs.Bool("clip_boxes") {
		results[0] = clampToUnit(n, results[0])
	}
	return results
}
