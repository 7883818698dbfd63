package imagefile

import (
	"image"

	"github.com/skerry-ml/skerry/internal/intmath"
)

// A plane is one component of a JPEG image.
type plane struct {
	pix    []uint8
	stride int
	size   image.Point
	cover  image.Point // How many pixels of the image one sample stands for.
}

// row returns the row that is closest to y.
func (p plane) row(y int) []uint8 { return p.pix[min(max(y, 0), p.size.Y-1)*p.stride:][:p.size.X] }

// resampled returns the function that gives a row with a sample for each pixel of the result.
func (p plane) resampled(o Options) func(y int) []uint8 {
	// A coarse plane shrinks less than the image, as far as that suits both axes.
	spared := min(p.cover.X, p.cover.Y, o.Shrink)
	p = p.shrunk(o.Shrink / spared)
	p.cover = p.cover.Div(spared)

	line := make([]uint8, p.size.X*p.cover.X)
	smooth := !o.Blocky && o.Shrink < 8
	switch {
	case p.cover == image.Pt(1, 1):
		return p.row
	case smooth && p.cover == image.Pt(1, 2):
		return func(y int) []uint8 { return p.blendRows(line, y) }
	case smooth && p.cover.X == 2 && p.size.X > 2:
		return func(y int) []uint8 { return p.blendBoth(line, y) }
	}
	return func(y int) []uint8 {
		row := p.row(y / p.cover.Y)
		for x := range line {
			line[x] = row[x/p.cover.X]
		}
		return line
	}
}

// shrunk returns the means of squares of samples.
func (p plane) shrunk(side int) plane {
	if side == 1 {
		return p
	}
	size := image.Pt(intmath.CeilDiv(p.size.X, side), intmath.CeilDiv(p.size.Y, side))
	small, sums := plane{make([]uint8, size.X*size.Y), size.X, size, p.cover}, make([]int, size.X)
	for y := range size.Y {
		clear(sums)
		for i := range side {
			row := p.pix[min(y*side+i, len(p.pix)/p.stride-1)*p.stride:][:p.stride] // With any padding of the last blocks.
			for x := range sums {
				for j := range side {
					sums[x] += int(row[min(x*side+j, len(row)-1)])
				}
			}
		}
		for x, sum := range sums {
			small.pix[y*size.X+x] = uint8((sum + side*side/2) / (side * side))
		}
	}
	return small
}

// Doubling takes three parts of the nearest sample and one of the next. Neighbours round ties in
// opposite ways.

func (p plane) blendRows(line []uint8, y int) []uint8 {
	near, far := p.row(y/2), p.row(y/2+y%2*2-1)
	for x := range line {
		line[x] = uint8((3*int(near[x]) + int(far[x]) + 1 + y%2) >> 2)
	}
	return line
}

// blendBoth doubles the columns, and the rows too if they need it.
func (p plane) blendBoth(line []uint8, y int) []uint8 {
	near, far, leftTie, rightTie := p.row(y), p.row(y), 4, 8
	if p.cover.Y == 2 {
		near, far, leftTie, rightTie = p.row(y/2), p.row(y/2+y%2*2-1), 8, 7
	}
	column := func(x int) int { return 3*int(near[x]) + int(far[x]) }
	left, middle := column(0), column(0)
	for x := range near {
		right := column(min(x+1, len(near)-1))
		line[2*x], line[2*x+1] = uint8((3*middle+left+leftTie)>>4), uint8((3*middle+right+rightTie)>>4)
		left, middle = middle, right
	}
	return line
}
