// Package pb holds the part of TensorFlow's protocol buffers that Skerry reads and writes. The messages are
// registered under names of their own, so that a program can link TensorFlow's as well.
package pb

//go:generate python -m grpc_tools.protoc -Iskerry/tf=. --go_out=. --go_opt=module=github.com/skerry-ml/skerry/internal/format/tf/pb skerry/tf/graph.proto skerry/tf/saved_model.proto skerry/tf/checkpoint.proto skerry/tf/sharding.proto

import (
	"slices"
	"strings"

	"google.golang.org/protobuf/encoding/prototext"
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"
	"google.golang.org/protobuf/reflect/protoregistry"
	"google.golang.org/protobuf/types/known/emptypb"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
)

// The numbers of the fields that can be large, which are left in place until they are needed.
const (
	SavedModelMetaGraphs protowire.Number = 2
	MetaGraphGraph       protowire.Number = 2
	GraphNode            protowire.Number = 1
	GraphLibrary         protowire.Number = 2
	GraphVersions        protowire.Number = 4
	LibraryFunction      protowire.Number = 1
	FunctionSignature    protowire.Number = 1
	FunctionNode         protowire.Number = 3
	OpName               protowire.Number = 1
	NodeName             protowire.Number = 1
	NodeOp               protowire.Number = 2
	NodeInput            protowire.Number = 3
	NodeAttr             protowire.Number = 5
	MapKey               protowire.Number = 1
	MapValue             protowire.Number = 2
	AttrTensor           protowire.Number = 8
	TensorContent        protowire.Number = 4
)

// Scan gives visit each field of an encoded message: its number, its whole encoding, and its
// payload if it is a string or a message. Nothing is copied.
func Scan(data []byte, visit func(number protowire.Number, field, payload []byte)) error {
	for len(data) > 0 {
		number, kind, size := protowire.ConsumeField(data)
		if size < 0 {
			return protowire.ParseError(size)
		}
		var payload []byte
		if kind == protowire.BytesType {
			_, _, tagSize := protowire.ConsumeTag(data)
			payload, _ = protowire.ConsumeBytes(data[tagSize:])
		}
		visit(number, data[:size], payload)
		data = data[size:]
	}
	return nil
}

// Select returns the payloads of one field of an encoded message.
func Select(data []byte, want protowire.Number) (payloads [][]byte, err error) {
	err = Scan(data, func(number protowire.Number, _, payload []byte) {
		if number == want {
			payloads = append(payloads, payload)
		}
	})
	return payloads, err
}

// Find returns the payload at the end of a path of singular fields, or nil.
func Find(data []byte, path ...protowire.Number) (payload []byte, err error) {
	for _, step := range path {
		payload = nil
		if err := Scan(data, func(number protowire.Number, _, found []byte) {
			if number == step {
				payload = found
			}
		}); err != nil {
			return nil, err
		}
		data = payload
	}
	return payload, nil
}

// Decode fills m from its encoding, but for the skipped fields.
func Decode(data []byte, m proto.Message, skipped ...protowire.Number) error {
	if len(skipped) > 0 {
		var kept []byte
		if err := Scan(data, func(number protowire.Number, field, _ []byte) {
			if !slices.Contains(skipped, number) {
				kept = append(kept, field...)
			}
		}); err != nil {
			return err
		}
		data = kept
	}
	if len(data) > 2*limits.Records && countMessages(data, m.ProtoReflect().Descriptor(), 0) > limits.Records {
		return fault.Limit("a part of it has more than %d shapes, objects and other messages", limits.Records)
	}
	return proto.UnmarshalOptions{DiscardUnknown: true}.Unmarshal(data, m)
}

// countMessages returns how many messages lie within data. It leaves damage, and too great a depth, to the decoder.
func countMessages(data []byte, kind protoreflect.MessageDescriptor, depth int) (count int) {
	_ = Scan(data, func(number protowire.Number, _, payload []byte) {
		if field := kind.Fields().ByNumber(number); field != nil && field.Message() != nil && depth <= protowire.DefaultRecursionLimit {
			count += 1 + countMessages(payload, field.Message(), depth+1)
		}
	})
	return count
}

// FromText fills m from the text format and returns its encoding, so that one reader serves both forms.
// People edit graphs by hand, so there an unknown field is an error: a misspelt float_val would mean zeros.
func FromText(text []byte, m proto.Message) ([]byte, error) {
	_, isGraph := m.(*Graph)
	options := prototext.UnmarshalOptions{DiscardUnknown: !isGraph, Resolver: anyResolver{new(protoregistry.Types)}}
	if err := options.Unmarshal(text, m); err != nil {
		return nil, err
	}
	return proto.Marshal(m)
}

// anyResolver knows the one message that Skerry reads out of an Any, by TensorFlow's name for it.
type anyResolver struct{ *protoregistry.Types }

func (anyResolver) FindMessageByURL(url string) (protoreflect.MessageType, error) {
	if strings.HasSuffix(url, "/tensorflow.AssetFileDef") {
		return new(Asset).ProtoReflect().Type(), nil
	}
	return new(emptypb.Empty).ProtoReflect().Type(), nil
}
