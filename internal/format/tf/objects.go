package tf

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	objectGraphKey = "_CHECKPOINTABLE_OBJECT_GRAPH"
	variableValue  = "VARIABLE_VALUE"
)

// bindObjects returns the checkpoint key of each variable that the graph passes to a function.
// The function's bound inputs say which Python object it is, and the checkpoint knows the objects.
func bindObjects(g *graph.Graph, objects *pb.SavedObjects, checkpoint *bundle.Bundle) (map[*graph.Node]string, error) {
	stored, err := storedObjects(checkpoint)
	if err != nil {
		return nil, err
	}
	counterparts, keys := matchObjects(objects.Nodes, stored), map[*graph.Node]string{}
	for _, call := range g.Nodes {
		bound := objects.ConcreteFunctions[call.Callee()].GetBoundInputs()
		if len(bound) > len(call.Inputs) {
			return nil, call.Malformed("it has fewer inputs than its function captures")
		}
		for i, input := range call.Inputs[len(call.Inputs)-len(bound):] {
			for _, attribute := range counterparts[bound[i]].GetAttributes() {
				if attribute.Name == variableValue && isVariable(input.Node) {
					keys[input.Node] = attribute.CheckpointKey
				}
			}
		}
	}
	return keys, nil
}

func storedObjects(checkpoint *bundle.Bundle) ([]*pb.CheckpointObjects_Object, error) {
	if !checkpoint.Has(objectGraphKey) {
		return nil, nil
	}
	constant, err := checkpoint.Constant(bundle.Key{Name: objectGraphKey})
	if err != nil {
		return nil, err
	}
	var objects pb.CheckpointObjects
	if constant.Type.DType == tensor.String && constant.Type.Rank() == 0 {
		if encoded, _ := tensor.Values[[]byte](constant.Tensor()); pb.Decode(encoded[0], &objects) == nil {
			return objects.Nodes, nil
		}
	}
	return nil, fault.Corrupt("the checkpoint's list of objects cannot be read; export the model again")
}

// matchObjects pairs each of the model's objects with the checkpoint's that lies at the same path
// from the root. Their numbers need not agree: people replace variables/ with a newer checkpoint.
func matchObjects(saved []*pb.SavedObjects_Object, stored []*pb.CheckpointObjects_Object) map[int32]*pb.CheckpointObjects_Object {
	numbers, counterparts := map[int32]int32{}, map[int32]*pb.CheckpointObjects_Object{}
	var matched []int32
	match := func(id, storedID int32) {
		if counterparts[id] == nil && 0 <= id && int(id) < len(saved) && 0 <= storedID && int(storedID) < len(stored) {
			numbers[id], counterparts[id], matched = storedID, stored[storedID], append(matched, id)
		}
	}
	match(0, 0)
	for i := 0; i < len(matched); i++ { //nolint:intrange // The list grows.
		children := map[string]int32{}
		for _, child := range counterparts[matched[i]].Children {
			children[child.LocalName] = child.NodeId
		}
		for _, child := range saved[matched[i]].Children {
			if storedID, ok := children[child.LocalName]; ok {
				match(child.NodeId, storedID)
			}
		}
	}
	type slotKey struct {
		variable int32
		name     string
	}
	for _, optimizer := range matched {
		slots := map[slotKey]int32{}
		for _, slot := range counterparts[optimizer].SlotVariables {
			slots[slotKey{slot.OriginalVariableNodeId, slot.SlotName}] = slot.SlotVariableNodeId
		}
		for _, slot := range saved[optimizer].SlotVariables {
			if storedID, ok := slots[slotKey{numbers[slot.OriginalVariableNodeId], slot.SlotName}]; ok {
				match(slot.SlotVariableNodeId, storedID)
			}
		}
	}
	return counterparts
}
