package tf

import (
	"testing"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
)

// Without its signature, an op would lack the attributes that exporters strip.
func TestEveryTranslatedOpHasASignature(t *testing.T) {
	empty := &graph.Graph{Library: &graph.Library{}}
	for _, op := range translate.Ops() {
		if n := (&graph.Node{Op: op, Graph: empty}); n.Signature() == nil {
			t.Errorf("conformance/op_signatures.py leaves out %s", op)
		}
	}
}
