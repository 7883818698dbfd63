//go:build !unix

package memory

import (
	"os"

	"github.com/skerry-ml/skerry/internal/platform"
)

// Map returns a copy of the contents of file, which may be closed afterwards. Windows could map
// it, but then nobody could replace the file while the model is open.
func Map(file *os.File) (*Block, error) {
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	if info.Size() > platform.MaxBytes {
		return nil, unaddressable(info.Size())
	}
	return Read(file, int(info.Size()))
}

// Release does nothing where files are read whole.
func Release([]byte) {}

// ReadAhead does nothing where files are read whole.
func ReadAhead([]byte, bool) {}
