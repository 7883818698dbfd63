package open

import (
	"context"
	"errors"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/userfile"
)

// initName is the function of text IR that runs once, when the model is opened.
const initName = "skerry.init"

// textIR is a module as a model. Each of its functions is a signature, but for the initializer.
type textIR struct {
	module      *ir.Module
	initializer *ir.Func // Or nil.
}

// WithInitializer returns an entry point of source, and beside it what fills the model's tables and
// variables. Only so does its text make a model that gives the same answers.
func WithInitializer(ctx context.Context, source format.Source, entry *ir.Module) (*ir.Module, error) {
	module, err := source.ImportInit(ctx)
	if err != nil || module == nil {
		return entry, err
	}
	module.Entry().Name = initName
	return &ir.Module{Funcs: slices.Concat(entry.Funcs, module.Funcs)}, nil
}

func openTextIR(dir *folder.Folder, file folder.File) (format.Source, error) {
	source, err := parseTextIR(string(userfile.Text(file.Bytes)))
	switch {
	case errors.Is(err, fault.ErrUnsupported):
		return nil, fault.Unsupported("%s: %v", file.Name, err)
	case errors.Is(err, fault.ErrLimit):
		return nil, fault.Limit("%s: %v", file.Name, err)
	case err != nil:
		return nil, fault.Corrupt("%s: %v", file.Name, err)
	}
	return source, dir.Drop(file)
}

func parseTextIR(text string) (textIR, error) {
	module, err := ops.Parse(text)
	if err != nil || module.Func(initName) == nil {
		return textIR{module: module}, err
	}
	initializer := module.Func(initName)
	if len(initializer.Inputs) > 0 || len(module.Funcs) == 1 {
		return textIR{}, fault.Invalid("the function %q must take no inputs, and needs another beside it", initName)
	}
	for _, f := range module.Funcs {
		for op := range f.Body.Walk() {
			if op.Code == ops.CallFunc && (f == initializer || op.Attrs.Text("callee") == initName) {
				return textIR{}, fault.Invalid("the function %q can neither call another nor be called", initName)
			}
		}
	}
	module.Funcs = slices.DeleteFunc(module.Funcs, func(f *ir.Func) bool { return f == initializer })
	return textIR{module, initializer}, nil
}

func (textIR) Format() string { return "ir" }
func (textIR) Close() error   { return nil }

func (t textIR) Signatures() (signatures []format.Signature) {
	for _, f := range t.module.Funcs {
		signature := format.SignatureOf(f)
		signature.Name = f.Name
		signatures = append(signatures, signature)
	}
	return signatures
}

func (t textIR) Import(_ context.Context, signature string) (*ir.Module, error) {
	module := t.module.Clone()
	i := slices.IndexFunc(module.Funcs, func(f *ir.Func) bool { return signature == "" || f.Name == signature })
	if i < 0 {
		return nil, fault.Invalid("the module has no function %q; its first is %q", signature, module.Entry().Name)
	}
	module.Funcs[0], module.Funcs[i] = module.Funcs[i], module.Funcs[0]
	return module, nil
}

func (textIR) ImportSubgraph(context.Context, []format.Feed, []string) (*ir.Module, error) {
	return nil, fault.Unsupported("text IR has no named tensors to feed or fetch; run one of its functions")
}

func (t textIR) ImportInit(context.Context) (*ir.Module, error) {
	if t.initializer == nil {
		return nil, nil
	}
	return (&ir.Module{Funcs: []*ir.Func{t.initializer}}).Clone(), nil
}
