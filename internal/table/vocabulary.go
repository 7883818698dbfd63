package table

import (
	"encoding/binary"
	"fmt"
	"math"
	"strings"
	"unicode/utf8"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// The columns of a vocabulary file that are not between delimiters.
const (
	LineNumber = -1
	WholeLine  = -2
)

// A Field says where a line has its key or its value.
type Field struct {
	Column int // From 0, or LineNumber or WholeLine.
	DType  tensor.DType
}

// A Vocabulary describes a text file that has an entry on each line.
type Vocabulary struct {
	Key, Value Field
	Delimiter  string
	Lines      int // How many to read, or -1 for all.
	Offset     int // The number of the first line.
}

// Read returns the entries of a file, with each number as its bytes in memory. It sees a file just
// as TensorFlow does, since that is what the model was trained with: a line ends in a line feed,
// perhaps after a carriage return, and all other bytes count. See Oddity.
func (v Vocabulary) Read(file string) (*Batch, error) {
	if err := v.check(); err != nil {
		return nil, err
	}
	batch, lines := &Batch{}, strings.Count(file, "\n")+1
	batch.Grow(lines, len(file)+lines*(v.Key.DType.Size()+v.Value.DType.Size()))
	var keyBytes, valueBytes [8]byte
	for file != "" && file != "\r" && batch.count != v.Lines {
		var line string
		line, file, _ = strings.Cut(file, "\n")
		if line = strings.TrimSuffix(line, "\r"); line == "" {
			return nil, fault.Corrupt("line %d is empty; TensorFlow refuses that too, so remove it", batch.count+1)
		}
		key, err := v.read(v.Key, line, batch.count, &keyBytes)
		if err != nil {
			return nil, badLine(batch.count, line, err)
		}
		value, err := v.read(v.Value, line, batch.count, &valueBytes)
		if err != nil {
			return nil, badLine(batch.count, line, err)
		}
		batch.Set(key, value)
	}
	switch {
	case batch.count == 0:
		return nil, fault.Corrupt("it is empty")
	case batch.count < v.Lines:
		return nil, fault.Corrupt("it has %d lines, but the model expects %d", batch.count, v.Lines)
	}
	return batch, nil
}

// Oddity says what an editor seems to have done to a file that keeps its words from matching, or "".
func Oddity(file string) string {
	switch {
	case strings.HasPrefix(file, "\xff\xfe"), strings.HasPrefix(file, "\xfe\xff"):
		return "it is in UTF-16, so no word in UTF-8 matches; save it as UTF-8"
	case strings.HasPrefix(file, "\ufeff"):
		return "it begins with a byte order mark, which counts as part of the first line; save it without one"
	case !strings.Contains(file, "\n") && strings.Contains(strings.TrimSuffix(file, "\r"), "\r"):
		return "its lines end in carriage returns alone, so it counts as one line; save it with line feeds"
	case strings.Contains(file, "\n") && strings.Count(file, " \n")+strings.Count(file, " \r\n") == strings.Count(file, "\n"):
		return "every line ends in a space, which counts as part of it; save it without those"
	case !utf8.ValidString(file):
		return "it is not UTF-8, so some words match only in the file's own encoding"
	}
	return ""
}

func badLine(index int, line string, err error) error {
	return fault.Corrupt("line %d, %s: %v", index+1, text.Excerpt(line), err)
}

func (v Vocabulary) check() error {
	if len(v.Delimiter) != 1 {
		return fault.Invalid("the delimiter must be one byte, not %q", v.Delimiter)
	}
	for _, f := range []Field{v.Key, v.Value} {
		switch {
		case f.Column < WholeLine:
			return fault.Invalid("there is no column %d", f.Column)
		case f.Column == LineNumber && f.DType != tensor.Int64:
			return fault.Invalid("line numbers are int64, but the table holds %v", f.DType)
		case f.Column == WholeLine && f.DType != tensor.String && !f.DType.IsInteger():
			return fault.Invalid("a whole line is a string or an integer, but the table holds %v", f.DType)
		}
	}
	return nil
}

// read returns a field of a line. A number is put in scratch, and lasts until that is used again.
func (v Vocabulary) read(f Field, line string, index int, scratch *[8]byte) (string, error) {
	word := uint64(index + v.Offset)
	if f.Column != LineNumber {
		token, err := v.column(line, f.Column)
		if err != nil || f.DType == tensor.String {
			return token, err
		}
		if word, err = v.number(token, f.DType); err != nil {
			return "", err
		}
	}
	binary.LittleEndian.PutUint64(scratch[:], word)
	return unsafe.String(&scratch[0], f.DType.Size()), nil
}

func (v Vocabulary) column(line string, column int) (string, error) {
	if column == WholeLine {
		return line, nil
	}
	count := 0
	for token := range strings.SplitSeq(line, v.Delimiter) {
		if count == column {
			return token, nil
		}
		count++
	}
	return "", fmt.Errorf("the model expects %d columns or more, separated by %q, but there are %d", column+1, v.Delimiter, count)
}

// number returns the bits of the number that a token spells.
func (v Vocabulary) number(token string, dtype tensor.DType) (uint64, error) {
	switch dtype {
	case tensor.Float32:
		x, err := text.ParseFloat(token, dtype)
		return uint64(math.Float32bits(float32(x))), err
	case tensor.Float64:
		x, err := text.ParseFloat(token, dtype)
		return math.Float64bits(x), err
	case tensor.Int32:
		n, err := text.ParseInt(token, dtype)
		return uint64(n + int64(v.Offset)), err // TensorFlow offsets columns of this dtype alone.
	case tensor.Int64:
		n, err := text.ParseInt(token, dtype)
		return uint64(n), err
	}
	return 0, fmt.Errorf("a table of %v cannot be read from text", dtype)
}
