// Package random draws the very numbers that TensorFlow draws on a CPU.
package random

import "math/bits"

// A Generator is a position in one sequence of Philox-4×32-10, which has 128 bits at each position.
type Generator struct {
	Key       uint64
	Low, High uint64 // The halves of the position.
}

// FromSeeds returns the generator of TensorFlow's stateless ops, which scrambles the seeds first.
func FromSeeds(first, second uint64) Generator {
	mixed := Generator{Key: 0x02461e29_3ec8f720, Low: first, High: second}.block()
	return Generator{Key: join(mixed[0], mixed[1]), High: join(mixed[2], mixed[3])}
}

func join(low, high uint32) uint64 { return uint64(low) | uint64(high)<<32 }

// Skip returns the generator that is count positions further on.
func (g Generator) Skip(count uint64) Generator {
	low, carry := bits.Add64(g.Low, count, 0)
	return Generator{g.Key, low, g.High + carry}
}

func (g Generator) block() [4]uint32 {
	a, b, c, d := uint32(g.Low), uint32(g.Low>>32), uint32(g.High), uint32(g.High>>32)
	key0, key1 := uint32(g.Key), uint32(g.Key>>32)
	for range 10 {
		highA, lowA := bits.Mul32(0xd2511f53, a)
		highC, lowC := bits.Mul32(0xcd9e8d57, c)
		a, b, c, d = highC^b^key0, lowC, highA^d^key1, lowA
		key0, key1 = key0+0x9e3779b9, key1+0xbb67ae85
	}
	return [4]uint32{a, b, c, d}
}

// A Stream hands out a generator's bits in order.
type Stream struct {
	next   Generator
	words  [4]uint32
	unused int
}

// Stream starts a stream at g's position.
func (g Generator) Stream() *Stream { return &Stream{next: g} }

// Uint32 returns the next 32 bits.
func (s *Stream) Uint32() uint32 {
	if s.unused == 0 {
		s.words, s.unused, s.next = s.next.block(), len(s.words), s.next.Skip(1)
	}
	s.unused--
	return s.words[len(s.words)-1-s.unused]
}

// Uint64 returns the next 64 bits.
func (s *Stream) Uint64() uint64 { return join(s.Uint32(), s.Uint32()) }
