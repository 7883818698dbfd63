package format

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
)

// An UnsupportedOp is one kind of op that is refused for one reason.
type UnsupportedOp struct {
	Name   string
	Reason string // Empty if the op is simply unknown.
	Nodes  []string
}

func (op UnsupportedOp) String() string {
	const mostNodes = 3
	var nodes []string
	for _, node := range op.Nodes[:min(len(op.Nodes), mostNodes)] {
		nodes = append(nodes, strconv.Quote(node))
	}
	text := fmt.Sprintf("%q at node %s", op.Name, strings.Join(nodes, ", "))
	if more := len(op.Nodes) - mostNodes; more > 0 {
		text += fmt.Sprintf(" and %d more", more)
	}
	if op.Reason != "" {
		text += ": " + op.Reason
	}
	return text
}

// UnsupportedOps is the error of an import that met ops which Skerry cannot translate. It lists them all.
type UnsupportedOps []UnsupportedOp

func (UnsupportedOps) Unwrap() error { return fault.ErrUnsupported }

func (ops UnsupportedOps) Error() string {
	return "the model needs ops that Skerry does not run:" + ops.Lines() +
		"\nchoose a signature that does without them, feed their results and fetch what follows, or supply each as a custom op"
}

// Lines returns a line for each op, with a line break before it.
func (ops UnsupportedOps) Lines() string {
	var text strings.Builder
	for _, op := range ops {
		text.WriteString("\n  " + op.String())
	}
	return text.String()
}

// Unwritable is the error of an export that met ops which its format lacks.
type Unwritable struct {
	Format string // As in "a SavedModel".
	Ops    UnsupportedOps
}

func (Unwritable) Unwrap() error { return fault.ErrUnsupported }

func (u Unwritable) Error() string {
	return "the model needs ops that " + u.Format + " cannot hold:" + u.Ops.Lines() +
		"\nchoose a signature that does without them, or feed their results and fetch what follows"
}

// Refusals gathers ops as they are refused, so that one error can list them all. The zero value is empty.
type Refusals struct {
	Ops    UnsupportedOps
	places map[[2]string]int  // In Ops, by name and reason.
	listed map[[3]string]bool // By those and the node, since a function's node comes by at every call.
}

// Add refuses the op of one node.
func (r *Refusals) Add(name, reason, node string) {
	if !r.Any() {
		r.places, r.listed = map[[2]string]int{}, map[[3]string]bool{}
	}
	kind := [2]string{name, reason}
	place, isKnown := r.places[kind]
	if !isKnown {
		place, r.places[kind] = len(r.Ops), len(r.Ops)
		r.Ops = append(r.Ops, UnsupportedOp{Name: name, Reason: reason})
	}
	if key := [3]string{name, reason, node}; !r.listed[key] {
		r.Ops[place].Nodes, r.listed[key] = append(r.Ops[place].Nodes, node), true
	}
}

// Any reports whether an op has been refused.
func (r *Refusals) Any() bool { return len(r.Ops) > 0 }
