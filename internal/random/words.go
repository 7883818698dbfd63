package random

import (
	"math/bits"
	"slices"
)

// An Algorithm makes a few 32-bit words of each position of a generator.
type Algorithm struct {
	Words int
	block func(Generator) [4]uint32
}

// Algorithms holds those that LiteRT offers to StableHLO, by name.
var Algorithms = map[string]Algorithm{"philox": {4, Generator.block}, "threefry": {2, Generator.threefryBlock}}

// Fill draws words from g's position on. Unlike a Stream, it never carries into the position's high half.
func (a Algorithm) Fill(words []uint32, g Generator) {
	for part := range slices.Chunk(words, a.Words) {
		block := a.block(g)
		copy(part, block[:])
		g.Low++
	}
}

// threefryBlock is Threefry-2×32-20, which has two words and ignores the position's high half.
func (g Generator) threefryBlock() [4]uint32 {
	rotations := [...]int{13, 15, 26, 6, 17, 29, 16, 24}
	keys := [...]uint32{uint32(g.Key), uint32(g.Key >> 32), uint32(g.Key) ^ uint32(g.Key>>32) ^ 0x1bd11bda}
	a, b := uint32(g.Low)+keys[0], uint32(g.Low>>32)+keys[1]
	for round := range uint32(20) {
		a += b
		b = bits.RotateLeft32(b, rotations[round%8]) ^ a
		if round%4 == 3 {
			injection := round/4 + 1
			a, b = a+keys[injection%3], b+keys[(injection+1)%3]+injection
		}
	}
	return [4]uint32{a, b}
}
