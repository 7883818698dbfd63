package diff

import (
	"fmt"
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/tensor"
)

// An Input says what the sides were fed. One that only one side takes is nil on the other.
type Input struct {
	A      *Named `json:"a"`
	B      *Named `json:"b"`
	Origin string `json:"origin"`
}

// The origins of an input.
const (
	Given   = "given"
	Default = "default"
	MadeUp  = "made up"
)

// origin returns where an input comes from, and the side whose port says what it means.
func (c *comparison) origin(l link) (origin string, side int) {
	for side, port := range l.ports {
		if port != nil && c.sides[side].Inputs[port.Name] != nil {
			return Given, side
		}
	}
	for side, port := range l.ports {
		if port != nil && port.Default != nil {
			return Default, side
		}
	}
	if l.ports[a] == nil || l.isPair() && isCoarser(l.ports[b].Type, l.ports[a].Type) {
		return MadeUp, b
	}
	return MadeUp, a
}

// isCoarser reports whether inputs are better made up for t than for u, so that both can hold them exactly.
func isCoarser(t, u ir.Type) bool {
	if (t.Quant == nil) != (u.Quant == nil) {
		return t.Quant != nil
	}
	if t.DType.IsFloat() != u.DType.IsFloat() {
		return u.DType.IsFloat()
	}
	return t.DType.Size() < u.DType.Size()
}

// missingInputs returns a port for each input to make up, with every size that either side or the options fix.
func (c *comparison) missingInputs() (missing []format.Port, err error) {
	unused := maps.Clone(c.Shapes)
	for _, l := range c.inputs {
		origin, side := c.origin(l)
		if origin != MadeUp {
			continue
		}
		port, wanted := *l.ports[side], []ir.Type{}
		for _, p := range l.ports {
			if p == nil {
				continue
			}
			wanted = append(wanted, shapeOnly(p.Type))
			for name, shape := range c.Shapes {
				if answersTo(name)(*p) {
					wanted = append(wanted, ir.Static(0, shape...))
					delete(unused, name)
				}
			}
		}
		for _, t := range wanted {
			merged, agree := port.Type.Merge(t)
			if !agree {
				return nil, fault.Invalid("input %q cannot be both %s and %s", shownName(&port),
					engine.Describe(port.Type), engine.Describe(t.WithDType(port.Type.DType)))
			}
			port.Type = merged
		}
		missing = append(missing, port)
	}
	if len(unused) > 0 {
		return nil, fault.Invalid("there is a shape for %q, but the inputs that are made up are %q", slices.Sorted(maps.Keys(unused)), namesOf(missing))
	}
	return missing, nil
}

// bindInputs sets the arguments of both sides. It takes a tensor for each of missingInputs.
func (c *comparison) bindInputs(madeUp []*tensor.Tensor) error {
	c.report.Inputs = []Input{}
	for side := range c.args {
		c.args[side] = make([]*tensor.Tensor, len(c.sides[side].Entry.Inputs))
	}
	for _, l := range c.inputs {
		origin, from := c.origin(l)
		var t *tensor.Tensor
		switch origin {
		case Given:
			t = c.sides[from].Inputs[l.ports[from].Name]
		case Default:
			t = l.ports[from].Default.Tensor()
		case MadeUp:
			t, madeUp = madeUp[0], madeUp[1:]
		}
		var named [2]*Named
		for side, port := range l.ports {
			if port == nil {
				continue
			}
			arg, err := convertInput(t, l.ports[from].Type, port.Type)
			if origin == Default && port.Default != nil { // A default is part of its model.
				arg, err = port.Default.Tensor(), nil
			}
			if err != nil {
				return fmt.Errorf("input %q of %s: %w", shownName(port), labels[side], err)
			}
			c.args[side][l.at[side]], named[side] = arg, operand{shownName(port), arg, port.Type}.named()
		}
		c.report.Inputs = append(c.report.Inputs, Input{named[a], named[b], origin})
	}
	return nil
}

// convertInput returns the tensor that means to one port what t means to another.
func convertInput(t *tensor.Tensor, from, to ir.Type) (*tensor.Tensor, error) {
	from, to = meaningOf(from, to), meaningOf(to, from)
	if t.DType() == to.DType && from.Quant.Equal(to.Quant) || t.DType() == tensor.String || to.DType == tensor.String {
		return t, nil
	}
	t, err := portdata.FromPort(t, from)
	if err != nil {
		return nil, err
	}
	if to.Quant == nil {
		return portdata.Cast(t, to.DType)
	}
	if t, err = portdata.Cast(t, tensor.Float32); err != nil {
		return nil, err
	}
	return portdata.ToPort(t, to)
}
