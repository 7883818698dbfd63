package quantize

import (
	"fmt"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tflite/graph"
)

// Obstacles lists what an integer mode has to leave in floats. Calibration must have ended.
func (q *Quantizer) Obstacles() format.UnsupportedOps {
	var floats format.Refusals
	p := q.emptyPlan()
	for _, s := range q.flow.steps {
		reason := p.obstacle(s)
		if reason == "" {
			continue
		}
		kind, name := "a loop, a branch or a variable", ""
		if s.op != nil {
			kind, name = s.op.Name(), NameOf(s.op)
		} else {
			name = slices.Concat(s.outs, s.ins)[0].Name
		}
		floats.Add(kind, reason, name)
	}
	return floats.Ops
}

// obstacle returns why a step cannot work on integers, or "".
func (p *plan) obstacle(s *step) string {
	if s.role != ties {
		if reason := p.lacksKernel(s); reason != "" {
			return reason
		}
	}
	if s.role == learns || s.sharesScale() && p.sharedNeed(s).isFinite() {
		return ""
	}
	for _, t := range slices.Concat(s.ins, s.outs) {
		isSettled := t.IsVariable || s.role == fixes && t == s.outs[0]
		if isSettled || !s.sharesScale() && p.hasFiniteNeed(t) {
			continue
		}
		switch {
		case !p.calibrated && !t.IsConstant():
			return "a tensor of it has no learned range; give calibration data, or for the model's input --mean and --std"
		case p.isUnreached(t):
			return "no calibration sample reaches it"
		}
		return "infinity or NaN flows through it"
	}
	return ""
}

func (p *plan) hasFiniteNeed(t *graph.Tensor) bool {
	if t.IsConstant() {
		return p.rangeOf(t).isFinite()
	}
	return p.need(t).isFinite()
}

func (p *plan) lacksKernel(s *step) string {
	switch op := s.op; {
	case hasOtherFloats(op):
		return "only float32 is quantized"
	case len(op.Callees()) > 0 && (op.Kind == "IF" || op.Kind == "WHILE"):
		return "another op calls the same subgraph"
	case strings.HasSuffix(op.Kind, "_VARIABLE"):
		return "it is not known which variable each handle names"
	case s.role == staysFloat || s.int8Only && p.Mode == Int16:
		return fmt.Sprintf("it has no %v form", p.element().DType())
	case s.role == casts && len(s.ins) > 0:
		return "it takes floats"
	case s.role == weighs && !hasConstantWeights(s):
		return "its weights and its bias must be constants, and not empty"
	case s.role == recurs && !isPlainLSTM(op):
		return "it has peepholes, a projection, layer norms or an activation other than tanh"
	}
	return ""
}

func hasConstantWeights(s *step) bool {
	weights, bias := s.op.Input(s.weights), s.op.Input(s.bias)
	return isFloatConstant(weights) && weights.Len() > 0 && (bias == nil || isFloatConstant(bias))
}
