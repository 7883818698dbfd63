package tf

import (
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// verifyLarge checks the large tensors of a checkpoint that body may read whole. Those that it
// only takes rows from are embedding tables, and checking them would bring in every row.
func verifyLarge(body *ir.Region) error {
	uses := body.Uses()
	for op := range body.Walk() {
		switch op.Code {
		case ops.Gather, ops.ShapeOf, ops.ReadVariable, ops.IsInitialized:
			uses[op.Args[0]]--
		}
	}
	for op := range body.Walk() {
		if len(op.Results) == 1 && uses[op.Result()] > 0 {
			if stored := translate.Stored(op.Result()); stored != nil {
				if err := bundle.Verify(stored); err != nil {
					return err
				}
			}
		}
	}
	return nil
}
