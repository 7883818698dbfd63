package ops_test

import (
	"testing"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func TestInferenceKeepsSymbolsThroughShapeArithmetic(t *testing.T) {
	type builder = *ops.Builder
	type value = *ir.Value
	for _, c := range []struct {
		want  string
		build func(b builder, x value) value
	}{
		{"float32[m*n,8]", func(b builder, x value) value { return b.Reshape(x, b.Ints(-1, 8)) }},
		{"float32[n,8*m]", func(b builder, x value) value { return b.Reshape(x, b.Vector(b.SizeOf(x, 0), b.Int(-1))) }},
		{"float32[8*m*n]", func(b builder, x value) value { return b.Reshape(x, b.Vector(b.CountOf(x))) }},
		{"float32[n,m,2,4]", func(b builder, x value) value {
			sizes := b.Split(b.Cast(b.ShapeOf(x), tensor.Int32), 0, 3)
			return b.Reshape(x, b.Vector(sizes[0], sizes[1], b.Int(2), b.Div(sizes[2], b.ScalarLike(sizes[2], 2))))
		}},
		{"float32[n,2*m,8]", func(b builder, x value) value { return b.Concat(1, x, x) }},
		{"float32[n,m,m]", func(b builder, x value) value { return b.MatMul(x, x, false, true) }},
		{"float32[n,m]", func(b builder, x value) value {
			return b.Reduce(ops.ReduceSum, x, b.Range(b.Int(2), b.RankOf(x)), false)
		}},
		{"int64[m]", func(b builder, x value) value { return b.Range(b.Int(0), b.SizeOf(x, 1)) }},
		{"float32[n,m,8]", func(b builder, x value) value { return b.Head(x, b.SizeOf(x, 0)) }},
		{"float32[n,m,8]", func(b builder, x value) value {
			return b.Broadcast(b.Zero(tensor.Float32), b.Op(ops.BroadcastShape, nil, b.ShapeOf(x), b.Ints(1, 8)))
		}},
		{"float32[n,m,8,1]", func(b builder, x value) value { return b.ExtendRank(x, b.Int(4)) }},
		{"float32[n,2*m,2,2]", func(b builder, x value) value { return b.DepthToSpace(b.ExpandDims(x, 2), 2) }},
		{"bool[n,3,m,8]", func(b builder, x value) value {
			return b.OneHot(b.Cast(x, tensor.Int32), b.Int(3), b.Scalar(tensor.Bool, 1), b.Zero(tensor.Bool), 1)
		}},
		{"int64[?,3]", func(b builder, x value) value { return b.Where(x) }},
	} {
		b := &ops.Builder{Region: &ir.Region{}}
		x := b.Region.AddParam(ir.Shaped(tensor.Float32, ir.Symbol("n"), ir.Symbol("m"), ir.Size(8)))
		if got := c.build(b, x).Type.String(); got != c.want || b.Err() != nil {
			t.Errorf("got %s (error %v), want %s", got, b.Err(), c.want)
		}
	}
}
