//go:build unix

package lite

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/skerry-ml/skerry/cmd/libskerry/internal/abi"
)

func TestLinksAreFollowedWhenThatIsSet(t *testing.T) {
	dir := t.TempDir()
	for _, name := range []string{"saved_model.pb", "variables"} {
		target, err := filepath.Abs(testdata + "greeter/" + name)
		must(t, err)
		must(t, os.Symlink(target, filepath.Join(dir, name)))
	}
	expectFailure(t, opening(dir, environment()), "SKERRY_FOLLOW_LINKS=1")
	must(t, opening(dir, environment("SKERRY_FOLLOW_LINKS=1"))())
}

func TestCopiedFilesMayChange(t *testing.T) {
	path := filepath.Join(t.TempDir(), "model.tflite")
	model, err := os.ReadFile(testdata + "signatures.tflite")
	must(t, err)
	must(t, os.WriteFile(path, append(model, make([]byte, 1<<20)...), 0o600)) // Small files are never mapped.
	mapped, copied := newInterpreter(t, path, environment()), newInterpreter(t, path, environment("SKERRY_COPY_WEIGHTS=true"))
	must(t, os.Truncate(path, 0))
	must(t, copied.Allocate(abi.OwnEntry))
	expectFailure(t, func() error { return mapped.Allocate(abi.OwnEntry) }, "SKERRY_COPY_WEIGHTS=1")
}
