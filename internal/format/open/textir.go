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

// textIR is a module as a model. Each of its functions is a signature.
type textIR struct{ module *ir.Module }

func openTextIR(dir *folder.Folder, file folder.File) (format.Source, error) {
	module, err := ops.Parse(string(userfile.Text(file.Bytes)))
	switch {
	case errors.Is(err, fault.ErrUnsupported):
		return nil, fault.Unsupported("%s: %v", file.Name, err)
	case errors.Is(err, fault.ErrLimit):
		return nil, fault.Limit("%s: %v", file.Name, err)
	case err != nil:
		return nil, fault.Corrupt("%s: %v", file.Name, err)
	}
	return textIR{module}, dir.Drop(file)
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

func (textIR) ImportInit(context.Context) (*ir.Module, error) { return nil, nil }
