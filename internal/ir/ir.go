// Package ir is Skerry's one intermediate representation: typed SSA with nested regions. It knows
// no particular op; package ops gives the opcodes their meaning.
package ir

import (
	"iter"
	"slices"
	"strconv"
)

// A Module is an entry function and the functions that it calls.
type Module struct {
	Funcs []*Func // The entry comes first.
}

// Entry returns the function that a run starts in.
func (m *Module) Entry() *Func { return m.Funcs[0] }

// Func returns the function of that name, or nil.
func (m *Module) Func(name string) *Func {
	if i := slices.IndexFunc(m.Funcs, func(f *Func) bool { return f.Name == name }); i >= 0 {
		return m.Funcs[i]
	}
	return nil
}

// A Func is a region that captures nothing, with a name for each parameter and result.
type Func struct {
	Name    string
	Inputs  []string
	Outputs []string
	Body    *Region
}

// NumberedPorts returns names for the inputs or the outputs of a function that no user calls.
func NumberedPorts(count int) []string {
	names := make([]string, count)
	for i := range names {
		names[i] = strconv.Itoa(i)
	}
	return names
}

// A Region is a list of ops in an order that can run. Ops with effects on one resource take effect
// in that order. A region may use any value that is defined before the op that holds it.
type Region struct {
	Params  []*Value
	Ops     []*Op
	Results []*Value
}

// An Opcode names a kind of op.
type Opcode string

// An Op computes its results from its arguments.
type Op struct {
	Code    Opcode
	Args    []*Value
	Attrs   Attrs
	Regions []*Region
	Results []*Value
	Source  string // The node that it came from, for errors and profiles.
}

// A Value is the result of an op or the parameter of a region.
type Value struct {
	Type Type
	Def  *Op // Nil for a parameter.

	// What inference knows of the contents.
	Constant *Constant // All of them, or nil.
	Elements []Dim     // The elements of a small integer tensor, or nil.
}

// AddParam gives r one more parameter.
func (r *Region) AddParam(t Type) *Value {
	v := &Value{Type: t}
	r.Params = append(r.Params, v)
	return v
}

// AddResult gives op one more result.
func (op *Op) AddResult(t Type) *Value {
	v := &Value{Type: t, Def: op}
	op.Results = append(op.Results, v)
	return v
}

// Result returns the first result, which for most ops is the only one.
func (op *Op) Result() *Value { return op.Results[0] }

// From returns the op that defines v if it has one of these opcodes, and otherwise nil.
func (v *Value) From(codes ...Opcode) *Op {
	if v.Def != nil && slices.Contains(codes, v.Def.Code) {
		return v.Def
	}
	return nil
}

// Types returns the type of each value.
func Types(values []*Value) []Type {
	types := make([]Type, len(values))
	for i, v := range values {
		types[i] = v.Type
	}
	return types
}

// Walk yields every op in r and in its nested regions, each before the ops that it holds.
func (r *Region) Walk() iter.Seq[*Op] {
	return func(yield func(*Op) bool) { r.walk(yield) }
}

func (r *Region) walk(yield func(*Op) bool) bool {
	for _, op := range r.Ops {
		if !yield(op) {
			return false
		}
		for _, nested := range op.Regions {
			if !nested.walk(yield) {
				return false
			}
		}
	}
	return true
}

// Values yields every value that r and its nested regions define.
func (r *Region) Values() iter.Seq[*Value] {
	return func(yield func(*Value) bool) { r.values(yield) }
}

func (r *Region) values(yield func(*Value) bool) bool {
	stops := func(v *Value) bool { return !yield(v) }
	stopsWithin := func(nested *Region) bool { return !nested.values(yield) }
	return !slices.ContainsFunc(r.Params, stops) && !slices.ContainsFunc(r.Ops, func(op *Op) bool {
		return slices.ContainsFunc(op.Regions, stopsWithin) || slices.ContainsFunc(op.Results, stops)
	})
}

// Uses counts how often each value is an argument or a region's result, nested regions included.
func (r *Region) Uses() map[*Value]int {
	uses := make(map[*Value]int, len(r.Ops))
	r.eachUse(func(v *Value) { uses[v]++ })
	return uses
}

func (r *Region) eachUse(visit func(*Value)) {
	for _, op := range r.Ops {
		for _, arg := range op.Args {
			visit(arg)
		}
		for _, nested := range op.Regions {
			nested.eachUse(visit)
		}
	}
	for _, result := range r.Results {
		visit(result)
	}
}

// Captures returns the values that r uses but does not define, in order of first use.
func (r *Region) Captures() []*Value {
	seen := map[*Value]bool{}
	for v := range r.Values() {
		seen[v] = true
	}
	var captures []*Value
	r.eachUse(func(v *Value) {
		if !seen[v] {
			seen[v] = true
			captures = append(captures, v)
		}
	})
	return captures
}

// Operands returns op's arguments followed by what its regions capture.
func (op *Op) Operands() []*Value {
	operands := slices.Clip(op.Args)
	for _, region := range op.Regions {
		operands = append(operands, region.Captures()...)
	}
	return operands
}

// Nesting returns how many levels of regions lie inside r.
func (r *Region) Nesting() int {
	levels := 0
	for _, op := range r.Ops {
		for _, nested := range op.Regions {
			levels = max(levels, 1+nested.Nesting())
		}
	}
	return levels
}
