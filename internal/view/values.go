package view

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	shownElements = 8
	histogramBars = 32
)

func valueOf(t ir.Type) Value {
	v := Value{Type: Readable(t.WithDType(t.DType).String())}
	if count, known := t.Count().Int(); known && t.IsStatic() {
		v.Bytes = int64(count) * int64(t.DType.Size())
	}
	if q := t.Quant; q != nil && len(q.Scales) > 0 {
		v.Quant = &Quant{
			Channels: len(q.Scales), Axis: q.Axis, ZeroPoints: q.ZeroPoints[:min(len(q.ZeroPoints), shownElements)],
			Scales: spellAll(q.Scales[:min(len(q.Scales), shownElements)]),
			Least:  fmt.Sprint(slices.Min(q.Scales)), Greatest: fmt.Sprint(slices.Max(q.Scales)),
		}
	}
	return v
}

// storedIn returns the constant that op stands for, if it is a constant or a variable with a value.
func storedIn(op *ir.Op) *ir.Constant {
	if len(op.Args) > 0 || len(op.Regions) > 0 {
		return nil
	}
	if c := op.Attrs.Constant("value"); c != nil {
		return c
	}
	return op.Attrs.Constant("initial")
}

func summarize(c *ir.Constant) (s Stored) {
	s.Count, _ = c.Type.Count().Int()
	if s.Count == 0 {
		return s
	}
	c.Borrow(func(t *tensor.Tensor) {
		s.First = firstElements(t)
		if t.DType().IsFloat() || t.DType().IsInteger() {
			s.Spread = spreadOf(t)
		}
	})
	return s
}

func firstElements(t *tensor.Tensor) []string {
	var first []string
	if texts, err := tensor.Values[string](t); err == nil {
		for _, text := range texts[:min(len(texts), shownElements)] {
			first = append(first, strconv.Quote(shortened(text, maxText/10)))
		}
		return first
	}
	size := t.DType().Size()
	for stored := range slices.Chunk(t.Bytes()[:min(t.Len(), shownElements)*size], size) {
		_, element, _ := strings.Cut(tensor.FromBytes(t.DType(), stored, 1).Reshape().String(), " ") // The type comes first.
		first = append(first, element)
	}
	return first
}

func spellAll[T any](items []T) []string {
	texts := make([]string, len(items))
	for i, item := range items {
		texts[i] = fmt.Sprint(item)
	}
	return texts
}

// eachChunk widens a little of t at a time, since weights may fill the memory as they are.
func eachChunk(t *tensor.Tensor, visit func(finite []float64)) {
	const chunk = 1 << 12
	size := t.DType().Size()
	for stored := range slices.Chunk(t.Bytes(), chunk*size) {
		values := ops.FloatsOf(tensor.FromBytes(t.DType(), stored, len(stored)/size))
		visit(slices.DeleteFunc(values, func(x float64) bool { return math.IsNaN(x) || math.IsInf(x, 0) }))
	}
}

func spreadOf(t *tensor.Tensor) *Spread {
	s, finite := &Spread{Min: math.Inf(1), Max: math.Inf(-1)}, 0
	eachChunk(t, func(chunk []float64) {
		if finite += len(chunk); len(chunk) > 0 {
			s.Min, s.Max = min(s.Min, slices.Min(chunk)), max(s.Max, slices.Max(chunk))
		}
	})
	if finite == 0 {
		return &Spread{NotFinite: t.Len()}
	}
	s.NotFinite, s.Histogram = t.Len()-finite, make([]int, histogramBars)
	halfRange, share := max(s.Max/2-s.Min/2, math.SmallestNonzeroFloat64), 1/float64(finite) // Halves cannot overflow.
	eachChunk(t, func(chunk []float64) {
		for _, x := range chunk {
			s.Histogram[min(int((x/2-s.Min/2)/halfRange*histogramBars), histogramBars-1)]++
			if s.Mean += x * share; x == 0 {
				s.Zeros++
			}
		}
	})
	s.Mean = min(max(s.Mean, s.Min), s.Max) // Rounding can carry it past either.
	return s
}

func attrsOf(op *ir.Op) (attrs []format.Fact) {
	for _, name := range slices.Sorted(maps.Keys(op.Attrs)) {
		var text string
		switch value := op.Attrs[name].(type) {
		case *ir.Constant:
			if value == nil {
				continue
			}
			text = value.Type.String()
		case []ir.Type:
			if name == "types" { // The results show them.
				continue
			}
			text = strings.Join(spellAll(value), ", ")
		case nil: // An empty list.
			text = "[]"
		case string, []string:
			text = fmt.Sprintf("%q", value)
		case []int:
			text = "[" + strings.Join(spellAll(value), ", ") + "]"
		default:
			text = fmt.Sprint(value)
		}
		attrs = append(attrs, format.Fact{Name: Readable(name), Value: Readable(text)})
	}
	return attrs
}
