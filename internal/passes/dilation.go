package passes

import (
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// dilate recognizes how TensorFlow spells a dilated convolution: each position in a block of pixels
// moves to the batch, a plain convolution runs, and the positions move back.
func dilate(j *job) (bool, error) {
	return j.peepholes(func(p *peephole, op *ir.Op) *ir.Value {
		convolved, back := transposeOf(op.Result())
		if convolved == nil {
			return nil
		}
		conv := beforeReshapes(convolved).From(ops.Conv)
		if conv == nil || !isPlain(conv) {
			return nil
		}
		blocks, forth := transposeOf(beforeReshapes(conv.Args[0]))
		if wantForth, wantBack := blockOrders(len(back)/2 - 1); !slices.Equal(forth, wantForth) || !slices.Equal(back, wantBack) {
			return nil
		}
		image, dilations := unblocked(blocks.Type, conv, convolved.Type)
		imageShape, imageIsPlain := plainShape(image)
		resultShape, resultIsPlain := plainShape(op.Result().Type.Dims)
		if image == nil || !imageIsPlain || !resultIsPlain {
			return nil
		}
		attrs := maps.Clone(conv.Attrs)
		attrs["dilations"] = dilations
		return p.reshape(p.likeWith(conv, attrs, p.reshape(blocks, imageShape...)), resultShape...)
	})
}

func beforeReshapes(v *ir.Value) *ir.Value {
	for range maxBetween {
		if op := v.From(reshapes...); op != nil {
			v = op.Args[0]
		}
	}
	return v
}

func isPlain(conv *ir.Op) bool {
	steps := slices.Concat(conv.Attrs.Ints("strides"), conv.Attrs.Ints("dilations"))
	return conv.Attrs.Text("padding") == "valid" && !slices.ContainsFunc(steps, func(n int) bool { return n != 1 })
}

// blockOrders returns the transposes between [batch, block₁, position₁, ..., channels] and
// [position₁, ..., batch, block₁, ..., channels], for that many spatial axes.
func blockOrders(axes int) (forth, back []int) {
	var positions, blocks []int
	for axis := range axes {
		blocks, positions = append(blocks, 1+2*axis), append(positions, 2+2*axis)
	}
	forth = slices.Concat(positions, []int{0}, blocks, []int{1 + 2*len(blocks)})
	return forth, intmath.Inverse(forth)
}

// unblocked returns the image that blocks was cut from, and the block's sides. It returns nil unless
// conv takes the blocks as its pixels, and convolved only cuts the batch of its result.
func unblocked(blocks ir.Type, conv *ir.Op, convolved ir.Type) (image []ir.Dim, sides []int) {
	x, y, axes := conv.Args[0].Type, conv.Result().Type, blocks.Rank()/2-1
	extra := y.Rank() - 2 - axes // A sequence is convolved as an image of height 1.
	if extra < 0 || !x.Dim(-1).Same(blocks.Dim(-1)) || !y.Dim(-1).Same(convolved.Dim(-1)) || !convolved.Dim(axes).Same(blocks.Dim(0)) {
		return nil, nil
	}
	image = []ir.Dim{blocks.Dim(0)}
	for axis := range extra {
		if !x.Dim(1+axis).Is(1) || !y.Dim(1+axis).Is(1) {
			return nil, nil
		}
		image, sides = append(image, ir.Size(1)), append(sides, 1)
	}
	for axis := range axes {
		count, side, own := blocks.Dim(1+2*axis), blocks.Dim(2+2*axis), 1+extra+axis
		n, known := side.Int()
		if !known || n < 1 || n > maxFoldedPadding || !convolved.Dim(axis).Is(n) || !x.Dim(own).Same(count) ||
			!y.Dim(own).Same(convolved.Dim(axes+1+axis)) || y.Dim(own).Is(0) {
			return nil, nil
		}
		image, sides = append(image, count.Mul(side)), append(sides, n)
	}
	return append(image, blocks.Dim(-1)), sides
}
