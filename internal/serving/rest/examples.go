package rest

import (
	"context"
	"fmt"
	"strings"

	"github.com/skerry-ml/skerry/internal/example"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/serving/api"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/tensor"
)

// itemSize is about the bytes that an example, a feature or a value takes until it is encoded.
const itemSize = 64

func classify(ctx context.Context, c *api.Call, body []byte) (reply, error) {
	signature, examples, err := readExamples(c, body)
	if err != nil {
		return reply{}, err
	}
	result, err := c.Classify(ctx, signature, examples)
	if err != nil {
		return reply{}, err
	}
	return results(len(examples), func(text []byte, row int) []byte {
		classes := result.Classifications[row].Classes
		return tensorio.AppendList(text, len(classes), func(text []byte, i int) []byte {
			text = tensorio.AppendString(append(text, '['), string(classes[i].Label))
			return append(appendFloat(append(text, ','), classes[i].Score), ']')
		})
	}), nil
}

func regress(ctx context.Context, c *api.Call, body []byte) (reply, error) {
	signature, examples, err := readExamples(c, body)
	if err != nil {
		return reply{}, err
	}
	result, err := c.Regress(ctx, signature, examples)
	if err != nil {
		return reply{}, err
	}
	return results(len(examples), func(text []byte, row int) []byte { return appendFloat(text, result.Regressions[row].Value) }), nil
}

func results(count int, item func(text []byte, row int) []byte) reply {
	return reply{json: append(tensorio.AppendList([]byte(`{"results":`), count, item), '}')}
}

func appendFloat(text []byte, value float32) []byte {
	printer, _ := tensorio.NewPrinter("", tensor.Scalar(value), tensorio.Style{Points: true}) // JSON holds any float.
	return printer.Whole(text)
}

func readExamples(c *api.Call, body []byte) (signature string, examples []string, err error) {
	found, err := members(body, c.Allow, "signature_name", "context", "examples")
	if err == nil {
		signature, err = optionalText(found[0])
	}
	if err != nil {
		return "", nil, err
	}
	list, shared, each := &pb.Input_Examples{}, found[1], found[2]
	if each == nil {
		return "", nil, fault.Invalid(`the request must have "examples", a list of objects with a key for each feature`)
	}
	if shared != nil {
		if list.Context, err = readExample(shared); err != nil {
			return "", nil, err
		}
	}
	err = each.List(func() error {
		example, err := readExample(each)
		list.Examples = append(list.Examples, example)
		return err
	})
	if err == nil {
		examples, err = c.Examples(&pb.Input{Kind: &pb.Input_ExampleListWithContext{ExampleListWithContext: list}})
	}
	return signature, examples, err
}

func readExample(s *tensorio.Scanner) ([]byte, error) {
	if err := s.Allow(itemSize); err != nil {
		return nil, err
	}
	features := map[string]any{}
	err := s.Object(func(name string) (err error) {
		if features[name], err = readFeature(s); err != nil {
			return fmt.Errorf("feature %.200q: %w", name, err)
		}
		return s.Allow(itemSize)
	})
	if err != nil {
		return nil, err
	}
	return example.Encode(features)
}

// readFeature reads a value, or a list of them.
func readFeature(s *tensorio.Scanner) (values []any, err error) {
	read := func() error {
		value, err := readValue(s)
		if values = append(values, value); err != nil {
			return err
		}
		return s.Allow(itemSize)
	}
	if s.Peek() == '[' {
		err = s.List(read)
	} else {
		err = read()
	}
	return values, err
}

// readValue lets a value's spelling choose its kind: 1 is an integer, and 1.0 a float.
func readValue(s *tensorio.Scanner) (any, error) {
	if s.AtBytes() {
		return s.Bytes()
	}
	ahead := *s
	switch word, err := ahead.Word(); {
	case err != nil || word == "null":
		return nil, s.Expected("a number, a string, true or false")
	case word == "true" || word == "false":
		return scalar[bool](s, tensor.Bool)
	case strings.ContainsAny(word, ".eENI"):
		return scalar[float32](s, tensor.Float32)
	}
	return scalar[int64](s, tensor.Int64)
}

func scalar[T tensor.Element](s *tensorio.Scanner, dtype tensor.DType) (value T, err error) {
	if s.Peek() == '[' {
		return value, s.Expected("a single value")
	}
	t, err := s.Tensor(dtype)
	if err != nil {
		return value, err
	}
	values, _ := tensor.Values[T](t)
	return values[0], nil
}
