package folder

import (
	"bytes"
	"io"
	"os"
	"runtime/debug"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
)

// A seal tells, without a system call, that a mapped file has been cut short. Past the cut, the rest
// of that page reads as zeros and later pages fault. So it is the last bytes of the last page that are not zero.
type seal struct {
	mapped, original []byte
}

func sealOf(file io.ReaderAt, mapped []byte) (*seal, error) {
	const length = 32
	lastPage := (len(mapped) - 1) / os.Getpagesize() * os.Getpagesize()
	page := make([]byte, len(mapped)-lastPage)
	if _, err := file.ReadAt(page, int64(lastPage)); err != nil {
		return nil, err
	}
	end := max(len(bytes.TrimRight(page, "\x00")), 1)
	start := max(end-length, 0)
	return &seal{mapped[lastPage:][start:end], bytes.Clone(page[start:end])}, nil
}

// firstChanged returns the first file whose seal is broken, or nil.
func firstChanged(files []File) (changed *File) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() { _ = recover() }() // A fault is the answer.
	for i := range files {
		if changed = &files[i]; changed.seal != nil && !bytes.Equal(changed.seal.mapped, changed.seal.original) {
			return changed
		}
	}
	return nil
}

func (f File) changedError() error {
	return fault.Corrupt("%s was cut short or overwritten while the model was open; open it again, and then replace files "+
		"only by renaming, or use --copy-weights or the option CopyWeights", f.Name)
}

func (f *Folder) watch(file File, err error) (File, error) {
	if err != nil || file.seal == nil {
		return file, err
	}
	f.mu.Lock()
	defer f.mu.Unlock()
	f.watched.Store(new(append(f.watchedBesides(file), file)))
	return file, nil
}

func (f *Folder) unwatch(file File) { f.watched.Store(new(f.watchedBesides(file))) }

func (f *Folder) watchedBesides(file File) []File {
	watched := f.watched.Load()
	if watched == nil {
		return nil
	}
	return slices.DeleteFunc(slices.Clone(*watched), func(other File) bool { return other.seal == file.seal })
}

// CheckWhole fails if a file from Load has been cut short. It then does so for good, since zeros
// may have been taken for weights. It is cheap enough for every run.
func (f *Folder) CheckWhole() error {
	if watched := f.watched.Load(); watched != nil && f.changed.Load() == nil {
		if file := firstChanged(*watched); file != nil {
			f.changed.Store(file)
		}
	}
	if file := f.changed.Load(); file != nil {
		return file.changedError()
	}
	return nil
}

// Guard runs read, which reads f's files on this goroutine. If one is cut short meanwhile, that is the error.
func (f *Folder) Guard(read func() error) (err error) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cut := f.CheckWhole(); cut != nil {
			_ = recover() // The cut explains any panic.
			err = cut
		}
	}()
	return read()
}
