// Package table is the immutable map behind a model's lookup tables. Keys and values are bytes.
//
// A table is a short stack of layers, each several times larger than the one above it. A change
// makes a new table that shares the old one's layers, so a failed run has nothing to undo, and
// the cost of a change follows its own size, amortized. No layer holds pointers, so the garbage
// collector's work does not grow with a table.
package table

import (
	"iter"
	"slices"
)

// layerRatio is how many times larger than the next a layer must be, to stay apart from it.
const layerRatio = 4

// A Table maps keys to values. The zero Table is empty.
type Table struct {
	layers []*layer // The oldest first.
	length int
}

// Len returns the number of keys.
func (t *Table) Len() int { return t.length }

// Find returns the value of a key.
func (t *Table) Find(key string) (value string, found bool) {
	e, found := latest(t.layers, key)
	return e.value, found && !e.removed
}

func latest(layers []*layer, key string) (entry, bool) {
	hash := hashOf(key)
	for _, l := range slices.Backward(layers) {
		if _, e, found := l.search(key, hash); found {
			return e, true
		}
	}
	return entry{}, false
}

// All yields each key and its value, in the order in which they were last set.
func (t *Table) All() iter.Seq2[string, string] {
	return func(yield func(key, value string) bool) {
		for e := range visible(t.layers) {
			if !e.removed && !yield(e.key, e.value) {
				return
			}
		}
	}
}

// visible yields the entries that no later one hides.
func visible(layers []*layer) iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for i, l := range layers {
			for e := range l.entries() {
				if _, hidden := latest(layers[i+1:], e.key); !hidden && !yield(e) {
					return
				}
			}
		}
	}
}

// A Batch collects changes, for one call of Build or With. It copies what it is given.
type Batch struct {
	layer
}

// Grow makes room for count more entries, whose keys and values have size bytes in all.
func (b *Batch) Grow(count, size int) { b.records = slices.Grow(b.records, 2*count+size) }

// Set gives a key a value.
func (b *Batch) Set(key, value string) { b.append(entry{key: key, value: value}) }

// Remove takes a key out, if it is there.
func (b *Batch) Remove(key string) { b.append(entry{key: key, removed: true}) }

// Build returns the table of a batch that removes nothing, and the keys that it gives more than
// one value. They keep their last.
func (b *Batch) Build() (t *Table, ambiguous []string) {
	t = &Table{layers: []*layer{&b.layer}, length: b.count}
	b.index(func(earlier, later entry) {
		t.length--
		if earlier.value != later.value {
			ambiguous = append(ambiguous, later.key)
		}
	})
	return t, ambiguous
}

// With returns t after the changes. It does not change t.
func (t *Table) With(changes *Batch) *Table {
	if changes.count == 0 {
		return t
	}
	changes.index(func(_, _ entry) {})
	length := t.length
	for e := range changes.entries() {
		if _, found := t.Find(e.key); found {
			length--
		}
		if !e.removed {
			length++
		}
	}
	return &Table{compact(append(slices.Clip(t.layers), &changes.layer)), length}
}

// compact merges the newest layers into one, as far down as it takes to restore the ratio.
func compact(layers []*layer) []*layer {
	last := len(layers) - 1
	first, count := last, layers[last].count
	for first > 0 && layers[first-1].count < layerRatio*count {
		first--
		count += layers[first].count
	}
	if first == last {
		return layers
	}
	merged := &layer{}
	for e := range visible(layers[first:]) {
		if !e.removed || first > 0 { // A removal matters only while there is a layer below it.
			merged.append(e)
		}
	}
	merged.index(nil) // Its keys are distinct.
	return append(slices.Clip(layers[:first]), merged)
}

// ByteSize returns the memory that t takes, some of which it may share with the table that it was made from.
func (t *Table) ByteSize() (size int64) {
	for _, l := range t.layers {
		size += int64(cap(l.records)) + 8*int64(len(l.slots))
	}
	return size
}
