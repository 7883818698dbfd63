package example

import (
	"maps"
	"math"
	"reflect"
	"slices"

	"google.golang.org/protobuf/encoding/protowire"

	"github.com/skerry-ml/skerry/internal/fault"
)

// A featureKind is the number of the field of a tf.train.Feature that holds its list.
type featureKind = protowire.Number

const (
	bytesList featureKind = 1
	floatList featureKind = 2
	int64List featureKind = 3
)

// Encode returns a serialized tf.train.Example. The root package's EncodeExample says what a feature may be.
func Encode(features map[string]any) ([]byte, error) {
	var entries []byte
	for _, name := range slices.Sorted(maps.Keys(features)) {
		feature, err := encodeFeature(reflect.ValueOf(features[name]))
		if err != nil {
			return nil, fault.Invalid("feature %q: %w", name, err)
		}
		entries = appendField(entries, 1, appendField(appendField(nil, 1, []byte(name)), 2, feature))
	}
	return appendField(nil, 1, entries), nil
}

func encodeFeature(feature reflect.Value) ([]byte, error) {
	values, kind := []reflect.Value{feature}, kindOf(feature)
	if kind == 0 && (feature.Kind() == reflect.Slice || feature.Kind() == reflect.Array) {
		values, kind = nil, kindOf(reflect.Zero(feature.Type().Elem()))
		for _, value := range feature.Seq2() {
			values = append(values, reflect.ValueOf(value.Interface())) // It may be a []any.
		}
	}
	var list []byte
	for _, value := range values {
		if kind == 0 {
			kind = kindOf(value)
		}
		var err error
		if list, err = appendValue(list, kind, value); err != nil {
			return nil, err
		}
	}
	if kind == 0 { // An empty []any is a feature with no list.
		return nil, nil
	}
	if kind != bytesList && len(list) > 0 {
		list = appendField(nil, 1, list) // Numbers are packed into one field.
	}
	return appendField(nil, kind, list), nil
}

// kindOf returns the list that one value belongs in, or 0.
func kindOf(value reflect.Value) featureKind {
	switch {
	case value.Kind() == reflect.String, value.Kind() == reflect.Slice && value.Type().Elem().Kind() == reflect.Uint8:
		return bytesList
	case value.CanFloat():
		return floatList
	case value.CanInt(), value.CanUint(), value.Kind() == reflect.Bool:
		return int64List
	}
	return 0
}

func appendValue(list []byte, kind featureKind, value reflect.Value) ([]byte, error) {
	switch {
	case !value.IsValid():
		return nil, fault.Invalid("it is nil; leave a missing feature out")
	case kindOf(value) == 0:
		return nil, fault.Invalid("it must hold strings, []byte, numbers or bools, not %v", value.Type())
	case kindOf(value) != kind:
		return nil, fault.Invalid("its values must be all strings, all floats or all integers")
	case value.Kind() == reflect.String:
		return appendField(list, 1, []byte(value.String())), nil
	case kind == bytesList:
		return appendField(list, 1, value.Bytes()), nil
	case kind == floatList:
		return protowire.AppendFixed32(list, math.Float32bits(float32(value.Float()))), nil
	case value.CanInt():
		return protowire.AppendVarint(list, uint64(value.Int())), nil
	case value.Kind() == reflect.Bool:
		return protowire.AppendVarint(list, protowire.EncodeBool(value.Bool())), nil
	case value.Uint() > math.MaxInt64:
		return nil, fault.Invalid("%d is too large for an int64", value.Uint())
	}
	return protowire.AppendVarint(list, value.Uint()), nil
}

func appendField(message []byte, field protowire.Number, contents []byte) []byte {
	return protowire.AppendBytes(protowire.AppendTag(message, field, protowire.BytesType), contents)
}
