package tf

import (
	"errors"
	"io/fs"
	"sync"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/ir"
)

// files reads what a model's ops name, from within its folder and at import: no run touches a file.
type files struct {
	folder      *folder.Folder
	assets      map[graph.Output]string
	checkpoints sync.Map // By prefix, the function that opens each once.
}

func (f *files) Assets() map[graph.Output]string { return f.assets }

func (f *files) Read(name *ir.Value) ([]byte, error) {
	path, err := translate.FileName(name)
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
	path, err := translate.FileName(prefix)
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
