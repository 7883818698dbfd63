package harm

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"
	"math/rand/v2"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/format/tf/pb"
)

// A checkpoint's index is a run of blocks, each followed by a byte for its compression and a checksum.
// The last two list the others, and a footer says where those two are.
const (
	trailerSize = 5
	footerSize  = 48
	magicSize   = 8
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

type indexEntry struct{ key, value []byte }

// changeIndex changes fields of one entry of a checkpoint's index, and gives the file right checksums.
// It returns nil for a file whose first block it cannot read.
func changeIndex(random *rand.Rand, data []byte) (damaged []byte, what string) {
	entries := entriesOf(firstBlock(data))
	if len(entries) == 0 {
		return nil, ""
	}
	entry := &entries[random.IntN(len(entries))]
	var message proto.Message = &pb.BundleEntry{}
	if len(entry.key) == 0 {
		message = &pb.BundleHeader{}
	}
	if proto.Unmarshal(entry.value, message) != nil {
		return nil, ""
	}
	what = fmt.Sprintf("entry %q: %s", entry.key, changeFields(random, message))
	entry.value, _ = proto.MarshalOptions{Deterministic: true}.Marshal(message)

	damaged, block := appendBlock(nil, entries)
	damaged, meta := appendBlock(damaged, nil)
	damaged, index := appendBlock(damaged, []indexEntry{{[]byte{0xff}, block}})
	footer := make([]byte, footerSize-magicSize)
	copy(footer, slices.Concat(meta, index))
	return slices.Concat(damaged, footer, data[len(data)-magicSize:]), what
}

func masked(crc uint32) uint32 { return bits.RotateLeft32(crc, -15) + 0xa282ead8 }

// firstBlock finds the end of the first block by its checksum. It returns nil if that is compressed.
func firstBlock(data []byte) []byte {
	var crc uint32
	for end := 0; end+trailerSize <= len(data); end++ {
		crc = crc32.Update(crc, castagnoli, data[end:end+1])
		if data[end] == 0 && masked(crc) == binary.LittleEndian.Uint32(data[end+1:]) {
			return data[:end]
		}
	}
	return nil
}

// entriesOf reads a sound block, in which each key starts with a part of the one before.
func entriesOf(block []byte) (entries []indexEntry) {
	if block == nil {
		return nil
	}
	restarts := int(binary.LittleEndian.Uint32(block[len(block)-4:]))
	var key []byte
	for rest := bytes.NewBuffer(block[:len(block)-4-4*restarts]); rest.Len() > 0; {
		shared, _ := binary.ReadUvarint(rest)
		fresh, _ := binary.ReadUvarint(rest)
		size, _ := binary.ReadUvarint(rest)
		key = slices.Concat(key[:shared], rest.Next(int(fresh)))
		entries = append(entries, indexEntry{key, rest.Next(int(size))})
	}
	return entries
}

// appendBlock also returns the handle that says where the block lies.
func appendBlock(file []byte, entries []indexEntry) (longer, handle []byte) {
	start := len(file)
	for _, e := range entries {
		file = binary.AppendUvarint(binary.AppendUvarint(append(file, 0), uint64(len(e.key))), uint64(len(e.value)))
		file = append(append(file, e.key...), e.value...)
	}
	file = append(file, 0, 0, 0, 0, 1, 0, 0, 0) // One restart point, at the start.
	handle = binary.AppendUvarint(binary.AppendUvarint(nil, uint64(start)), uint64(len(file)-start))
	file = append(file, 0)
	return binary.LittleEndian.AppendUint32(file, masked(crc32.Checksum(file[start:], castagnoli))), handle
}
