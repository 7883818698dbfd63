// Package tfrecord reads TFRecord files that are not compressed.
package tfrecord

import (
	"encoding/binary"
	"iter"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/bundle"
)

const lengthSize, checksumSize = 8, 4

var errDamaged = fault.Corrupt("damaged or cut short; write the file with tf.io.TFRecordWriter, uncompressed")

// All yields the records of a file, which point into it, and ends with an error at one that is damaged.
// Each is a length and its checksum, and then data and its checksum.
func All(file []byte) iter.Seq2[[]byte, error] {
	return func(yield func([]byte, error) bool) {
		for rest := file; len(rest) > 0; {
			var record []byte
			length, after, ok := cut(rest, lengthSize)
			if ok {
				record, rest, ok = cut(after, binary.LittleEndian.Uint64(length))
			}
			if !ok {
				yield(nil, errDamaged)
				return
			}
			if !yield(record, nil) {
				return
			}
		}
	}
}

// cut takes size bytes and their checksum from the start of data.
func cut(data []byte, size uint64) (part, rest []byte, ok bool) {
	if len(data) < checksumSize || size > uint64(len(data)-checksumSize) || binary.LittleEndian.Uint32(data[size:]) != bundle.Checksum(data[:size]) {
		return nil, nil, false
	}
	return data[:size], data[size+checksumSize:], true
}
