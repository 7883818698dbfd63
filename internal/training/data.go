package training

import (
	"fmt"
	"hash/crc32"
	"maps"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/tensor"
)

// Data holds a sample in each row of its tensors. An input that is a scalar is the same for all.
type Data struct {
	Inputs map[string]*tensor.Tensor
	Labels *tensor.Tensor
}

func (d Data) len() int { return d.Labels.Shape()[0] }

func (d Data) check() error {
	if err := d.Labels.Err(); err != nil {
		return fault.Invalid("the labels: %w", err)
	}
	if len(d.Labels.Shape()) == 0 || d.Labels.Len() == 0 { // No memory bounds the number of empty rows.
		return fault.Invalid("the labels have shape %v, so there are no samples; give each sample a row", d.Labels.Shape())
	}
	for _, name := range slices.Sorted(maps.Keys(d.Inputs)) {
		x := d.Inputs[name]
		if err := x.Err(); err != nil {
			return fault.Invalid("input %q: %w", name, err)
		}
		if len(x.Shape()) > 0 && x.Shape()[0] != d.len() {
			return fault.Invalid("input %q has %d rows, but the labels have %d; give each sample a row in both", name, x.Shape()[0], d.len())
		}
	}
	return nil
}

// pick returns a copy of some samples.
func (d Data) pick(rows []int) Data {
	picked := Data{map[string]*tensor.Tensor{}, pickRows(d.Labels, rows)}
	for name, x := range d.Inputs {
		picked.Inputs[name] = pickRows(x, rows)
	}
	return picked
}

func pickRows(x *tensor.Tensor, rows []int) *tensor.Tensor {
	if len(x.Shape()) == 0 {
		return x
	}
	picked := tensor.Zeros(x.DType(), append([]int{len(rows)}, x.Shape()[1:]...)...)
	if x.DType() == tensor.String {
		copyRows(stringsOf(picked), stringsOf(x), rows)
	} else {
		copyRows(picked.Bytes(), x.Bytes(), rows)
	}
	return picked
}

func copyRows[T any](to, from []T, rows []int) {
	size := len(to) / len(rows)
	for i, row := range rows {
		copy(to[i*size:][:size], from[row*size:])
	}
}

// stringsOf returns nil for a tensor of numbers.
func stringsOf(x *tensor.Tensor) []string {
	values, _ := tensor.Values[string](x)
	return values
}

// A fingerprint tells tensors from those that a user might give in their place by mistake.
type fingerprint uint32

func (f *fingerprint) add(name string, x *tensor.Tensor) {
	table := crc32.MakeTable(crc32.Castagnoli)
	header := fmt.Appendf(nil, "%q %v %v", name, x.DType(), x.Shape())
	sum := crc32.Update(crc32.Update(uint32(*f), table, header), table, x.Bytes())
	for _, text := range stringsOf(x) {
		sum = crc32.Update(sum, table, fmt.Appendf(header[:0], "%d:%s", len(text), text))
	}
	*f = fingerprint(sum)
}

func (d Data) fingerprint() (f fingerprint) {
	f.add("", d.Labels)
	for _, name := range slices.Sorted(maps.Keys(d.Inputs)) {
		f.add(name, d.Inputs[name])
	}
	return f
}
