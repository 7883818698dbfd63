package userfile

import (
	"errors"
	"os"
	"path/filepath"
	"runtime"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
)

func TestText(t *testing.T) {
	for _, saved := range []string{
		"é\n\n1\n", "\ufeffé\r\n\r\n1\r\n", "é\r\r1\r", "é\r\r\n1\n",
		"\xff\xfe\xe9\x00\r\x00\n\x00\n\x001\x00\n\x00", "\xfe\xff\x00\xe9\x00\n\x00\n\x001\x00\n",
	} {
		if got := Text([]byte(saved)); string(got) != "é\n\n1\n" {
			t.Errorf("%q gives %q", saved, got)
		}
	}
	if got := Text([]byte("\ufeff\xe9")); string(got) != "\xe9" {
		t.Errorf("a byte that is not UTF-8 becomes %q, so no parser can name it", got)
	}
}

func TestTheLimit(t *testing.T) {
	path := filepath.Join(t.TempDir(), "five")
	if err := os.WriteFile(path, []byte("12345"), 0o666); err != nil {
		t.Fatal(err)
	}
	if got, err := ReadAtMost(path, 5); string(got) != "12345" || err != nil {
		t.Errorf("at the limit, got %q and %v", got, err)
	}
	if _, err := ReadAtMost(path, 4); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("over the limit, got %v", err)
	}
}

func TestAnEndlessFileEnds(t *testing.T) {
	if runtime.GOOS != "linux" && runtime.GOOS != "darwin" {
		t.Skip("there is no /dev/zero")
	}
	if _, err := ReadAtMost("/dev/zero", 1<<20); !errors.Is(err, fault.ErrLimit) {
		t.Errorf("got %v", err)
	}
}
