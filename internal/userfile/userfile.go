// Package userfile reads the files that people name and edit: inputs, settings and text.
package userfile

import (
	"bytes"
	"io"
	"io/fs"
	"os"

	"github.com/dustin/go-humanize"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/memory"
)

// Read returns a file that fits in memory, or all that a pipe gives.
func Read(path string) ([]byte, error) { return ReadAtMost(path, memory.Available()) }

// ReadAtMost is Read for a file of up to limit bytes.
func ReadAtMost(path string, limit int64) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	info, err := file.Stat()
	if err != nil {
		return nil, err
	}
	var contents bytes.Buffer
	switch {
	case !info.Mode().IsRegular():
		limit = min(limit, limits.StreamBytes)
	case info.Size() > limit:
		return nil, tooLarge(path, limit)
	default:
		contents.Grow(int(min(info.Size(), limit-bytes.MinRead) + bytes.MinRead))
	}
	size, err := contents.ReadFrom(io.LimitReader(file, limit))
	if err != nil {
		return nil, err
	}
	if size == limit {
		if more, _ := file.Read(make([]byte, 1)); more > 0 {
			return nil, tooLarge(path, limit)
		}
	}
	return contents.Bytes(), nil
}

func tooLarge(path string, limit int64) error {
	return fault.Limit("%s is larger than %s, which is the limit; is it the right file?", path, humanize.IBytes(uint64(limit)))
}

// OpenPlain opens a file that may not be a pipe or a device, and returns its size.
func OpenPlain(path string) (file *os.File, size int64, err error) {
	info, err := os.Stat(path)
	if err == nil {
		err = CheckPlain(path, info)
	}
	if err != nil {
		return nil, 0, err
	}
	file, err = os.Open(path)
	return file, info.Size(), err
}

// CheckPlain fails unless info is that of a plain file. Opening or reading any other may never end.
func CheckPlain(path string, info fs.FileInfo) error {
	kind := "a device"
	switch {
	case info.Mode().IsRegular():
		return nil
	case info.IsDir():
		kind = "a folder"
	case info.Mode()&fs.ModeNamedPipe != 0:
		kind = "a pipe"
	case info.Mode()&fs.ModeSocket != 0:
		kind = "a socket"
	}
	return fault.Invalid("%s is %s, but must be a plain file", path, kind)
}

// Text returns a copy of a text file in UTF-8, which it is unless a byte order mark says otherwise.
// Every line then ends in a line feed: no parser takes a lone carriage return for the end of a comment.
func Text(data []byte) []byte {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data) // These decoders never fail.
	if bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\r\n"), []byte("\n")), []byte("\r"), []byte("\n"))
}
