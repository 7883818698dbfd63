package diff

import (
	"cmp"
	"encoding/json"
	"fmt"
	"math"
	"slices"
	"strconv"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/tensor"
)

// A Difference is how far a tensor of B is from one of A.
type Difference struct {
	A       *Named   `json:"a"` // Nil if only B has it.
	B       *Named   `json:"b"`
	Agrees  bool     `json:"agrees"`
	Error   Ratio    `json:"error"`
	Problem string   `json:"problem,omitempty"` // Why the error is infinite.
	Unequal int      `json:"unequal_elements"`
	Worst   *Element `json:"worst,omitempty"`

	elements, sharedNaNs int
}

// Outcome sums d up for people.
func (d Difference) Outcome() string {
	outcome := cmp.Or(d.Problem, fmt.Sprintf("error %.3g", d.Error))
	switch {
	case d.Agrees && d.Unequal == 0:
		return "equal"
	case d.Agrees:
		return outcome + ", agrees"
	case d.Worst != nil:
		return fmt.Sprintf("%s, %d unequal, at %v %s / %s", outcome, d.Unequal, d.Worst.Index, d.Worst.A, d.Worst.B)
	}
	return outcome
}

// Named says which tensor is meant.
type Named struct {
	Name string `json:"name"`
	Type string `json:"type"`
}

// An Element is one place in two tensors, with the values that they have there.
type Element struct {
	Index []int  `json:"index"`
	A     string `json:"a"`
	B     string `json:"b"`
}

// A Ratio is a relative error: of the L2 norm for real numbers, and otherwise the share of elements that differ.
type Ratio float64

// MarshalJSON writes null for infinity, which JSON lacks.
func (r Ratio) MarshalJSON() ([]byte, error) {
	if !isFinite(float64(r)) {
		return []byte("null"), nil
	}
	return json.Marshal(float64(r))
}

// An operand is one side's tensor as it is stored. The zero operand is one that the side lacks.
type operand struct {
	name   string
	tensor *tensor.Tensor
	stated ir.Type
}

func (o operand) named() *Named {
	if o.tensor == nil {
		return nil
	}
	return &Named{o.name, ir.TypeOf(o.tensor).String()}
}

func measure(operands [2]operand, tolerance float64) (d Difference, err error) {
	d = Difference{A: operands[a].named(), B: operands[b].named()}
	var values [2]*tensor.Tensor
	for side, o := range operands {
		if o.tensor == nil {
			return d.failed("only " + labels[1-side] + " has it"), nil
		}
		if values[side], err = portdata.FromPort(o.tensor, meaningOf(o.stated, operands[1-side].stated)); err != nil {
			return d, err
		}
	}
	x, y := values[a].DType(), values[b].DType()
	switch {
	case (x == tensor.String) != (y == tensor.String) || x.IsComplex() != y.IsComplex():
		return d.failed("the dtypes differ"), nil
	case !slices.Equal(values[a].Shape(), values[b].Shape()):
		return d.failed("the shapes differ"), nil
	case x == tensor.String:
		err = countUnequal(&d, values, func(_ int, text string) string { return fmt.Sprintf("%.40q", text) })
	case x.IsFloat() || y.IsFloat() || x.IsComplex():
		d.compareReals(values)
	default:
		err = d.compareIntegers(values)
	}
	d.Agrees, d.elements = float64(d.Error) <= tolerance, values[a].Len()
	return d, err
}

func (d Difference) failed(problem string) Difference {
	d.Error, d.Problem = Ratio(math.Inf(1)), problem
	return d
}

// compareIntegers only counts. An integer may be a class or a hash, which is no nearer for being one off.
func (d *Difference) compareIntegers(values [2]*tensor.Tensor) (err error) {
	var widened [2]*tensor.Tensor
	for side, t := range values {
		if widened[side], err = portdata.Cast(t, tensor.Int64); err != nil {
			return err
		}
	}
	return countUnequal(d, widened, func(side int, n int64) string {
		switch values[side].DType() {
		case tensor.Bool:
			return strconv.FormatBool(n != 0)
		case tensor.Uint64:
			return strconv.FormatUint(uint64(n), 10)
		}
		return strconv.FormatInt(n, 10)
	})
}

func countUnequal[T int64 | string](d *Difference, values [2]*tensor.Tensor, spell func(side int, element T) string) (err error) {
	var elements [2][]T
	for side, t := range values {
		if elements[side], err = tensor.Values[T](t); err != nil {
			return err
		}
	}
	for i, x := range elements[a] {
		if y := elements[b][i]; x != y {
			if d.Unequal++; d.Worst == nil {
				d.Worst = &Element{indexOf(i, values[a].Shape()), spell(a, x), spell(b, y)}
			}
		}
	}
	d.Error = Ratio(d.Unequal) / Ratio(max(len(elements[a]), 1))
	return nil
}

// chunk is how many elements are widened to float64 at once.
const chunk = 1 << 14

func (d *Difference) compareReals(values [2]*tensor.Tensor) {
	var (
		deviation Deviation
		largest   float64
	)
	for start := 0; start < values[a].Len(); start += chunk {
		count := min(chunk, values[a].Len()-start)
		xs, ys := realsOf(part(values[a], start, count)), realsOf(part(values[b], start, count))
		deviation.addNumbers(xs, ys)
		width := len(xs) / count // A complex element is two reals.
		for i := range count {
			ofA, ofB := xs[i*width:][:width], ys[i*width:][:width]
			if slices.EqualFunc(ofA, ofB, isSame) {
				if slices.ContainsFunc(ofA, math.IsNaN) {
					d.sharedNaNs++
				}
				continue
			}
			d.Unequal++
			for k, x := range ofA {
				if y, gap := ofB[k], d.gapBetween(x, ofB[k]); gap > largest {
					largest, d.Worst = gap, &Element{indexOf(start+i, values[a].Shape()), spellApart(x, y), spellApart(y, x)}
				}
			}
		}
	}
	if d.Error = Ratio(deviation.Relative()); d.Problem == "" && !isFinite(float64(d.Error)) {
		*d = d.failed("the error overflows")
	}
}

// gapBetween is infinite, and a problem of d's, for a NaN or an infinity that only one of the two is.
func (d *Difference) gapBetween(x, y float64) float64 {
	switch {
	case isSame(x, y):
		return 0
	case isFinite(x) && isFinite(y):
		return math.Abs(x - y)
	}
	d.Problem = "NaN or infinity is in different places"
	return math.Inf(1)
}

// spellApart writes x with a float32's digits, or as many more as tell it from another number.
func spellApart(x, other float64) (text string) {
	const ofFloat32, ofFloat64 = 7, 17
	for digits := ofFloat32; digits <= ofFloat64; digits++ {
		if text = fmt.Sprintf("%.*g", digits, x); text != fmt.Sprintf("%.*g", digits, other) {
			break
		}
	}
	return text
}

func part(t *tensor.Tensor, start, count int) *tensor.Tensor {
	size := t.DType().Size()
	return tensor.FromBytes(t.DType(), t.Bytes()[start*size:][:count*size], count)
}

// indexOf returns the index along each axis of the element at a flat position.
func indexOf(position int, shape []int) []int {
	index := make([]int, len(shape))
	for axis, size := range slices.Backward(shape) {
		index[axis], position = position%size, position/size
	}
	return index
}
