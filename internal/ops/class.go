package ops

import (
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/tensor"
)

// A class is a set of dtypes. All the dtypes of a single class are computed in one Go type.
type class uint8

const (
	boolClass class = 1 << iota
	signedClass
	unsignedClass
	floatClass
	complexClass
	stringClass

	integerClass = signedClass | unsignedClass
	realClass    = integerClass | floatClass
	numberClass  = realClass | complexClass
)

func classOf(dtype tensor.DType) class {
	switch {
	case dtype == tensor.Bool:
		return boolClass
	case tensor.Int8 <= dtype && dtype <= tensor.Int64:
		return signedClass
	case dtype.IsInteger():
		return unsignedClass
	case dtype.IsFloat():
		return floatClass
	case dtype.IsComplex():
		return complexClass
	case dtype == tensor.String:
		return stringClass
	}
	return 0
}

func (c class) has(dtype tensor.DType) bool { return c&classOf(dtype) != 0 }

func (c class) String() string {
	var names []string
	for bit, name := range []string{"bools", "signed integers", "unsigned integers", "floats", "complex numbers", "strings"} {
		if c&(1<<bit) != 0 {
			names = append(names, name)
		}
	}
	return strings.Replace(strings.Join(names, " or "), "signed integers or unsigned integers", "integers", 1)
}

// kernels holds an op's evaluation for each class that it takes, usually instances of one
// generic function over bool, int64, uint64, float64, complex128 and string.
type kernels struct {
	bools, signed, unsigned, floats, complexes, strings func(*Call) error
}

// inOrder lists the kernels by the bits of their classes.
func (k kernels) inOrder() [6]func(*Call) error {
	return [...]func(*Call) error{k.bools, k.signed, k.unsigned, k.floats, k.complexes, k.strings}
}

// class returns the dtypes that have a kernel.
func (k kernels) class() class {
	var c class
	for bit, kernel := range k.inOrder() {
		if kernel != nil {
			c |= 1 << bit
		}
	}
	return c
}

// by returns the evaluation that picks a kernel by the dtype of an argument.
func (k kernels) by(arg int) func(*Call) error {
	var table [tensor.String + 1]func(*Call) error
	for dtype := range table {
		for bit, kernel := range k.inOrder() {
			if class(1 << bit).has(tensor.DType(dtype)) {
				table[dtype] = kernel
			}
		}
	}
	return func(c *Call) error { return table[c.In(arg).DType()](c) }
}

// onTensors makes each op refuse lists and resources, so that its type rule need not.
func onTensors(family ...Def) []Def {
	family = slices.Clone(family)
	for i, def := range family {
		family[i].Infer = checked(def.Infer, wantTensors)
	}
	return family
}
