package bundle

import (
	"bytes"
	"encoding/binary"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"testing"

	"github.com/golang/snappy"
)

// compressed returns a table of one data block again, with its blocks in Snappy, which the format
// allows and today's TensorFlow does not write.
func compressed(t *testing.T, plain []byte) (table []byte) {
	add := func(block []byte) (handle []byte) {
		stored := append(snappy.Encode(nil, block), snappyBlock)
		handle = binary.AppendUvarint(binary.AppendUvarint(nil, uint64(len(table))), uint64(len(stored)-1))
		table = binary.LittleEndian.AppendUint32(append(table, stored...), masked(crc32.Checksum(stored, castagnoli)))
		return handle
	}
	var metaOffset uint64 // The data block ends there.
	if readVarints(plain[len(plain)-footerSize:], &metaOffset) == nil {
		t.Fatal("the table has no footer")
	}
	data := add(plain[:metaOffset-trailerSize])
	index := add(slices.Concat([]byte{0, 1, byte(len(data)), 0xff}, data, []byte{0, 0, 0, 0, 1, 0, 0, 0}))
	footer := make([]byte, footerSize-8)
	copy(footer[2:], index)
	return binary.LittleEndian.AppendUint64(append(table, footer...), tableMagic)
}

func TestCompressedTable(t *testing.T) {
	plain, err := os.ReadFile("../../open/testdata/scores/variables/variables.index")
	if err != nil {
		t.Fatal(err)
	}
	want, err := readTable(plain)
	if err != nil || want["scores/.ATTRIBUTES/VARIABLE_VALUE"] == nil {
		t.Fatalf("the plain table has %q (error %v)", want, err)
	}
	if got, err := readTable(compressed(t, plain)); err != nil || !maps.EqualFunc(got, want, bytes.Equal) {
		t.Errorf("got %q (error %v), want %q", got, err, want)
	}
}
