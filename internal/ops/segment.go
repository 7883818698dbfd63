package ops

import (
	"cmp"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Segment is (x, ids, count, empty) {combine}. The sorted ids put each row of x in one of count
// segments, whose rows are combined by "add", "mean", "mul", "min" or "max". A segment with no
// rows is filled with the scalar empty.
const Segment ir.Opcode = "segment"

func segmentDefs() []Def {
	return onTensors(Def{Code: Segment, Args: 4, ShapeArgs: []int{2}, Infer: inferSegment, Grad: segmentGrad, Eval: kernels{
		signed: segment(realReducers(integerMean[int64])), unsigned: segment(realReducers(integerMean[uint64])),
		floats: segment(realReducers(floatMean)), complexes: segment(numberReducers(complexMean)),
	}.by(0)})
}

// Segment combines the rows of x that have the same id. The ids are sorted, and the last one is
// that of the result's last row. Rows that no id names hold ones for "mul", and otherwise zeros.
func (b *Builder) Segment(combine string, x, ids *ir.Value) *ir.Value {
	empty := b.ScalarLike(x, 0)
	if combine == "mul" {
		empty = b.ScalarLike(x, 1)
	}
	return b.Op(Segment, ir.Attrs{"combine": combine}, x, ids, b.CountNamed(ids), empty)
}

// CountNamed returns how many rows it takes to have all that the ids name, as an int64 scalar.
func (b *Builder) CountNamed(ids *ir.Value) *ir.Value {
	return b.Add(b.Reduce(ReduceMax, b.Vector(b.Int(-1), ids), b.Int(0), false), b.Int(1))
}

// UnsortedSegment combines the slices of x that have the same id into count rows. The ids have the
// shape of x's leading axes, and a negative one drops its slice.
func (b *Builder) UnsortedSegment(combine string, x, ids, count *ir.Value) *ir.Value {
	shape := b.Vector(count, b.Tail(b.ShapeOf(x), b.RankOf(ids)))
	start := b.Broadcast(b.Neutral(combine, x.Type.DType), shape)
	return b.Scatter(start, b.ExpandDims(ids, -1), x, ir.Attrs{"combine": combine, "skip_negative": true})
}

// Neutral adds the finite scalar that changes nothing when it is combined with another.
func (b *Builder) Neutral(combine string, dtype tensor.DType) *ir.Value {
	switch combine {
	case "mul":
		return b.Scalar(dtype, 1)
	case "max":
		return b.Tensor(finiteExtreme(dtype, -1))
	case "min":
		return b.Tensor(finiteExtreme(dtype, 1))
	}
	return b.Zero(dtype)
}

var largestFloats = map[tensor.DType]float64{
	tensor.Float16: 65504, tensor.BFloat16: 0x1.fep127, tensor.Float32: math.MaxFloat32, tensor.Float64: math.MaxFloat64,
}

// finiteExtreme returns the value of a real dtype that lies furthest in the direction of a sign.
func finiteExtreme(dtype tensor.DType, sign float64) *tensor.Tensor {
	t := tensor.Zeros(dtype)
	lowest, highest := extremes[int64](dtype)
	switch {
	case dtype.IsFloat():
		narrow(t, []float64{sign * largestFloats[dtype]})
	case sign < 0:
		narrow(t, []int64{lowest})
	default:
		narrow(t, []int64{highest})
	}
	return t
}

func numberReducers[W wideNumber](mean func(total W, count int) W) map[string]reducer[W] {
	return map[string]reducer[W]{"add": sumOf[W](), "mul": productOf[W](), "mean": meanOf(mean)}
}

func realReducers[W wideReal](mean func(total W, count int) W) map[string]reducer[W] {
	reducers := numberReducers(mean)
	reducers["min"], reducers["max"] = minOf[W](), maxOf[W]()
	return reducers
}

func inferSegment(op *ir.Op) ([]ir.Type, error) {
	x, ids, count, empty := op.Args[0], op.Args[1], op.Args[2], op.Args[3]
	takes := numberClass
	if combine := op.Attrs.Text("combine"); combine == "min" || combine == "max" {
		takes = realClass
	}
	err := cmp.Or(
		wantChoice(op, "combine", "add", "mean", "mul", "min", "max"),
		wantClass("the input", x, takes), wantMinRank("the input", x, 1),
		wantClass("the segment ids", ids, integerClass), wantShape("the segment ids", ids, x.Type.Dim(0)),
		wantInt("the number of segments", count), wantSizes("the number of segments", singleOf(count)),
		wantSameDType(x, empty), wantRank("the value for empty segments", empty, 0),
	)
	if err != nil || x.Type.Unranked {
		return []ir.Type{x.Type}, err
	}
	return one(withAxis(x.Type, 0, asSize(singleOf(count))))
}

func segment[W wideNumber](reducers map[string]reducer[W]) func(*Call) error {
	return func(c *Call) error {
		x, ids, out, r := c.In(0), IntsOf(c.In(1)), c.Out(0), reducers[c.Op.Attrs.Text("combine")]
		if !slices.IsSorted(ids) {
			return fault.Invalid("the segment ids must be sorted")
		}
		viewOf(c.In(3)).broadcast(out.Shape()).writeTo(out)
		width := min(intmath.Product(x.Shape()[1:]), x.Len())
		totals, row := make([]W, width), make([]W, width)
		for first, end := 0, 0; first < len(ids); first = end {
			id := ids[first]
			if id < 0 || id >= out.Shape()[0] {
				return outOfRange(id, out.Shape()[0])
			}
			fill(totals, r.identity(x.DType()))
			for ; end < len(ids) && ids[end] == id; end++ {
				load(row, x, end*width)
				r.combineAll(totals, row)
			}
			r.finishAll(totals, end-first)
			store(out, id*width, totals)
			if err := c.tick((end - first) * width); err != nil {
				return err
			}
		}
		return nil
	}
}
