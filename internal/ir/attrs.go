package ir

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/tensor"
)

// Attrs are the fixed parameters of an op. A value is a bool, an int, a float64, a string, a
// tensor.DType, a *Constant, or a slice of int, float64, string or Type. An absent attribute reads
// as the zero value. Clones of an op share its Attrs: make a new map to change one.
// Where an int has 32 bits, what does not fit one is an int64 or a slice of them; see IntAttr.
type Attrs map[string]any

func attr[T any](a Attrs, name string) T {
	value, _ := a[name].(T)
	return value
}

// Bool returns a bool attribute.
func (a Attrs) Bool(name string) bool { return attr[bool](a, name) }

// IntAttr returns n as an attribute: an int if it fits one.
func IntAttr(n int64) any {
	if isWide(n) {
		return n
	}
	return int(n)
}

// IntsAttr returns ns as an attribute: a []int if they all fit.
func IntsAttr(ns []int64) any {
	if slices.ContainsFunc(ns, isWide) {
		return ns
	}
	return nearestInts(ns)
}

func isWide(n int64) bool { return int64(int(n)) != n }

func nearestInts(ns []int64) (ints []int) {
	for _, n := range ns {
		ints = append(ints, platform.Int(n))
	}
	return ints
}

// Int returns the int nearest to an integer attribute.
func (a Attrs) Int(name string) int { return platform.Int(a.Int64(name)) }

// Int64 returns an integer attribute of which every bit counts, such as a seed.
func (a Attrs) Int64(name string) int64 {
	if n, wide := a[name].(int64); wide {
		return n
	}
	return int64(attr[int](a, name))
}

// Float returns a float64 attribute, which text may have given as an int.
func (a Attrs) Float(name string) float64 {
	if f, ok := a[name].(float64); ok {
		return f
	}
	return float64(a.Int64(name))
}

// Text returns a string attribute.
func (a Attrs) Text(name string) string { return attr[string](a, name) }

// DType returns a dtype attribute.
func (a Attrs) DType(name string) tensor.DType { return attr[tensor.DType](a, name) }

// Constant returns a tensor attribute, or nil.
func (a Attrs) Constant(name string) *Constant { return attr[*Constant](a, name) }

// Ints returns the ints nearest to a list of integers.
func (a Attrs) Ints(name string) []int {
	if ns, wide := a[name].([]int64); wide {
		return nearestInts(ns)
	}
	return attr[[]int](a, name)
}

// Int64s returns a list of integers of which every bit counts.
func (a Attrs) Int64s(name string) []int64 {
	ns := attr[[]int64](a, name)
	for _, n := range attr[[]int](a, name) {
		ns = append(ns, int64(n))
	}
	return ns
}

// Floats returns a []float64 attribute, which text may have given as ints.
func (a Attrs) Floats(name string) []float64 {
	floats := attr[[]float64](a, name)
	for _, n := range a.Int64s(name) {
		floats = append(floats, float64(n))
	}
	return floats
}

// Texts returns a []string attribute.
func (a Attrs) Texts(name string) []string { return attr[[]string](a, name) }

// Types returns a []Type attribute.
func (a Attrs) Types(name string) []Type { return attr[[]Type](a, name) }
