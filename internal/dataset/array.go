package dataset

import (
	"bufio"
	"bytes"
	"encoding/binary"
	"fmt"
	"io"
	"regexp"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// An array is a .npy stream that is read a piece at a time. Package tensor decodes each piece, as
// if it were a file with the same header but for the shape.
type array struct {
	shape  []int
	header string // Python's spelling of a dict.
	data   io.Reader
}

const (
	npyMagic     = "\x93NUMPY"
	npyStart     = len(npyMagic) + 2 // With the version.
	maxNPYHeader = limits.NPYHeaderBytes + npyStart + 4
)

var (
	npyShape   = regexp.MustCompile(`['"]shape['"]:\s*\(([\d\s,]*)\)`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]:\s*True`)
)

func openArray(r io.Reader) (*array, error) {
	buffered := bufio.NewReaderSize(r, maxNPYHeader)
	if a, ok := inRowOrder(buffered); ok {
		return a, nil
	}
	whole, err := tensor.ReadNPY(buffered) // It says what is wrong, or else puts the rows together.
	if err != nil {
		return nil, err
	}
	var file bytes.Buffer
	if err := tensor.WriteNPY(&file, whole); err != nil {
		return nil, err
	}
	return openArray(&file)
}

// inRowOrder takes the header from r, if it is sound and the rows follow one another.
func inRowOrder(r *bufio.Reader) (*array, bool) {
	start, _ := r.Peek(maxNPYHeader) // Most files end sooner.
	if len(start) < npyStart+4 || !bytes.HasPrefix(start, []byte(npyMagic)) {
		return nil, false
	}
	first, length := npyStart+4, uint64(binary.LittleEndian.Uint32(start[npyStart:]))
	if start[len(npyMagic)] == 1 {
		first, length = npyStart+2, length&0xffff
	}
	if length > uint64(len(start)-first) {
		return nil, false
	}
	a := &array{header: string(start[first:][:length]), data: r}
	shape := npyShape.FindStringSubmatch(a.header)
	if shape == nil || npyFortran.MatchString(a.header) {
		return nil, false
	}
	for field := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		size, err := strconv.Atoi(field)
		if err != nil {
			return nil, false
		}
		a.shape = append(a.shape, size)
	}
	_, err := r.Discard(first + len(a.header))
	return a, err == nil
}

// next reads the elements that fill a shape.
func (a *array) next(shape []int) (*tensor.Tensor, error) {
	header := npyShape.ReplaceAllLiteralString(a.header, "'shape': ("+strings.Trim(fmt.Sprint(shape), "[]")+")")
	start := binary.LittleEndian.AppendUint32([]byte(npyMagic+"\x02\x00"), uint32(len(header)))
	return tensor.ReadNPY(io.MultiReader(bytes.NewReader(append(start, header...)), a.data))
}

// finish reads to the end, where an archive checks its sum.
func (a *array) finish() error {
	if _, err := io.Copy(io.Discard, a.data); err != nil {
		return fault.Invalid("the data is damaged (%w); copy or save the file again", err)
	}
	return nil
}
