package exec

import (
	"bytes"
	"encoding/binary"
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// shapeDeciders tells, for each parameter of body, whether knowing its value could settle a shape.
// One that the model also computes on, like the ids whose padding gives a length, is data: it is
// new in each call, and as a constant it would have the model folded instead of compiled.
func shapeDeciders(body *ir.Region) []bool {
	deciding, data := map[*ir.Value]bool{}, map[*ir.Value]bool{}
	for _, op := range slices.Backward(slices.Collect(body.Walk())) {
		def := ops.Lookup(op.Code)
		leadsTo := func(values map[*ir.Value]bool) bool {
			return def.Effect == ops.Pure && len(op.Regions) == 0 && op.Code != ops.ShapeOf &&
				slices.ContainsFunc(op.Results, func(v *ir.Value) bool { return values[v] })
		}
		decides, computes := leadsTo(deciding), leadsTo(data) || len(op.Regions) == 0 && isHeavy(op)
		for i, arg := range op.Args {
			isShape := slices.Contains(def.ShapeArgs, i)
			deciding[arg] = deciding[arg] || decides || isShape && !allStatic(op.Results)
			data[arg] = data[arg] || computes && !isShape
		}
	}
	decides := make([]bool, len(body.Params))
	for i, param := range body.Params {
		decides[i] = deciding[param] && !data[param]
	}
	return decides
}

// A specialization is what a plan may take for granted about one argument.
type specialization struct {
	dtype tensor.DType
	shape []int
	value *tensor.Tensor // Nil unless it decides a shape.
}

// kept returns copies that do not point into the caller's memory.
func kept(known []specialization) []specialization {
	known = slices.Clone(known)
	for i, arg := range known {
		if known[i].shape = slices.Clone(arg.shape); arg.value != nil {
			known[i].value = arg.value.Clone()
		}
	}
	return known
}

// holdFor reports whether all that is known is true of args.
func holdFor(known []specialization, args []ops.Datum) bool {
	for i := range known {
		arg, t := &known[i], args[i].(*tensor.Tensor)
		if !fits(t, arg.dtype, arg.shape) || arg.value != nil && !bytes.Equal(arg.value.Bytes(), t.Bytes()) {
			return false
		}
	}
	return true
}

// specializeTo appends what a plan may assume about each of args.
func (p *Program) specializeTo(known []specialization, args []ops.Datum) []specialization {
	for i, arg := range args {
		t := arg.(*tensor.Tensor)
		known = append(known, specialization{dtype: t.DType(), shape: t.Shape()})
		if p.decidesShape[i] && t.Len() <= maxShapeElements && t.DType() != tensor.String && p.valuePlans.Load() < maxValuePlans {
			known[i].value = t
		}
	}
	return known
}

func (p *Program) appendKey(key []byte, known []specialization) []byte {
	key = binary.AppendUvarint(key, p.id)
	if !p.executor.Compiles() {
		return key
	}
	for _, arg := range known {
		key = binary.AppendUvarint(append(key, byte(arg.dtype)), uint64(len(arg.shape)))
		for _, size := range arg.shape {
			key = binary.AppendUvarint(key, uint64(size))
		}
		if arg.value == nil {
			key = append(key, 0)
		} else {
			key = append(append(key, 1), arg.value.Bytes()...)
		}
	}
	return key
}

func specializeToTypes(types []ir.Type) []specialization {
	known := make([]specialization, len(types))
	for i, t := range types {
		known[i] = specialization{dtype: t.DType, shape: t.Shape()}
	}
	return known
}
