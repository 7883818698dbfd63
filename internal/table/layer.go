package table

import (
	"encoding/binary"
	"hash/maphash"
	"iter"
	"math/bits"
	"unsafe"
)

// A layer is an open-addressed hash table in two allocations, neither of which holds a pointer.
type layer struct {
	records []byte   // Each is a key's length, its value's length plus one, the key and the value.
	slots   []uint64 // Zero, or the low bits of a key's hash above one plus the offset of its record.
	count   int      // The records, superseded ones included.
}

// An entry gives a key a value, or says that it has been removed.
type entry struct {
	key, value string
	removed    bool
}

const (
	offsetBits = 40
	offsetMask = 1<<offsetBits - 1
	// indexBatch is how many slots are fetched from memory side by side while a layer is indexed.
	indexBatch = 64
)

var seed = maphash.MakeSeed()

func hashOf(key string) uint64 { return maphash.String(seed, key) }

func (l *layer) append(e entry) {
	valueMark := len(e.value) + 1
	if e.removed {
		valueMark = 0
	}
	records := binary.AppendUvarint(l.records, uint64(len(e.key)))
	records = binary.AppendUvarint(records, uint64(valueMark))
	l.records = append(append(records, e.key...), e.value...)
	l.count++
}

// at returns the record at an offset, and the offset of the next.
func (l *layer) at(offset int) (entry, int) {
	keyLength, offset := l.lengthAt(offset)
	valueMark, offset := l.lengthAt(offset)
	rest := l.records[offset:]
	text := unsafe.String(unsafe.SliceData(rest), keyLength+max(valueMark-1, 0))
	return entry{text[:keyLength], text[keyLength:], valueMark == 0}, offset + len(text)
}

func (l *layer) lengthAt(offset int) (length, next int) {
	if first := l.records[offset]; first < 0x80 {
		return int(first), offset + 1
	}
	long, size := binary.Uvarint(l.records[offset:])
	return int(long), offset + size
}

// home returns the slot where the search for a hash begins.
func (l *layer) home(hash uint64) int {
	slot, _ := bits.Mul64(hash, uint64(len(l.slots)))
	return int(slot)
}

// search returns the slot that has key and its entry, or else the free slot where key belongs.
func (l *layer) search(key string, hash uint64) (slot int, e entry, found bool) {
	for slot = l.home(hash); l.slots[slot] != 0; {
		if l.slots[slot]&^offsetMask == hash<<offsetBits {
			if e, _ = l.at(int(l.slots[slot]&offsetMask) - 1); e.key == key {
				return slot, e, true
			}
		}
		if slot++; slot == len(l.slots) {
			slot = 0
		}
	}
	return slot, entry{}, false
}

// index fills the slots once all records are there. Of several with one key the last wins, and
// superseded hears of each that it replaces.
func (l *layer) index(superseded func(earlier, later entry)) {
	l.slots = make([]uint64, l.count+l.count/2+1)
	var batch [indexBatch]struct {
		entry
		offset      int
		hash, first uint64
	}
	for offset := 0; offset < len(l.records); {
		n := 0
		for ; n < len(batch) && offset < len(l.records); n++ {
			next := &batch[n]
			next.offset = offset
			next.entry, offset = l.at(offset)
			next.hash = hashOf(next.key)
		}
		for i := range n { // Nothing waits for these loads, so their cache misses overlap.
			batch[i].first = l.slots[l.home(batch[i].hash)]
		}
		for i := range n {
			next := &batch[i]
			slot, earlier, found := l.search(next.key, next.hash)
			if found {
				superseded(earlier, next.entry)
			}
			l.slots[slot] = next.hash<<offsetBits | uint64(next.offset+1)
		}
	}
}

// entries yields the records that no later one supersedes, in order.
func (l *layer) entries() iter.Seq[entry] {
	return func(yield func(entry) bool) {
		for offset := 0; offset < len(l.records); {
			e, next := l.at(offset)
			slot, _, _ := l.search(e.key, hashOf(e.key))
			if l.slots[slot]&offsetMask == uint64(offset+1) && !yield(e) {
				return
			}
			offset = next
		}
	}
}
