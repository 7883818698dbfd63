package tf

import (
	"context"

	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
)

// The collections in which TensorFlow 1 lists variables.
const (
	allVariables       = "variables"
	trainableVariables = "trainable_variables"
)

func (r *resources) Trainable(name string) bool { return !r.untrainable[name] }

// findUntrainable returns the names of the variables that the collections or the objects call so.
// Running needs none of this, so what is malformed is passed over.
// It stops early if ctx ends.
func findUntrainable(ctx context.Context, g *graph.Graph, meta *pb.MetaGraph) map[string]bool {
	untrainable := map[string]bool{}
	for _, collection := range []string{allVariables, trainableVariables} {
		for _, encoded := range meta.CollectionDef[collection].GetBytesList().GetValue() {
			var variable pb.Variable
			if ctx.Err() != nil || pb.Decode(encoded, &variable) != nil {
				continue
			}
			if handle, err := g.Output(variable.VariableName); err == nil {
				untrainable[resourceName(handle.Node)] = collection == allVariables
			}
		}
	}
	objects := meta.GetObjectGraphDef()
	for _, call := range g.Nodes {
		bound := objects.GetConcreteFunctions()[call.Callee()].GetBoundInputs()
		for i, id := range bound {
			if place := len(call.Inputs) - len(bound) + i; place >= 0 && id >= 0 && int(id) < len(objects.Nodes) {
				variable := objects.Nodes[id].GetVariable()
				untrainable[call.Inputs[place].Node.Name] = variable != nil && !variable.Trainable
			}
		}
	}
	return untrainable
}
