// Package diff runs two entry points on the same inputs, measures how far apart their outputs are,
// and finds the inner tensor where they part. docs/diff.md describes the method.
package diff

import (
	"context"
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/tensor"
)

// Whatever both sides have is an array of two, with these indices.
const a, b = 0, 1

var labels = [2]string{"A", "B"}

// A Side is an entry point of a model that has been initialized.
type Side struct {
	Entry  *engine.Entry
	Inputs map[string]*tensor.Tensor // By its ports' own names. The other side gets them too.
}

// Options say how to compare.
type Options struct {
	Tolerance float64           // The most error that counts as agreement.
	Seed      int               // Of the inputs that neither side is given.
	Shapes    map[string][]int  // Of those inputs.
	Pairs     map[string]string // Ports of B, by the ports of A that they stand for.
	Inner     bool              // Look inside even if the outputs agree.
}

// A Report is the outcome of a comparison.
type Report struct {
	Agree     bool         `json:"agree"`
	Tolerance float64      `json:"tolerance"`
	Inputs    []Input      `json:"inputs"`
	Outputs   []Difference `json:"outputs"`
	Inner     *Inner       `json:"inner,omitempty"`
	Notes     []string     `json:"notes,omitempty"`
}

// A comparison is the work on one report.
type comparison struct {
	Options
	sides           [2]Side
	inputs, outputs []link
	args            [2][]*tensor.Tensor
	report          Report
}

// Compare runs both sides from their initial state. Errors are relative to the first.
func Compare(ctx context.Context, first, second Side, options Options) (*Report, error) {
	c := &comparison{Options: options, sides: [2]Side{first, second}, report: Report{Tolerance: options.Tolerance}}
	if err := c.linkPorts(); err != nil {
		return nil, err
	}
	results, err := c.runOnInputs(ctx)
	if err != nil {
		return nil, err
	}
	if c.report.Outputs, err = c.comparePorts(c.outputs, results); err != nil {
		return nil, err
	}
	if err := c.noteCaveats(); err != nil {
		return nil, err
	}
	c.report.Agree = !slices.ContainsFunc(c.report.Outputs, func(d Difference) bool { return !d.Agrees })
	if len(c.parted()) == 0 && !c.Inner {
		return &c.report, nil
	}
	if c.report.Inner, err = c.lookInside(ctx); err != nil {
		c.note("the inner tensors are not compared: %v", err)
	}
	return &c.report, ctx.Err()
}

func (c *comparison) note(format string, args ...any) {
	c.report.Notes = append(c.report.Notes, fmt.Sprintf(format, args...))
}

// call runs a side's entry point, or one that is derived from it.
func (c *comparison) call(ctx context.Context, side int, entry *engine.Entry) ([]*tensor.Tensor, error) {
	results, err := entry.Call(ctx, entry.Model().NewState(), c.args[side]...)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", labels[side], err)
	}
	return results, nil
}

// comparePorts measures the inputs or the outputs, given each side's values in its own order.
func (c *comparison) comparePorts(links []link, values [2][]*tensor.Tensor) ([]Difference, error) {
	differences := make([]Difference, len(links))
	for i, l := range links {
		var operands [2]operand
		for side, port := range l.ports {
			if port != nil {
				operands[side] = operand{shownName(port), values[side][l.at[side]], port.Type}
			}
		}
		var err error
		if differences[i], err = measure(operands, c.Tolerance); err != nil {
			return nil, err
		}
	}
	return differences, nil
}

// parted returns the positions of the outputs that both sides have, and on which they disagree.
func (c *comparison) parted() (positions []int) {
	for i, l := range c.outputs {
		if l.isPair() && !c.report.Outputs[i].Agrees {
			positions = append(positions, i)
		}
	}
	return positions
}

// runOnInputs runs both sides on the given inputs, and on the first guess at the others that suits them.
func (c *comparison) runOnInputs(ctx context.Context) (results [2][]*tensor.Tensor, err error) {
	missing, err := c.missingInputs()
	if err != nil {
		return results, err
	}
	var first error
	for _, guess := range portdata.Guesses {
		madeUp, err := guess.Inputs(missing, c.Seed)
		if err == nil {
			err = c.bindInputs(madeUp)
		}
		for side := a; side <= b && err == nil; side++ {
			results[side], err = c.call(ctx, side, c.sides[side].Entry)
		}
		if err == nil || len(missing) == 0 || ctx.Err() != nil {
			return results, err
		}
		if first == nil {
			first = err
		}
	}
	return results, fmt.Errorf("the two do not run on made-up inputs, so give real ones with --inputs, or their shapes with --shape: %w", first)
}
