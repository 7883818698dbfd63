package tf

import (
	"context"
	"errors"
	"io/fs"
	"sync"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
)

// files reads what a model's ops name, from within its folder and at import: no run touches a file.
// What an import may want is kept from the start, since the folder may be gone or another model's by then.
type files struct {
	folder      *folder.Folder
	assets      map[graph.Output]string
	checkpoints sync.Map // By prefix, the function that opens each once.

	packaged    []string // All that lies in the folders for assets.
	errPackaged error    // Why that list is not complete.
}

// keepAssets keeps the files of a SavedModel that are not its graph or its checkpoint.
func (f *files) keepAssets() {
	for _, name := range f.assets {
		f.folder.Keep(name)
	}
	count := 0
	for _, dir := range []string{"assets", "assets.extra"} {
		err := f.folder.Walk(dir, func(name string, isDir bool) error {
			if count++; count > limits.AssetFiles {
				return fault.Limit("the model has more than %d assets; keep only its own files in %s", limits.AssetFiles, f.folder.Path(dir))
			}
			if !isDir {
				f.folder.Keep(name)
				f.packaged = append(f.packaged, name)
			}
			return nil
		})
		if !errors.Is(err, fs.ErrNotExist) {
			f.errPackaged = errors.Join(f.errPackaged, err)
		}
	}
}

// fileInputs gives the input by which an op names its file.
var fileInputs = map[string]int{"ReadFile": 0, "RestoreV2": 0, "InitializeTableFromTextFile": 1, "InitializeTableFromTextFileV2": 1}

// keepNamed keeps the files that nodes outside functions name by a constant, as those of a frozen graph do.
// It stops early if ctx ends.
func (f *files) keepNamed(ctx context.Context, g *graph.Graph) {
	for _, n := range g.Nodes {
		input, opensFile := fileInputs[n.Op]
		if !opensFile || ctx.Err() != nil {
			continue
		}
		if name := f.nameAt(n, input); n.Op != "RestoreV2" {
			f.folder.Keep(name)
		} else if name != "" {
			_, _ = f.checkpointAt(name) // The import that needs it reports a failure.
		}
	}
}

// nameAt returns an input of n that is one constant string and stands for no asset, or else "".
func (f *files) nameAt(n *graph.Node, input int) string {
	if input >= len(n.Inputs) || f.assets[n.Inputs[input].Origin()] != "" {
		return ""
	}
	attrs, _ := n.Inputs[input].Origin().Node.Attrs()
	if value := attrs.Constant("value"); value != nil {
		name, _ := translate.FileName(&ir.Value{Constant: value})
		return name
	}
	return ""
}

func (f *files) CheckFiles() error { return f.folder.CheckWhole() }

func (f *files) Assets() map[graph.Output]string { return f.assets }

func (f *files) Read(name *ir.Value) ([]byte, error) {
	path, err := translate.FileName(name)
	if err != nil {
		return nil, err
	}
	contents, err := f.folder.Read(path)
	return contents, folder.ExplainMissing(err)
}

func (f *files) Restore(prefix *ir.Value, name, slice string) (*ir.Constant, error) {
	path, err := translate.FileName(prefix)
	if err != nil {
		return nil, err
	}
	checkpoint, err := f.checkpointAt(path)
	if err != nil {
		return nil, err
	}
	return checkpoint.Constant(bundle.Key{Name: name, Slice: slice})
}

func (f *files) checkpointAt(prefix string) (*bundle.Bundle, error) {
	open, _ := f.checkpoints.LoadOrStore(prefix, sync.OnceValues(func() (*bundle.Bundle, error) {
		return bundle.Open(prefix, f.folder.Load)
	}))
	return open.(func() (*bundle.Bundle, error))()
}
