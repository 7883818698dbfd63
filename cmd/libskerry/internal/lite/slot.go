package lite

import (
	"fmt"
	"math"
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/cmd/libskerry/internal/abi"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// A slot is a tensor that C sees. Programs write to the struct, so that has the last word on the shape and the data.
type slot struct {
	*abi.Tensor
	*declaration
	store
	dtype tensor.DType
	asked []int          // By the last resize.
	view  *tensor.Tensor // Of C's memory, as it last was.
}

func newSlot(in *Interpreter, pool *abi.Pool, d *declaration) *slot {
	s := &slot{declaration: d, store: store{heap: in.heap, budget: in.model.budget}, dtype: d.typ.DType, asked: d.shape}
	s.Tensor = abi.Keep(pool, abi.Tensor{
		Type: abi.TypeOf(d.typ), Name: pool.Text(d.name), Reporter: in.reporter, BufferHandle: abi.NoBufferHandle,
		IsVariable: d.resource != "", DimsSignature: abi.NewArray[int32](in.heap, d.signature),
	})
	s.SetDims(s.heap, d.shape)
	if size, err := s.sizeFor(d.shape); err == nil { // Otherwise allocating will say why.
		s.Bytes = uintptr(size)
	}
	if d.typ.Quant != nil {
		s.SetQuantization(s.heap, d.typ.Quant)
	}
	return s
}

func (s *slot) becomePort() {
	if s.Storage = abi.Arena; s.dtype == tensor.String {
		s.Storage = abi.Dynamic
	}
	if s.contents != nil && s.contents.Type.IsStatic() {
		s.asked = s.contents.Type.Shape()
		_ = s.reshape(s.asked) // The default has it, so a tensor can.
	}
}

// sizeFor returns the bytes of s's numbers, if it had that shape.
func (s *slot) sizeFor(shape []int) (int, error) {
	count, err := limits.Count(max(s.dtype.Size(), 1), shape)
	if err != nil {
		return 0, fmt.Errorf("tensor %q: %w", s.name, err)
	}
	if slices.ContainsFunc(shape, func(size int) bool { return size > math.MaxInt32 }) {
		return 0, fault.Limit("tensor %q has the shape %v, but a size in the C API must be under 2^31", s.name, shape)
	}
	return count * s.dtype.Size(), nil
}

// reshape leaves s without data, unless that is the program's.
func (s *slot) reshape(shape []int) error {
	size, err := s.sizeFor(shape)
	if err != nil {
		return err
	}
	if s.Storage != abi.Lent {
		s.dropData()
	}
	s.SetDims(s.heap, shape)
	s.Bytes = uintptr(size)
	return nil
}

func (s *slot) dropData() {
	s.view = nil
	s.DropData(s.heap)
}

// inputShape returns the shape to run on. LiteRT's helpers make a vector of any strings that they
// write, which then keep the shape that was asked for if they fill it.
func (s *slot) inputShape() []int {
	shape := abi.Convert[int](s.Dims.Values())
	if count, _ := limits.Product(s.asked...); s.dtype == tensor.String && len(shape) == 1 && shape[0] == count {
		return s.asked
	}
	return shape
}

func (s *slot) placeInput() error {
	switch shape := s.inputShape(); {
	case s.Data == nil && s.contents != nil && slices.Equal(shape, s.contents.Type.Shape()):
		return s.assign(s.contents.Tensor())
	case s.dtype == tensor.String:
		return nil
	}
	return s.place(int(s.Bytes))
}

// placeOutput gives s its memory if t says how much, and otherwise makes it wait for each run's result.
func (s *slot) placeOutput(t ir.Type) error {
	s.dtype, s.Type = t.DType, abi.TypeOf(t) // A graph need not state it.

	shape := s.shape // Programs size their buffers by the file's, even if it depends on data.
	if !admits(t, shape) {
		shape = t.Sizes(1)
	}
	if err := s.reshape(shape); err != nil {
		return err
	}
	isDynamic := !t.IsStatic() || s.dtype == tensor.String
	if s.Storage != abi.Lent {
		if s.Storage = abi.Arena; isDynamic {
			s.Storage = abi.Dynamic
		}
	}
	if isDynamic {
		return nil
	}
	return s.place(int(s.Bytes))
}

// place makes room for size bytes. The data moves only if it has to.
func (s *slot) place(size int) (err error) {
	switch {
	case s.Storage == abi.Dynamic && (s.Data == nil || size > int(s.Bytes)):
		s.dropData()
		s.Data, err = abi.Allocate(s.heap, size)
	case s.Storage != abi.Dynamic && s.Storage != abi.Lent:
		s.Data, err = s.atLeast(size)
	}
	if err != nil {
		return fmt.Errorf("tensor %q: %w", s.name, err)
	}
	s.Bytes = uintptr(size)
	return s.checkLoan()
}

func (s *slot) borrow(memory []byte) error {
	start := unsafe.Pointer(unsafe.SliceData(memory))
	if size := s.dtype.Size(); size == 0 || uintptr(start)%uintptr(size) != 0 {
		return fault.Invalid("tensor %q holds %v, so it cannot lie at %p: it needs numbers, aligned to their size", s.name, s.dtype, start)
	}
	s.dropData()
	s.release()
	s.Storage, s.Data, s.room = abi.Lent, start, memory
	return nil
}

func (s *slot) checkLoan() error {
	if s.Storage == abi.Lent && int(s.Bytes) > len(s.room) {
		return fault.Invalid("tensor %q needs %d bytes, but its custom allocation has %d", s.name, s.Bytes, len(s.room))
	}
	return nil
}

// value returns what s holds. Numbers stay in place.
func (s *slot) value() (*tensor.Tensor, error) {
	if s.Data == nil {
		return nil, fault.Invalid("input %q has no data: write its strings, as with TfLiteOpaqueTensorWriteStrings, before Invoke", s.name)
	}
	if err := s.checkLoan(); err != nil {
		return nil, err
	}
	if s.dtype == tensor.String {
		return s.strings()
	}
	if s.view == nil || !s.HasDims(s.view.Shape()) || !sameMemory(s.view.Bytes(), s.Contents()) {
		s.view = tensor.FromBytes(s.dtype, s.Contents(), s.inputShape()...)
	}
	if err := s.view.Err(); err != nil {
		s.view = nil
		return nil, fmt.Errorf("tensor %q: %w", s.name, err)
	}
	return s.view, nil
}

func sameMemory(a, b []byte) bool {
	return len(a) == len(b) && unsafe.SliceData(a) == unsafe.SliceData(b)
}

func (s *slot) strings() (*tensor.Tensor, error) {
	texts, err := schema.UnpackStrings(s.Contents())
	if err != nil {
		return nil, fault.Invalid("input %q does not hold a count, offsets and then text: %w", s.name, err)
	}
	t := tensor.Of(texts).Reshape(s.inputShape()...)
	if err := t.Err(); err != nil {
		return nil, fmt.Errorf("input %q: %w", s.name, err)
	}
	return t, nil
}

// destination returns s's memory for a run to write into, or nil if it has none that would serve.
func (s *slot) destination() *tensor.Tensor {
	if s.Data == nil || s.dtype == tensor.String {
		return nil
	}
	view, _ := s.value() // Assigning the result will report it.
	return view
}

// assign makes s hold value, unless that is s's own memory.
func (s *slot) assign(value *tensor.Tensor) error {
	if value == s.view {
		return nil
	}
	if _, err := s.sizeFor(value.Shape()); err != nil {
		return err
	}
	data := value.Bytes()
	if value.DType() == tensor.String {
		texts, _ := tensor.Values[string](value)
		if data = schema.PackStrings(texts); len(data) > math.MaxInt32 {
			return fault.Limit("tensor %q has more than the 2 GiB of text that the C API allows in one", s.name)
		}
	}
	if err := s.place(len(data)); err != nil {
		return err
	}
	s.SetDims(s.heap, value.Shape())
	copy(s.Contents(), data)
	return nil
}

func (s *slot) free() {
	s.view = nil
	s.Free(s.heap)
	s.release()
}
