package engine

import (
	"iter"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// CheckedOutputs returns the outputs as the file states them, but for the types that importing e has proved wrong.
func (e *Entry) CheckedOutputs() []format.Port {
	if outputs := e.outputs.Load(); outputs != nil {
		return *outputs
	}
	return e.Outputs
}

func corrected(stated, inferred []format.Port) []format.Port {
	ports := slices.Clone(stated)
	for i, port := range inferred {
		if _, agree := ports[i].Type.Merge(port.Type); !agree {
			ports[i] = port
		}
	}
	return ports
}

// bindInputs checks inputs against e's ports, and makes them w's arguments.
func (e *Entry) bindInputs(w *exec.Workspace, inputs map[string]*tensor.Tensor) error {
	given := 0
	for i := range e.Inputs {
		port := &e.Inputs[i]
		t, ok := lookUp(inputs, port)
		switch {
		case ok:
			given++
			if err := check("input", port, t); err != nil {
				return err
			}
		case port.Default != nil:
			t = port.Default.Tensor()
		default:
			return nameError("input", e.Inputs, maps.Keys(inputs))
		}
		w.Args = append(w.Args, t)
	}
	if given < len(inputs) {
		return nameError("input", e.Inputs, maps.Keys(inputs))
	}
	return nil
}

// bindOutputs checks the tensors that the caller wants reused, and makes them w's results.
func (e *Entry) bindOutputs(w *exec.Workspace, ports []format.Port, outputs map[string]*tensor.Tensor) error {
	if outputs == nil {
		return fault.Invalid("the map of outputs is nil: pass an empty one, and it will be filled")
	}
	given := 0
	for i := range ports {
		t, ok := outputs[ports[i].Name]
		if ok {
			given++
		}
		if t != nil {
			if err := check("output", &ports[i], t); err != nil {
				return err
			}
		}
		w.Results = append(w.Results, t)
	}
	if given < len(outputs) {
		return nameError("output", e.Outputs, maps.Keys(outputs))
	}
	if given == 0 {
		return nil
	}
	return e.checkOverlap(w)
}

func (e *Entry) checkOverlap(w *exec.Workspace) error {
	result, other, found := w.FindOverlap()
	if !found {
		return nil
	}
	role, ports := "input", e.Inputs
	if other >= len(e.Inputs) {
		role, ports, other = "output", e.Outputs, other-len(e.Inputs)
	}
	return fault.Invalid("output %q shares memory with %s %q: give it a tensor of its own", e.Outputs[result].Name, role, ports[other].Name)
}

// inputTypes returns a static type for each input. With guess, free sizes that shapes leaves open are 1.
func (e *Entry) inputTypes(shapes map[string][]int, guess bool) ([]ir.Type, error) {
	types := make([]ir.Type, len(e.Inputs))
	given := 0
	for i := range e.Inputs {
		port := &e.Inputs[i]
		shape, ok := lookUp(shapes, port)
		switch {
		case ok:
			given++
			types[i] = ir.Static(port.Type.DType, shape...)
			if _, ok := port.Type.Merge(types[i]); !ok || slices.ContainsFunc(shape, func(n int) bool { return n < 0 }) {
				return nil, mismatch("input", port, types[i])
			}
		case port.Default != nil:
			types[i] = port.Default.Type
		case guess || port.Type.IsStatic():
			types[i] = ir.Static(port.Type.DType, port.Type.Sizes(1)...)
		default:
			return nil, fault.Invalid("input %q is %s, so its shape must be given", port.Name, Describe(port.Type))
		}
	}
	if given < len(shapes) {
		return nil, nameError("input", e.Inputs, maps.Keys(shapes))
	}
	return types, nil
}

func lookUp[T any](byName map[string]T, port *format.Port) (T, bool) {
	value, ok := byName[port.Name]
	for i := 0; !ok && i < len(port.Aliases); i++ {
		value, ok = byName[port.Aliases[i]]
	}
	return value, ok
}

func check(role string, port *format.Port, t *tensor.Tensor) error {
	if err := t.Err(); err != nil {
		return fault.Invalid("%s %q: %w", role, port.Name, err)
	}
	if !port.Type.Admits(t) {
		return mismatch(role, port, ir.TypeOf(t))
	}
	return nil
}

func mismatch(role string, port *format.Port, got ir.Type) error {
	remedy := ""
	if port.Type.Quant != nil && got.DType.IsFloat() {
		remedy = "; it is quantized, so open the model with the option for float " + role + "s, or use its scale and zero point"
	}
	return fault.Invalid("%s %q must be %s, but got %v%s", role, port.Name, Describe(port.Type), got, remedy)
}

// nameError says how the given names fail to match the ports: one is unknown, repeated or missing.
func nameError(role string, ports []format.Port, given iter.Seq[string]) error {
	descriptions := make([]string, len(ports))
	for i, port := range ports {
		descriptions[i] = strconv.Quote(port.Name) + " " + Describe(port.Type)
	}
	expected := "the " + role + "s are " + strings.Join(descriptions, ", ")
	if len(ports) == 0 {
		expected = "there are no " + role + "s"
	}
	givenAs := map[int]string{}
	for _, name := range slices.Sorted(given) {
		i := slices.IndexFunc(ports, func(port format.Port) bool { return port.Name == name || slices.Contains(port.Aliases, name) })
		if i < 0 {
			return fault.Invalid("there is no %s %q; %s", role, name, expected)
		}
		if first, ok := givenAs[i]; ok {
			return fault.Invalid("%q and %q are the same %s: give only one", first, name, role)
		}
		givenAs[i] = name
	}
	var missing []string
	for i, port := range ports {
		if _, ok := givenAs[i]; !ok && port.Default == nil {
			missing = append(missing, port.Name)
		}
	}
	return fault.Invalid("missing %s %s; %s", role, quoted(missing), expected)
}

func quoted(names []string) string {
	texts := make([]string, len(names))
	for i, name := range names {
		texts[i] = strconv.Quote(name)
	}
	return strings.Join(texts, ", ")
}

// Describe returns a port's type as users know it, with no symbols: int32[?,26].
func Describe(t ir.Type) string {
	t.Dims, t.Quant = slices.Clone(t.Dims), nil
	for i, d := range t.Dims {
		if !d.IsConstant() {
			t.Dims[i] = ir.Unknown
		}
	}
	return t.String()
}
