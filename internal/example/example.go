// Package example reads the protocol buffers that requests carry: tf.Example, tf.SequenceExample
// and TensorProto. It reads the wire format directly, in two steps. The first finds and counts
// the wanted features, and the second decodes them straight into tensors of the right size. It also
// writes a tf.Example from Go values.
package example

import (
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// The numbers of fields.
const (
	featuresField     = 1 // Of an Example. A SequenceExample has its context there.
	featureListsField = 2 // Of a SequenceExample.
	itemField         = 1 // The one repeated field of Features, FeatureLists, FeatureList and the lists of values.
	keyField          = 1 // Of a map's entry.
	valueField        = 2
)

// listDTypes has the dtype of each field of a Feature.
var listDTypes = [...]tensor.DType{1: tensor.String, 2: tensor.Float32, 3: tensor.Int64}

// A Feature is a list of values that has been checked and counted, but not decoded.
type Feature struct {
	list  string
	Len   int
	DType tensor.DType // Zero if the feature is absent, or holds no list at all.
}

func (f Feature) values() repeated {
	switch f.DType {
	case tensor.Float32:
		return repeated{itemField, protowire.Fixed32Type}
	case tensor.Int64:
		return repeated{itemField, protowire.VarintType}
	}
	return repeated{itemField, protowire.BytesType}
}

// Decode writes the values over the elements of a tensor of their dtype, from a position on.
func (f Feature) Decode(into *tensor.Tensor, position int) {
	if f.Len > 0 {
		f.values().decode(f.list, into, position)
	}
}

func readFeature(message string) (f Feature, ok bool) {
	r := reader{rest: message}
	for r.next() {
		if r.wireType() == protowire.BytesType && 0 < r.number() && r.number() < uint64(len(listDTypes)) && f.DType == 0 {
			f.list, f.DType = r.payload, listDTypes[r.number()]
		}
	}
	f.Len, ok = f.values().count(f.list)
	return f, ok && !r.damaged
}

// A FeatureList is a feature for each step of a sequence. It is nil if it is absent.
type FeatureList []Feature

func readFeatureList(message string) (FeatureList, bool) {
	steps, r := FeatureList{}, reader{rest: message}
	for r.next() {
		if r.tag == delimited(itemField) {
			step, ok := readFeature(r.payload)
			if !ok {
				return nil, false
			}
			steps = append(steps, step)
		}
	}
	return steps, !r.damaged
}

// Features returns, for each key, its feature in each Example or in the context of each SequenceExample.
func Features(examples, keys []string) ([][]Feature, error) {
	return collect(examples, keys, featuresField, readFeature)
}

// FeatureLists returns, for each key, its feature list in each SequenceExample.
func FeatureLists(examples, keys []string) ([][]FeatureList, error) {
	return collect(examples, keys, featureListsField, readFeatureList)
}

// collect reads the wanted entries of the map that each example has in a field.
func collect[T any](examples, keys []string, field uint64, read func(string) (T, bool)) ([][]T, error) {
	index, err := indexKeys(keys)
	if err != nil {
		return nil, err
	}
	all, columns := make([]T, len(keys)*len(examples)), make([][]T, len(keys))
	for i := range columns {
		columns[i] = all[i*len(examples):][:len(examples)]
	}
	for row, example := range examples {
		index.restart()
		ok := eachEntry(example, field, func(key, value string) (ok bool) {
			column := index.find(key)
			if column >= 0 {
				columns[column][row], ok = read(value) // Of two entries with one key, the later counts.
			}
			return ok || column < 0
		})
		if !ok {
			return nil, fault.Invalid("example %d, %s, is damaged or is not a serialized tf.Example or tf.SequenceExample", row, text.Excerpt(example))
		}
	}
	return columns, nil
}

// eachEntry visits the entries of a map. It returns false at damage, or when visit does.
func eachEntry(example string, field uint64, visit func(key, value string) bool) bool {
	outer := reader{rest: example}
	for outer.next() {
		if outer.tag != delimited(field) {
			continue
		}
		entries := reader{rest: outer.payload}
		for entries.next() {
			key, value, ok := readEntry(entries.payload)
			if entries.tag != delimited(itemField) || !ok || !visit(key, value) {
				return false
			}
		}
		if entries.damaged {
			return false
		}
	}
	return !outer.damaged
}

func readEntry(message string) (key, value string, ok bool) {
	r := reader{rest: message}
	for r.next() {
		switch r.tag {
		case delimited(keyField):
			key = r.payload
		case delimited(valueField):
			value = r.payload
		default:
			return "", "", false
		}
	}
	return key, value, !r.damaged
}
