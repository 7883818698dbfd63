package export

import (
	"cmp"
	"context"
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/passes"
)

// What the SavedModel format and TensorFlow Serving fix.
const (
	servingTag       = "serve"
	defaultSignature = "serving_default"
	predictMethod    = "tensorflow/serving/predict"
	initCollection   = "saved_model_main_op"

	// The versions of the graph format that TensorFlow 2.19 states.
	producer, minConsumer = 2129, 12
)

// An exporter is one writing of a model.
type exporter struct {
	ctx   context.Context
	model *Model
	meta  *pb.MetaGraph
	files map[string][]byte

	top       *scope
	outputs   map[*ir.Value]output
	wrapped   map[*ir.Value]bool // See markWrapped.
	functions map[string]*pb.Function

	constants    map[*ir.Constant]output // The large ones.
	constantRoom int                     // How many more bytes of them the graph takes.
	variables    []*variable
	handles      map[string]output // Of variables and tables, by name.
	initializing bool              // The module at hand is the model's Init.
	lateFills    []func() *node    // They add nodes that fill tables from files, after all else that runs at load.

	refused format.Refusals
	err     error
}

func newExporter(ctx context.Context, m *Model, constantRoom int) *exporter {
	e := &exporter{
		ctx: ctx, model: m, constantRoom: constantRoom, files: map[string][]byte{}, functions: map[string]*pb.Function{},
		outputs: map[*ir.Value]output{}, wrapped: map[*ir.Value]bool{}, constants: map[*ir.Constant]output{}, handles: map[string]output{},
		meta: &pb.MetaGraph{
			MetaInfoDef:  &pb.MetaGraph_Info{Tags: m.Tags, StrippedDefaultAttrs: true},
			SignatureDef: map[string]*pb.Signature{}, CollectionDef: map[string]*pb.Collection{},
		},
	}
	if len(m.Tags) == 0 {
		e.meta.MetaInfoDef.Tags = []string{servingTag}
	}
	maps.Copy(e.files, m.Files)
	e.top = e.newScope(nil)
	return e
}

func (e *exporter) fail(err error) { e.err = cmp.Or(e.err, err) }

func (e *exporter) metaGraph() (*pb.MetaGraph, error) {
	var entries []*ir.Func
	for _, signature := range e.model.Signatures {
		entries = append(entries, e.canonical(signature.Module))
	}
	init := e.canonical(cmp.Or(e.model.Init, &ir.Module{Funcs: []*ir.Func{{Name: "init", Body: &ir.Region{}}}}))
	if e.err != nil {
		return nil, e.err
	}
	e.declareVariables(append(entries, init))
	for i, entry := range entries {
		e.addSignature(e.model.Signatures[i].Signature, entry)
	}
	e.offerDefault()
	e.addInit(init)
	e.addSaver()
	functions := mapped(slices.Sorted(maps.Keys(e.functions)), func(name string) *pb.Function { return e.functions[name] })
	e.meta.GraphDef = &pb.Graph{
		Node: e.top.encode(), Library: &pb.Graph_Library{Function: functions},
		Versions: &pb.Graph_Versions{Producer: producer, MinConsumer: minConsumer},
	}
	if e.refused.Any() {
		return nil, format.Unwritable{Format: "a SavedModel", Ops: e.refused.Ops}
	}
	return e.meta, e.err
}

// canonical returns a copy of a module as one function, whose handles are traced to their resources.
func (e *exporter) canonical(module *ir.Module) *ir.Func {
	module = module.Clone()
	_, err := passes.Canonicalize(e.ctx, module, passes.Options{})
	e.fail(err)
	markWrapped(module.Entry().Body, e.wrapped)
	return module.Entry()
}

func (e *exporter) addSignature(listed format.Signature, f *ir.Func) {
	name := cmp.Or(listed.Name, defaultSignature)
	if e.meta.SignatureDef[name] != nil {
		e.fail(fault.Invalid("two signatures are named %q", name))
	}
	signature := &pb.Signature{
		MethodName: cmp.Or(listed.Method, predictMethod),
		Inputs:     map[string]*pb.TensorInfo{}, Outputs: map[string]*pb.TensorInfo{}, Defaults: map[string]*pb.Tensor{},
	}
	for i, param := range f.Body.Params {
		key, op, fallback := f.Inputs[i], "Placeholder", []output(nil)
		if at := slices.IndexFunc(listed.Inputs, func(p format.Port) bool { return p.Name == key && p.Default != nil }); at >= 0 {
			signature.Defaults[key] = encodeTensor(listed.Inputs[at].Default.Tensor())
			op, fallback = "PlaceholderWithDefault", []output{e.top.constant(listed.Inputs[at].Default, key)}
		}
		attrs := ir.Attrs{"dtype": e.dataTypeOf(param), "shape": param.Type}
		e.outputs[param] = e.top.addRoot(name+"_"+key, op, attrs, fallback...).outputs[0]
		signature.Inputs[key] = describe(e.outputs[param], param.Type)
	}
	e.top.effects = effects{}
	for i, result := range e.top.region(f.Body, f.Body.Results) {
		identity := e.top.addRoot(name+"/"+f.Outputs[i], "Identity", nil, result)
		identity.after = e.top.effects.last
		signature.Outputs[f.Outputs[i]] = describe(identity.outputs[0], f.Body.Results[i].Type)
	}
	e.model.Regroup(name, signature)
	e.meta.SignatureDef[name] = signature
}

func describe(o output, t ir.Type) *pb.TensorInfo {
	return &pb.TensorInfo{Name: o.name, Dtype: o.dataType, TensorShape: graph.EncodeShape(t)}
}

// offerDefault also gives the default entry point of another format the name that TensorFlow's tools look for.
func (e *exporter) offerDefault() {
	signatures, wasSavedModel := e.meta.SignatureDef, e.model.Tags != nil
	if len(signatures) > 0 && signatures[defaultSignature] == nil && !wasSavedModel {
		signatures[defaultSignature] = signatures[e.model.Signatures[0].Name]
	}
}

func (e *exporter) addInit(f *ir.Func) {
	e.top.effects, e.initializing = effects{}, true
	e.top.region(f.Body, nil)
	for _, fill := range e.lateFills {
		e.top.effects.write(fill())
	}
	if len(e.top.effects.last) > 0 {
		init := e.top.addRoot("init", "NoOp", nil)
		init.after = e.top.effects.last
		e.meta.CollectionDef[initCollection] = &pb.Collection{NodeList: &pb.Collection_Nodes{Value: []string{init.Name}}}
	}
}
