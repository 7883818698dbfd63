package passes

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// takeBranches replaces an if or a case that always chooses the same branch by that branch.
func takeBranches(j *job) (bool, error) {
	return j.rewrite(func(b *ops.Builder, op *ir.Op) []*ir.Value {
		if !slices.Contains(branches, op.Code) {
			return nil
		}
		if taken := ops.KnownBranch(op); taken != nil {
			return splice(b, taken)
		}
		return nil
	})
}
