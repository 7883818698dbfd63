package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

func comparisonDefs() []Def {
	return onTensors(
		binary(Equal, always(tensor.Bool), equality(true)),
		binary(NotEqual, always(tensor.Bool), equality(false)),
		ordering(Less, less[int64], less[uint64], less[float64]),
		ordering(LessEqual, lessEqual[int64], lessEqual[uint64], lessEqual[float64]),
		ordering(Greater, greater[int64], greater[uint64], greater[float64]),
		ordering(GreaterEqual, greaterEqual[int64], greaterEqual[uint64], greaterEqual[float64]),
		selectDef().withElementwiseGrad(selectGrad),
	)
}

type relation[W any] = func(x, y W) bool

func equality(whenEqual bool) kernels {
	return kernels{
		bools: equals[bool](whenEqual), signed: equals[int64](whenEqual), unsigned: equals[uint64](whenEqual),
		floats: equals[float64](whenEqual), complexes: equals[complex128](whenEqual), strings: stringsEqual(whenEqual),
	}
}

func equals[W wide](whenEqual bool) func(*Call) error {
	return zip(func(x, y W) bool { return (x == y) == whenEqual })
}

// stringsEqual is quick for one string against many, which is how feature columns find their padding.
func stringsEqual(whenEqual bool) func(*Call) error {
	anyShapes := equals[string](whenEqual)
	return func(c *Call) error {
		if c.In(1).Len() != 1 {
			return anyShapes(c)
		}
		y, out := valuesOf[string](c.In(1))[0], valuesOf[bool](c.Out(0))
		for i, x := range valuesOf[string](c.In(0)) {
			out[i] = (len(x) == len(y) && (len(y) == 0 || x == y)) == whenEqual // It spares a call.
		}
		return nil
	}
}

func ordering(code ir.Opcode, i relation[int64], u relation[uint64], f relation[float64]) Def {
	return binary(code, always(tensor.Bool), kernels{signed: zip(i), unsigned: zip(u), floats: zip(f)})
}

func less[W wideReal](x, y W) bool         { return x < y }
func lessEqual[W wideReal](x, y W) bool    { return x <= y }
func greater[W wideReal](x, y W) bool      { return x > y }
func greaterEqual[W wideReal](x, y W) bool { return x >= y }

func selectDef() Def {
	return Def{
		Code: Select, Args: 3, Total: true, Elementwise: true, Shard: shardElementwise,
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			t, err := broadcastType(op.Args[1].Type.DType, op.Args)
			return []ir.Type{t}, cmp.Or(wantClass("the condition", op.Args[0], boolClass), wantSameDType(op.Args[1:]...), err)
		},
		Eval: kernels{
			bools: choose[bool], signed: choose[int64], unsigned: choose[uint64],
			floats: choose[float64], complexes: choose[complex128], strings: choose[string],
		}.by(1),
	}
}

func choose[W wide](c *Call) error {
	var conditions [chunk]bool
	var thens, results [chunk]W
	out := c.Out(0)
	for start, count := 0, out.Len(); start < count; start += chunk {
		n := min(chunk, count-start)
		loadBroadcast(conditions[:n], c.In(0), out.Shape(), start)
		loadBroadcast(thens[:n], c.In(1), out.Shape(), start)
		loadBroadcast(results[:n], c.In(2), out.Shape(), start)
		for i, condition := range conditions[:n] {
			if condition {
				results[i] = thens[i]
			}
		}
		store(out, start, results[:n])
		if err := c.tick(n); err != nil {
			return err
		}
	}
	return nil
}
