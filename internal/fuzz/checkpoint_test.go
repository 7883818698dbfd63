package fuzz

import (
	"encoding/binary"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
)

const (
	tableFooter  = 48
	tableMagic   = "\x57\xfb\x80\x8b\x24\x75\x47\xdb"
	blockTrailer = 5
)

// withTrailer adds its checksum to a block whose last byte says how it is compressed.
func withTrailer(block []byte) []byte {
	return binary.LittleEndian.AppendUint32(slices.Clone(block), bundle.Checksum(block))
}

func handleOf(offset, size int) []byte {
	return binary.AppendUvarint(binary.AppendUvarint(nil, uint64(offset)), uint64(size))
}

// tableOf makes an index of one block. Without it, nearly every change would end at a checksum.
func tableOf(block []byte) []byte {
	data := handleOf(0, len(block)-1)
	list := slices.Concat([]byte{0, 1, byte(len(data)), 0xff}, data, []byte{0, 0, 0, 0, 1, 0, 0, 0, 0})
	footer := make([]byte, tableFooter-len(tableMagic))
	copy(footer[2:], handleOf(len(block)-1+blockTrailer, len(list)-1))
	return slices.Concat(withTrailer(block), withTrailer(list), footer, []byte(tableMagic))
}

// firstBlock undoes tableOf.
func firstBlock(index []byte) []byte {
	next, _ := binary.Uvarint(index[len(index)-tableFooter:])
	return index[:next-blockTrailer+1]
}

// FuzzCheckpoint reads a TensorFlow checkpoint. Its index is a whole file, or else one block.
func FuzzCheckpoint(f *testing.F) {
	saved := recorded("variables.*", "exports")
	for _, name := range slices.Sorted(maps.Keys(saved)) {
		prefix, isIndex := strings.CutSuffix(name, ".index")
		if shard := saved[prefix+".data-00000-of-00001"]; isIndex && shard != nil {
			f.Add(saved[name].Data, shard.Data, "", "")
			for _, key := range regexp.MustCompile(`[\w/.]{2,}`).FindAllString(string(saved[name].Data), 4) {
				f.Add(firstBlock(saved[name].Data), shard.Data, key, "")
				if strings.Contains(name, "partition") || strings.Contains(name, "shard") {
					f.Add(firstBlock(saved[name].Data), shard.Data, key, "9 4 3,3:-")
				}
			}
		}
	}
	f.Fuzz(func(t *testing.T, index, shard []byte, name, slice string) {
		if len(index) > 0 && !strings.HasSuffix(string(index), tableMagic) {
			index = tableOf(index)
		}
		checkpoint, err := bundle.Open("saved", func(name string) (folder.File, error) {
			switch {
			case name == "saved.index":
				return folder.File{Name: name, Bytes: index}, nil
			case name < "saved.data-00004":
				return folder.File{Name: name, Bytes: shard}, nil
			}
			return folder.None().Load(name)
		})
		if !accepted(t, err) {
			return
		}
		accepted(t, checkpoint.VerifyAll(t.Context()))
		if c, err := checkpoint.Constant(bundle.Key{Name: name, Slice: slice}); accepted(t, err) {
			wantUnfolds(t, c)
		}
	})
}
