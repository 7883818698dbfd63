package ops

import (
	"cmp"
	"math"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// More elementwise ops whose two arguments broadcast.
const (
	FloorDiv    ir.Opcode = "floor_div" // Of integers; floats are divided and then floored.
	FloorMod    ir.Opcode = "floor_mod" // The result has the divisor's sign.
	Remainder   ir.Opcode = "remainder" // The result has the dividend's sign.
	Atan2       ir.Opcode = "atan2"
	Xor         ir.Opcode = "xor"
	ShiftLeft   ir.Opcode = "shift_left" // The distance is clamped to less than the dtype's width.
	ShiftRight  ir.Opcode = "shift_right"
	MakeComplex ir.Opcode = "complex" // (real, imaginary)
)

func binaryDefs() []Def {
	return onTensors(
		symbolic(ir.Dim.Add, binary(Add, sameDType, kernels{
			signed: zip(add[int64]), unsigned: zip(add[uint64]), floats: zip(add[float64]), complexes: zip(add[complex128]),
			strings: addStrings,
		})).withElementwiseGrad(passGrad),
		symbolic(minus, arithmetic(Sub, sub[int64], sub[uint64], sub[float64], sub[complex128])).withElementwiseGrad(subGrad),
		symbolic(ir.Dim.Mul, arithmetic(Mul, mul[int64], mul[uint64], mul[float64], mul[complex128])).withElementwiseGrad(mulGrad),
		symbolic(ir.Dim.Div, dividing(arithmetic(Div, div[int64], div[uint64], div[float64], div[complex128]))).withElementwiseGrad(divGrad),
		symbolic(ir.Dim.Div, dividing(binary(FloorDiv, sameDType, kernels{signed: zip(floorDivInt), unsigned: zip(div[uint64])}))).noGrad(discrete),
		dividing(realBinary(FloorMod, floorModInt, rem[uint64], floorModFloat)).withElementwiseGrad(remainderGrad),
		dividing(realBinary(Remainder, rem[int64], rem[uint64], math.Mod)).withElementwiseGrad(remainderGrad),
		guarded(noNegativePower, arithmetic(Pow, power[int64], power[uint64], math.Pow, complexPow)).withElementwiseGrad(powGrad),
		symbolic(ifSame, realBinary(Maximum, greatest[int64], greatest[uint64], greatest[float64])).withElementwiseGrad(choiceGrad(GreaterEqual)),
		symbolic(ifSame, realBinary(Minimum, least[int64], least[uint64], least[float64])).withElementwiseGrad(choiceGrad(LessEqual)),
		binary(Atan2, sameDType, kernels{floats: zip(math.Atan2)}).withElementwiseGrad(atan2Grad),
		binary(MakeComplex, complexOf, kernels{floats: zip(func(x, y float64) complex128 { return complex(x, y) })}).withElementwiseGrad(complexGrad),

		bitwise(And, func(x, y uint64) uint64 { return x & y }),
		bitwise(Or, func(x, y uint64) uint64 { return x | y }),
		bitwise(Xor, func(x, y uint64) uint64 { return x ^ y }),
		binary(ShiftLeft, sameDType, kernels{signed: shifting(shiftLeft[int64]), unsigned: shifting(shiftLeft[uint64])}).noGrad(discrete),
		binary(ShiftRight, sameDType, kernels{signed: shifting(shiftRight[int64]), unsigned: shifting(shiftRight[uint64])}).noGrad(discrete),
	)
}

// elementwiseRule is the type rule of an op whose arguments have one dtype and broadcast.
func elementwiseRule(takes class, result dtypeRule) typeRule {
	return func(op *ir.Op) ([]ir.Type, error) {
		x := op.Args[0]
		t, err := broadcastType(result(x.Type.DType), op.Args)
		return []ir.Type{t}, cmp.Or(wantClass("the input", x, takes), wantSameDType(op.Args...), err)
	}
}

func binary(code ir.Opcode, result dtypeRule, k kernels) Def {
	def := unary(code, result, k)
	def.Args = 2
	return def
}

type operator[W any] = func(x, y W) W

func arithmetic(code ir.Opcode, i operator[int64], u operator[uint64], f operator[float64], c operator[complex128]) Def {
	return binary(code, sameDType, kernels{signed: zip(i), unsigned: zip(u), floats: zip(f), complexes: zip(c)})
}

func realBinary(code ir.Opcode, i operator[int64], u operator[uint64], f operator[float64]) Def {
	return binary(code, sameDType, kernels{signed: zip(i), unsigned: zip(u), floats: zip(f)})
}

func bitwise(code ir.Opcode, f operator[uint64]) Def {
	return binary(code, sameDType, kernels{bools: zip(f), signed: zip(f), unsigned: zip(f)}).noGrad(discrete)
}

// symbolic lets def follow sizes that are symbols.
func symbolic(f operator[ir.Dim], def Def) Def {
	def.Follow = followPairs(f)
	return def
}

func ifSame(x, y ir.Dim) ir.Dim {
	if x.Same(y) {
		return x
	}
	return ir.Unknown
}

// guarded makes def check each element of an integer second argument before it is evaluated.
func guarded(check func(y int64, dtype tensor.DType) error, def Def) Def {
	eval := def.Eval
	def.Total = false
	def.Eval = func(c *Call) error {
		if ys := c.In(1); ys.DType().IsInteger() && c.Out(0).Len() > 0 {
			var y [1]int64
			for i := range ys.Len() {
				load(y[:], ys, i)
				if err := check(y[0], ys.DType()); err != nil {
					return err
				}
			}
		}
		return eval(c)
	}
	return def
}

var errDivisionByZero = fault.Invalid("an integer is divided by zero")

func dividing(def Def) Def {
	return guarded(func(y int64, _ tensor.DType) error {
		if y == 0 {
			return errDivisionByZero
		}
		return nil
	}, def)
}

func noNegativePower(y int64, dtype tensor.DType) error {
	if y < 0 && signedClass.has(dtype) {
		return fault.Invalid("an integer is raised to the negative power %d; cast it to a float first", y)
	}
	return nil
}

func complexOf(part tensor.DType) tensor.DType {
	if part == tensor.Float64 {
		return tensor.Complex128
	}
	return tensor.Complex64
}

// addStrings reserves the text of the results first: broadcasting repeats each argument's evenly.
func addStrings(c *Call) error {
	for arg := range c.Args {
		if err := c.reserveText(arg, float64(c.Out(0).Len()/max(c.In(arg).Len(), 1))); err != nil {
			return err
		}
	}
	return zip(add[string])(c)
}

func add[W wideNumber | string](x, y W) W { return x + y }
func sub[W wideNumber](x, y W) W          { return x - y }
func mul[W wideNumber](x, y W) W          { return x * y }
func div[W wideNumber](x, y W) W          { return x / y }
func rem[W wideInteger](x, y W) W         { return x % y }
func greatest[W wideReal](x, y W) W       { return max(x, y) }
func least[W wideReal](x, y W) W          { return min(x, y) }

func floorDivInt(x, y int64) int64 {
	if x%y != 0 && (x < 0) != (y < 0) {
		return x/y - 1
	}
	return x / y
}

func floorModInt(x, y int64) int64       { return withSignOf(y, x%y) }
func floorModFloat(x, y float64) float64 { return withSignOf(y, math.Mod(x, y)) }

func withSignOf[W int64 | float64](divisor, remainder W) W {
	if remainder != 0 && (remainder < 0) != (divisor < 0) {
		return remainder + divisor
	}
	return remainder
}

func power[W wideInteger](x, y W) W {
	result := W(1)
	for ; y > 0; x, y = x*x, y>>1 {
		if y&1 != 0 {
			result *= x
		}
	}
	return result
}

func shiftLeft[W wideInteger](x, distance W) W  { return x << distance }
func shiftRight[W wideInteger](x, distance W) W { return x >> distance }

func shifting[W wideInteger](shift operator[W]) func(*Call) error {
	bySize := map[int]func(*Call) error{}
	for _, size := range []int{1, 2, 4, 8} {
		bySize[size] = zip(func(x, distance W) W { return shift(x, min(max(distance, 0), W(8*size-1))) })
	}
	return func(c *Call) error { return bySize[c.In(0).DType().Size()](c) }
}
