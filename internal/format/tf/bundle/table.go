package bundle

import (
	"encoding/binary"
	"errors"

	"github.com/golang/snappy"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
)

// A checkpoint's index is a LevelDB table: blocks of sorted keys, a block that lists those, and a footer.
const (
	footerSize  = 48
	tableMagic  = 0xdb4775248b80fb57
	trailerSize = 5 // After each block: how it is compressed, and its checksum.
	snappyBlock = 1

	// entryCost is about what an entry takes in memory, besides its key.
	entryCost = 256
)

var (
	errMalformed = errors.New("a block is malformed")
	errExpands   = fault.Limit("it unfolds to more than %d times its size, or to more than %d bytes", limits.IndexExpansion, limits.GraphBytes)
)

type tableReader struct {
	data   []byte
	budget int64 // How many more bytes it may decode.
}

// readTable returns every value by its key.
func readTable(data []byte) (map[string][]byte, error) {
	if len(data) < footerSize || binary.LittleEndian.Uint64(data[len(data)-8:]) != tableMagic {
		return nil, errors.New("it does not end as a checkpoint's index does")
	}
	var metaOffset, metaSize uint64
	indexHandle := readVarints(data[len(data)-footerSize:], &metaOffset, &metaSize)
	r := &tableReader{data: data, budget: min(limits.IndexExpansion*int64(len(data)), limits.GraphBytes)}
	values := map[string][]byte{}
	return values, r.eachEntry(indexHandle, func(_, handle []byte) error {
		return r.eachEntry(handle, func(key, value []byte) error {
			values[string(key)] = value
			return nil
		})
	})
}

// eachEntry visits the entries of the block that a handle points to.
func (r *tableReader) eachEntry(handle []byte, visit func(key, value []byte) error) error {
	block, err := r.block(handle)
	if err != nil {
		return err
	}
	if len(block) < 4 {
		return errMalformed
	}
	end := int64(len(block)) - 4 - 4*int64(binary.LittleEndian.Uint32(block[len(block)-4:])) // Restart points follow.
	if end < 0 {
		return errMalformed
	}
	var key []byte
	for entries := block[:end]; len(entries) > 0; {
		var shared, fresh, size uint64
		entries = readVarints(entries, &shared, &fresh, &size)
		left := uint64(len(entries))
		if entries == nil || shared > uint64(len(key)) || fresh > left || size > left-fresh {
			return errMalformed
		}
		if !r.spend(int(shared)) || !r.spend(entryCost) {
			return errExpands
		}
		key = append(key[:shared], entries[:fresh]...)
		if err := visit(key, entries[fresh:][:size]); err != nil {
			return err
		}
		entries = entries[fresh+size:]
	}
	return nil
}

func (r *tableReader) block(handle []byte) ([]byte, error) {
	var offset, size uint64
	end := uint64(len(r.data) - trailerSize)
	if readVarints(handle, &offset, &size) == nil || offset > end || size > end-offset {
		return nil, errors.New("a block lies past its end")
	}
	if !r.spend(int(size)) {
		return nil, errExpands
	}
	stored := r.data[offset:][:size+trailerSize]
	if Checksum(stored[:size+1]) != binary.LittleEndian.Uint32(stored[size+1:]) {
		return nil, errors.New("a block fails its checksum")
	}
	block := stored[:size]
	if stored[size] != snappyBlock {
		return block, nil
	}
	if size, err := snappy.DecodedLen(block); err != nil {
		return nil, errMalformed
	} else if !r.spend(size) {
		return nil, errExpands
	}
	return snappy.Decode(nil, block)
}

func (r *tableReader) spend(size int) bool {
	r.budget -= int64(size)
	return r.budget >= 0
}

// readVarints fills values from the start of data, and returns the rest, or nil if data is too short.
func readVarints(data []byte, values ...*uint64) []byte {
	for _, value := range values {
		var size int
		if *value, size = binary.Uvarint(data); size <= 0 {
			return nil
		}
		data = data[size:]
	}
	return data
}
