package graph

import (
	"encoding/binary"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// maxKeptStrings is the most strings of a constant that stays in memory for later imports.
const maxKeptStrings = 1 << 16

// IsVocabulary reports whether c has so many strings that it is better read again than kept. Such a
// constant mostly fills a table once, and every garbage collection would visit each of its strings.
func IsVocabulary(c *ir.Constant) bool {
	count, _ := c.Type.Count().Int()
	return c.Type.DType == tensor.String && count > maxKeptStrings
}

// SplitStrings decodes count strings that are stored as a varint length for each, gap other bytes,
// and then their contents. It also returns what follows them, and false if data is too short.
func SplitStrings(data []byte, count, gap int) (strings []string, rest []byte, ok bool) {
	if count > len(data) {
		return nil, nil, false
	}
	lengths, total := make([]int, count), 0
	for i := range lengths {
		length, size := binary.Uvarint(data)
		if size <= 0 || length > uint64(len(data)) || total+int(length) > len(data)-size {
			return nil, nil, false
		}
		lengths[i], total, data = int(length), total+int(length), data[size:]
	}
	if total+gap > len(data) {
		return nil, nil, false
	}
	contents := string(data[gap:][:total]) // One allocation, however many strings.
	strings = make([]string, count)
	for i, length := range lengths {
		strings[i], contents = contents[:length], contents[length:]
	}
	return strings, data[gap+total:], true
}
