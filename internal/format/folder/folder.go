// Package folder gives a reader the files of a model, mapped where the file system allows it.
package folder

import (
	"bytes"
	"errors"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"sync"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/memory"
)

// A Folder is the directory that a model lies in. Names within it use slashes.
type Folder struct {
	fs.FS
	dir    string // How the user would name it.
	onDisk bool

	mu     sync.Mutex
	blocks []*memory.Block
}

// OnDisk returns a directory of the operating system.
func OnDisk(dir string) *Folder { return &Folder{FS: os.DirFS(dir), dir: dir, onDisk: true} }

// Within returns a directory of fsys.
func Within(fsys fs.FS, dir string) *Folder { return (&Folder{FS: fsys}).Sub(dir) }

// None returns a folder with nothing in it, for a model that came as bytes.
func None() *Folder { return &Folder{FS: emptyFS{}} }

type emptyFS struct{}

func (emptyFS) Open(name string) (fs.File, error) {
	return nil, &fs.PathError{Op: "open", Path: name, Err: fs.ErrNotExist}
}

// Sub returns a directory within f.
func (f *Folder) Sub(dir string) *Folder {
	if f.onDisk {
		return OnDisk(f.Path(dir))
	}
	sub, err := fs.Sub(f.FS, dir)
	if err != nil { // No directory has such a name.
		sub = emptyFS{}
	}
	return &Folder{FS: sub, dir: f.Path(dir)}
}

// Path returns a file's name as the user would write it.
func (f *Folder) Path(name string) string {
	if f.onDisk {
		return filepath.Join(f.dir, name)
	}
	return path.Join(f.dir, name)
}

// Has reports whether there is a file or a directory of that name.
func (f *Folder) Has(name string) bool {
	_, err := fs.Stat(f.FS, name)
	return err == nil
}

// Load returns one of the files that the format prescribes. It follows links, since download
// caches and build systems make whole models of them.
func (f *Folder) Load(name string) (File, error) { return f.load(f.FS, name) }

// LoadConfined is Load for a name that the model gives, which must not lead out of the folder.
func (f *Folder) LoadConfined(name string) (File, error) { return confined(f, name, f.load) }

// ReadConfined is LoadConfined for a file that is read once, and so is not worth mapping.
func (f *Folder) ReadConfined(name string) ([]byte, error) {
	contents, err := confined(f, name, fs.ReadFile)
	if err != nil {
		return nil, err
	}
	return contents, File{Name: f.Path(name), Bytes: contents}.CheckPresent()
}

func confined[T any](f *Folder, name string, open func(fs.FS, string) (T, error)) (none T, err error) {
	if !filepath.IsLocal(name) {
		return none, fault.Unsupported("%q lies outside the model's folder; export the model with that file as an asset", name)
	}
	name = path.Clean(filepath.ToSlash(name))
	if !f.onDisk {
		return open(f.FS, name)
	}
	root, err := os.OpenRoot(f.dir)
	if err != nil {
		return none, err
	}
	defer root.Close()
	if _, err := root.Stat(name); err != nil && f.Has(name) {
		return none, fault.Unsupported("%q is a link that leaves the model's folder; put a copy of the file there", name)
	}
	return open(root.FS(), name)
}

func (f *Folder) load(fsys fs.FS, name string) (File, error) {
	file := File{Name: f.Path(name)}
	opened, err := fsys.Open(name)
	if err == nil {
		defer opened.Close()
		file.Bytes, file.block, err = f.contents(opened)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = file.Name
	}
	if err != nil {
		return File{}, err
	}
	return file, file.CheckPresent()
}

func (f *Folder) contents(opened fs.File) ([]byte, *memory.Block, error) {
	info, err := opened.Stat()
	if err != nil {
		return nil, nil, err
	}
	native, ok := opened.(*os.File)
	if !ok || !info.Mode().IsRegular() {
		data, err := io.ReadAll(opened)
		return data, nil, err
	}
	block, err := memory.Map(native)
	if err != nil {
		return nil, nil, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.blocks = append(f.blocks, block)
	return block.Bytes(), block, nil
}

// Close unmaps every file that was loaded.
func (f *Folder) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	for _, block := range f.blocks {
		block.Free()
	}
	f.blocks = nil
	return nil
}

// A File is the contents of a file, which stay valid until its folder is closed.
type File struct {
	Name  string
	Bytes []byte
	block *memory.Block // Nil unless the file is mapped.
}

// Release gives back the memory behind part of the file, if reading can bring it back.
func (f File) Release(part []byte) {
	if f.block != nil {
		memory.Release(part)
	}
}

// ReadAhead says whether reading from part of the file should also bring in what lies near.
func (f File) ReadAhead(part []byte, on bool) {
	if f.block != nil {
		memory.ReadAhead(part, on)
	}
}

// Text returns the contents as UTF-8, without a byte order mark.
func (f File) Text() ([]byte, error) {
	text, _, err := transform.Bytes(unicode.BOMOverride(transform.Nop), f.Bytes)
	return text, err
}

// CheckPresent fails if the file only stands in for one that was never downloaded.
func (f File) CheckPresent() error {
	if bytes.HasPrefix(f.Bytes, []byte("version https://git-lfs.github.com/spec/")) {
		return fault.Corrupt("%s is a Git LFS pointer, not the file itself; run `git lfs pull` in its repository", f.Name)
	}
	return nil
}

// Damaged reports that the file does not hold what it should.
func (f File) Damaged(format string, args ...any) error {
	return fault.Corrupt("%s is damaged or cut short: %w; copy or export the model again", f.Name, fault.Corrupt(format, args...))
}
