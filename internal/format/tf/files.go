package tf

import (
	"errors"
	"io/fs"
	"sync"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// files reads what a model's ops name, from within its folder and at import: no run touches a file.
type files struct {
	folder      *folder.Folder
	assets      map[graph.Output]string
	checkpoints sync.Map // By prefix, the function that opens each once.
}

func (f *files) Assets() map[graph.Output]string { return f.assets }

func (f *files) Read(name *ir.Value) ([]byte, error) {
	path, err := fixedName(name)
	if err != nil {
		return nil, err
	}
	contents, err := f.folder.ReadConfined(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, fault.Corrupt("the model needs the file %s, which is missing; copy the model's whole folder", f.folder.Path(path))
	}
	return contents, err
}

func (f *files) Restore(prefix *ir.Value, name, slice string) (*ir.Constant, error) {
	path, err := fixedName(prefix)
	if err != nil {
		return nil, err
	}
	open, _ := f.checkpoints.LoadOrStore(path, sync.OnceValues(func() (*bundle.Bundle, error) {
		return bundle.Open(path, f.folder.LoadConfined)
	}))
	checkpoint, err := open.(func() (*bundle.Bundle, error))()
	if err != nil {
		return nil, err
	}
	return checkpoint.Constant(bundle.Key{Name: name, Slice: slice})
}

// fixedName returns the string that a value always is. TensorFlow 2 keeps an asset's name in a variable.
func fixedName(v *ir.Value) (string, error) {
	constant := v.Constant
	if read := v.From(ops.ReadVariable); read != nil {
		if variable := read.Args[0].From(ops.Variable); variable != nil {
			constant = variable.Attrs.Constant("initial")
		}
	}
	if constant != nil && constant.Type.Count().Is(1) {
		if names, err := tensor.Values[string](constant.Tensor()); err == nil {
			return names[0], nil
		}
	}
	return "", fault.Unsupported("it opens a file whose name is not fixed, and Skerry reads only a model's own assets; feed the contents instead")
}
