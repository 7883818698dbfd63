// Package open finds the model at a path, and chooses its reader by what the file holds.
package open

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
)

// Options say how to read a model.
type Options struct {
	Tags    []string        // Which of a SavedModel's graphs to take. The default is its only one, or "serve".
	Custom  translate.Table // Translations that come before Skerry's own.
	Files   folder.Options
	Context context.Context // If not nil, it stops the opening between nodes, ports and tensors.
}

// savedModelFiles are the names of a SavedModel's graph, in the order that TensorFlow tries them.
var savedModelFiles = []string{"saved_model.pb", "saved_model.pbtxt"}

// Path opens a model file, a SavedModel's folder, or the highest of a folder's numbered versions.
func Path(name string, options Options) (format.Source, error) {
	info, err := os.Stat(name)
	switch {
	case err != nil:
		return nil, explainAbsent(name, err)
	case info.IsDir():
		return fromFolder(folder.OnDisk(name, options.Files), options)
	}
	dir := folder.OnDisk(filepath.Dir(name), options.Files)
	return fromFile(dir, filepath.Base(name), dir.LoadNamed, options)
}

// FS is Path within a file system.
func FS(fsys fs.FS, name string, options Options) (format.Source, error) {
	info, err := fs.Stat(fsys, name)
	switch {
	case err != nil:
		return nil, explainAbsent(name, err)
	case info.IsDir():
		return fromFolder(folder.Within(fsys, name, options.Files), options)
	}
	dir := folder.Within(fsys, path.Dir(name), options.Files)
	return fromFile(dir, path.Base(name), dir.Load, options)
}

// Bytes opens a model that is a single file. Unless the options copy files, data must not change afterwards.
func Bytes(data []byte, options Options) (format.Source, error) {
	if options.Files.Copy {
		data = bytes.Clone(data)
	}
	file := folder.File{Name: "the model", Bytes: data}
	if err := file.CheckPresent(); err != nil {
		return nil, err
	}
	return read(folder.None(), file, options)
}

func explainAbsent(name string, err error) error {
	if strings.Contains(name, "://") {
		return fault.Invalid("%s is an address, not a path; download the model first", name)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		err = failure.Err
	}
	return fault.Invalid("cannot open the model %s: %w", name, err)
}

func fromFolder(dir *folder.Folder, options Options) (format.Source, error) {
	if name := savedModelIn(dir); name != "" {
		return fromFile(dir, name, dir.Load, options)
	}
	entries, err := fs.ReadDir(dir, ".")
	if err != nil {
		return nil, explainAbsent(dir.Path("."), err)
	}
	latest := highestVersion(dir, entries)
	if latest == "" {
		return nil, explainFolder(dir, entries)
	}
	version := dir.Sub(latest)
	if name := savedModelIn(version); name != "" {
		return fromFile(version, name, version.Load, options)
	}
	return nil, fault.Corrupt("%s, the highest version, has no saved_model.pb; finish copying it, or name an earlier version's folder", version.Path("."))
}

// Resolve returns the highest of a folder's numbered versions if that is what Path opens, and else name.
func Resolve(name string) string {
	dir := folder.OnDisk(name, folder.Options{})
	if entries, err := fs.ReadDir(dir, "."); err == nil && savedModelIn(dir) == "" {
		return filepath.Join(name, highestVersion(dir, entries))
	}
	return name
}

func highestVersion(dir *folder.Folder, entries []fs.DirEntry) (latest string) {
	highest := int64(-1)
	for _, entry := range entries {
		if version, err := strconv.ParseInt(entry.Name(), 10, 64); err == nil && version > highest && isFolder(dir, entry.Name()) {
			latest, highest = entry.Name(), version
		}
	}
	return latest
}

func isFolder(dir *folder.Folder, name string) bool {
	info, err := dir.Sub(name).Stat(".") // A version may be a link: the model's folder is then where it leads.
	return err == nil && info.IsDir()
}

func savedModelIn(dir *folder.Folder) string {
	for _, name := range savedModelFiles {
		if dir.Has(name) {
			return name
		}
	}
	return ""
}

func fromFile(dir *folder.Folder, name string, load func(name string) (folder.File, error), options Options) (source format.Source, err error) {
	err = dir.Guard(func() error {
		file, err := load(name)
		if err == nil {
			source, err = read(dir, file, options)
		}
		return err
	})
	if err != nil {
		return nil, errors.Join(err, dir.Close())
	}
	return source, nil
}
