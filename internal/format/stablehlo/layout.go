package stablehlo

import (
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

func layoutRules() rules {
	reshape := single(func(n node) value { return n.reshape(n.in(0), n.out().shape...) })
	return rules{
		ops.Reshape: reshape, ops.ExpandDims: reshape, ops.Squeeze: reshape, ops.EnsureShape: reshape,
		ops.ShapeOf:         single(func(n node) value { return n.convert(n.intVector(n.typeOf(n.Args[0]).shape), n.out().dtype) }),
		ops.Transpose:       single(func(n node) value { return n.transpose(n.in(0), n.axes(1, n.out().rank())...) }),
		ops.Broadcast:       single(func(n node) value { return n.broadcast(n.in(0), n.out().shape) }),
		ops.Reverse:         single(func(n node) value { return n.reverse(n.in(0), n.axes(1, n.out().rank())...) }),
		ops.Concat:          single(concat),
		ops.Split:           split,
		ops.Tile:            single(tile),
		ops.Pad:             single(pad),
		ops.Range:           single(numberRange),
		ops.Roll:            single(roll),
		ops.ReverseSequence: single(reverseSequence),
		ops.Diagonals:       single(diagonals),
		ops.SetDiagonals:    single(setDiagonals),
	}
}

func concat(n node) value {
	parts := slices.DeleteFunc(mapped(n.Args[1:], n.valueOf), func(part value) bool { return part.count() == 0 })
	if n.out().rank() != parts[0].rank() {
		n.refuse("StableHLO does not join scalars")
	}
	return n.concat(n.axis(0, n.out().rank()), parts...)
}

func split(n node) (parts []value) {
	x, start := n.in(1), 0
	axis := n.axis(0, x.rank())
	for _, result := range n.Results {
		size := n.typeOf(result).shape[axis]
		parts, start = append(parts, n.part(x, axis, start, size)), start+size
	}
	return parts
}

func tile(n node) value {
	x := n.in(0)
	var shape, own []int
	for axis, size := range x.shape {
		shape, own = append(shape, n.out().shape[axis]/size, size), append(own, 2*axis+1)
	}
	return n.reshape(n.spread(x, shape, own...), n.out().shape...)
}

func pad(n node) value {
	x, amounts, mode := n.in(0), n.ints(1), n.Attrs.Text("mode")
	if mode != "reflect" && mode != "symmetric" {
		before := mapped(intmath.Series(0, x.rank()), func(axis int) int { return amounts[2*axis] })
		return n.place(x, n.in(2), n.out().shape, before, repeat(1, x.rank()))
	}
	skip := 0
	if mode == "reflect" {
		skip = 1
	}
	for axis, size := range x.shape {
		if before, after := amounts[2*axis], amounts[2*axis+1]; before+after > 0 {
			x = n.concat(axis, n.reverse(n.part(x, axis, skip, before), axis), x, n.reverse(n.part(x, axis, size-skip-after, after), axis))
		}
	}
	return x
}

func numberRange(n node) value {
	wide := tensor.Int64
	if n.out().dtype.IsFloat() {
		wide = tensor.Float64
	}
	start, step := n.convert(n.reshape(n.in(0)), wide), n.convert(n.reshape(n.in(2)), wide)
	return n.convert(n.apply("add", start, n.apply("multiply", n.iota(n.out().of(wide), 0), step)), n.out().dtype)
}

func roll(n node) value {
	x := n.in(0)
	for i, axis := range n.axes(2, x.rank()) {
		positions := n.iota(typ{tensor.Int64, x.shape[axis:][:1]}, 0)
		size := n.like(positions, float64(x.shape[axis]))
		shift := n.apply("remainder", n.element(n.in(1), i), size)
		x = n.take(x, n.floorMod(n.apply("subtract", positions, shift), size), axis, 0)
	}
	return x
}

func reverseSequence(n node) value {
	x, batch, sequence := n.in(0), n.Attrs.Int("batch_dim"), n.Attrs.Int("seq_dim")
	order := append([]int{batch, sequence}, otherAxes(x.rank(), batch, sequence)...)
	x = n.transpose(x, order...)
	lengths := n.reshape(n.convert(n.in(1), tensor.Int64), x.shape[0], 1)
	n.check(n.below(lengths, x.shape[1]+1), "a length is out of range for sequences of %d", x.shape[1])
	positions := n.iota(lengths.shaped(x.shape[:2]...), 1)
	mirrored := n.apply("subtract", n.apply("subtract", lengths, n.like(lengths, 1)), positions)
	x = n.take(x, n.choose(n.compare("LT", positions, lengths), mirrored, positions), 1, 1)
	return n.transpose(x, mapped(intmath.Series(0, x.rank()), func(axis int) int { return slices.Index(order, axis) })...)
}

// bandPositions returns where in a matrix each of the packed diagonals' elements lies, or -1 for padding.
func (n node) bandPositions(matrices, packed typ, band []int) []int {
	rows, columns, longest := matrices.shape[matrices.rank()-2], matrices.shape[matrices.rank()-1], packed.shape[packed.rank()-1]
	n.checkTable(band[len(band)-1]-band[0]+1, longest)
	above, below, _ := strings.Cut(n.Attrs.Text("align"), "_")
	var positions []int
	for offset := band[len(band)-1]; offset >= band[0]; offset-- {
		diagonal, length, start := repeat(-1, longest), min(rows+min(offset, 0), columns-max(offset, 0)), 0
		if offset > 0 && above == "RIGHT" || offset < 0 && below == "RIGHT" {
			start = longest - length
		}
		for i := range length {
			diagonal[start+i] = max(offset, -offset*columns) + i*(columns+1)
		}
		positions = append(positions, diagonal...)
	}
	return positions
}

// takeOr picks positions from each of a count of rows of x, and otherwise where they are negative.
func (b *builder) takeOr(x value, count int, positions []int, otherwise value) value {
	at := b.intVector(positions)
	return b.choose(b.compare("GE", at, b.like(at, 0)), b.take(b.reshape(x, count, x.count()/count), at, 1, 0), otherwise)
}

func diagonals(n node) value {
	x := n.in(0)
	return n.reshape(n.takeOr(x, intmath.Product(x.shape[:x.rank()-2]), n.bandPositions(x.typ, n.out(), n.ints(1)), n.in(2)), n.out().shape...)
}

func setDiagonals(n node) value {
	x, packed := n.in(0), n.in(1)
	count := intmath.Product(x.shape[:x.rank()-2])
	n.checkTable(x.count() / count)
	sources := repeat(-1, x.count()/count)
	for source, position := range n.bandPositions(x.typ, packed.typ, n.ints(2)) {
		if position >= 0 {
			sources[position] = source
		}
	}
	return n.reshape(n.takeOr(packed, count, sources, n.reshape(x, count, len(sources))), x.shape...)
}
