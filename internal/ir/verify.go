package ir

import (
	"errors"
	"fmt"
)

// Verify checks the structure of m: each value is defined once, before its uses and in a region
// that they can see. It calls check on every op, after those in the op's regions.
func Verify(m *Module, check func(*Op) error) error {
	if len(m.Funcs) == 0 {
		return errors.New("the module has no function")
	}
	names := map[string]bool{}
	for _, f := range m.Funcs {
		if names[f.Name] {
			return fmt.Errorf("function %q is defined twice", f.Name)
		}
		names[f.Name] = true
		if len(f.Inputs) != len(f.Body.Params) || len(f.Outputs) != len(f.Body.Results) {
			return fmt.Errorf("function %q does not name each parameter and result", f.Name)
		}
		v := verifier{check: check, visible: map[*Value]bool{}}
		if err := v.region(f.Body); err != nil {
			return fmt.Errorf("function %q: %w", f.Name, err)
		}
	}
	return nil
}

type verifier struct {
	check   func(*Op) error
	visible map[*Value]bool // False once the defining region has ended.
}

func (v verifier) region(r *Region) error {
	if err := v.define(r.Params, nil); err != nil {
		return err
	}
	for _, op := range r.Ops {
		if err := v.op(op); err != nil {
			return err
		}
	}
	if err := v.use(r.Results); err != nil {
		return fmt.Errorf("a region's results: %w", err)
	}
	v.hide(r.Params)
	for _, op := range r.Ops {
		v.hide(op.Results)
	}
	return nil
}

func (v verifier) op(op *Op) error {
	if err := v.use(op.Args); err != nil {
		return op.Blame(err)
	}
	for _, region := range op.Regions {
		if err := v.region(region); err != nil {
			return err
		}
	}
	if err := v.define(op.Results, op); err != nil {
		return op.Blame(err)
	}
	return v.check(op)
}

func (v verifier) define(values []*Value, def *Op) error {
	for i, value := range values {
		if _, defined := v.visible[value]; defined || value.Def != def {
			return fmt.Errorf("value %d is also defined elsewhere", i)
		}
		v.visible[value] = true
	}
	return nil
}

func (v verifier) use(values []*Value) error {
	for i, value := range values {
		if !v.visible[value] {
			return fmt.Errorf("operand %d is not defined where it is used", i)
		}
	}
	return nil
}

func (v verifier) hide(values []*Value) {
	for _, value := range values {
		v.visible[value] = false
	}
}

// Blame says that err arose at op, unless it is nil or already blames an op inside op.
func (op *Op) Blame(err error) error {
	if err == nil {
		return nil
	}
	if _, blamed := errors.AsType[*opError](err); blamed {
		return err
	}
	return &opError{op, err}
}

type opError struct {
	op    *Op
	cause error
}

func (e *opError) Unwrap() error { return e.cause }

func (e *opError) Error() string {
	if e.op.Source == "" {
		return fmt.Sprintf("%s: %v", e.op.Code, e.cause)
	}
	return fmt.Sprintf("node %q (%s): %v", e.op.Source, e.op.Code, e.cause)
}
