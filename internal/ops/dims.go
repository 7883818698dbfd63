package ops

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
)

// Arithmetic on sizes and on the shapes of types.

func isNegative(d ir.Dim) bool {
	n, ok := d.Int()
	return ok && n < 0
}

// mayBeNegative reports whether d is negative or a negative multiple of symbols, or is Unknown.
func mayBeNegative(d ir.Dim) bool {
	factor, _ := d.Int()
	return factor < 0 || d == ir.Unknown
}

func asSize(d ir.Dim) ir.Dim {
	if mayBeNegative(d) {
		return ir.Unknown
	}
	return d
}

// asSizes forgets the negative multiples of symbols, which are sizes only when they are zero.
func asSizes(list []ir.Dim) []ir.Dim {
	sizes := slices.Clone(list)
	mapInto(sizes, list, asSize)
	return sizes
}

// exceeds reports whether both are constants and d is the greater.
func exceeds(d, limit ir.Dim) bool {
	n, _ := d.Int()
	most, _ := limit.Int()
	return d.IsConstant() && limit.IsConstant() && n > most
}

func minus(d, e ir.Dim) ir.Dim { return d.Add(e.Mul(ir.Size(-1))) }

// withRank returns t with rank unknown sizes, or with any shape if rank is negative.
func withRank(t ir.Type, rank int) ir.Type {
	if rank < 0 {
		t.Dims, t.Unranked = nil, true
		return t
	}
	return t.WithDims(slices.Repeat([]ir.Dim{ir.Unknown}, rank)...)
}

// ranked returns t, with rank unknown sizes if its own rank is unknown.
func ranked(t ir.Type, rank int) ir.Type {
	if t.Unranked {
		return withRank(t, rank)
	}
	return t
}

// withAxis returns t with one axis replaced by any number of others.
func withAxis(t ir.Type, axis int, dims ...ir.Dim) ir.Type {
	return t.WithDims(slices.Concat(t.Dims[:axis], dims, t.Dims[axis+1:])...)
}

// withInnerDims returns t with more axes after its own.
func withInnerDims(t ir.Type, dims ...ir.Dim) ir.Type {
	if t.Unranked {
		return t
	}
	return t.WithDims(append(t.Dims[:t.Rank():t.Rank()], dims...)...)
}

// rankPlus returns t's rank and more.
func rankPlus(t ir.Type, more int) ir.Dim {
	if t.Unranked {
		return ir.Unknown
	}
	return ir.Size(t.Rank() + more)
}
