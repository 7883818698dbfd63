package tensor

import (
	"archive/zip"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
)

var errUnpacksTooFar = fault.Limit("the .npz archive unpacks to over 2 GiB more than its size; save it uncompressed, with numpy.savez, or in parts")

// ReadNPZ reads the arrays of a file of size bytes that numpy.savez or numpy.savez_compressed wrote.
// They may be at most 2 GiB larger than the file.
func ReadNPZ(r io.ReaderAt, size int64) (map[string]*Tensor, error) {
	archive, err := zip.NewReader(r, size)
	if err != nil && !errors.Is(err, zip.ErrInsecurePath) { // The names are keys, never paths.
		return nil, fault.Invalid("this is not a whole .npz archive (%w); write one with numpy.savez", err)
	}
	room := uint64(size) + limits.ArchiveGrowth
	for _, file := range archive.File {
		if file.UncompressedSize64 > room {
			return nil, errUnpacksTooFar
		}
		room -= file.UncompressedSize64
	}

	tensors := make(map[string]*Tensor, len(archive.File))
	for _, file := range archive.File {
		key := strings.TrimSuffix(file.Name, ".npy")
		if tensors[key] != nil {
			return nil, fault.Invalid("the .npz archive has two arrays named %q", key)
		}
		if tensors[key], err = readNPZEntry(file, &room); err != nil {
			return nil, fmt.Errorf("array %q: %w", key, err)
		}
	}
	return tensors, nil
}

func readNPZEntry(file *zip.File, room *uint64) (*Tensor, error) {
	entry, err := file.Open()
	if err != nil {
		return nil, fault.Invalid("%w", err)
	}
	defer entry.Close()
	t, err := readNPY(entry, room)
	// The checksum is only checked at the end, and damage that it finds explains any other error.
	if _, err := io.Copy(io.Discard, entry); err != nil {
		return nil, fault.Invalid("the data is damaged (%w); copy or save the file again", err)
	}
	return t, err
}

// WriteNPZ writes tensors as numpy.savez does. The same tensors always give the same bytes.
func WriteNPZ(w io.Writer, tensors map[string]*Tensor) error {
	archive := zip.NewWriter(w)
	earliest := time.Date(1980, 1, 1, 0, 0, 0, 0, time.UTC)
	for _, key := range slices.Sorted(maps.Keys(tensors)) {
		entry, err := archive.CreateHeader(&zip.FileHeader{Name: key + ".npy", Method: zip.Store, Modified: earliest})
		if err == nil {
			err = WriteNPY(entry, tensors[key])
		}
		if err != nil {
			return fmt.Errorf("array %q: %w", key, err)
		}
	}
	return archive.Close()
}
