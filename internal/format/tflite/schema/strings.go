package schema

import (
	"encoding/binary"
	"errors"
	"fmt"
)

// PackStrings writes a count, an offset for each string and one for their end, and then the text.
func PackStrings(texts []string) []byte {
	data := binary.LittleEndian.AppendUint32(nil, uint32(len(texts)))
	offset := 4 * (len(texts) + 2)
	for _, text := range texts {
		data = binary.LittleEndian.AppendUint32(data, uint32(offset))
		offset += len(text)
	}
	data = binary.LittleEndian.AppendUint32(data, uint32(offset))
	for _, text := range texts {
		data = append(data, text...)
	}
	return data
}

// UnpackStrings is the inverse of PackStrings. The strings share no memory with data.
func UnpackStrings(data []byte) ([]string, error) {
	word := func(i int) int64 { return int64(binary.LittleEndian.Uint32(data[4*i:])) }
	if len(data) < 4 || word(0) > 0 && 4*(word(0)+2) > int64(len(data)) {
		return nil, errors.New("its list of strings is cut short")
	}
	texts := make([]string, word(0))
	for i := range texts {
		if word(i+1) > word(i+2) || word(i+2) > int64(len(data)) {
			return nil, fmt.Errorf("string %d lies outside its buffer", i)
		}
		texts[i] = string(data[word(i+1):word(i+2)])
	}
	return texts, nil
}
