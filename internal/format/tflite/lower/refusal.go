package lower

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
)

// refuse gives the reason why the op cannot be exported.
func (n *node) refuse(format string, args ...any) *ir.Value {
	return n.Fail(fault.Unsupported(format, args...))
}

// maxTable bounds a constant whose length follows from a shape alone, which a small file can state at will.
const maxTable = 1 << 24

func (n *node) refuseTable() *ir.Value {
	return n.refuse("its sizes call for a table of over %d elements", maxTable)
}

func (n *node) refuseUnranked() *ir.Value {
	return n.refuse("the number of axes must be known; feed the model's inputs with a shape, such as ?x?x3")
}

func (n *node) refuseComputed(what string) *ir.Value {
	return n.refuse("%s must be constant, as it may be once the inputs are fed with fixed shapes", what)
}
