package tf

import (
	"context"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/importer"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// anonymous is the shared name by which TensorFlow marks a resource that is not shared.
const anonymous = "cd2c89b7-88b7-44c8-ad83-06c2a9158347"

// resources names a model's variables and tables, and finds what its checkpoint holds for them.
//
// The object graph comes first, as in TensorFlow's Python loader. The restore op, which its C++
// loader runs, is only the fallback: in Keras 3's exports it fills variables that nothing reads.
type resources struct {
	graph      *graph.Graph
	checkpoint func() (*bundle.Bundle, error)
	byObject   map[*graph.Node]string       // Checkpoint keys.
	assetNames map[*graph.Node]*ir.Constant // The variables that hold the name of an asset.
	restoreOp  *restoreOp                   // Nil if the model has no checkpoint.

	untrainable map[string]bool
}

func isVariable(n *graph.Node) bool {
	return n.Op == "VarHandleOp" || n.Op == "VariableV2" || n.Op == "Variable"
}

// bind ties the graph to its checkpoint. That is opened now if there are variables, so that a
// missing or cut file fails the load and not the first run.
func (r *resources) bind(ctx context.Context, meta *pb.MetaGraph, checkpoint func() (*bundle.Bundle, error), assets map[graph.Output]string) error {
	r.checkpoint, r.restoreOp = checkpoint, &restoreOp{graph: r.graph, name: meta.GetSaverDef().GetRestoreOpName()}
	if !slices.ContainsFunc(r.graph.Nodes, isVariable) {
		return nil
	}
	r.untrainable = findUntrainable(ctx, r.graph, meta)
	opened, err := checkpoint()
	if err != nil || meta.ObjectGraphDef == nil {
		return err
	}
	r.assetNames = map[*graph.Node]*ir.Constant{}
	for _, n := range r.graph.Nodes {
		if n.Op == "AssignVariableOp" && len(n.Inputs) == 2 && assets[n.Inputs[1]] != "" {
			r.assetNames[n.Inputs[0].Node] = ir.NewConstant(tensor.Scalar(assets[n.Inputs[1]]))
		}
	}
	r.byObject, err = bindObjects(r.graph, meta.ObjectGraphDef, opened)
	return err
}

func (r *resources) Resource(ctx context.Context, n *graph.Node) (name string, restored *ir.Constant, err error) {
	if key, bound := r.byObject[n]; bound { // Distinct objects can have one shared name.
		restored, err = r.constant(bundle.Key{Name: key})
		return n.Name, restored, err
	}
	name = resourceName(n)
	if asset := r.assetNames[n]; asset != nil || r.restoreOp == nil || !isVariable(n) {
		return name, asset, nil
	}
	restores, err := r.restoreOp.read(ctx)
	if err != nil {
		return name, nil, err
	}
	if key, saved := restores.variables[name]; saved {
		restored, err = r.constant(key)
	}
	return name, restored, err
}

// resourceName returns a name that two nodes have in common only if they share their resource.
func resourceName(n *graph.Node) string {
	name := string(n.Attr("shared_name").GetS())
	if name == "" || name == anonymous {
		name = n.Name
		if n.Graph.Name != "" && !n.Attr("use_node_name_sharing").GetB() {
			name = n.Graph.Name + "/" + name
		}
	}
	if container := n.Attr("container").GetS(); len(container) > 0 {
		return string(container) + ":" + name
	}
	return name
}

func (r *resources) constant(key bundle.Key) (*ir.Constant, error) {
	checkpoint, err := r.checkpoint()
	if err != nil {
		return nil, err
	}
	return checkpoint.Constant(key)
}

// savedTables returns the contents of the mutable tables that the checkpoint holds.
func (r *resources) savedTables(ctx context.Context) (tables []importer.SavedTable, err error) {
	isMutableTable := func(n *graph.Node) bool { return strings.HasPrefix(n.Op, "Mutable") }
	if r.restoreOp == nil || !slices.ContainsFunc(r.graph.Nodes, isMutableTable) {
		return nil, nil
	}
	restores, err := r.restoreOp.read(ctx)
	if err != nil {
		return nil, err
	}
	for _, saved := range restores.tables {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		table := importer.SavedTable{Handle: saved.handle}
		if table.Keys, err = r.constant(saved.keys); err != nil {
			return nil, err
		}
		if table.Values, err = r.constant(saved.values); err != nil {
			return nil, err
		}
		tables = append(tables, table)
	}
	return tables, nil
}
