package diff

import (
	"cmp"
	"slices"
)

// noteCaveats tells of what makes the verdict on the outputs mean less than it seems to.
func (c *comparison) noteCaveats() error {
	c.noteOtherSignatures()
	inputs, err := c.comparePorts(c.inputs, c.args)
	for i, d := range inputs {
		if c.inputs[i].isPair() && !d.Agrees {
			c.note("A and B get input %q with other values: %s", d.A.Name, d.Outcome())
		}
	}
	for _, d := range c.report.Outputs {
		switch {
		case d.Agrees && d.elements == 0:
			c.note("output %q is empty on these inputs, so no values are compared", d.A.Name)
		case d.sharedNaNs > 0:
			c.note("both have NaN at %d of the %d elements of output %q, which counts as equal", d.sharedNaNs, d.elements, d.A.Name)
		}
	}
	return err
}

func (c *comparison) noteOtherSignatures() {
	first, second := c.sides[a].Entry, c.sides[b].Entry
	if cmp.Or(first.Name, second.Name) == "" { // The user has chosen tensors.
		return
	}
	others := slices.DeleteFunc(slices.Concat(first.Model().SignatureNames(), second.Model().SignatureNames()), func(name string) bool {
		return name == first.Name || name == second.Name
	})
	if slices.Sort(others); len(others) > 0 {
		c.note("the signatures %q are not compared; --signature chooses one", slices.Compact(others))
	}
}
