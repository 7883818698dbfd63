package ops

import (
	"bytes"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// An Evaluator runs one op again and again, by its reference evaluation. It applies the type rule
// only when an argument has changed in a way that the rule has seen.
type Evaluator struct {
	op       *ir.Op
	def      *Def
	call     Call
	results  []Datum
	operands []operand
	shapes   [][]int // Of each result that is static.
	scratch  float64
	inferred bool
}

// An operand is a tensor argument as the type rule has last seen it.
type operand struct {
	value    ir.Value
	tensor   tensor.Tensor // That of the current call, which the value's constant points to.
	read     bool          // The rule or Eval has looked at the constant.
	matters  bool          // The rule has,
	elements []byte        // and saw these, unless they were too many to keep.
}

// NewEvaluator returns an evaluator of op, for one call at a time. It does not change op.
func NewEvaluator(runtime Runtime, op *ir.Op) *Evaluator {
	e := &Evaluator{op: op, def: defs[op.Code], call: Call{Runtime: runtime, Op: op}, results: make([]Datum, len(op.Results))}
	if len(op.Regions) == 0 && op.Code != Const && op.Code != CallFunc {
		e.operands = make([]operand, len(op.Args))
		e.call.Op = &ir.Op{Code: op.Code, Attrs: op.Attrs, Source: op.Source, Args: make([]*ir.Value, len(op.Args))}
	}
	return e
}

// Evaluate runs op on args once.
func Evaluate(runtime Runtime, op *ir.Op, args []Datum) ([]Datum, error) {
	return NewEvaluator(runtime, op).Evaluate(args)
}

// Evaluate returns the op's results, in a slice that is good until the next call, or Forget.
func (e *Evaluator) Evaluate(args []Datum) ([]Datum, error) {
	e.call.Args, e.call.Results = args, e.results
	if e.call.Op != e.op {
		if err := e.prepare(); err != nil {
			return nil, e.op.Blame(err)
		}
	}
	if err := e.call.evaluate(e.def, e.scratch); err != nil {
		return nil, e.op.Blame(err)
	}
	return e.call.Results, nil
}

// Forget drops the last call's arguments and results.
func (e *Evaluator) Forget() {
	e.call.Args, e.call.Results = nil, nil
	clear(e.results)
	for i := range e.operands {
		e.operands[i].tensor = tensor.Tensor{}
	}
}

// prepare gives the call the actual types, and makes the results that it can.
func (e *Evaluator) prepare() error {
	for i, arg := range e.call.Args {
		if t, ok := arg.(*tensor.Tensor); ok {
			e.operands[i].tensor = *t
			e.inferred = e.inferred && e.operands[i].isAsSeen()
		}
	}
	if !e.inferred {
		if err := e.infer(); err != nil {
			return err
		}
	}
	for i, result := range e.call.Op.Results {
		if result.Type.IsStatic() && !e.def.Shares {
			if _, err := e.call.NewOut(i, e.shapes[i]...); err != nil {
				return err
			}
		}
	}
	return nil
}

func (e *Evaluator) infer() error {
	actual := e.call.Op
	for i, arg := range e.call.Args {
		actual.Args[i] = e.op.Args[i]
		if _, ok := arg.(*tensor.Tensor); ok {
			actual.Args[i] = e.operands[i].offer(e.op.Args[i].Type.Quant)
		}
	}
	actual.Results, e.shapes = nil, e.shapes[:0]
	types, err := resultTypes(actual)
	if err != nil {
		return err
	}
	for _, t := range types {
		actual.AddResult(t)
		e.shapes = append(e.shapes, t.Shape())
	}
	for i := range e.operands {
		e.operands[i].remember()
	}
	e.scratch, e.inferred = ScratchOf(actual), true
	return nil
}

// offer returns the value that stands for o's tensor, and that tells o when it is read.
func (o *operand) offer(quant *ir.Quantization) *ir.Value {
	t := ir.TypeOf(&o.tensor)
	o.read = false
	o.value.Constant = ir.DeferredConstant(t, func() *tensor.Tensor {
		o.read = true
		return &o.tensor
	})
	o.value.Type, o.value.Type.Quant = t, quant
	return &o.value
}

func (o *operand) remember() {
	o.elements, o.matters = o.elements[:0], o.read
	if o.matters && o.tensor.Len() <= maxFollowed {
		o.elements = append(o.elements, o.tensor.Bytes()...)
	}
}

func (o *operand) isAsSeen() bool {
	return o.value.Type.Admits(&o.tensor) &&
		(!o.matters || o.tensor.DType() != tensor.String && bytes.Equal(o.elements, o.tensor.Bytes()))
}
