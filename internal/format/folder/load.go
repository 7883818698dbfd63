package folder

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/userfile"
)

// Load returns a file to point into until f is closed. CheckWhole watches over it from now on.
func (f *Folder) Load(name string) (File, error) { return f.watch(f.load(f.fsys, name)) }

// LoadNamed is Load for the one file that the user named, which may be a link to anywhere.
func (f *Folder) LoadNamed(name string) (File, error) {
	if !f.isOnDisk() {
		return f.Load(name)
	}
	return f.watch(f.load(disk{f.dir, true}, name))
}

// Keep loads a file ahead of Load or Read, which then work though it is deleted or replaced. They report what is wrong with it.
func (f *Folder) Keep(name string) { _, _ = f.load(f.fsys, name) }

// Read returns a copy of a file.
func (f *Folder) Read(name string) ([]byte, error) {
	file, err := f.load(f.fsys, name)
	if err != nil {
		return nil, err
	}
	if firstChanged([]File{file}) != nil {
		return nil, file.changedError()
	}
	if int64(len(file.Bytes)) > memory.Available()/2 { // A string is made of the copy.
		return nil, fault.Limit("%s has %d bytes, which do not fit in memory", file.Name, len(file.Bytes))
	}
	defer file.Release(file.Bytes)
	contents := bytes.Clone(file.Bytes)
	if firstChanged([]File{file}) != nil { // It was cut during the copy.
		return nil, file.changedError()
	}
	return contents, nil
}

// load opens each name once.
func (f *Folder) load(fsys fs.FS, name string) (File, error) {
	if !filepath.IsLocal(name) {
		return File{}, fault.Unsupported("%q lies outside the model's folder; export the model with that file as an asset", name)
	}
	name = path.Clean(filepath.ToSlash(name))
	f.mu.Lock()
	defer f.mu.Unlock()
	if file, ok := f.loaded[name]; ok {
		return file, file.CheckPresent()
	}
	file := File{Name: f.Path(name)}
	opened, err := f.open(fsys, name)
	if err == nil {
		defer opened.Close()
		err = f.fill(&file, opened)
	}
	if failure, ok := errors.AsType[*fs.PathError](err); ok {
		failure.Path = file.Name
	}
	if err != nil {
		return File{}, err
	}
	if f.loaded == nil {
		f.loaded = map[string]File{}
	}
	f.loaded[name] = file
	return file, file.CheckPresent()
}

func (f *Folder) fill(file *File, opened fs.File) error {
	info, err := opened.Stat()
	if err == nil {
		err = userfile.CheckPlain(file.Name, info)
	}
	if err != nil {
		return err
	}
	switch native, isNative := opened.(*os.File); {
	case isNative && !f.options.Copy && info.Size() >= minBlock:
		err = file.mapFrom(native)
	case info.Size() > memory.Available()-f.copied:
		return fault.Limit("%s has %d bytes, which do not fit in memory; let the model's files be mapped, not copied", file.Name, info.Size())
	default:
		f.copied += info.Size()
		err = file.copyFrom(opened, int(max(info.Size(), 0)))
	}
	if err == nil {
		return nil
	}
	if file.free(); errors.Is(err, io.EOF) || errors.Is(err, io.ErrUnexpectedEOF) {
		return file.Damaged("it shrank while it was read")
	}
	return fmt.Errorf("cannot read %s: %w", file.Name, err)
}

// Drop frees a file that nothing points into any more. It fails if what was read from it was not whole.
func (f *Folder) Drop(file File) error {
	if err := f.CheckWhole(); err != nil {
		return err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.unwatch(file)
	for name, loaded := range f.loaded {
		if loaded.Name == file.Name {
			loaded.free()
			delete(f.loaded, name)
		}
	}
	return nil
}

// Close frees every file that was loaded.
func (f *Folder) Close() error {
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watched.Store(nil)
	for _, file := range f.loaded {
		file.free()
	}
	f.loaded = nil
	return nil
}

// ExplainMissing says what to do if err is about a file that the model names and its folder lacks.
func ExplainMissing(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		return fault.Corrupt("the model needs the file %s, which is missing; copy the model's whole folder", failure.Path)
	}
	return err
}
