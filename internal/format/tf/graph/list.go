package graph

import (
	"encoding/binary"
	"errors"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/ir"
)

// A List is the value of a Const node that holds a tensor list.
type List struct {
	Element ir.Type
	Items   []*ir.Constant // Nil where an item was reserved and never set.
}

// decodeList reads a variant. A list's metadata is varints (how many items are unset, their
// indices, the dtype and the capacity) and then the shape of an item.
func decodeList(message *pb.Tensor) (*List, error) {
	if len(message.VariantVal) != 1 || message.VariantVal[0].GetTypeName() != "tensorflow::TensorList" {
		return nil, fault.Unsupported("the only variant that Skerry reads is a single tensor list")
	}
	variant := message.VariantVal[0]
	metadata, intact := variant.Metadata, true
	next := func() uint64 {
		value, size := binary.Uvarint(metadata)
		metadata, intact = metadata[max(size, 0):], intact && size > 0
		return value
	}
	unset := map[uint64]bool{}
	for count := next(); count > 0 && intact; count-- {
		unset[next()] = true
	}
	dataType, _ := pb.DataType(next()), next()
	var shape pb.Shape
	if !intact || pb.Decode(metadata, &shape) != nil {
		return nil, errBadList
	}
	element, err := TypeOf(dataType, &shape)
	if err != nil {
		return nil, err
	}
	list := &List{Element: element, Items: make([]*ir.Constant, len(unset)+len(variant.Tensors))}
	return list, list.fill(variant.Tensors, unset)
}

var errBadList = errors.New("the tensor list's metadata cannot be read")

func (l *List) fill(stored []*pb.Tensor, unset map[uint64]bool) (err error) {
	for i := range l.Items {
		if unset[uint64(i)] {
			continue
		}
		if len(stored) == 0 {
			return errBadList
		}
		if l.Items[i], err = Constant(stored[0]); err != nil {
			return err
		}
		stored = stored[1:]
	}
	return nil
}
