package export

import (
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

const onlyInGradients = "it is part of a gradient, which Skerry could not read back"

// refusals says why each op that has no rule cannot be written.
var refusals = map[ir.Opcode]string{
	ops.Custom:     "it is written in Go, which TensorFlow cannot call",
	ops.SkipGrams:  "it is LiteRT's own, and TensorFlow has nothing like it",
	ops.ConvFilter: onlyInGradients, ops.MaxUnpool: onlyInGradients, ops.ListAdd: onlyInGradients,
}
