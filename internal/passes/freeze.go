package passes

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// freeze turns the reads of variables that nothing writes into constants.
func freeze(j *job) (bool, error) {
	if j.Frozen == nil {
		return false, nil
	}
	return j.rewrite(func(b *ops.Builder, op *ir.Op) []*ir.Value {
		if op.Code != ops.ReadVariable && op.Code != ops.IsInitialized || op.Args[0].From(ops.Variable) == nil {
			return nil
		}
		value := j.Frozen(op.Args[0].Def)
		if value == nil {
			return nil
		}
		if op.Code == ops.IsInitialized {
			return []*ir.Value{b.Tensor(tensor.Scalar(true))}
		}
		if _, fits := value.Type.Merge(op.Result().Type); !fits {
			return nil // The read fails when it runs.
		}
		return []*ir.Value{b.Op(ops.Const, constantAttrs(value, op.Result().Type))}
	})
}
