package storage_test

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/serving/servingtest"
	"github.com/skerry-ml/skerry/internal/serving/storage"
)

var check = servingtest.Check

func needUnix(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("it needs links, locks and change times")
	}
}

func TestVersionsAreNumberedFolders(t *testing.T) {
	got, err := storage.Versions(t.Context(), storage.FS(fstest.MapFS{
		"9/f": {}, "10/f": {}, "007/f": {}, "7/f": {}, "00000123/f": {}, "0/f": {},
		"200": {}, "-1/f": {}, "temp-300/f": {}, "1.5/f": {}, "99999999999999999999/f": {},
	}))
	want := []storage.Version{{Number: 123, Folder: "00000123"}, {Number: 10, Folder: "10"}, {Number: 9, Folder: "9"}, {Number: 7, Folder: "7"}, {Folder: "0"}}
	if err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v, want %v", got, err, want)
	}
}

func TestEveryChecksumIsVerified(t *testing.T) {
	dir := filepath.Join(t.TempDir(), "large")
	check(t, os.CopyFS(dir, os.DirFS(servingtest.Repository(t, "internal/format/open/testdata/large"))))
	shard, err := os.Create(filepath.Join(dir, servingtest.Shard))
	check(t, err)
	defer shard.Close()
	const size = 68 << 20 // Of a table of zeros, which loading leaves unchecked.
	check(t, shard.Truncate(size))
	check(t, storage.Verify(t.Context(), dir, false))
	_, err = shard.WriteAt([]byte{1}, size-1)
	check(t, err)
	if err := storage.Verify(t.Context(), dir, false); !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), "fails its checksum") {
		t.Errorf("got %v, want a failed checksum", err)
	}
}

func TestAWriteShowsThoughItsTimeIsSetBack(t *testing.T) {
	needUnix(t)
	base := t.TempDir()
	dir := filepath.Join(base, "1")
	servingtest.WriteRanker(t, dir, 1)
	info, err := os.Stat(filepath.Join(dir, servingtest.Shard))
	check(t, err)
	before, err := storage.Local(base, false).Files(t.Context(), "1")
	check(t, err)
	servingtest.Eventually(t, "the listing to differ", func() bool { // The clock of a file system is coarse.
		servingtest.Damage(t, dir)
		check(t, os.Chtimes(filepath.Join(dir, servingtest.Shard), info.ModTime(), info.ModTime()))
		after, err := storage.Local(base, false).Files(t.Context(), "1")
		return err == nil && !slices.Equal(before, after)
	})
}

func TestLinks(t *testing.T) {
	needUnix(t)
	blobs, base := t.TempDir(), t.TempDir()
	servingtest.WriteRanker(t, filepath.Join(base, "1", "..data"), 1)
	servingtest.WriteRanker(t, blobs, 1)
	link := func(target, name string) { check(t, os.Symlink(target, filepath.Join(base, "1", name))) }
	wantFiles := func(followLinks bool, want ...string) {
		t.Helper()
		store, cache := storage.Local(base, followLinks), storage.NewCache(t.TempDir())
		defer cache.Close()
		files, err := store.Files(t.Context(), "1")
		check(t, err)
		var names []string
		for _, file := range files {
			names = append(names, file.Name)
		}
		if want = append(want, "saved_model.pb", servingtest.Shard, "variables/variables.index"); !slices.Equal(names, want) {
			t.Errorf("got %q, want %q", names, want)
		}
		_, err = cache.Copy(t.Context(), store, "1", files)
		check(t, err)
	}
	link("..data/saved_model.pb", "saved_model.pb")
	link(filepath.Join(base, "1", "..data", "variables"), "variables")
	link(filepath.Join(blobs, "saved_model.pb"), "notes.txt")
	link("nothing", "readme.txt")
	wantFiles(false)

	check(t, os.Remove(filepath.Join(base, "1", "variables")))
	link(filepath.Join(blobs, "variables"), "variables")
	if _, err := storage.Local(base, false).Files(t.Context(), "1"); !errors.Is(err, fault.ErrUnsupported) || !strings.Contains(err.Error(), "--follow-links") {
		t.Errorf("variables that link outside give %v", err)
	}
	wantFiles(true, "notes.txt")
}

func TestACopyThatFailsLeavesNothing(t *testing.T) {
	parent := t.TempDir()
	cache, store := storage.NewCache(parent), storage.FS(fstest.MapFS{"1/a": {Data: []byte("abc")}, "b": {}})
	defer cache.Close()
	for _, file := range []storage.File{{Name: "../b"}, {Name: "a", Size: 4}, {Name: "gone"}} {
		_, err := cache.Copy(t.Context(), store, "1", []storage.File{file})
		if left, _ := filepath.Glob(filepath.Join(parent, "*", "*")); err == nil || len(left) > 0 {
			t.Errorf("%v gives %v, and leaves %q", file, err, left)
		}
	}
}

func TestOnlyAbandonedCachesAreSwept(t *testing.T) {
	needUnix(t)
	parent, store := t.TempDir(), storage.FS(fstest.MapFS{})
	abandoned, unrelated := filepath.Join(parent, "skerry-versions-1", "2"), filepath.Join(parent, "other", "2")
	check(t, errors.Join(os.MkdirAll(abandoned, 0o755), os.MkdirAll(unrelated, 0o755)))
	want := []string{unrelated}
	for range 2 {
		cache := storage.NewCache(parent)
		t.Cleanup(func() { check(t, cache.Close()) })
		dir, err := cache.Copy(t.Context(), store, "1", nil)
		check(t, err)
		want = append(want, dir)
	}
	slices.Sort(want)
	if got, _ := filepath.Glob(filepath.Join(parent, "*", "*")); !slices.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestWithin(t *testing.T) {
	needUnix(t)
	root := t.TempDir()
	check(t, os.Symlink(t.TempDir(), filepath.Join(root, "out")))
	for _, c := range []struct {
		root, path string
		want       bool
	}{
		{root, root + "/", true},
		{root, root + "/new/model", true},
		{root, root + "2/model", false},
		{root, root + "/../model", false},
		{root, root + "/out/model", false},
		{root, root + "/out/../model", false},
		{root, "model", false},
		{root, "s3://bucket" + root, false},
		{"s3://bucket", "s3://bucket/a", true},
		{"s3://bucket/a/", "s3://bucket/a/b", true},
		{"s3://bucket/a?region=x", "s3://bucket/a/b?region=x", true},
		{"s3://bucket/a", "s3://bucket/ab", false},
		{"s3://bucket/a", "s3://bucket/a/%2e%2e/b", false},
		{"s3://bucket/a", "s3://bucket2/a", false},
		{"s3://bucket/a", "gs://bucket/a", false},
		{"s3://bucket/a", "s3://bucket/a/b?endpoint=http://127.0.0.1:1", false},
	} {
		if got := storage.Within(c.root, c.path); got != c.want {
			t.Errorf("Within(%q, %q) = %v", c.root, c.path, got)
		}
	}
}
