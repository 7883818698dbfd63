package ir

import "github.com/skerry-ml/skerry/tensor"

// Attrs are the fixed parameters of an op. A value is a bool, an int, a float64, a string, a
// tensor.DType, a *Constant, or a slice of int, float64, string or Type. An absent attribute reads
// as the zero value. Clones of an op share its Attrs: make a new map to change one.
type Attrs map[string]any

func attr[T any](a Attrs, name string) T {
	value, _ := a[name].(T)
	return value
}

// Bool returns a bool attribute.
func (a Attrs) Bool(name string) bool { return attr[bool](a, name) }

// Int returns an int attribute.
func (a Attrs) Int(name string) int { return attr[int](a, name) }

// Float returns a float64 attribute, which text may have given as an int.
func (a Attrs) Float(name string) float64 {
	if n, ok := a[name].(int); ok {
		return float64(n)
	}
	return attr[float64](a, name)
}

// Text returns a string attribute.
func (a Attrs) Text(name string) string { return attr[string](a, name) }

// DType returns a dtype attribute.
func (a Attrs) DType(name string) tensor.DType { return attr[tensor.DType](a, name) }

// Constant returns a tensor attribute, or nil.
func (a Attrs) Constant(name string) *Constant { return attr[*Constant](a, name) }

// Ints returns a []int attribute.
func (a Attrs) Ints(name string) []int { return attr[[]int](a, name) }

// Floats returns a []float64 attribute, which text may have given as ints.
func (a Attrs) Floats(name string) []float64 {
	floats := attr[[]float64](a, name)
	for _, n := range a.Ints(name) {
		floats = append(floats, float64(n))
	}
	return floats
}

// Texts returns a []string attribute.
func (a Attrs) Texts(name string) []string { return attr[[]string](a, name) }

// Types returns a []Type attribute.
func (a Attrs) Types(name string) []Type { return attr[[]Type](a, name) }
