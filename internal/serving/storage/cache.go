package storage

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strings"
	"sync"

	"github.com/skerry-ml/skerry/internal/fault"
)

const (
	cachePrefix = "skerry-versions-"
	// copyChunk is how much is copied between looks at the context.
	copyChunk = 64 << 20
)

// A Cache holds private copies of versions. Weights are mapped, so a model that was served from
// where it lies would give other answers, or none, once someone wrote over it.
type Cache struct {
	parent string

	mu     sync.Mutex
	folder *os.File // Made for the first copy, and locked while it is in use.
}

// NewCache returns a cache within parent, or for "" within the folder for temporary files.
func NewCache(parent string) *Cache { return &Cache{parent: cmp.Or(parent, os.TempDir())} }

// Copy copies the files of a version to a new folder, which the caller removes.
func (c *Cache) Copy(ctx context.Context, from Store, version string, files []File) (string, error) {
	dir, err := c.newFolder()
	if err != nil {
		return "", fmt.Errorf("there is nowhere to copy it to: %w; give --cache-dir a folder that can be written", err)
	}
	for _, file := range files {
		if err := copyFile(ctx, from, version, file, dir); err != nil {
			return "", errors.Join(fmt.Errorf("cannot copy %s: %w", file.Name, err), os.RemoveAll(dir))
		}
	}
	return dir, nil
}

func copyFile(ctx context.Context, from Store, version string, file File, dir string) (err error) {
	name, err := filepath.Localize(file.Name)
	if err != nil {
		return fault.Invalid("that is no name for a file")
	}
	name = filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
		return err
	}
	source, err := from.Open(ctx, path.Join(version, file.Name))
	if err != nil {
		return err
	}
	defer source.Close()
	target, err := os.Create(name)
	if err != nil {
		return err
	}
	for left := file.Size; left > 0 && err == nil; left -= copyChunk {
		_, err = io.CopyN(target, source, min(left, copyChunk))
		err = cmp.Or(err, ctx.Err())
	}
	return errors.Join(err, target.Close())
}

func (c *Cache) newFolder() (string, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.folder == nil {
		if err := c.create(); err != nil {
			return "", err
		}
	}
	// Systems clear out old temporary folders, even those of a program that still runs.
	if err := os.MkdirAll(c.folder.Name(), 0o700); err != nil {
		return "", err
	}
	return os.MkdirTemp(c.folder.Name(), "")
}

func (c *Cache) create() error {
	if err := os.MkdirAll(c.parent, 0o700); err != nil {
		return err
	}
	siblings, _ := os.ReadDir(c.parent) // If they cannot be listed, they stay.
	for _, sibling := range siblings {
		if sibling.IsDir() && strings.HasPrefix(sibling.Name(), cachePrefix) {
			removeIfAbandoned(filepath.Join(c.parent, sibling.Name()))
		}
	}
	dir, err := os.MkdirTemp(c.parent, cachePrefix)
	if err != nil {
		return err
	}
	if c.folder, err = os.Open(dir); err != nil {
		return err
	}
	lock(c.folder)
	return nil
}

// removeIfAbandoned removes the cache of a server that was killed. An empty one may not be locked yet.
func removeIfAbandoned(dir string) {
	if copies, _ := os.ReadDir(dir); len(copies) > 0 && isUnlocked(dir) {
		_ = os.RemoveAll(dir) // It may be another user's.
	}
}

// Close removes the cache and all in it.
func (c *Cache) Close() error {
	c.mu.Lock()
	defer c.mu.Unlock()
	folder := c.folder
	if c.folder = nil; folder == nil {
		return nil
	}
	return errors.Join(folder.Close(), os.RemoveAll(folder.Name()))
}
