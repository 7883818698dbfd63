package storage

import (
	"context"
	"errors"
	"io"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/userfile"
)

// maxDepth is how deep folders may nest in a version. It also stops a link that leads to its own folder.
const maxDepth = 16

// Local returns the store in a folder of the operating system, which need not exist yet.
func Local(dir string, followLinks bool) Store {
	return &fileSystem{folder.OnDisk(dir, folder.Options{FollowLinks: followLinks}), true}
}

// FS returns the store at the root of fsys.
func FS(fsys fs.FS) Store { return &fileSystem{base: folder.Within(fsys, ".", folder.Options{})} }

type fileSystem struct {
	base   *folder.Folder
	onDisk bool
}

func (s *fileSystem) Folders(context.Context) ([]string, error) {
	entries, err := fs.ReadDir(s.base, ".")
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		return nil, failure.Err // Its path is ".".
	}
	var folders []string
	for _, entry := range entries {
		if entry.IsDir() || entry.Type() == fs.ModeSymlink {
			folders = append(folders, entry.Name())
		}
	}
	return folders, err
}

func (s *fileSystem) Files(ctx context.Context, version string) ([]File, error) {
	w := walk{version: s.base.Sub(version), onDisk: s.onDisk}
	err := w.folder(ctx, ".")
	return w.files, err
}

func (s *fileSystem) Open(_ context.Context, name string) (io.ReadCloser, error) {
	version, name, _ := strings.Cut(name, "/")
	return s.base.Sub(version).Open(name)
}

func (s *fileSystem) Close() error { return nil }

// A walk gathers the files of one version. Unlike fs.WalkDir, it follows links.
type walk struct {
	version *folder.Folder
	onDisk  bool
	files   []File
}

func (w *walk) folder(ctx context.Context, name string) error {
	if strings.Count(name, "/") == maxDepth {
		return fault.Limit("its folders nest more than %d deep, at %s", maxDepth, name)
	}
	entries, err := fs.ReadDir(w.version, name)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if err := w.entry(ctx, path.Join(name, entry.Name())); err != nil {
			return err
		}
	}
	return ctx.Err()
}

func (w *walk) entry(ctx context.Context, name string) error {
	if Hidden(name) {
		return nil
	}
	info, err := w.version.Stat(name)
	switch {
	case (folder.Leaves(err) || errors.Is(err, fs.ErrNotExist)) && !isPrescribed(name):
	case err != nil:
		return err
	case info.IsDir():
		return w.folder(ctx, name)
	case len(w.files) == MaxFiles:
		return ErrTooManyFiles
	case info.Mode().IsRegular():
		w.files = append(w.files, File{Name: name, Size: info.Size(), Changed: w.changed(name, info)})
	case isPrescribed(name):
		return userfile.CheckPlain(name, info)
	}
	return nil
}

// isPrescribed reports whether the format gives a name a meaning. What else cannot be copied is left out.
func isPrescribed(name string) bool {
	top, _, _ := strings.Cut(name, "/")
	return slices.Contains([]string{"assets", "assets.extra", "variables", "model.tflite", "batching_params.pbtxt"}, top) || strings.HasPrefix(name, graphPrefix)
}

func (w *walk) changed(name string, info fs.FileInfo) int64 {
	if !w.onDisk {
		return info.ModTime().UnixNano()
	}
	return changeTime(w.version.Path(name), info)
}
