package ops

import (
	"bytes"
	"context"
	"errors"
	"flag"
	"fmt"
	"math"
	"math/rand/v2"
	"runtime/debug"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

var trials = flag.Int("trials", 500, "how many random calls of each op TestRulesAgree makes")

// argumentKinds has a letter for each argument of an op; see dice.argument.
var argumentKinds = map[ir.Opcode]string{
	Abs: "x", Neg: "x", Round: "x", Cast: "x", Bitcast: "x", Popcount: "x", Softmax: "x",
	Add: "xx", Sub: "xx", Mul: "xx", Div: "xx", FloorDiv: "xx", FloorMod: "xx", Pow: "xx", Maximum: "xx", ShiftLeft: "xx", Less: "xx",
	Select: "bxx", Require: "xb", ShapeOf: "x", BroadcastShape: "ll", Range: "sss",
	Reshape: "xl", ExpandDims: "xn", Squeeze: "x", Transpose: "xl", Broadcast: "xl", Tile: "xl", Reverse: "xl", Roll: "xll", ReverseSequence: "xl",
	Concat: "nxx", Split: "nxl", Slice: "xll", StridedSlice: "xlll", UpdateSlice: "xlllx", Pad: "xts",
	Gather: "xin", GatherND: "xi", Scatter: "xix", Segment: "xlns", Bincount: "inx", Diagonals: "xls", SetDiagonals: "xxl",
	ReduceSum: "xl", ReduceProd: "xl", ReduceMean: "xl", ReduceMax: "xl", CumSum: "xn", CumLogSumExp: "xn",
	ArgMax: "xn", TopK: "xnn", SearchSorted: "xx", Where: "x", Unique: "xn", MatMul: "xx", Einsum: "xx",
	Conv: "ww", ConvTranspose: "wwc", MaxUnpool: "ww", MaxPool: "w", AvgPool: "w", MaxPoolBy: "wll", MaxPoolIndex: "w", Dilate: "wx",
}

// TestRulesAgree holds an op's rules against each other, on arguments that are mostly nonsense.
// Nothing may panic, an evaluation must write all of its results, and whatever inference concludes
// from a part of the truth must be true.
func TestRulesAgree(t *testing.T) {
	for code, kinds := range argumentKinds {
		t.Run(string(code), func(t *testing.T) {
			valid := 0
			for seed := 0; seed < *trials || valid < 5 && seed < 100**trials; seed++ {
				if checkRules(t, code, kinds, newDice(seed)) {
					valid++
				}
			}
			if valid < 5 {
				t.Errorf("only %d of the calls were valid", valid)
			}
		})
	}
}

func checkRules(t *testing.T, code ir.Opcode, kinds string, d dice) (valid bool) {
	op, args := &ir.Op{Code: code, Attrs: d.attrs()}, []Datum{}
	for _, kind := range kinds {
		arg := d.argument(kind)
		op.Args, args = append(op.Args, d.partlyKnown(arg)), append(args, arg)
	}
	call := func() string { return fmt.Sprint(args, " seen as ", ir.Types(op.Args), " with ", op.Attrs) }
	defer func() {
		if cause := recover(); cause != nil {
			t.Fatalf("%s: %v\n%s", call(), cause, debug.Stack())
		}
	}()
	for range max(1, map[ir.Opcode]int{Split: 2, TopK: 2, Unique: 3}[code]) {
		op.AddResult(ir.Type{})
	}
	inferErr := Infer(op)
	results, err := Evaluate(smallMemory{}, op, args)
	if err != nil {
		if inferErr == nil && cannotFail(op) && !errors.Is(err, fault.ErrLimit) {
			t.Fatalf("%s: it is total and inference passes it, but: %v", call(), err)
		}
		return false
	}
	if inferErr != nil {
		t.Fatalf("%s: it runs, but inference says: %v", call(), inferErr)
	}
	overJunk, _ := Evaluate(smallMemory{junk: 1}, op, args)
	for i, result := range op.Results {
		got := results[i].(*tensor.Tensor)
		if !bytes.Equal(got.Bytes(), overJunk[i].(*tensor.Tensor).Bytes()) {
			t.Fatalf("%s: result %d depends on what its memory held", call(), i)
		}
		if !result.Type.Admits(got) || !holds(result.Type.Dims, got.Shape()) || result.Elements != nil && !holds(result.Elements, IntsOf(got)) {
			t.Fatalf("%s: result %d is %v, but was inferred as %v holding %v", call(), i, got, result.Type, result.Elements)
		}
	}
	return true
}

// cannotFail reports whether op is total, and inference has seen all that decides its results' shapes.
func cannotFail(op *ir.Op) bool {
	def := Lookup(op.Code)
	for i, arg := range op.Args {
		if !arg.Type.IsStatic() || slices.Contains(def.ShapeArgs, i) && arg.Constant == nil {
			return false
		}
	}
	return def.Total
}

// holds reports whether dims describe the numbers. A symbol's name gives its value, as s3 does.
// Inference takes it that a product with a symbol does not wrap around.
func holds(dims []ir.Dim, numbers []int) bool {
	for i, d := range dims {
		product := 1
		for factor := range strings.SplitSeq(d.String(), "*") {
			n, _ := strconv.Atoi(strings.TrimPrefix(factor, "s"))
			product *= n
		}
		if d != ir.Unknown && product != numbers[i] && (d.IsConstant() || int(int32(product)) != numbers[i]) {
			return false
		}
	}
	return true
}

// smallMemory refuses large tensors, and fills the others with a byte.
type smallMemory struct {
	Runtime
	junk byte
}

func (smallMemory) Budget() Budget           { return nil }
func (smallMemory) Context() context.Context { return context.Background() }

func (m smallMemory) Allocate(dtype tensor.DType, shape ...int) (*tensor.Tensor, error) {
	if count, ok := ir.Product(ir.Sizes(shape...)).Int(); !ok || count > 1<<12 {
		return nil, fault.Limit("too large")
	}
	t := tensor.Zeros(dtype, shape...)
	fill(t.Bytes(), m.junk)
	return t, t.Err()
}

// dice make arguments that share a dtype, and often a shape or a length, so that some calls are valid.
type dice struct {
	*rand.Rand
	dtype  tensor.DType
	shape  []int
	length int
}

func newDice(seed int) dice {
	d := dice{Rand: rand.New(rand.NewPCG(uint64(seed), 0))}
	d.dtype = oneOf(d, tensor.Float32, tensor.Float32, tensor.Int32, tensor.Int64, tensor.Bool+tensor.DType(d.IntN(int(tensor.String))))
	d.shape = d.sizes(d.IntN(4))
	d.length = oneOf(d, len(d.shape), len(d.shape), 1, d.IntN(4))
	return d
}

func oneOf[T any](d dice, choices ...T) T { return choices[d.IntN(len(choices))] }

func (d dice) sizes(rank int) []int {
	shape := make([]int, rank)
	mapInto(shape, shape, func(int) int { return oneOf(d, 0, 1, 1, 1, 2, 2, 2, 3, 4) })
	return shape
}

func (d dice) filled(dtype tensor.DType, shape ...int) *tensor.Tensor {
	t := tensor.Zeros(dtype, shape...)
	ints := make([]int, t.Len())
	for i := range ints {
		if ints[i] = oneOf(d, -2, -1, -1, 0, 0, 0, 1, 1, 1, 1, 2, 2, 3); d.IntN(25) == 0 {
			ints[i] = oneOf(d, math.MinInt, math.MaxInt, math.MaxInt/2+1, math.MinInt32, math.MaxInt32)
		}
	}
	setInts(t, ints)
	return t
}

func (d dice) argument(kind rune) *tensor.Tensor {
	shape := oneOf(d, d.shape, d.shape, d.sizes(d.IntN(4)))
	switch oneOf(d, append(slices.Repeat([]rune{kind}, 30), 'x', 'l')...) {
	case 'x':
		return d.filled(d.dtype, shape...)
	case 'w': // An image or a filter with one spatial axis.
		return d.filled(d.dtype, d.sizes(3)...)
	case 's':
		return d.filled(d.dtype)
	case 'b':
		return d.filled(tensor.Bool, shape...)
	case 'i':
		return d.filled(tensor.Int64, shape...)
	case 'n':
		return d.filled(tensor.Int64)
	case 'c': // The shape of an image.
		return intTensor(ir.Static(tensor.Int32, 3), d.sizes(3))
	case 't':
		return d.filled(tensor.Int64, d.length, 2)
	}
	return d.filled(tensor.Int64, d.length)
}

func (d dice) attrs() ir.Attrs {
	attrs := ir.Attrs{
		"dtype": oneOf(d, tensor.Int32, tensor.Int64, d.dtype), "count": 2, "axes": d.sizes(d.IntN(2)),
		"batch_dims": oneOf(d, 0, 0, 1, -1), "batch_dim": d.IntN(2), "seq_dim": d.IntN(3),
		"mode": oneOf(d, "constant", "reflect", "symmetric"), "align": oneOf(d, "", "RIGHT_LEFT", "LEFT_RIGHT"),
		"combine": oneOf(d, "update", "add", "div", "max", "mean"), "equation": oneOf(d, "...i,...i->...", "ij,jk->ik", "ii,...->i...i"),
		"padding": oneOf(d, "valid", "same", "explicit"), "pads": d.sizes(2), "window": d.sizes(1), "strides": d.sizes(1), "dilations": d.sizes(1),
	}
	for name := range strings.FieldsSeq("keep_dims transpose_a transpose_b exclusive reverse smallest right skip_bad binary_output with_batch") {
		attrs[name] = d.IntN(2) == 0
	}
	for name := range strings.FieldsSeq("begin_mask end_mask ellipsis_mask new_axis_mask shrink_axis_mask") {
		attrs[name] = oneOf(d, 0, 0, d.IntN(8))
	}
	return attrs
}

// partlyKnown returns a value for t, of which inference knows anything from all to just the dtype.
func (d dice) partlyKnown(t *tensor.Tensor) *ir.Value {
	blur := func(numbers []int) []ir.Dim {
		dims := ir.Sizes(numbers...)
		for i, n := range numbers {
			if dims[i] = oneOf(d, dims[i], dims[i], ir.Unknown); 0 <= n && n < 9 && d.IntN(3) == 0 {
				dims[i] = ir.Symbol("s" + strconv.Itoa(n))
			}
		}
		return dims
	}
	v := &ir.Value{Type: ir.TypeOf(t)}
	switch d.IntN(6) {
	case 0:
		v.Type = ir.Unranked(t.DType())
	case 1, 2:
		v.Type.Dims = blur(t.Shape())
	case 3:
		if followable(v.Type) {
			v.Elements = blur(IntsOf(t))
		}
	default:
		v.Constant = ir.NewConstant(t)
	}
	return v
}
