package folder

import (
	"bytes"
	"io"
	"os"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/memory"
)

// minBlock is the size from which a file is kept outside the heap. A process has only so many mappings.
const minBlock = 16 << 10

// A File is the contents of a file, which stay valid until its folder is closed.
type File struct {
	Name  string
	Bytes []byte
	block *memory.Block // Nil if the bytes are on the heap.
	seal  *seal         // Nil unless the file is mapped.
}

func (f *File) mapFrom(opened *os.File) (err error) {
	if f.block, err = memory.Map(opened); err != nil {
		return err
	}
	if f.Bytes = f.block.Bytes(); len(f.Bytes) == 0 {
		return io.ErrUnexpectedEOF
	}
	f.seal, err = sealOf(opened, f.Bytes)
	return err
}

func (f *File) copyFrom(opened io.Reader, size int) (err error) {
	if size < minBlock {
		f.Bytes = make([]byte, size)
		_, err = io.ReadFull(opened, f.Bytes)
	} else if f.block, err = memory.Read(opened, size); err == nil {
		f.Bytes = f.block.Bytes()
	}
	return err
}

// Release gives back the memory behind part of the file, if reading can bring it back.
func (f File) Release(part []byte) {
	if f.seal != nil {
		memory.Release(part)
	}
}

// ReadAhead says whether reading from part of the file should also bring in what lies near.
func (f File) ReadAhead(part []byte, on bool) {
	if f.seal != nil {
		memory.ReadAhead(part, on)
	}
}

func (f File) free() {
	if f.block != nil {
		f.block.Free()
	}
}

// CheckPresent fails if the file only stands in for one that was never downloaded.
func (f File) CheckPresent() error {
	if len(f.Bytes) < minBlock && bytes.HasPrefix(f.Bytes, []byte("version https://git-lfs.github.com/spec/")) {
		return fault.Corrupt("%s is a Git LFS pointer, not the file itself; run `git lfs pull` in its repository", f.Name)
	}
	return nil
}

// Damaged reports that the file does not hold what it should.
func (f File) Damaged(format string, args ...any) error {
	return fault.Corrupt("%s is damaged or cut short: %w; copy or export the model again", f.Name, fault.Corrupt(format, args...))
}
