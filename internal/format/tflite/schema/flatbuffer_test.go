package schema

import (
	"encoding/binary"
	"errors"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
)

func TestTheLimitOnTables(t *testing.T) {
	// The root has one vector, all of whose offsets lead to one empty table.
	const start = "\x0c\x00\x00\x00" + "\x06\x00\x08\x00\x04\x00\x00\x00" + "\x08\x00\x00\x00\x04\x00\x00\x00"
	for count, want := range map[uint32]error{limits.Records: nil, limits.Records + 1: fault.ErrLimit} {
		data := binary.LittleEndian.AppendUint32([]byte(start), count)
		for i := range count {
			data = binary.LittleEndian.AppendUint32(data, 4*(count-i)+4)
		}
		r := newReader(append(data, "\x04\x00\x04\x00"+"\x04\x00\x00\x00"...))
		decoded := tables(r.tableAt(0), 0, func(table) struct{} { return struct{}{} })
		if !errors.Is(r.err, want) || want == nil && len(decoded) != limits.Records {
			t.Errorf("%d tables give %d and %v", count, len(decoded), r.err)
		}
	}
}
