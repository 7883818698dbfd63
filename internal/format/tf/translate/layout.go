package translate

import (
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
)

// A layout is the order of the axes of a node's images. Skerry's own has the channels last.
type layout struct {
	*Node
	rank          int // With the batch and the channels.
	channelsFirst bool
}

func layoutOf(n *Node, spatialAxes int) layout {
	format := n.Attrs.Text("data_format")
	if format == "NCHW_VECT_C" {
		n.Refuse("the data format %s is for quantized models on GPUs; export the model with NHWC", format)
	}
	return layout{n, spatialAxes + 2, strings.HasPrefix(format, "NC")}
}

// order gives the node's own axis for the batch, for each spatial axis and for the channels.
func (l layout) order() []int {
	order := intmath.Series(0, l.rank)
	if l.channelsFirst {
		return append(slices.Delete(order, 1, 2), 1)
	}
	return order
}

// enter moves the channels of one of the node's inputs to the end.
func (l layout) enter(x *ir.Value) *ir.Value {
	if l.channelsFirst {
		return l.Transpose(x, l.order()...)
	}
	return x
}

// leave moves the channels of a result to where the node has them.
func (l layout) leave(y *ir.Value) *ir.Value {
	if !l.channelsFirst {
		return y
	}
	return l.Transpose(y, intmath.Inverse(l.order())...)
}

// spatial returns the entries for the spatial axes from a list with width entries for every axis.
// Those for the batch and the channels must be neutral.
func (l layout) spatial(name string, list []int, width, neutral int) []int {
	if len(list) != width*l.rank {
		l.Invalid("%s %v must have %d entries", name, list, width*l.rank)
		return nil
	}
	var entries []int
	for axis, own := range l.order() {
		part := list[own*width:][:width]
		if 0 < axis && axis < l.rank-1 {
			entries = append(entries, part...)
		} else if slices.Min(part) != neutral || slices.Max(part) != neutral {
			l.Invalid("%s %v must be %d for the batch and the channels", name, list, neutral)
		}
	}
	return entries
}

func (l layout) padding() string { return strings.ToLower(l.Attrs.Text("padding")) }

// window returns the attributes of an op that slides, with the node's padding and dilations.
func (l layout) window(strides []int) ir.Attrs {
	attrs := ir.Attrs{"strides": l.spatial("strides", strides, 1, 1), "padding": l.padding()}
	if dilations := l.Attrs.Ints("dilations"); len(dilations) > 0 {
		attrs["dilations"] = l.spatial("dilations", dilations, 1, 1)
	}
	if attrs.Text("padding") == "explicit" {
		attrs["pads"] = l.spatial("explicit_paddings", l.Attrs.Ints("explicit_paddings"), 2, 0)
	}
	return attrs
}

// perChannel lines a vector up with the channels of x, which may have any rank.
func perChannel(n *Node, vector, x *ir.Value) *ir.Value {
	vector = n.EnsureRank(vector, 1)
	if !layoutOf(n, 0).channelsFirst {
		return vector
	}
	return n.ExtendRank(vector, n.Sub(n.RankOf(x), n.Int(1)))
}
