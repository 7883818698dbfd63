package ops

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// broadcastDims returns the shape that two shapes broadcast to, and false if there is none.
func broadcastDims(a, b []ir.Dim) ([]ir.Dim, bool) {
	if len(a) < len(b) {
		a, b = b, a
	}
	dims := slices.Clone(a)
	for i, e := range b {
		switch d := &dims[len(a)-len(b)+i]; {
		case e.Is(1) || *d == e:
		case d.Is(1):
			*d = e
		case !d.IsConstant() && !e.IsConstant():
			*d = ir.Unknown // Either may turn out to be 1.
		case !d.IsConstant():
			*d = e
		case e.IsConstant():
			return nil, false
		}
	}
	return dims, true
}

// MayBroadcast reports whether tensors of two types can have shapes that broadcast together.
func MayBroadcast(t, u ir.Type) bool {
	_, ok := broadcastDims(t.Dims, u.Dims)
	return ok
}

// broadcastType returns the type of an elementwise op's result.
func broadcastType(dtype tensor.DType, args []*ir.Value) (ir.Type, error) {
	var dims []ir.Dim
	for _, arg := range args {
		if arg.Type.Unranked {
			return ir.Unranked(dtype), nil
		}
		var ok bool
		if dims, ok = broadcastDims(dims, arg.Type.Dims); !ok {
			return ir.Type{}, fault.Invalid("the shapes of %v do not broadcast together", ir.Types(args))
		}
	}
	return ir.Shaped(dtype, dims...), nil
}

// A spread maps the elements of a shape to those of a smaller one that broadcasts to it. The
// elements come in runs, each of which either repeats one source or takes neighbouring sources.
type spread struct {
	from, to []int
	run      int
	repeats  bool
}

func spreadOf(from, to []int) spread {
	s := spread{from: from, to: to, run: 1}
	for back := 1; back <= len(to); back++ {
		size := to[len(to)-back]
		if size == 1 {
			continue
		}
		repeats := back > len(from) || from[len(from)-back] == 1
		if s.run > 1 && repeats != s.repeats {
			break
		}
		s.run, s.repeats = s.run*size, repeats
	}
	return s
}

// source returns the element of the smaller shape that element i comes from.
func (s spread) source(i int) int {
	source, stride := 0, 1
	for back := 1; back <= len(s.from); back++ {
		size := s.to[len(s.to)-back]
		if s.from[len(s.from)-back] != 1 {
			source += i % size * stride
			stride *= size
		}
		i /= size
	}
	return source
}

// loadBroadcast fills dst with the elements from start on of t broadcast to shape.
func loadBroadcast[W wide](dst []W, t *tensor.Tensor, shape []int, start int) {
	s := spreadOf(t.Shape(), shape)
	for len(dst) > 0 {
		run := dst[:min(len(dst), s.run-start%s.run)]
		if s.repeats {
			load(run[:1], t, s.source(start))
			for filled := 1; filled < len(run); filled *= 2 {
				copy(run[filled:], run[:filled])
			}
		} else {
			load(run, t, s.source(start))
		}
		dst, start = dst[len(run):], start+len(run)
	}
}

// chunk is how many elements an elementwise evaluation holds on its stack at a time.
const chunk = 128

// each returns the evaluation that applies f to every element of the only argument.
func each[X, R wide](f func(X) R) func(*Call) error {
	return func(c *Call) error {
		var xs [chunk]X
		var results [chunk]R
		out := c.Out(0)
		for start, count := 0, out.Len(); start < count; start += chunk {
			n := min(chunk, count-start)
			load(xs[:n], c.In(0), start)
			mapInto(results[:n], xs[:n], f)
			store(out, start, results[:n])
			if err := c.tick(n); err != nil {
				return err
			}
		}
		return nil
	}
}

// zip returns the evaluation that applies f to the elements of two arguments that broadcast.
func zip[X, R wide](f func(x, y X) R) func(*Call) error {
	return func(c *Call) error {
		var xs, ys [chunk]X
		var results [chunk]R
		out := c.Out(0)
		for start, count := 0, out.Len(); start < count; start += chunk {
			n := min(chunk, count-start)
			loadBroadcast(xs[:n], c.In(0), out.Shape(), start)
			loadBroadcast(ys[:n], c.In(1), out.Shape(), start)
			for i := range n {
				results[i] = f(xs[i], ys[i])
			}
			store(out, start, results[:n])
			if err := c.tick(n); err != nil {
				return err
			}
		}
		return nil
	}
}
