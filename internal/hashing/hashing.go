// Package hashing has the hash functions that models use to put features in buckets. A model's
// weights were trained on their exact values, so none of them may ever change.
package hashing

import (
	"encoding/binary"
	"unsafe"

	"github.com/dchest/siphash"
	"github.com/dgryski/go-farm"
)

// The constants of MurmurHash64A, and the seed that TensorFlow gives it.
const (
	multiplier = 0xc6a4a7935bd1e995
	shift      = 47
	seed       = 0xdecafcaffe
)

// Fingerprint is FarmHash's Fingerprint64.
func Fingerprint(s string) uint64 { return farm.Fingerprint64(bytesOf(s)) }

// Sip is SipHash-2-4 under a key.
func Sip(key [2]uint64, s string) uint64 { return siphash.Hash(key[0], key[1], bytesOf(s)) }

// Murmur is MurmurHash64A with TensorFlow's seed.
func Murmur(s string) uint64 {
	data := bytesOf(s)
	h := seed ^ uint64(len(data))*multiplier
	for ; len(data) >= 8; data = data[8:] {
		h = absorb(h, binary.LittleEndian.Uint64(data))
	}
	if len(data) > 0 {
		var tail [8]byte
		copy(tail[:], data)
		h = (h ^ binary.LittleEndian.Uint64(tail[:])) * multiplier
	}
	return finish(h)
}

// Combine makes one hash of two, in which their order counts.
func Combine(first, second uint64) uint64 { return finish(absorb(first^multiplier, second)) }

// Mix is a weaker Combine, with which a dense hash table hashes a key that is a vector.
func Mix(first, second uint64) uint64 {
	return first ^ (second + 0x9e3779b97f4a7800 + first<<10 + first>>4)
}

func absorb(h, word uint64) uint64 { return (h ^ fold(word*multiplier)*multiplier) * multiplier }

func finish(h uint64) uint64 { return fold(fold(h) * multiplier) }

func fold(h uint64) uint64 { return h ^ h>>shift }

// bytesOf returns the memory of s, to be read only.
func bytesOf(s string) []byte { return unsafe.Slice(unsafe.StringData(s), len(s)) }
