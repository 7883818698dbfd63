package simd

import "slices"

// eachPiece cuts the bytes from offset to end, fewer than 8, into pieces of 4, 2 and 1.
func eachPiece(offset, end int, visit func(offset, piece int)) {
	for piece := 4; piece > 0; piece /= 2 {
		if end-offset >= piece {
			visit(offset, piece)
			offset += piece
		}
	}
}

// inRounds transposes by interleaving rows that are ever further apart. Each time, half of a's and
// b's lanes go to low, and half to b.
func inRounds(rows []Vec, spare Vec, interleave func(distance int, low, a, b Vec)) []Vec {
	v := slices.Clone(rows)
	for distance := 1; distance < len(v); distance *= 2 {
		for i := range v {
			if i&distance == 0 {
				interleave(distance, spare, v[i], v[i+distance])
				v[i], spare = spare, v[i]
			}
		}
	}
	return v
}
