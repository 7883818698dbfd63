package bundle

import (
	"hash/crc32"
	"math/bits"
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

// Checksum returns the masked CRC that TensorFlow stores beside data, in TFRecord files as in checkpoints.
func Checksum(data []byte) uint32 { return masked(crc32.Checksum(data, castagnoli)) }

// masked returns a checksum as it is stored.
func masked(crc uint32) uint32 { return bits.RotateLeft32(crc, -15) + 0xa282ead8 }
