package stablehlo

import (
	"encoding/hex"
	"fmt"
	"io"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

var elementTypes = map[tensor.DType]string{
	tensor.Bool: "i1",
	tensor.Int8: "i8", tensor.Int16: "i16", tensor.Int32: "i32", tensor.Int64: "i64",
	tensor.Uint8: "ui8", tensor.Uint16: "ui16", tensor.Uint32: "ui32", tensor.Uint64: "ui64",
	tensor.Float16: "f16", tensor.BFloat16: "bf16", tensor.Float32: "f32", tensor.Float64: "f64",
	tensor.Complex64: "complex<f32>", tensor.Complex128: "complex<f64>",
}

// A typ is a static tensor type.
type typ struct {
	dtype tensor.DType
	shape []int
}

func (t typ) rank() int                 { return len(t.shape) }
func (t typ) count() int                { return intmath.Product(t.shape) }
func (t typ) of(dtype tensor.DType) typ { return typ{dtype, t.shape} }
func (t typ) shaped(shape ...int) typ   { return typ{t.dtype, shape} }

// resized returns t with these sizes in the place of that along an axis.
func (t typ) resized(axis int, sizes ...int) typ {
	return typ{t.dtype, slices.Concat(t.shape[:axis], sizes, t.shape[axis+1:])}
}

func (t typ) String() string {
	return "tensor<" + strings.Join(append(mapped(t.shape, strconv.Itoa), elementTypes[t.dtype]), "x") + ">"
}

// A value is a tensor of the program.
type value struct {
	name string
	typ
}

func names(values []value) string { return join(values, func(v value) string { return v.name }) }
func types(values []value) string { return join(values, value.String) }

func join[T any](items []T, text func(T) string) string {
	return strings.Join(mapped(items, text), ", ")
}

func mapped[T, U any](items []T, f func(T) U) []U {
	results := make([]U, len(items))
	for i, item := range items {
		results[i] = f(item)
	}
	return results
}

func list(ns []int) string { return "[" + join(ns, strconv.Itoa) + "]" }

func array(name string, ns []int) string {
	if len(ns) == 0 {
		return name + " = array<i64>"
	}
	return name + " = array<i64: " + join(ns, strconv.Itoa) + ">"
}

func integer(name string, n int) string { return fmt.Sprintf("%s = %d : i64", name, n) }

func paddingAttr(before, after []int) string {
	pairs := join(intmath.Series(0, len(before)), func(axis int) string { return list([]int{before[axis], after[axis]}) })
	return fmt.Sprintf("padding = dense<[%s]> : tensor<%dx2xi64>", pairs, len(before))
}

// quote returns an MLIR string, whose only escape for odd bytes is two hexadecimal digits.
func quote(text string) string {
	quoted := []byte{'"'}
	for _, c := range []byte(text) {
		if c < ' ' || c > '~' || c == '"' || c == '\\' {
			quoted = fmt.Appendf(quoted, `\%02X`, c)
		} else {
			quoted = append(quoted, c)
		}
	}
	return string(quoted) + `"`
}

// A literal is a constant that stands in the text. Its data is read only when it is printed.
type literal struct {
	value
	data *ir.Constant
}

func (l literal) print(w io.Writer) {
	fmt.Fprintf(w, `    %s = "stablehlo.constant"() {value = dense<`, l.name)
	l.data.Borrow(func(t *tensor.Tensor) {
		if text := spelled(t); text != "" || t.Len() == 0 {
			fmt.Fprint(w, text)
			return
		}
		fmt.Fprint(w, `"0x`)
		_, _ = hex.NewEncoder(w).Write(t.Bytes()) // Print's buffer keeps the first error.
		fmt.Fprint(w, `"`)
	})
	fmt.Fprintf(w, "> : %v} : () -> %[1]v\n", l.typ)
}

// spelled returns a single finite number in decimal, and "" for any other tensor.
func spelled(t *tensor.Tensor) string {
	switch dtype := t.DType(); {
	case t.Len() != 1 || dtype.IsComplex() || dtype == tensor.Uint64:
	case !dtype.IsFloat():
		return strconv.FormatInt(ops.Int64sOf(t)[0], 10)
	case math.Abs(ops.FloatsOf(t)[0]) <= math.MaxFloat64:
		return strconv.FormatFloat(ops.FloatsOf(t)[0], 'e', max(8, 2*dtype.Size()), 64)
	}
	return ""
}

// intsOf reads integers, or bools as 0 and 1.
func intsOf(t *tensor.Tensor) []int {
	if t.DType() == tensor.Bool {
		t = tensor.FromBytes(tensor.Uint8, t.Bytes(), t.Len())
	}
	return ops.IntsOf(t)
}

func repeat(n, count int) []int { return slices.Repeat([]int{n}, count) }

// with returns a copy of ns that has n at an index.
func with(ns []int, index, n int) []int {
	ns = slices.Clone(ns)
	ns[index] = n
	return ns
}

// otherAxes returns the axes of that rank that are not among some.
func otherAxes(rank int, some ...int) []int {
	return slices.DeleteFunc(intmath.Series(0, rank), func(axis int) bool { return slices.Contains(some, axis) })
}
