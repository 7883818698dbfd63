package ops

import "github.com/skerry-ml/skerry/internal/ir"

// Parse reads text IR, infers its types and verifies it. An error gives the line.
func Parse(text string) (*ir.Module, error) {
	return ir.ParseChecked(text, func(m *ir.Module) error {
		stated := map[*ir.Op][]ir.Type{}
		for _, f := range m.Funcs {
			for op := range f.Body.Walk() {
				stated[op] = ir.Types(op.Results)
			}
			if err := InferRegion(f.Body); err != nil {
				return err
			}
		}
		return ir.Verify(m, func(op *ir.Op) error { return verifyOp(m, op, stated[op]) })
	})
}
