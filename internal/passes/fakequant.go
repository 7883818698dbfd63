package passes

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// lowerFakeQuant spells fake quantization over a constant range as arithmetic, which devices fuse.
func lowerFakeQuant(j *job) (bool, error) {
	return j.peepholes(func(p *peephole, op *ir.Op) *ir.Value {
		if op.Code != ops.FakeQuant || op.Args[1].Constant == nil || op.Args[2].Constant == nil || !op.Args[0].Type.IsStatic() {
			return nil
		}
		return p.ExpandFakeQuant(op)
	})
}
