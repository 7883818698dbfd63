package skerry

import "github.com/skerry-ml/skerry/internal/example"

// EncodeExample returns a serialized tf.train.Example, as models that parse their input expect in
// a string tensor. A feature is a value or a slice of values: strings and []byte make a bytes list,
// floats a float list, and integers and bools an int64 list.
func EncodeExample(features map[string]any) ([]byte, error) { return example.Encode(features) }
