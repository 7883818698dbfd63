package bundle

import (
	"bufio"
	"encoding/binary"
	"errors"
	"hash/crc32"
	"maps"
	"os"
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// alignment is where each tensor starts in a shard, so that a reader can use it where it is mapped.
const alignment = 16

// Write makes a checkpoint of one shard, whose files begin with prefix. It borrows one tensor at a time.
func Write(prefix string, tensors map[string]*ir.Constant) error {
	if tensors[""] != nil {
		return fault.Invalid("a tensor in a checkpoint needs a name")
	}
	file, err := os.Create(shardName(prefix, 0, 1))
	if err != nil {
		return err
	}
	defer file.Close()
	shard, index := &shardWriter{Writer: bufio.NewWriter(file)}, &tableWriter{}
	add := func(key string, m proto.Message) {
		encoded, _ := proto.Marshal(m) // These hold only numbers.
		index.add(key, encoded)
	}
	add("", &pb.BundleHeader{NumShards: 1, Version: &pb.Graph_Versions{Producer: 1}})
	for _, name := range slices.Sorted(maps.Keys(tensors)) {
		tensors[name].Borrow(func(t *tensor.Tensor) { add(name, shard.add(t)) })
	}
	if err := errors.Join(shard.Flush(), file.Close()); err != nil {
		return err
	}
	return os.WriteFile(prefix+".index", index.finish(), 0o666)
}

// A shardWriter leaves its errors to Flush.
type shardWriter struct {
	*bufio.Writer
	size int64
}

func (w *shardWriter) add(t *tensor.Tensor) *pb.BundleEntry {
	data, crc := t.Bytes(), crc32.Checksum(t.Bytes(), castagnoli)
	if t.DType() == tensor.String {
		data, crc = encodeStrings(t)
	}
	gap := -w.size & (alignment - 1)
	_, _ = w.Write(make([]byte, gap))
	_, _ = w.Write(data)
	entry := &pb.BundleEntry{
		Dtype: graph.DataTypeOf(ir.TypeOf(t)), Shape: graph.EncodeShape(ir.TypeOf(t)),
		Offset: w.size + gap, Size: int64(len(data)), Crc32C: masked(crc),
	}
	w.size = entry.Offset + entry.Size
	return entry
}

// encodeStrings undoes readStrings.
func encodeStrings(t *tensor.Tensor) (data []byte, crc uint32) {
	strings, _ := tensor.Values[string](t)
	var lengths []byte
	for _, s := range strings {
		data, lengths = binary.AppendUvarint(data, uint64(len(s))), binary.LittleEndian.AppendUint32(lengths, uint32(len(s)))
	}
	start, crc := len(data), crc32.Checksum(lengths, castagnoli)
	data = binary.LittleEndian.AppendUint32(data, masked(crc))
	for _, s := range strings {
		data = append(data, s...)
	}
	return data, crc32.Update(crc, castagnoli, data[start:])
}

// blockSize is the size from which a block of the index is full.
const blockSize = 64 << 10

// A tableWriter makes a table of keys that come in order.
type tableWriter struct {
	file        []byte
	data, index blockWriter
	lastKey     string
}

func (w *tableWriter) add(key string, value []byte) {
	if len(w.data.entries) >= blockSize {
		w.closeBlock()
	}
	w.data.add(key, value)
	w.lastKey = key
}

func (w *tableWriter) closeBlock() {
	w.index.add(w.lastKey, w.store(w.data))
	w.data = blockWriter{}
}

// store appends a block, and returns its handle.
func (w *tableWriter) store(block blockWriter) []byte {
	start := len(w.file)
	w.file = append(append(w.file, block.entries...), block.restarts...)
	w.file = binary.LittleEndian.AppendUint32(w.file, uint32(len(block.restarts)/4))
	handle := binary.AppendUvarint(binary.AppendUvarint(nil, uint64(start)), uint64(len(w.file)-start))
	w.file = append(w.file, 0) // It is not compressed.
	w.file = binary.LittleEndian.AppendUint32(w.file, Checksum(w.file[start:]))
	return handle
}

func (w *tableWriter) finish() []byte {
	w.closeBlock()
	footer := make([]byte, footerSize-8)
	copy(footer, append(w.store(blockWriter{restarts: make([]byte, 4)}), w.store(w.index)...))
	return binary.LittleEndian.AppendUint64(append(w.file, footer...), tableMagic)
}

// A blockWriter spells each key in full, so that a search can start at any.
type blockWriter struct{ entries, restarts []byte }

func (b *blockWriter) add(key string, value []byte) {
	b.restarts = binary.LittleEndian.AppendUint32(b.restarts, uint32(len(b.entries)))
	for _, length := range []int{0, len(key), len(value)} {
		b.entries = binary.AppendUvarint(b.entries, uint64(length))
	}
	b.entries = append(append(b.entries, key...), value...)
}
