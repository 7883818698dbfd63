package importer

import (
	"errors"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
)

// visit translates a node whose inputs have been, and records its outcome.
func (s *scope) visit(n *graph.Node) (err error) {
	if s.visited++; s.visited > limits.Nodes {
		return limits.ErrNodes
	}
	if err := s.ctx.Err(); err != nil {
		return err
	}
	switch {
	case s.clusters[n] != nil:
		return s.raiseCluster(s.clusters[n])
	case s.frames[n] != nil:
		return s.raiseLoop(s.frames[n])
	case isEnter(n) || isLoopMerge(n):
		return fault.Invalid("node %q is inside a loop; fetch one of the loop's Exit nodes", n.Name)
	case isLoopSwitch(n):
		s.outcomes[n], err = s.pass(n, n.Inputs[:1])
		if err == nil {
			s.outcomes[n].outputs = slices.Repeat(s.outcomes[n].outputs, 2)
		}
	case isSwitch(n) || isIndexSwitch(n):
		s.outcomes[n], err = s.raiseSwitch(n)
	case isMerge(n):
		s.outcomes[n], err = s.raiseMerge(n)
	case passesOn[n.Op] && len(n.Inputs) == 1:
		s.outcomes[n], err = s.pass(n, n.Inputs)
	case graph.IsPlaceholder(n):
		s.outcomes[n], err = s.placeholder(n)
	default:
		s.outcomes[n], err = s.operation(n)
	}
	return err
}

// passesOn holds the ops that leave a reference unread. TensorFlow's Identity shares the variable's
// memory, so that those who use it see the writes that come before them.
var passesOn = map[string]bool{
	"Identity": true, "RefIdentity": true, "LoopCond": true, "NextIteration": true, "RefNextIteration": true,
}

// pass gives n its inputs as its outputs.
func (s *scope) pass(n *graph.Node, inputs []graph.Output) (*outcome, error) {
	flows, g, err := s.gather(n, inputs)
	if err != nil || g.never {
		return &outcome{guard: g}, err
	}
	for i := range flows {
		flows[i].guard = g
	}
	at, err := s.place(g, s.needs(n))
	return &outcome{outputs: flows, guard: g, block: at}, err
}

func (s *scope) placeholder(n *graph.Node) (*outcome, error) {
	f, isFed := s.fed[graph.Output{Node: n}]
	if !isFed {
		return nil, fault.Invalid("placeholder %q is needed, but is not among the inputs; feed it, and fetch the outputs by name", n.Name)
	}
	return &outcome{outputs: []flow{f}}, nil
}

// A site is a node, where it is being translated.
type site struct {
	*scope
	*translate.Node
	node *graph.Node
	at   *block
}

// operation translates any node that does not steer other nodes.
func (s *scope) operation(n *graph.Node) (*outcome, error) {
	inputs, g, err := s.gather(n, n.Inputs)
	if err != nil || g.never {
		return &outcome{guard: g}, err
	}
	at, err := s.place(g, s.needs(n))
	if err != nil {
		return nil, err
	}
	here := site{s, &translate.Node{Builder: at.builder(n), Kind: n.Op, Files: s.files}, n, at}
	values, types, err := here.translate(inputs)
	if err != nil {
		if values, err = here.carryOn(err); err != nil {
			return nil, err
		}
	}
	s.visited += max(len(values)-1, 0)
	s.refusals.spread(inputs, values)
	o := &outcome{outputs: make([]flow, len(values)), guard: g, block: at}
	for i, value := range values {
		o.outputs[i] = flow{value: value, ref: i < len(types) && types[i].IsRef, guard: g, home: at}
		if len(inputs) > 0 && inputs[0].value == value {
			o.outputs[i].home = inputs[0].home
		}
	}
	return o, nil
}

func (t site) translate(inputs []flow) (values []*ir.Value, types []graph.OutputType, err error) {
	translation := t.translation()
	if t.Attrs, err = t.node.Attrs(); err == nil {
		types, err = t.node.OutputTypes(t.Attrs), t.expansion.Add(t.Attrs)
	}
	for _, output := range types {
		t.Outputs = append(t.Outputs, output.Type)
	}
	if translation == nil {
		return nil, types, fault.Unsupported("%s", translate.Refusal(t.Kind))
	}
	if err != nil {
		return nil, types, err
	}
	if t.refusals.reached(inputs) && t.functional() == nil { // Too little is known of a stand-in to translate its users.
		return t.refusals.standIns(t.Outputs), types, nil
	}
	if err := errors.Join(t.bindInputs(inputs), t.bindResource()); err != nil {
		return nil, types, err
	}
	values = translation(t.Node)
	switch declared := t.node.Signature() != nil; {
	case declared && len(values) != len(types):
		t.Invalid("node %q (%s) has %d outputs, not %d", t.node.Name, t.Kind, len(types), len(values))
	case !declared && len(values) > 1 && t.node.Graph.Name != "":
		t.Refuse("a function picks its outputs by name, and the file does not declare their order; use the op outside branches and loops")
	case t.gradients != nil && t.Err() == nil && !t.refusals.Any():
		values = t.withCustomGradient(values)
	}
	return values, types, t.Err()
}

func (t site) translation() translate.Func {
	if translation := t.model.Translation(t.Kind); translation != nil {
		return translation
	}
	return t.functional()
}

// bindInputs groups the inputs into the op's arguments, and reads the references that it takes by value.
func (t site) bindInputs(inputs []flow) (err error) {
	args := []*pb.Op_Arg{{NumberAttr: "N"}}
	counts := ir.Attrs{"N": len(inputs)}
	if signature := t.node.Signature(); signature != nil {
		args, counts = signature.InputArg, t.Attrs
	}
	want := graph.CountAll(args, counts)
	if len(inputs) != want {
		return t.node.Malformed("it has %d inputs, not %d", len(inputs), want)
	}
	t.Inputs = make([]*ir.Value, 0, want)
	for _, arg := range args {
		first := len(t.Inputs)
		for _, input := range inputs[first:][:graph.Count(arg, counts)] {
			input.ref = input.ref && !arg.IsRef
			value, err := t.read(input, t.at, t.node)
			if err != nil {
				return err
			}
			t.Inputs = append(t.Inputs, value)
		}
		t.Args = append(t.Args, translate.Arg{Name: arg.Name, Values: slices.Clip(t.Inputs[first:])})
	}
	return nil
}

func (t site) bindResource() (err error) {
	_, isGenerator := t.Attrs["seed2"]
	if _, makesOne := t.Attrs["shared_name"]; makesOne || isGenerator {
		t.ResourceName, t.Restored, err = t.model.Resource(t.ctx, t.node)
	}
	return err
}

// carryOn returns outputs for a node that could not be translated, if the import can go on without it.
func (t site) carryOn(failure error) ([]*ir.Value, error) {
	switch {
	case errors.Is(failure, fault.ErrUnsupported):
		t.refusals.add(t.node, failure.Error())
	case !errors.Is(failure, fault.ErrInvalidInput):
		return nil, failure
	case t.refusals.Any():
	case t.optional || t.at != t.root: // Models choose by shape: this is an error only if it runs.
		attrs := ir.Attrs{"message": t.blame(failure).Error(), "types": t.Outputs}
		return t.at.builder(t.node).OpN(len(t.Outputs), ops.Fail, attrs), nil
	default:
		return nil, t.blame(failure)
	}
	return t.refusals.standIns(t.Outputs), nil
}

// blame makes sure that an error names a node.
func (t site) blame(err error) error {
	return (&ir.Op{Code: ir.Opcode(t.Kind), Source: t.node.Name}).Blame(err)
}
