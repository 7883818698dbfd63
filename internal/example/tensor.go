package example

import (
	"strings"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// The numbers of the fields of a TensorProto, of its shape and of an axis.
const (
	dtypeField   = 1
	shapeField   = 2
	contentField = 4
	axisField    = 2
	sizeField    = 1
)

// tensorEncodings has TensorFlow's number for each dtype, and the field that lists such values.
var tensorEncodings = map[tensor.DType]struct {
	code uint64
	list repeated
}{
	tensor.Float32:    {1, repeated{5, protowire.Fixed32Type}},
	tensor.Float64:    {2, repeated{6, protowire.Fixed64Type}},
	tensor.Int32:      {3, repeated{7, protowire.VarintType}},
	tensor.Uint8:      {4, repeated{7, protowire.VarintType}},
	tensor.Int16:      {5, repeated{7, protowire.VarintType}},
	tensor.Int8:       {6, repeated{7, protowire.VarintType}},
	tensor.String:     {7, repeated{8, protowire.BytesType}},
	tensor.Complex64:  {8, repeated{9, protowire.Fixed32Type}},
	tensor.Int64:      {9, repeated{10, protowire.VarintType}},
	tensor.Bool:       {10, repeated{11, protowire.VarintType}},
	tensor.BFloat16:   {14, repeated{13, protowire.VarintType}},
	tensor.Uint16:     {17, repeated{7, protowire.VarintType}},
	tensor.Complex128: {18, repeated{12, protowire.Fixed64Type}},
	tensor.Float16:    {19, repeated{13, protowire.VarintType}},
	tensor.Uint32:     {22, repeated{16, protowire.VarintType}},
	tensor.Uint64:     {23, repeated{17, protowire.VarintType}},
}

// Tensor reads a TensorProto that must hold dtype. It returns the shape, and a vector of the leading
// elements, which may be too few or too many: the last one repeats, and none stands for zeros.
func Tensor(message string, dtype tensor.DType) (shape []int, leading *tensor.Tensor, err error) {
	var code uint64
	var content string
	r := reader{rest: message}
	for r.next() {
		switch r.tag {
		case dtypeField << 3:
			code = r.integer
		case delimited(contentField):
			content = r.payload
		case delimited(shapeField):
			shape = r.appendShape(shape)
		}
	}
	encoding := tensorEncodings[dtype]
	switch {
	case r.damaged || code == 0:
	case code != encoding.code:
		return nil, nil, fault.Invalid("the serialized tensor holds %v, but the model expects %v", dtypeWithCode(code), dtype)
	case content == "":
		leading = listedValues(message, encoding.list, dtype)
	default:
		leading = rawValues(content, dtype, shape)
	}
	if leading.Err() != nil {
		return nil, nil, fault.Invalid("%s is damaged or is not a serialized tensor", text.Excerpt(message))
	}
	return shape, leading, nil
}

func dtypeWithCode(code uint64) any {
	for dtype, encoding := range tensorEncodings {
		if encoding.code == code {
			return dtype
		}
	}
	return "another dtype"
}

// appendShape appends the sizes in the current field.
func (r *reader) appendShape(shape []int) []int {
	axes := reader{rest: r.payload}
	for axes.next() {
		if axes.tag != delimited(axisField) {
			continue
		}
		size, axis := 0, reader{rest: axes.payload}
		for axis.next() {
			if axis.tag == sizeField<<3 {
				size = platform.Int(int64(axis.integer))
			}
		}
		if shape = append(shape, size); axis.damaged {
			axes.fail()
		}
	}
	if axes.damaged {
		r.fail()
	}
	return shape
}

// listedValues returns nil at damage.
func listedValues(message string, list repeated, dtype tensor.DType) *tensor.Tensor {
	count, ok := list.count(message)
	if dtype.IsComplex() {
		count, ok = count/2, ok && count%2 == 0
	}
	if !ok {
		return nil
	}
	values := tensor.Zeros(dtype, count)
	if dtype != tensor.Bool {
		list.decode(message, values, 0)
		return values
	}
	numbers := make([]uint64, count) // Any but zero is true.
	list.decode(message, tensor.Of(numbers), 0)
	for i, n := range numbers {
		values.Bytes()[i] = byte(min(n, 1))
	}
	return values
}

// rawValues reads all the elements as they lie in memory. Strings follow a list of their lengths.
func rawValues(content string, dtype tensor.DType, shape []int) *tensor.Tensor {
	count := 1
	for _, size := range shape {
		if size <= 0 || size > len(content)/count {
			return nil
		}
		count *= size
	}
	values := tensor.Zeros(dtype, count)
	if dtype != tensor.String {
		if len(content) != len(values.Bytes()) || dtype == tensor.Bool && strings.Trim(content, "\x00\x01") != "" {
			return nil
		}
		copy(values.Bytes(), content)
		return values
	}
	elements, _ := tensor.Values[string](values)
	lengths, data := reader{rest: content}, reader{rest: content}
	for range elements {
		data.varint()
	}
	for i := range elements {
		data.take(lengths.varint())
		elements[i] = data.payload
	}
	if data.damaged || data.rest != "" {
		return nil
	}
	return values
}
