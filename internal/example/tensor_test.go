package example

import (
	"errors"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/tensor"
)

// The answers are those of tf.io.parse_tensor.
func TestABoolIsZeroOrOne(t *testing.T) {
	const threeBools = "\x08\x0a\x12\x04\x12\x02\x08\x03"
	if _, got, err := Tensor(threeBools+"\x5a\x04\x02\x00\x80\x02", tensor.Bool); err != nil || string(got.Bytes()) != "\x01\x00\x01" {
		t.Errorf("the list 2, 0, 256 gives %v and %v", got, err)
	}
	if _, _, err := Tensor(threeBools+"\x22\x03\x01\x02\x00", tensor.Bool); !errors.Is(err, fault.ErrInvalidInput) {
		t.Errorf("the raw byte 2 gives %v", err)
	}
}
