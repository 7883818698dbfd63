package main

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
)

// byteSize is the value of a flag such as --max-memory 4GiB.
type byteSize int64

func (b *byteSize) Type() string   { return "SIZE" }
func (b *byteSize) String() string { return strconv.FormatInt(int64(*b), 10) }

func (b *byteSize) Set(text string) error {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64 || strings.Contains(text, ",") { // It would read 1,5GB as 15GB.
		return errors.New("write a size as 512MiB or 1.5GiB")
	}
	*b = byteSize(size)
	return nil
}

// shapeFlag gathers the values of --shape NAME=1x224x224x3.
type shapeFlag map[string][]int

func (s shapeFlag) Type() string   { return "NAME=SHAPE" }
func (s shapeFlag) String() string { return "" }

func (s shapeFlag) Set(text string) error {
	name, sizes, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write NAME=SHAPE, as in image=1x224x224x3")
	}
	shape := []int{}
	for _, field := range strings.FieldsFunc(sizes, func(r rune) bool { return strings.ContainsRune("x, []()", r) }) {
		size, err := strconv.Atoi(field)
		if err != nil || size < 0 {
			return fmt.Errorf("%q is not a size; write a shape as 1x224x224x3", field)
		}
		shape = append(shape, size)
	}
	s[name] = shape
	return nil
}
