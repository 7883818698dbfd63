package bundle

import (
	"bytes"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/golang/snappy"
	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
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

// sharingKeys returns a table whose keys all begin with the same 4000 bytes, and how far it unfolds.
func sharingKeys(count int) (table []byte, unfolded int) {
	const length = 4000
	w := &tableWriter{}
	w.add(string(make([]byte, length)), nil)
	for range count {
		w.data.entries = append(binary.AppendUvarint(w.data.entries, length), 0, 0)
	}
	w.lastKey = "z"
	table = w.finish()
	const metaBlock = 8
	blocks := len(table) - footerSize - 3*trailerSize - metaBlock
	return table, blocks + count*length + (count+2)*entryCost
}

func TestTheLimitOnAnIndex(t *testing.T) {
	count := 1
	for table, unfolded := sharingKeys(count); unfolded <= limits.IndexExpansion*len(table); table, unfolded = sharingKeys(count) {
		count++
	}
	for count, want := range map[int]error{count - 1: nil, count: fault.ErrLimit} {
		table, _ := sharingKeys(count)
		if _, err := readTable(table); !errors.Is(err, want) {
			t.Errorf("%d keys give %v, not %v", count, err, want)
		}
	}
}

func TestNoDataIsUsedTwice(t *testing.T) {
	bytesOf := func(size int, slices ...*pb.BundleEntry_Slice) *pb.BundleEntry {
		return &pb.BundleEntry{Dtype: pb.DataType_DT_UINT8, Shape: graph.EncodeShape(ir.Static(tensor.Uint8, size)), Slices: slices}
	}
	stored := bytesOf(4)
	stored.Size, stored.Crc32C = 4, Checksum(make([]byte, 4))
	half := &pb.BundleEntry_Slice{Extent: []*pb.BundleEntry_Slice_Extent{{Length: new(int64(4))}}}
	for want, entries := range map[string]map[string]proto.Message{
		"overlap":      {"a": stored, "b": stored},
		"listed twice": {"a": bytesOf(8, half, half), sliceKey("a", half): stored},
	} {
		entries[""] = &pb.BundleHeader{NumShards: 1}
		index := &tableWriter{}
		for _, key := range slices.Sorted(maps.Keys(entries)) {
			encoded, _ := proto.Marshal(entries[key])
			index.add(key, encoded)
		}
		files := map[string][]byte{"x.index": index.finish(), shardName("x", 0, 1): make([]byte, 4)}
		b, err := Open("x", func(name string) (folder.File, error) { return folder.File{Bytes: files[name]}, nil })
		if err == nil {
			_, err = b.Constant(Key{Name: "a"})
		}
		if !errors.Is(err, fault.ErrCorrupt) || !strings.Contains(err.Error(), want) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}
