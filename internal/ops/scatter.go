package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
)

// Scatter is (x, indices, updates) {combine, skip_bad, skip_negative}: x with the slices that GatherND
// would pick combined, in order, with the updates or with one scalar. To combine is to "update", "add",
// "sub", "mul", "div", "min" or "max". A row of indices that is out of range fails unless it is skipped.
const Scatter ir.Opcode = "scatter"

func scatterDefs() []Def {
	combining := kernels{
		bools: scatter(realOperators[uint64]()), signed: scatter(realOperators[int64]()), unsigned: scatter(realOperators[uint64]()),
		floats: scatter(realOperators[float64]()), complexes: scatter(numberOperators[complex128]()),
		strings: scatterText,
	}.by(0)
	return onTensors(Def{Code: Scatter, Args: 3, Infer: inferScatter, Follow: followKnown, Grad: scatterGrad, Eval: func(c *Call) error {
		copyAll(c.Out(0), c.In(0))
		switch combine := c.Op.Attrs.Text("combine"); {
		case combine == "update":
			return overwrite(c)
		case combine == "div" && c.In(2).DType().IsInteger() && slices.Contains(widen[int64](c.In(2)), 0):
			return errDivisionByZero
		}
		return combining(c)
	}})
}

// Scatter returns x with the slices at rows of coordinates combined with the updates.
func (b *Builder) Scatter(x, indices, updates *ir.Value, attrs ir.Attrs) *ir.Value {
	return b.Op(Scatter, attrs, x, indices, updates)
}

func numberOperators[W wideNumber]() map[string]operator[W] {
	return map[string]operator[W]{"add": add[W], "sub": sub[W], "mul": mul[W], "div": div[W]}
}

func realOperators[W wideReal]() map[string]operator[W] {
	operators := numberOperators[W]()
	operators["min"], operators["max"] = least[W], greatest[W]
	return operators
}

// combinable holds the dtypes that each way to combine takes.
var combinable = map[string]class{
	"update": boolClass | numberClass | stringClass, "add": boolClass | numberClass | stringClass,
	"sub": numberClass, "mul": numberClass, "div": numberClass, "min": boolClass | realClass, "max": boolClass | realClass,
}

func inferScatter(op *ir.Op) ([]ir.Type, error) {
	x, indices, updates := op.Args[0], op.Args[1], op.Args[2]
	takes, ok := combinable[op.Attrs.Text("combine")]
	if !ok {
		return nil, fault.Invalid("%q is no way to combine updates", op.Attrs.Text("combine"))
	}
	picked, err := slicesAt(x, indices)
	_, fits := picked.Merge(updates.Type)
	return []ir.Type{x.Type}, cmp.Or(err, wantClass("the input", x, takes), wantSameDType(x, updates),
		want(fits || updates.Type.Rank() == 0, "the indices %v into %v need updates of %v, not %v", indices.Type, x.Type, picked, updates.Type))
}

func overwrite(c *Call) error {
	out, updates := c.Out(0), c.In(2)
	return eachSliceAt(out.Shape(), c.In(1), c.Op.Attrs, func(whole, picked, count int) error {
		if len(updates.Shape()) > 0 {
			copyRun(out, whole, updates, picked, count)
		} else {
			view{out, whole, []int{count}, []int{1}}.set(viewOf(updates).broadcast([]int{count}))
		}
		return c.tick(count)
	})
}

func scatter[W wide](operators map[string]operator[W]) func(*Call) error {
	return func(c *Call) error {
		out, updates, combine := c.Out(0), c.In(2), operators[c.Op.Attrs.Text("combine")]
		var olds, news [chunk]W
		repeats := len(updates.Shape()) == 0
		if repeats {
			fill(news[:], widen[W](updates)[0])
		}
		return eachSliceAt(out.Shape(), c.In(1), c.Op.Attrs, func(whole, picked, count int) error {
			for start := 0; start < count; start += chunk {
				n := min(chunk, count-start)
				load(olds[:n], out, whole+start)
				if !repeats {
					load(news[:n], updates, picked+start)
				}
				for i := range n {
					olds[i] = combine(olds[i], news[i])
				}
				store(out, whole+start, olds[:n])
			}
			return c.tick(count)
		})
	}
}

// scatterText appends each update to the string that it meets.
func scatterText(c *Call) error {
	out, updates := valuesOf[string](c.Out(0)), stringsIn(c, 2)
	return eachSliceAt(c.Out(0).Shape(), c.In(1), c.Op.Attrs, func(whole, picked, count int) error {
		for i := range count {
			update := updates[min(picked+i, len(updates)-1)]
			if err := c.reserve(float64(len(out[whole+i])) + float64(len(update))); err != nil {
				return err
			}
			out[whole+i] += update
		}
		return c.tick(count)
	})
}
