// Package atomicfile writes files and folders that appear whole or not at all. The content goes to
// a hidden neighbour, which then takes the name.
package atomicfile

import (
	"bufio"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// A Draft is a file or a folder that has not taken its name yet. Call Discard when done with it.
// It is removed as soon as its context ends, since the process may exit before the work notices.
type Draft struct {
	path, target string
	keep         func() bool // Stops that removal.
}

// newDraft has write make the draft of target. Nothing is left if that fails or panics, as it does
// when it reads weights whose file has been cut short.
func newDraft(ctx context.Context, target string, write func(draft string) error) (written *Draft, err error) {
	if resolved, err := filepath.EvalSymlinks(target); err == nil {
		target = resolved
	}
	target = filepath.Clean(target)
	path := neighbourOf(target)
	draft := &Draft{path, target, context.AfterFunc(ctx, func() { _ = os.RemoveAll(path) })}
	defer func() {
		if written == nil {
			draft.Discard()
		}
	}()
	if err := write(path); err != nil {
		return nil, cmp.Or(ctx.Err(), err)
	}
	return draft, nil
}

func neighbourOf(path string) string {
	return filepath.Join(filepath.Dir(path), ".skerry-"+rand.Text())
}

// Write writes a file. A device or a pipe, which must not be replaced, is written directly.
func Write(ctx context.Context, path string, write func(io.Writer) error) error {
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return writeFile(ctx, path, os.O_WRONLY, 0, write)
	}
	draft, err := DraftFile(ctx, path, write)
	if err != nil {
		return err
	}
	defer draft.Discard()
	return Commit(ctx, draft)
}

// DraftFile writes a file that Commit will put at path, with the permissions of any that is there.
func DraftFile(ctx context.Context, path string, write func(io.Writer) error) (*Draft, error) {
	mode := fs.FileMode(0o666)
	if old, err := os.Stat(path); err == nil && !old.Mode().IsRegular() {
		return nil, errors.New("it exists, and is not a plain file")
	} else if err == nil && isReadOnly(old) {
		return nil, errReadOnly
	} else if err == nil {
		mode = old.Mode().Perm()
	}
	return newDraft(ctx, path, func(draft string) error {
		return blameFolder(writeFile(ctx, draft, os.O_WRONLY|os.O_CREATE|os.O_EXCL, mode, write))
	})
}

// DraftFolder has fill write into an empty folder that Commit will put at path, in the place of any
// that is there. The caller decides whether that one may go.
func DraftFolder(ctx context.Context, path string, fill func(folder string) error) (*Draft, error) {
	if old, err := os.Stat(path); err == nil && !old.IsDir() {
		return nil, errors.New("it exists, and is not a folder")
	} else if err == nil && isReadOnly(old) {
		return nil, errReadOnly
	}
	return newDraft(ctx, path, func(draft string) error {
		if err := os.Mkdir(draft, 0o777); err != nil {
			return blameFolder(withoutPath(err))
		}
		if err := fill(draft); err != nil {
			return withoutDraft(err, draft)
		}
		return syncFolder(draft)
	})
}

// A rename would replace what is read-only all the same, but its owner has asked for it to be kept.
var errReadOnly = fmt.Errorf("it exists and is read-only: %w", fs.ErrPermission)

func isReadOnly(info fs.FileInfo) bool { return info.Mode().Perm()&0o222 == 0 }

// blameFolder explains a refusal that would puzzle someone who may write the file itself.
func blameFolder(err error) error {
	if errors.Is(err, fs.ErrPermission) {
		return fmt.Errorf("nothing may be added to the folder that it lies in: %w", err)
	}
	return err
}

// Path returns where the draft can be read until it is committed.
func (d *Draft) Path() string { return d.path }

// Discard removes the draft, unless it was committed.
func (d *Draft) Discard() {
	d.keep()
	_ = os.RemoveAll(d.path)
}

// Commit gives the drafts their names. If ctx, with which they were made, has ended, it changes none.
func Commit(ctx context.Context, drafts ...*Draft) error {
	for _, d := range drafts {
		d.keep()
	}
	err := ctx.Err()
	for i := 0; i < len(drafts) && err == nil; i++ {
		err = drafts[i].rename()
	}
	return err
}

func (d *Draft) rename() error {
	if old, err := os.Stat(d.target); err != nil || !old.IsDir() {
		return withoutPath(os.Rename(d.path, d.target))
	}
	// No portable call replaces a folder, so the old one steps aside first.
	aside := neighbourOf(d.target)
	if err := os.Rename(d.target, aside); err != nil {
		return withoutPath(err)
	}
	if err := os.Rename(d.path, d.target); err != nil {
		return errors.Join(withoutPath(err), os.Rename(aside, d.target))
	}
	return os.RemoveAll(aside)
}

func writeFile(ctx context.Context, path string, flags int, mode fs.FileMode, write func(io.Writer) error) error {
	file, err := os.OpenFile(path, flags, mode)
	if err != nil {
		return withoutPath(err)
	}
	defer file.Close()
	buffered := bufio.NewWriter(cancellable{ctx, file})
	if err := write(buffered); err != nil {
		return withoutPath(err)
	}
	if err := buffered.Flush(); err != nil {
		return withoutPath(err)
	}
	if flags&os.O_CREATE != 0 { // Otherwise a power cut after the rename could leave the name without the content.
		err = file.Sync()
	}
	return withoutPath(cmp.Or(err, file.Close()))
}

// syncFolder does for each file of a folder what writeFile does for its own.
func syncFolder(folder string) error {
	return withoutPath(filepath.WalkDir(folder, func(path string, entry fs.DirEntry, err error) error {
		if err != nil || !entry.Type().IsRegular() {
			return err
		}
		file, err := os.OpenFile(path, os.O_WRONLY, 0)
		if err != nil {
			return err
		}
		return cmp.Or(file.Sync(), file.Close())
	}))
}

// withoutPath drops an error's path, which may be the neighbour's and mean nothing to the user.
func withoutPath(err error) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok {
		return cause.Err
	}
	if cause, ok := errors.AsType[*os.LinkError](err); ok {
		return cause.Err
	}
	return err
}

// withoutDraft is withoutPath for an error that may as well be about a file that was read.
func withoutDraft(err error, draft string) error {
	if cause, ok := errors.AsType[*fs.PathError](err); ok && strings.HasPrefix(cause.Path, draft) {
		return cause.Err
	}
	return err
}

// cancellable stops a long write soon after its context ends.
type cancellable struct {
	ctx context.Context
	w   io.Writer
}

func (c cancellable) Write(p []byte) (written int, err error) {
	for chunk := range slices.Chunk(p, 8<<20) {
		if err := c.ctx.Err(); err != nil {
			return written, err
		}
		n, err := c.w.Write(chunk)
		if written += n; err != nil {
			return written, err
		}
	}
	return written, nil
}
