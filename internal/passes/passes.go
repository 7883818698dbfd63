// Package passes rewrites modules into simpler and faster ones that give the same answers.
// table.go lists the passes, and each has a file of its own.
package passes

import (
	"context"
	"fmt"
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
	// Frozen returns the value of a variable that nothing writes, and nil for any other.
	Frozen func(variable *ir.Op) *ir.Constant
	// After is shown the module after each pass.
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
	return runStage(ctx, m, canonical, options)
}

// Optimize prepares m to be run on inputs of any shape.
func Optimize(ctx context.Context, m *ir.Module, options Options) (warnings []string, err error) {
	return runStage(ctx, m, optimized, options)
}

// Specialize returns a copy of m that is optimized for these inputs. It keeps every parameter.
func Specialize(ctx context.Context, m *ir.Module, inputs []Input, options Options) (_ *ir.Module, warnings []string, err error) {
	m = m.Clone()
	if err := bind(m.Entry(), inputs); err != nil {
		return nil, nil, err
	}
	if warnings, err = runStage(ctx, m, specialized, options); err != nil {
		return nil, warnings, err
	}
	return m, warnings, nil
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
	if err := checkNames(slices.Concat(names, options.Disabled)); err != nil {
		return nil, err
	}
	j := &job{Options: options, ctx: ctx, module: m, stage: optimized}
	for _, name := range names {
		row := slices.IndexFunc(pipeline, func(p pass) bool { return p.name == name })
		if _, err := j.visit(pipeline[row]); err != nil {
			return j.warnings, err
		}
	}
	return j.warnings, nil
}

func checkNames(names []string) error {
	for _, name := range names {
		if known := Names(); !slices.Contains(known, name) {
			return fault.Invalid("there is no pass %q: choose from %s", name, strings.Join(known, ", "))
		}
	}
	return nil
}

// maxRestarts keeps a stage linear in the module's size. Stopping early costs only speed.
const maxRestarts = 64

func runStage(ctx context.Context, m *ir.Module, stage stage, options Options) (warnings []string, err error) {
	if err := checkNames(options.Disabled); err != nil {
		return nil, err
	}
	j := &job{Options: options, ctx: ctx, module: m, stage: stage}
	for row, restarts := 0, 0; row < len(pipeline); {
		p := pipeline[row]
		if row++; p.stages&stage == 0 {
			continue
		}
		changed, err := j.visit(p)
		if err != nil {
			return j.warnings, err
		}
		if changed && p.repeats && restarts < maxRestarts {
			row, restarts = 0, restarts+1
		}
	}
	return j.warnings, nil
}

// A job is one run of passes over a module.
type job struct {
	Options
	ctx      context.Context
	module   *ir.Module
	stage    stage
	warnings []string
}

// visit runs p as its row and the options say.
func (j *job) visit(p pass) (changed bool, err error) {
	if err := j.ctx.Err(); err != nil || slices.Contains(j.Disabled, p.name) {
		return false, err
	}
	if p.needs == nil || holdsAny(j.module, p.needs) {
		if changed, err = j.attempt(p); err != nil {
			return false, err
		}
	}
	if j.After != nil {
		j.After(p.name, j.module)
	}
	return changed, nil
}

func (j *job) attempt(p pass) (changed bool, err error) {
	if !p.fallback {
		return j.apply(p)
	}
	before := j.module.Clone()
	if changed, err = j.apply(p); err == nil || j.ctx.Err() != nil {
		return changed, err
	}
	*j.module = *before
	j.Disabled = append(slices.Clip(j.Disabled), p.name)
	j.warnings = append(j.warnings, fmt.Sprintf("pass %s was skipped, which may cost speed: %v", p.name, err))
	return false, nil
}

func (j *job) apply(p pass) (changed bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("pass %s has a bug: %v", p.name, cause)
		}
	}()
	if changed, err = p.run(j); changed && p.reveals && err == nil {
		_, err = infer(j)
	}
	if j.Verify && err == nil {
		if err := ops.Verify(j.module); err != nil {
			return false, fmt.Errorf("after pass %s: %w", p.name, err)
		}
	}
	return changed, err
}

func holdsAny(m *ir.Module, codes []ir.Opcode) bool {
	for _, f := range m.Funcs {
		for op := range f.Body.Walk() {
			if slices.Contains(codes, op.Code) {
				return true
			}
		}
	}
	return false
}

// eachBody visits the body of each function, and reports whether any changed.
func (j *job) eachBody(visit func(body *ir.Region) (bool, error)) (changed bool, err error) {
	for _, f := range j.module.Funcs {
		here, err := visit(f.Body)
		if err != nil {
			return false, err
		}
		changed = changed || here
	}
	return changed, nil
}
