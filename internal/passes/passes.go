// Package passes rewrites modules into simpler and faster ones that give the same answers.
// table.go lists the passes, and each has a file of its own.
package passes

import (
	"context"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// Options steer a run of passes.
type Options struct {
	Disabled []string
	Verify   bool // Verify the module after each pass.
	// KeepShardings leaves the annotations in, for a module that will run on several devices.
	KeepShardings bool
	// Frozen returns the value of a variable that nothing writes, and nil for any other.
	Frozen func(variable *ir.Op) *ir.Constant
	// After is shown the module after each pass that runs. One that can have nothing to do does not.
	After func(pass string, m *ir.Module)
}

// An Input is what Specialize is told of one parameter.
type Input struct {
	Type     ir.Type
	Constant *ir.Constant // Its value, or nil.
}

// Names lists the passes in the order they first run.
func Names() []string {
	var names []string
	for _, p := range pipeline {
		if !slices.Contains(names, p.name) {
			names = append(names, p.name)
		}
	}
	return names
}

// Canonicalize makes m one clean function. It keeps variables, and computes nothing in floating point.
func Canonicalize(ctx context.Context, m *ir.Module, options Options) (warnings []string, err error) {
	return (&job{Options: options, ctx: ctx, stage: canonical}).runInPlace(m, (*job).runTable)
}

// Optimize prepares m to be run on inputs of any shape.
func Optimize(ctx context.Context, m *ir.Module, options Options) (warnings []string, err error) {
	return (&job{Options: options, ctx: ctx, stage: optimized}).runInPlace(m, (*job).runTable)
}

// Specialize returns a copy of m that is optimized for these inputs. It keeps every parameter.
func Specialize(ctx context.Context, m *ir.Module, inputs []Input, options Options) (_ *ir.Module, warnings []string, err error) {
	j := &job{Options: options, ctx: ctx, stage: specialized}
	err = j.runOnCopy(m, func(j *job) error {
		if err := bind(j.module.Entry(), inputs); err != nil {
			return err
		}
		first := "fold" // It infers as it goes, which saves a sweep that each new shape would wait for.
		if slices.Contains(j.Disabled, first) {
			first = "infer"
		}
		if _, err := j.visit(rowOf(first)); err != nil {
			return err
		}
		return j.runTable()
	})
	if err != nil {
		return nil, j.warnings, err
	}
	return j.module, j.warnings, nil
}

func bind(f *ir.Func, inputs []Input) error {
	if len(inputs) != len(f.Body.Params) {
		return fault.Invalid("the model takes %d inputs, not %d", len(f.Body.Params), len(inputs))
	}
	b, constants := ops.Builder{Region: &ir.Region{}}, ir.Mapping{}
	for i, param := range f.Body.Params {
		t, ok := inputs[i].Type.Merge(param.Type)
		if !ok {
			return fault.Invalid("input %q must be %v, not %v", f.Inputs[i], param.Type, inputs[i].Type)
		}
		param.Type = t
		if c := inputs[i].Constant; c != nil {
			constants[param] = b.Op(ops.Const, constantAttrs(c, t))
		}
	}
	constants.Apply(f.Body)
	f.Body.Ops = append(b.Region.Ops, f.Body.Ops...)
	return b.Err()
}

// Run runs the named passes once each, in the order given, as Optimize would run them.
func Run(ctx context.Context, m *ir.Module, names []string, options Options) (warnings []string, err error) {
	if err := checkNames(names); err != nil {
		return nil, err
	}
	return (&job{Options: options, ctx: ctx, stage: optimized}).runInPlace(m, func(j *job) error {
		for _, name := range names {
			if _, err := j.visit(rowOf(name)); err != nil {
				return err
			}
		}
		return nil
	})
}

func rowOf(name string) pass {
	return pipeline[slices.IndexFunc(pipeline, func(p pass) bool { return p.name == name })]
}

func checkNames(names []string) error {
	for _, name := range names {
		if known := Names(); !slices.Contains(known, name) {
			return fault.Invalid("there is no pass %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}
