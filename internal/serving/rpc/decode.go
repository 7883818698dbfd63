package rpc

import (
	"google.golang.org/protobuf/encoding/protowire"
	"google.golang.org/protobuf/proto"
	"google.golang.org/protobuf/reflect/protoreflect"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/fault"
	tfpb "github.com/skerry-ml/skerry/internal/format/tf/pb"
)

const (
	maxNesting = 100
	// About the bytes that a decoded message takes, and any other field, though each may be two on the wire.
	messageSize, fieldSize = 320, 32
)

// unmarshal decodes a request, unless its parts would take more than limit bytes besides their contents.
func unmarshal(data []byte, request proto.Message, limit int64) error {
	if int64(len(data))*messageSize/2 > limit && footprint(data, request.ProtoReflect().Descriptor(), 0) > limit {
		return fault.Invalid("the request's parts take over the limit of %s; send fewer rows at a time", bytesize.Format(limit))
	}
	if err := (proto.UnmarshalOptions{DiscardUnknown: true, RecursionLimit: maxNesting}).Unmarshal(data, request); err != nil {
		return fault.Invalid("the request is not a valid message for this method: %v", err)
	}
	return nil
}

// footprint estimates what decoding adds to a message. What is wrong with it is left for decoding to find.
func footprint(data []byte, message protoreflect.MessageDescriptor, depth int) (bytes int64) {
	_ = tfpb.Scan(data, func(number protowire.Number, _, payload []byte) {
		field := message.Fields().ByNumber(number)
		if field == nil || depth > maxNesting {
			return
		}
		switch bytes += fieldSize; field.Kind() {
		case protoreflect.MessageKind:
			bytes += messageSize + footprint(payload, field.Message(), depth+1)
		case protoreflect.Int32Kind, protoreflect.Uint32Kind:
			bytes += 4 * varints(payload)
		case protoreflect.Int64Kind, protoreflect.Uint64Kind:
			bytes += 8 * varints(payload)
		}
	})
	return bytes
}

func varints(packed []byte) (count int64) {
	for _, b := range packed {
		count += int64(^b >> 7)
	}
	return count
}
