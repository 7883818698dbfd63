// Package ops defines Skerry's ops. All the rules of one op stand together in its Def, and a file
// holds one family. The reference evaluation is what an op means: it folds constants, runs host
// ops, and is the oracle for every kernel.
package ops

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
)

// Effect says what an op does besides computing its results.
type Effect uint8

// The effects, from the weakest. Resource ops take the resource as their first argument.
const (
	Pure   Effect = iota // It may be folded, merged with its twin, moved or dropped.
	Reads                // It depends on state, and may only be dropped.
	Checks               // It can fail or print on purpose, and must run.
	Writes               // It changes state.
)

// Variadic as a Def's Args leaves the count to its type rule.
const Variadic = -1

// A Def is the one definition of an op.
type Def struct {
	Code    ir.Opcode
	Args    int // How many arguments it takes, or Variadic.
	Regions int // How many regions it holds, or Variadic.
	Effect  Effect

	// Infer checks arguments and attributes, and gives the results' types. It is also called at
	// run time with every tensor argument constant, so Eval need not repeat a check.
	Infer func(op *ir.Op) ([]ir.Type, error)

	// inferNest takes the place of Infer in an op with regions. It infers those through n.
	inferNest func(n *nest, op *ir.Op) ([]ir.Type, error)
	// Follow, if set, gives what is known of the elements of small integer results, one
	// result after another, or nil.
	Follow func(op *ir.Op) []ir.Dim
	// Eval is the reference evaluation. It writes every element of each result that Infer made
	// static, which may hold anything at first, and sets the other results itself.
	Eval func(c *Call) error
	// Grad is the rule of reverse-mode differentiation. An op without one says why in NoGrad, which
	// becomes the error of a path that leads through it, unless it is Flat.
	Grad   GradRule
	NoGrad string
	// Shard says how the op divides among devices. One without a rule gathers its arguments first.
	Shard ShardRule

	// ShapeArgs lists the arguments whose values decide a result's shape.
	ShapeArgs []int
	// Total means that Eval cannot fail once Infer has passed, so a large fold can be deferred.
	Total bool
	// Elementwise means that the arguments broadcast, and each element of the result depends on theirs alone.
	Elementwise bool
	// Shares means that Eval sets every result to a tensor that exists already, so none is made for it.
	Shares bool
}

var defs = map[ir.Opcode]*Def{}

// The table is filled here, and not where it is declared, because rules look other ops up.
func init() {
	for _, family := range families() {
		for _, def := range family {
			defs[def.Code] = &def
		}
	}
}

// Lookup returns the definition of an opcode, or nil.
func Lookup(code ir.Opcode) *Def { return defs[code] }

// Opcodes returns every opcode, sorted.
func Opcodes() []ir.Opcode { return slices.Sorted(maps.Keys(defs)) }

// EffectOf returns the strongest effect of op and of the ops in its regions.
func EffectOf(op *ir.Op) Effect {
	effect := defs[op.Code].Effect
	for _, region := range op.Regions {
		for _, nested := range region.Ops {
			effect = max(effect, EffectOf(nested))
		}
	}
	return effect
}

// resultTypes applies op's type rule, after the checks that all ops share.
func resultTypes(op *ir.Op) ([]ir.Type, error) { return new(nest).resultTypes(op) }

func (n *nest) resultTypes(op *ir.Op) (types []ir.Type, err error) {
	def := defs[op.Code]
	switch {
	case def == nil:
		return nil, fault.Unsupported("there is no such op")
	case def.Args != Variadic && def.Args != len(op.Args):
		return nil, fault.Invalid("it takes %d arguments, not %d", def.Args, len(op.Args))
	case def.Regions != Variadic && def.Regions != len(op.Regions):
		return nil, fault.Invalid("it holds %d regions, not %d", def.Regions, len(op.Regions))
	case def.inferNest != nil:
		types, err = def.inferNest(n, op)
	default:
		types, err = def.Infer(op)
	}
	for i := 0; err == nil && i < len(types); i++ {
		if err = types[i].CheckSize(); !types[i].FitsScales() { // The op has moved the channels of its argument.
			types = slices.Clone(types) // They may be an attribute.
			types[i].Quant = nil
		}
	}
	return types, err
}
