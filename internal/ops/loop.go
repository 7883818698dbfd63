package ops

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// PutRow (x, index, row) is x with row in the place of x[index]. An index out of range fails.
const PutRow ir.Opcode = "put_row"

func loopDefs() []Def {
	return []Def{
		{Code: While, Args: Variadic, Regions: 2, inferNest: inferWhile, Eval: evalWhile, NoGrad: structural, Shard: shardLoop},
		{Code: PutRow, Args: 3, Infer: inferPutRow, Eval: evalPutRow, Grad: putRowGrad, Shard: shardPutRow},
	}
}

// While adds a loop. Both regions take the loop's values, whose types inference gives them.
func (b *Builder) While(initial []*ir.Value, condition, body *ir.Region) []*ir.Value {
	return b.Append(&ir.Op{Code: While, Args: initial, Regions: []*ir.Region{condition, body}}, len(initial))
}

// PutRow adds x with row in the place of x[index].
func (b *Builder) PutRow(x, index, row *ir.Value) *ir.Value { return b.Op(PutRow, nil, x, index, row) }

// Two bounds keep the search for a loop's types short, so that only a contrived nest reaches limits.LoopSweeps.
const (
	maxFreshNesting = 4  // A loop around more levels of regions starts from the types it last had.
	maxWidenings    = 16 // After these, the loop's shapes are given up.
)

func inferWhile(n *nest, op *ir.Op) ([]ir.Type, error) {
	condition, body := op.Regions[0], op.Regions[1]
	if count := len(op.Args); len(condition.Params) != count || len(body.Params) != count || len(body.Results) != count {
		return nil, fault.Invalid("its %d values must be the parameters of both regions, and the body's results", count)
	}
	types, err := loopTypes(n, op)
	if err != nil {
		return nil, err
	}
	if err := n.region(condition, types...); err != nil {
		return nil, err
	}
	if r := condition.Results; len(r) != 1 || r[0].Type.DType != tensor.Bool || !mayBeSingle(r[0].Type) {
		return nil, fault.Invalid("its condition must give one bool, not %v", ir.Types(r))
	}
	return types, nil
}

// loopTypes widens the types of the initial values until they hold the body's results too.
func loopTypes(n *nest, op *ir.Op) ([]ir.Type, error) {
	types, body := ir.Types(op.Args), op.Regions[1]
	if body.Nesting() > maxFreshNesting {
		for i, param := range body.Params {
			if joined, ok := types[i].Join(param.Type); ok && param.Type.DType != 0 {
				types[i] = joined
			}
		}
	}
	for round := 1; ; round++ {
		if fits := n.sweep(body, types) == nil; !fits || AlwaysFails(body) {
			return types, nil // That is an error only if the loop makes a trip.
		}
		if changed, err := joinTypes(types, body.Results); !changed {
			return types, err
		}
		if round == maxWidenings {
			for i := range types {
				types[i].Dims, types[i].Unranked = nil, true
			}
		}
	}
}

func evalWhile(c *Call) error {
	c.Results = c.Args
	for {
		if err := c.Context().Err(); err != nil {
			return err
		}
		verdict, err := c.RunRegion(c.Op.Regions[0], c.Results)
		if err != nil {
			return err
		}
		goesOn := valuesOf[bool](verdict[0].(*tensor.Tensor))
		if len(goesOn) != 1 {
			return fault.Invalid("its condition must give one bool, not %d", len(goesOn))
		}
		if !goesOn[0] {
			return nil
		}
		if c.Results, err = c.RunRegion(c.Op.Regions[1], c.Results); err != nil {
			return err
		}
	}
}

func inferPutRow(op *ir.Op) ([]ir.Type, error) {
	x, index, row := op.Args[0].Type, op.Args[1].Type, op.Args[2].Type
	if !index.DType.IsInteger() || !mayBeSingle(index) {
		return nil, fault.Invalid("the index must be one integer, not %v", index)
	}
	t, ok := x.Merge(RowsOf(row, ir.Unknown))
	if !ok || t.Kind != ir.Tensor || t.Rank() == 0 {
		return nil, fault.Invalid("%v is not a row of %v", row, x)
	}
	return one(t)
}

func evalPutRow(c *Call) error {
	x, index, row, out := c.In(0), IntAt(c.In(1), 0), c.In(2), c.Out(0)
	if rows := x.Shape()[0]; index < 0 || index >= rows {
		return fault.Invalid("index %d is outside the %d rows", index, rows)
	}
	copyAll(out, x)
	copyRun(out, index*row.Len(), row, 0, row.Len())
	return nil
}
