package ops

import (
	"context"
	"errors"
	"runtime"
	"testing"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// meter is a runtime that adds up all that an evaluation asks for.
type meter struct {
	Runtime
	ctx   context.Context
	bytes int64
}

func (m *meter) Context() context.Context { return m.ctx }
func (m *meter) Budget() Budget           { return m }
func (m *meter) Release(int64)            {}

func (m *meter) Reserve(bytes int64) error {
	m.bytes += bytes
	return nil
}

func (m *meter) Allocate(dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	m.bytes += int64(intmath.Product(shape) * ir.Static(dtype).ElementSize())
	return tensor.Zeros(dtype, shape...), nil
}

// A sizable is an op on large arguments. Those that are no constants hold different numbers, or words.
type sizable struct {
	op        string // In text IR.
	stoppable bool   // Its evaluation looks at the context.
}

var sizables = []sizable{
	{"%y = exp %matrix", true},
	{"%y = add %matrix, %matrix", true},
	{"%y = transpose %matrix, %swap", false},
	{"%y = reduce_sum %image, %three", true},
	{"%y = softmax %vector", true},
	{"%y = cumulative_sum %matrix, %zero", true},
	{"%y = matmul %matrix, %matrix {transpose_a = true, transpose_b = true}", true},
	{`%y = einsum %matrix, %matrix {equation = "ij,ij->ij"}`, false},
	{"%y = arg_max %matrix, %zero {dtype = int32}", true},
	{"%y, %p = top_k %vector, %count, %zero {dtype = int32}", true},
	{"%y, %p, %c = unique %vector, %zero {dtype = int32}", true},
	{"%y = where %vector", false},
	{"%y = range %zero, %count, %one", false},
	{"%y = rfft %vector, %odd {rank = 1}", true},
	{"%y = cholesky %matrix", true},
	{`%y = avg_pool %image {window = [256, 256], strides = [256, 256], padding = "valid"}`, true},
	{`%y = resize %image, %line {method = "bicubic"}`, true},
	{`%y = string_map %words {function = "encode_base64"}`, true},
	{"%y = add %words, %words", true},
	{"%i, %y, %s = string_split %words, %empty", false},
	{`%s, %y, %o = unicode_decode %words {encoding = "UTF-8", errors = "replace"}`, false},
	{`%y = as_string %vector {notation = "f", precision = -1}`, false},
}

func (s sizable) parse(t *testing.T) (op *ir.Op, args []Datum) {
	m, err := Parse(`skerry.ir 1
	func @main(%vector: float32[65536], %matrix: float32[256,256], %image: float32[1,256,256,1], %words: string[65536]) {
	  %zero = const int32[](0)
	  %one = const int32[](1)
	  %three = const int32[](3)
	  %count = const int32[](65536)
	  %odd = const int32[1](32771)
	  %swap = const int32[2](1, 0)
	  %line = const int32[2](1, 65536)
	  %empty = const string[]("")
	  ` + s.op + "\nreturn\n}")
	if err != nil {
		t.Fatal(err)
	}
	op = lastOf(m.Entry().Body.Ops)
	for _, arg := range op.Args {
		x := tensor.Zeros(arg.Type.DType, arg.Type.Shape()...)
		switch {
		case arg.Constant != nil:
			x = arg.Constant.Tensor()
		case x.DType() == tensor.String:
			fill(valuesOf[string](x), "ab")
		default:
			setInts(x, intmath.Series(1, x.Len()))
		}
		args = append(args, x)
	}
	return op, args
}

// TestEvaluationsReserveWhatTheyAllocate counts all that was ever allocated, which is more than is ever live.
func TestEvaluationsReserveWhatTheyAllocate(t *testing.T) {
	for _, s := range sizables {
		op, args := s.parse(t)
		var before, after runtime.MemStats
		m := &meter{ctx: t.Context()}
		runtime.ReadMemStats(&before)
		_, err := Evaluate(m, op, args)
		runtime.ReadMemStats(&after)
		if allocated := int64(after.TotalAlloc - before.TotalAlloc); err != nil || allocated > m.bytes+2*smallScratch {
			t.Errorf("%s allocates %d bytes and reserves %d, with the error %v", s.op, allocated, m.bytes, err)
		}
	}
}

func TestLongEvaluationsEndWithTheirContext(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	for _, s := range sizables {
		if op, args := s.parse(t); s.stoppable {
			if _, err := Evaluate(&meter{ctx: ctx}, op, args); !errors.Is(err, context.Canceled) {
				t.Errorf("%s gives %v", s.op, err)
			}
		}
	}
}
