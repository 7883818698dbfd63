package diff

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A weight is a constant, or a variable as it starts.
type weight struct {
	name     string
	contents *ir.Constant
	stated   ir.Type
}

// changedWeights compares what the nodes of a match between twins take besides other inner tensors.
func (s *search) changedWeights(m *match) (changed []Difference, err error) {
	first, second := s.graphs[a].weightsOf(m.tensors[a]), s.graphs[b].weightsOf(m.tensors[b])
	if len(first) != len(second) || s.graphs[a].format() != s.graphs[b].format() { // Their layouts may differ.
		return nil, nil
	}
	err = s.sides[a].Entry.Model().Guarded(func() error { // Reading a mapped file can fault.
		for i := range first {
			d, err := measure([2]operand{first[i].operand(), second[i].operand()}, 0)
			if err != nil {
				return err
			}
			if !d.Agrees {
				changed = append(changed, d)
			}
		}
		return nil
	})
	return changed, err
}

func (w weight) operand() operand { return operand{w.name, w.contents.Tensor(), w.stated} }

func (g *graph) weightsOf(t *inner) (weights []weight) {
	seen := map[*ir.Op]bool{}
	for pending := []*ir.Op{t.value.Def}; len(pending) > 0; pending = pending[1:] {
		op := pending[0]
		switch {
		case op.Code == ops.Const:
			weights = append(weights, weight{cmp.Or(op.Source, "constant"), op.Attrs.Constant("value"), op.Result().Type})
		case op.Code == ops.Variable && op.Attrs.Constant("initial") != nil:
			weights = append(weights, weight{op.Attrs.Text("name"), op.Attrs.Constant("initial"), op.Result().Type})
		}
		for _, v := range op.Operands() {
			if v.Def != nil && v.Def.Code != ops.ShapeOf && g.innerOf[v] == nil && !seen[v.Def] {
				pending, seen[v.Def] = append(pending, v.Def), true
			}
		}
	}
	return weights
}
