package diff

import (
	"maps"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/tensor"
)

// A link is an input or an output of the comparison.
type link struct {
	ports [2]*format.Port // Nil on a side that lacks it.
	at    [2]int          // The position of each among its side's.
}

func (l link) isPair() bool { return l.ports[a] != nil && l.ports[b] != nil }

func (c *comparison) linkPorts() error {
	first, second := c.sides[a].Entry, c.sides[b].Entry
	inputs, outputs := [2][]format.Port{first.Inputs, second.Inputs}, [2][]format.Port{first.CheckedOutputs(), second.CheckedOutputs()}
	for _, name := range slices.Sorted(maps.Keys(c.Pairs)) {
		has := func(ports [2][]format.Port) bool {
			return slices.ContainsFunc(ports[a], answersTo(name)) && slices.ContainsFunc(ports[b], answersTo(c.Pairs[name]))
		}
		if !has(inputs) && !has(outputs) {
			return fault.Invalid("%q of A and %q of B are not two inputs or two outputs: A has %q and B has %q",
				name, c.Pairs[name], namesOf(slices.Concat(inputs[a], outputs[a])), namesOf(slices.Concat(inputs[b], outputs[b])))
		}
	}
	c.inputs, c.outputs = c.link(inputs), c.link(outputs)
	if len(c.outputs) == 0 {
		return fault.Invalid("neither has an output to compare; choose another signature, or fetch a tensor")
	}

	var lone [2][]string
	for _, l := range c.inputs {
		for side, port := range l.ports {
			if port != nil && !l.isPair() && port.Default == nil {
				lone[side] = append(lone[side], shownName(port))
			}
		}
	}
	if len(lone[a]) > 0 && len(lone[b]) > 0 {
		return fault.Invalid("neither names nor shapes tell which of A's inputs %q is which of B's %q; pair them, as in --pair %q",
			lone[a], lone[b], lone[a][0]+"="+lone[b][0])
	}
	return nil
}

// link pairs ports by one rule after another, wherever a rule leaves no choice. Their order says
// nothing, since converters change it.
func (c *comparison) link(ports [2][]format.Port) (links []link) {
	partners, taken := map[int]int{}, map[int]bool{}
	for _, fits := range []func(p, q format.Port) bool{
		c.arePaired,
		func(p, q format.Port) bool { return p.Name == q.Name },
		func(p, q format.Port) bool {
			return slices.ContainsFunc(allNames(p), func(name string) bool { return answersTo(name)(q) })
		},
		func(p, q format.Port) bool { return kindOf(p.Type) == kindOf(q.Type) && shapesAgree(p.Type, q.Type) },
		func(format.Port, format.Port) bool { return len(ports[a]) == 1 && len(ports[b]) == 1 },
	} {
		choices, suitors := map[int][]int{}, map[int]int{}
		for i, p := range ports[a] {
			for j, q := range ports[b] {
				if _, done := partners[i]; !done && !taken[j] && fits(p, q) {
					choices[i] = append(choices[i], j)
					suitors[j]++
				}
			}
		}
		for i, js := range choices {
			if len(js) == 1 && suitors[js[0]] == 1 {
				partners[i], taken[js[0]] = js[0], true
			}
		}
	}
	for i := range ports[a] {
		l := link{[2]*format.Port{&ports[a][i]}, [2]int{i}}
		if j, ok := partners[i]; ok {
			l.ports[b], l.at[b] = &ports[b][j], j
		}
		links = append(links, l)
	}
	for j := range ports[b] {
		if !taken[j] {
			links = append(links, link{[2]*format.Port{b: &ports[b][j]}, [2]int{b: j}})
		}
	}
	return links
}

func (c *comparison) arePaired(p, q format.Port) bool {
	for name, other := range c.Pairs {
		if answersTo(name)(p) && answersTo(other)(q) {
			return true
		}
	}
	return false
}

func allNames(port format.Port) []string { return append([]string{port.Name}, port.Aliases...) }

// answersTo returns the test for the ports of a name.
func answersTo(name string) func(format.Port) bool {
	return func(port format.Port) bool { return portdata.Find([]format.Port{port}, name) != nil }
}

// shownName prefers a .tflite signature's key to its tensor's name, which converters make up.
func shownName(port *format.Port) string {
	if len(port.Aliases) > 0 && !strings.HasPrefix(port.Name, port.Aliases[0]) {
		return port.Aliases[0]
	}
	return port.Name
}

func namesOf(ports []format.Port) (names []string) {
	for i := range ports {
		names = append(names, shownName(&ports[i]))
	}
	return names
}

// kindOf returns the dtype that stands for all that hold what t does.
func kindOf(t ir.Type) tensor.DType {
	switch {
	case t.Quant != nil || t.DType.IsFloat():
		return tensor.Float64
	case t.DType.IsComplex():
		return tensor.Complex128
	case t.DType.IsInteger():
		return tensor.Int64
	}
	return t.DType
}

func shapeOnly(t ir.Type) ir.Type { return ir.Type{Dims: t.Dims, Unranked: t.Unranked} }

func shapesAgree(t, u ir.Type) bool {
	_, agree := shapeOnly(t).Merge(shapeOnly(u))
	return agree
}

// meaningOf returns t, with the other side's quantization if t is the same integers without one.
// A SavedModel cannot state the scale of an integer port.
func meaningOf(t, other ir.Type) ir.Type {
	if t.Quant == nil && t.DType == other.DType {
		t.Quant = other.Quant
	}
	return t
}
