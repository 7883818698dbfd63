package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"

	"github.com/skerry-ml/skerry/internal/fault"
)

var errLeaves = fault.Unsupported("leads out of the model's folder through a link; if that is meant, " +
	"as in a model hub's cache, allow it with --follow-links or the option FollowLinks")

// Leaves reports whether err is about a link that leads out of its folder.
func Leaves(err error) bool { return errors.Is(err, errLeaves) }

// A disk is a directory of the operating system. It holds no handle, which on Windows would keep the
// directory from being replaced. Unlike os.DirFS, it takes names that are not UTF-8.
type disk struct {
	dir         string
	followLinks bool
}

func (d disk) Stat(name string) (fs.FileInfo, error) {
	if d.followLinks {
		return os.Stat(filepath.Join(d.dir, name))
	}
	return confined(d.dir, name, (*os.Root).Stat)
}

func (d disk) Open(name string) (_ fs.File, err error) {
	const flags = os.O_RDONLY | nonBlocking
	var file *os.File
	if d.followLinks {
		file, err = os.OpenFile(filepath.Join(d.dir, name), flags, 0)
	} else {
		file, err = confined(d.dir, name, func(root *os.Root, name string) (*os.File, error) { return root.OpenFile(name, flags, 0) })
	}
	if err != nil {
		return nil, err
	}
	return file, nil
}

// confined has use reach a name through an os.Root at dir.
func confined[T any](dir, name string, use func(*os.Root, string) (T, error)) (none T, err error) {
	if info, err := os.Stat(dir); err == nil && !info.IsDir() { // OpenRoot would block on a pipe.
		return none, &fs.PathError{Op: "open", Path: dir, Err: syscall.ENOTDIR}
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return none, err
	}
	defer root.Close()
	result, err := use(root, name)
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return result, err
	}
	// A root refuses absolute links, and those that leave and come back. The root still opens what
	// they resolve to, so a link that changes meanwhile gains nothing.
	if direct, ok := resolveWithin(dir, name); ok {
		return use(root, direct)
	}
	if _, ofTheSystem := errors.AsType[syscall.Errno](err); ofTheSystem {
		return none, err
	}
	return none, fmt.Errorf("%s %w", filepath.Join(dir, name), errLeaves)
}

// resolveWithin returns the path without links from dir to what name leads to, if that lies within dir.
func resolveWithin(dir, name string) (direct string, ok bool) {
	dir, err := filepath.EvalSymlinks(dir) // First, since Abs would take link/.. for nothing.
	if err == nil {
		dir, err = filepath.Abs(dir)
	}
	if err == nil {
		dir, err = filepath.EvalSymlinks(dir) // The working directory may be named through links.
	}
	if err == nil {
		direct, err = filepath.EvalSymlinks(filepath.Join(dir, name))
	}
	if err == nil {
		direct, err = filepath.Rel(dir, direct)
	}
	return direct, err == nil && filepath.IsLocal(direct)
}
