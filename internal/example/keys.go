package example

import "github.com/skerry-ml/skerry/internal/fault"

// A keyIndex finds the column of a key. The examples of a batch mostly list the same keys in the
// same order, so it first tries the key that came at this place in the example before.
type keyIndex struct {
	columns map[string]int
	before  []seenKey
	place   int
}

// mostUnwanted bounds the places that are remembered besides one for each column. Two bytes make a key.
const mostUnwanted = 1 << 12

type seenKey struct {
	key    string
	column int
}

func indexKeys(keys []string) (*keyIndex, error) {
	index := &keyIndex{columns: make(map[string]int, len(keys)), before: make([]seenKey, 0, len(keys))}
	for column, key := range keys {
		if index.columns[key] = column; len(index.columns) == column {
			return nil, fault.Invalid("the feature %q is asked for twice", key)
		}
	}
	return index, nil
}

// restart begins the next example.
func (x *keyIndex) restart() { x.place = 0 }

// find returns the column of the example's next key, or -1 if that is not wanted.
func (x *keyIndex) find(key string) int {
	place := x.place
	if place == len(x.columns)+mostUnwanted {
		return x.lookUp(key)
	}
	x.place++
	if place == len(x.before) {
		x.before = append(x.before, seenKey{})
	} else if x.before[place].key == key {
		return x.before[place].column
	}
	x.before[place] = seenKey{key, x.lookUp(key)}
	return x.before[place].column
}

func (x *keyIndex) lookUp(key string) int {
	if column, wanted := x.columns[key]; wanted {
		return column
	}
	return -1
}
