package tensor

import (
	"encoding/binary"
	"fmt"
	"io"
	"math"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/sys/cpu"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
)

const (
	npyMagic   = "\x93NUMPY"
	maxNPYRank = 64 // NumPy's own limit.
)

// npyKinds holds NumPy's letter for each dtype. The element's size follows it, as in "f4".
var npyKinds = [...]byte{
	Bool: 'b', Int8: 'i', Int16: 'i', Int32: 'i', Int64: 'i', Uint8: 'u', Uint16: 'u', Uint32: 'u', Uint64: 'u',
	Float16: 'f', BFloat16: 'V', Float32: 'f', Float64: 'f', Complex64: 'c', Complex128: 'c', String: 'S',
}

// The header is a Python dict with these three entries.
var (
	npyDescr   = regexp.MustCompile(`['"]descr['"]:\s*(?:['"]([^'"]*)['"]|\[)`)
	npyFortran = regexp.MustCompile(`['"]fortran_order['"]:\s*(True|False)`)
	npyShape   = regexp.MustCompile(`['"]shape['"]:\s*\(([^)]*)\)`)
)

type npyHeader struct {
	dtype        DType
	shape        []int
	width        int // Bytes per element.
	unicode      bool
	foreignOrder bool // The byte order is not this machine's.
	fortran      bool
}

// wordSize returns the size of the units that have a byte order.
func (h npyHeader) wordSize() int {
	switch {
	case h.unicode:
		return 4
	case h.dtype.IsComplex():
		return h.width / 2
	}
	return max(h.dtype.Size(), 1)
}

func readNPYHeader(r io.Reader) (npyHeader, error) {
	start := make([]byte, len(npyMagic)+2)
	if _, err := io.ReadFull(r, start); err != nil || string(start[:len(npyMagic)]) != npyMagic {
		return npyHeader{}, fault.Invalid("this is not a .npy array; write one with numpy.save")
	}
	lengthSize := 4
	switch version := start[len(npyMagic)]; {
	case version == 1:
		lengthSize = 2
	case version == 0 || version > 3:
		return npyHeader{}, fault.Unsupported("the .npy format has version %d, but Skerry reads 1 to 3", version)
	}
	field, err := readAligned(r, lengthSize)
	if err != nil {
		return npyHeader{}, err
	}
	length := binary.LittleEndian.Uint32(append(field, 0, 0))
	if length > limits.NPYHeaderBytes {
		return npyHeader{}, fault.Limit("the .npy header has %d bytes, but the limit is %d", length, limits.NPYHeaderBytes)
	}
	text, err := readAligned(r, int(length))
	if err != nil {
		return npyHeader{}, err
	}
	return parseNPYHeader(string(text))
}

func parseNPYHeader(text string) (npyHeader, error) {
	descr, fortran, shape := npyDescr.FindStringSubmatch(text), npyFortran.FindStringSubmatch(text), npyShape.FindStringSubmatch(text)
	if descr == nil || fortran == nil || shape == nil {
		return npyHeader{}, fault.Invalid("the .npy header %.100q is damaged; save the array again", text)
	}
	h := npyHeader{fortran: fortran[1] == "True"}
	for field := range strings.FieldsSeq(strings.ReplaceAll(shape[1], ",", " ")) {
		size, err := strconv.Atoi(strings.TrimSuffix(field, "L")) // Python 2 wrote 3L.
		if err != nil || len(h.shape) == maxNPYRank {
			return npyHeader{}, fault.Invalid("the .npy shape %.100q is not possible; save the array again", shape[1])
		}
		h.shape = append(h.shape, size)
	}
	err := h.parseDescr(descr[1])
	return h, err
}

func (h *npyHeader) parseDescr(descr string) error {
	h.foreignOrder = strings.HasPrefix(descr, ">") && !cpu.IsBigEndian || strings.HasPrefix(descr, "<") && cpu.IsBigEndian
	code := strings.TrimLeft(descr, "<>|=")
	if code == "" {
		return fault.Unsupported("the array has named fields; save each field as an array of its own")
	}
	if code[0] == 'O' {
		return fault.Unsupported("the array holds pickled Python objects, which are unsafe to load; " +
			"save text with astype('S') or astype('U'), and numbers with a dtype such as float32")
	}
	h.width, _ = strconv.Atoi(code[1:])
	if h.unicode = code[0] == 'U'; (h.unicode || code[0] == 'S') && 0 < h.width && h.width <= math.MaxInt32/4 {
		if h.dtype = String; h.unicode {
			h.width *= 4
		}
		return nil
	}
	for h.dtype = Bool; h.dtype < String; h.dtype++ {
		if npyKinds[h.dtype] == code[0] && h.dtype.Size() == h.width {
			return nil
		}
	}
	return fault.Unsupported("no tensor has the NumPy dtype %.40q; convert the array with astype", descr)
}

func encodeNPYHeader(dtype DType, width int, shape []int) []byte {
	order := "<"
	if dtype.Size() <= 1 {
		order = "|"
	} else if cpu.IsBigEndian {
		order = ">"
	}
	sizes := joinInts(shape, ", ")
	if len(shape) == 1 {
		sizes += ","
	}
	text := fmt.Sprintf("{'descr': '%s%c%d', 'fortran_order': False, 'shape': (%s), }", order, npyKinds[dtype], width, sizes)

	const start = npyMagic + "\x01\x00"
	text += strings.Repeat(" ", 63-(len(start)+2+len(text))%64) + "\n" // The data starts on a multiple of 64.
	return append(binary.LittleEndian.AppendUint16([]byte(start), uint16(len(text))), text...)
}
