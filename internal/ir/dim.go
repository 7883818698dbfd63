package ir

import (
	"math/bits"
	"slices"
	"strconv"
	"strings"
)

// A Dim is a size, or an element of a small integer tensor: a constant times a product of symbols.
// Dims compare with ==, but two Unknown dims need not be the same size; see Same.
type Dim struct {
	factor  int
	symbols string // As text IR spells them, sorted and joined by "*".
}

// Unknown is a size that nothing is known about.
var Unknown = Dim{1, "?"}

// Size returns the constant n.
func Size(n int) Dim { return Dim{factor: n} }

// Sizes returns a constant Dim for each n.
func Sizes(ns ...int) []Dim {
	dims := make([]Dim, len(ns))
	for i, n := range ns {
		dims[i] = Size(n)
	}
	return dims
}

// Symbol returns a size that is fixed for one run and the same wherever the name appears.
func Symbol(name string) Dim { return Dim{1, strings.ReplaceAll(spell(name), "*", `\x2a`)} }

// Int returns d's value if it is a constant.
func (d Dim) Int() (int, bool) { return d.factor, d.symbols == "" }

// Is reports whether d is the constant n.
func (d Dim) Is(n int) bool { return d.factor == n && d.symbols == "" }

// IsConstant reports whether d has no symbols and is not Unknown.
func (d Dim) IsConstant() bool { return d.symbols == "" }

// Same reports whether d and e are equal in every run.
func (d Dim) Same(e Dim) bool { return d == e && d != Unknown }

// Merge returns the better known of two dims that must be equal, and false if they cannot be.
func (d Dim) Merge(e Dim) (Dim, bool) {
	switch {
	case d.IsConstant() && e.IsConstant():
		return d, d == e
	case e.IsConstant() || d == Unknown:
		return e, true
	}
	return d, true
}

// The product that makes one size is bounded, in its factors and in their text. Each squaring would double it.
const maxFactors, maxProductText = 64, 4096

// Mul returns d times e, which is Unknown if that overflows or grows too long.
func (d Dim) Mul(e Dim) Dim {
	factor := d.factor * e.factor
	switch {
	case d.symbols == "" && e.symbols == "" && uint(d.factor|e.factor) < 1<<(bits.UintSize/2-1): // It spares a division.
		return Size(factor)
	case d.Is(0) || e.Is(0):
		return Size(0)
	case d == Unknown || e == Unknown || factor/e.factor != d.factor:
		return Unknown
	case d.IsConstant() || e.IsConstant():
		return Dim{factor, d.symbols + e.symbols}
	case len(d.symbols)+len(e.symbols) > maxProductText:
		return Unknown
	}
	symbols := append(d.split(), e.split()...)
	if len(symbols) >= maxFactors {
		return Unknown
	}
	slices.Sort(symbols)
	return Dim{factor, strings.Join(symbols, "*")}
}

// Div returns d over e where that is exact, and otherwise Unknown.
func (d Dim) Div(e Dim) Dim {
	if d == Unknown || e == Unknown || e.factor == 0 || d.factor%e.factor != 0 {
		return Unknown
	}
	symbols := d.split()
	for _, symbol := range e.split() {
		i := slices.Index(symbols, symbol)
		if i < 0 {
			return Unknown
		}
		symbols = slices.Delete(symbols, i, i+1)
	}
	return Dim{d.factor / e.factor, strings.Join(symbols, "*")}
}

// Add returns d plus e where a Dim can express that, and otherwise Unknown.
func (d Dim) Add(e Dim) Dim {
	sum := d.factor + e.factor
	switch {
	case d.Is(0):
		return e
	case e.Is(0):
		return d
	case d == Unknown || d.symbols != e.symbols || (sum > d.factor) != (e.factor > 0):
		return Unknown
	case sum == 0:
		return Size(0)
	}
	return Dim{sum, d.symbols}
}

// Product multiplies dims together.
func Product(dims []Dim) Dim {
	product := Size(1)
	for _, d := range dims {
		product = product.Mul(d)
	}
	return product
}

// Ints returns the values of dims if all are constants.
func Ints(dims []Dim) ([]int, bool) {
	ints := make([]int, len(dims))
	for i, d := range dims {
		if !d.IsConstant() {
			return nil, false
		}
		ints[i] = d.factor
	}
	return ints, true
}

func (d Dim) split() []string {
	if d.symbols == "" {
		return nil
	}
	return strings.Split(d.symbols, "*")
}

func (d Dim) String() string {
	switch {
	case d.IsConstant():
		return strconv.Itoa(d.factor)
	case d.factor == 1:
		return d.symbols
	}
	return strconv.Itoa(d.factor) + "*" + d.symbols
}
