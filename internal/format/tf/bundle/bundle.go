// Package bundle reads and writes TensorFlow's checkpoints: an index, and shards of raw tensors that stay mapped.
package bundle

import (
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io/fs"
	"slices"
	"sync"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	// maxChecked is the size of the largest numeric tensor whose checksum is not left to Verify.
	maxChecked = 64 << 20
	// checkChunk is how much of a tensor is resident at once while it is checked.
	checkChunk = 4 << 20
)

// A Bundle is an open checkpoint. It is safe for concurrent use.
type Bundle struct {
	index   folder.File
	shards  []folder.File
	entries map[string]*pb.BundleEntry

	mu     sync.Mutex
	loaded map[Key]*ir.Constant
}

// A Key names a tensor in a checkpoint, or a part of one.
type Key struct {
	Name  string
	Slice string // Empty, or as RestoreV2 spells it: the whole shape and a range per axis, "9 4 3,3:-".
}

// Open reads the index of the checkpoint with this prefix, and maps its shards by calling load.
func Open(prefix string, load func(name string) (folder.File, error)) (*Bundle, error) {
	index, err := load(prefix + ".index")
	if err != nil {
		return nil, explainMissing(err)
	}
	b := &Bundle{index: index, entries: map[string]*pb.BundleEntry{}, loaded: map[Key]*ir.Constant{}}
	var header pb.BundleHeader
	if err := b.readIndex(&header); errors.Is(err, fault.ErrLimit) {
		return nil, fmt.Errorf("%s: %w", index.Name, err)
	} else if err != nil {
		return nil, index.Damaged("%w", err)
	}
	if header.Endianness != 0 {
		return nil, fault.Unsupported("%s was written on a big-endian machine; load and save it with TensorFlow on a little-endian one", index.Name)
	}
	for i := range header.NumShards {
		shard, err := load(shardName(prefix, i, header.NumShards))
		if err != nil {
			return nil, explainMissing(err)
		}
		b.shards = append(b.shards, shard)
	}
	return b, b.checkExtents()
}

func shardName(prefix string, shard, count int32) string {
	return fmt.Sprintf("%s.data-%05d-of-%05d", prefix, shard, count)
}

func explainMissing(err error) error {
	if failure, ok := errors.AsType[*fs.PathError](err); ok && errors.Is(err, fs.ErrNotExist) {
		return fault.Corrupt("the model's variables are missing: there is no %s; copy the model's whole folder", failure.Path)
	}
	return err
}

func (b *Bundle) readIndex(header *pb.BundleHeader) error {
	table, err := readTable(b.index.Bytes)
	if err != nil {
		return err
	}
	for key, encoded := range table {
		if key != "" {
			b.entries[key] = &pb.BundleEntry{}
			if err := pb.Decode(encoded, b.entries[key]); err != nil {
				return err
			}
		}
	}
	return pb.Decode(table[""], header)
}

// checkExtents finds a cut shard at once, whichever tensors are wanted later.
func (b *Bundle) checkExtents() error {
	needed, stored := make([]uint64, len(b.shards)), make([]uint64, len(b.shards))
	for key, entry := range b.entries {
		if entry.ShardId < 0 || int(entry.ShardId) >= len(b.shards) || entry.Offset < 0 || entry.Size < 0 {
			return b.index.Damaged("tensor %q lies in none of its shards", key)
		}
		needed[entry.ShardId] = max(needed[entry.ShardId], uint64(entry.Offset)+uint64(entry.Size))
		stored[entry.ShardId] += uint64(entry.Size)
	}
	for i, shard := range b.shards {
		if uint64(len(shard.Bytes)) < needed[i] {
			return shard.Damaged("it has %d of its %d bytes", len(shard.Bytes), needed[i])
		}
		if stored[i] > needed[i] { // Then a small file could unfold to any size.
			return b.index.Damaged("its tensors overlap")
		}
	}
	return nil
}

// Has reports whether the checkpoint holds a tensor of that name.
func (b *Bundle) Has(name string) bool { return b.entries[name] != nil }

// Constant returns a tensor, always as the same constant. It verifies the checksum unless that is left to [Verify].
func (b *Bundle) Constant(key Key) (*ir.Constant, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if constant := b.loaded[key]; constant != nil {
		return constant, nil
	}
	constant, err := b.load(key)
	if err == nil && !graph.IsVocabulary(constant) {
		b.loaded[key] = constant
	}
	return constant, err
}

func (b *Bundle) load(key Key) (*ir.Constant, error) {
	entry := b.entries[key.Name]
	if entry == nil {
		return nil, fault.Corrupt("%s has no tensor %q; the variables are not from the same export as the graph", b.index.Name, key.Name)
	}
	t, count, err := graph.StoredType(entry.Dtype, entry.Shape)
	if err != nil {
		return nil, fmt.Errorf("tensor %q of %s: %w", key.Name, b.index.Name, err)
	}
	whole := &storedTensor{Bundle: b, name: key.Name, t: t, entry: entry}
	constant, err := whole.slice(key.Slice)
	switch {
	case err != nil:
		return nil, err
	case count*t.DType.Size() <= maxChecked:
		return constant, whole.verify()
	}
	whole.readAhead(len(whole.unverified) > 1) // Several pieces are copied to join them. One may be wanted by the row.
	ir.Derive(constant, verifierKey{}, func() verifier {
		return sync.OnceValue(func() error {
			whole.readAhead(true)
			return whole.verify()
		})
	})
	return constant, nil
}

// A verifier stays with the constant that it checks, under verifierKey.
type (
	verifier    func() error
	verifierKey struct{}
)

// Verify checks a constant, once, if it is a part of a checkpoint that was too large to check at first.
func Verify(c *ir.Constant) error {
	if verify := ir.Derive(c, verifierKey{}, func() verifier { return nil }); verify != nil {
		return verify()
	}
	return nil
}

// A storedTensor is one name in the index. Its data is in its own entry, or in one for each slice.
type storedTensor struct {
	*Bundle
	name       string
	t          ir.Type
	entry      *pb.BundleEntry
	unverified []*pb.BundleEntry // The numeric entries that have been read.
}

func (s *storedTensor) verify() error {
	for _, entry := range s.unverified {
		if shard, data := s.locate(entry); masked(checksum(shard, data)) != entry.Crc32C {
			return shard.Damaged("tensor %q fails its checksum", s.name)
		}
	}
	return nil
}

func (s *storedTensor) readAhead(on bool) {
	for _, entry := range s.unverified {
		shard, data := s.locate(entry)
		shard.ReadAhead(data, on)
	}
}

func (b *Bundle) locate(entry *pb.BundleEntry) (shard folder.File, data []byte) {
	shard = b.shards[entry.ShardId]
	return shard, shard.Bytes[entry.Offset:][:entry.Size]
}

// read returns the data of one entry.
func (s *storedTensor) read(entry *pb.BundleEntry, t ir.Type) (*ir.Constant, error) {
	shard, data := s.locate(entry)
	if t.DType == tensor.String {
		defer shard.Release(data)
		values, crc := readStrings(data, t)
		if values.Err() != nil || masked(crc) != entry.Crc32C {
			return nil, shard.Damaged("tensor %q fails its checksum", s.name)
		}
		return ir.NewConstant(values), nil
	}
	s.unverified = append(s.unverified, entry)
	constant, err := graph.RawConstant(shard, t, data)
	if err != nil {
		return nil, s.index.Damaged("tensor %q: %w", s.name, err)
	}
	return constant, nil
}

func checksum(shard folder.File, data []byte) (crc uint32) {
	for chunk := range slices.Chunk(data, checkChunk) {
		crc = crc32.Update(crc, castagnoli, chunk)
		shard.Release(chunk)
	}
	return crc
}

// readStrings decodes a string tensor, which has a checksum of the lengths between those and the
// contents. The entry's checksum takes each length as four bytes, not as the varint that is stored.
func readStrings(data []byte, t ir.Type) (*tensor.Tensor, uint32) {
	const gap = 4
	count, _ := t.Count().Int()
	strings, rest, ok := graph.SplitStrings(data, count, gap)
	if !ok || len(rest) > 0 {
		return nil, 0
	}
	lengths, total := make([]byte, 0, 4*count), 0
	for _, s := range strings {
		lengths, total = binary.LittleEndian.AppendUint32(lengths, uint32(len(s))), total+len(s)
	}
	crc := crc32.Update(crc32.Checksum(lengths, castagnoli), castagnoli, data[len(data)-total-gap:])
	return tensor.Of(strings).Reshape(t.Shape()...), crc
}
