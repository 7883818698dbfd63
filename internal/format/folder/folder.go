// Package folder gives a reader the files of a model, and no others. They are mapped where the
// system allows it, and once loaded they outlast their names.
package folder

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/skerry-ml/skerry/internal/userfile"
)

// Options say how a folder's files are reached.
type Options struct {
	FollowLinks bool // Links may lead out of the folder.
	Copy        bool // Files are read into memory, not mapped.
}

// A Folder is the directory that a model lies in. Names within it use slashes.
type Folder struct {
	fsys    fs.FS
	dir     string // How the user would name it.
	options Options

	mu     sync.Mutex
	loaded map[string]File
	copied int64 // The bytes of those that are not mapped.

	watched atomic.Pointer[[]File] // The mapped files that readers point into.
	changed atomic.Pointer[File]   // The first of those that was found changed.
}

// OnDisk returns a directory of the operating system.
func OnDisk(dir string, options Options) *Folder {
	return &Folder{fsys: disk{dir, options.FollowLinks}, dir: dir, options: options}
}

// Within returns a directory of fsys, which decides where links may lead.
func Within(fsys fs.FS, dir string, options Options) *Folder {
	return (&Folder{fsys: fsys, options: options}).Sub(dir)
}

// None returns a folder with nothing in it, for a model that came as bytes.
func None() *Folder { return &Folder{fsys: emptyFS{}} }

type emptyFS struct{}

func (emptyFS) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

func (f *Folder) isOnDisk() bool {
	_, ok := f.fsys.(disk)
	return ok
}

// Sub returns a directory within f, or one that f links to, as a folder of its own.
func (f *Folder) Sub(dir string) *Folder {
	if f.isOnDisk() {
		return OnDisk(f.Path(dir), f.options)
	}
	sub, err := fs.Sub(f.fsys, dir)
	if err != nil { // No directory has such a name.
		return &Folder{fsys: emptyFS{}, dir: f.Path(dir)}
	}
	return &Folder{fsys: subFS{sub, f.fsys, dir}, dir: f.Path(dir), options: f.options}
}

// A subFS adds the Stat that fs.Sub lacks. Without it, fs.Stat opens the file, and a pipe would block.
type subFS struct {
	fs.FS
	parent fs.FS
	dir    string
}

func (s subFS) Stat(name string) (fs.FileInfo, error) {
	return fs.Stat(s.parent, path.Join(s.dir, name))
}

// Path returns a file's name as the user would write it.
func (f *Folder) Path(name string) string {
	if f.isOnDisk() {
		return filepath.Join(f.dir, name)
	}
	return path.Join(f.dir, name)
}

// Stat describes a file without opening it.
func (f *Folder) Stat(name string) (fs.FileInfo, error) { return fs.Stat(f.fsys, name) }

// Has reports whether there is something of that name, if only a link that may not be followed.
func (f *Folder) Has(name string) bool {
	_, err := f.Stat(name)
	return err == nil || Leaves(err)
}

// Open opens a plain file or a directory.
func (f *Folder) Open(name string) (fs.File, error) { return f.open(f.fsys, name) }

func (f *Folder) open(fsys fs.FS, name string) (fs.File, error) {
	info, err := fs.Stat(fsys, name)
	if err == nil && !info.IsDir() {
		err = userfile.CheckPlain(f.Path(name), info)
	}
	if err != nil {
		return nil, err
	}
	return fsys.Open(name)
}

// Walk visits all that lies below dir and is not hidden, in the order of the names. It follows a
// link to a directory, unless that leads back to one of those above.
func (f *Folder) Walk(dir string, visit func(name string, isDir bool) error) error {
	info, err := f.Stat(dir)
	if err != nil {
		return err
	}
	return f.walk(dir, []fs.FileInfo{info}, visit)
}

func (f *Folder) walk(dir string, above []fs.FileInfo, visit func(name string, isDir bool) error) error {
	entries, err := fs.ReadDir(f, dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), ".") {
			continue
		}
		name := path.Join(dir, entry.Name())
		info, err := f.Stat(name)
		isDir := err == nil && info.IsDir() // Whoever reads a broken link is told what is wrong with it.
		err = visit(name, isDir)
		if err == nil && isDir && !slices.ContainsFunc(above, func(outer fs.FileInfo) bool { return os.SameFile(outer, info) }) {
			err = f.walk(name, append(above, info), visit)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
