package passes

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A job is one run of passes over a module.
type job struct {
	Options
	ctx      context.Context
	stage    stage
	warnings []string

	module  *ir.Module
	folder  *folder            // One for all the passes, so that its limits hold for them together.
	present map[ir.Opcode]bool // The module's opcodes, or nil if it has changed since they were listed.
	settled map[string]bool    // The passes that have run since the module last changed.
}

func (j *job) runInPlace(m *ir.Module, run func(*job) error) (warnings []string, err error) {
	if err = j.runOnCopy(m, run); err == nil {
		*m = *j.module
	}
	return j.warnings, err
}

// errFellBack means that a pass has failed and been disabled, and left the module in no known state.
var errFellBack = errors.New("a pass fell back")

// runOnCopy calls run with a copy of m as the module, and again whenever a pass falls back. That
// costs less than a copy before each pass that might.
func (j *job) runOnCopy(m *ir.Module, run func(*job) error) error {
	if err := checkNames(j.Disabled); err != nil {
		return err
	}
	for {
		j.module, j.folder, j.present, j.settled = m.Clone(), newFolder(j), nil, map[string]bool{}
		if err := run(j); !errors.Is(err, errFellBack) {
			return err
		}
	}
}

// maxRestarts keeps a stage linear in the module's size. Stopping early costs only speed.
const maxRestarts = 64

func (j *job) runTable() error {
	for row, restarts := 0, 0; row < len(pipeline); {
		p := pipeline[row]
		if row++; p.stages&j.stage == 0 {
			continue
		}
		changed, err := j.visit(p)
		if err != nil {
			return err
		}
		if changed && p.repeats && restarts < maxRestarts {
			row, restarts = 0, restarts+1
		}
	}
	return nil
}

// visit runs p as its row and the options say.
func (j *job) visit(p pass) (changed bool, err error) {
	if err := j.ctx.Err(); err != nil || slices.Contains(j.Disabled, p.name) {
		return false, err
	}
	if j.settled[p.name] || p.needs != nil && !j.holdsAny(p.needs) {
		return false, nil
	}
	changed, err = j.apply(p)
	if err != nil && p.fallback && j.ctx.Err() == nil && !errors.Is(err, fault.ErrInternal) {
		j.Disabled = append(slices.Clip(j.Disabled), p.name)
		j.warnings = append(j.warnings, fmt.Sprintf("pass %s was skipped, which may cost speed: %v", p.name, err))
		return false, errFellBack
	}
	if err == nil && j.After != nil {
		j.After(p.name, j.module)
	}
	return changed, err
}

func (j *job) apply(p pass) (changed bool, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("pass %s: %w", p.name, fault.Recovered(cause))
		}
	}()
	if changed, err = p.run(j); changed {
		j.present = nil
		clear(j.settled)
	}
	j.settled[p.name] = !changed || !p.repeats
	if changed && p.reveals && err == nil {
		_, err = infer(j)
	}
	if j.Verify && err == nil {
		if err := ops.Verify(j.module); err != nil {
			return false, fmt.Errorf("after pass %s: %w", p.name, err)
		}
	}
	return changed, err
}

func (j *job) holdsAny(codes []ir.Opcode) bool {
	if j.present == nil {
		j.present = map[ir.Opcode]bool{}
		for _, f := range j.module.Funcs {
			for op := range f.Body.Walk() {
				j.present[op.Code] = true
			}
		}
	}
	return slices.ContainsFunc(codes, func(code ir.Opcode) bool { return j.present[code] })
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
