// Package text does to one string what TensorFlow's string ops do to each: it reads and writes
// numbers, splits, cuts, and decodes. A string is any bytes, and need not be UTF-8.
package text

import (
	"errors"
	"math"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/tensor"
)

const (
	// spaces are the bytes that C calls white space.
	spaces = " \t\n\v\f\r"
	// excerptBytes is how much of a user's string a message shows.
	excerptBytes = 60
)

// Strip returns s without ASCII white space at either end.
func Strip(s string) string { return strings.Trim(s, spaces) }

// Excerpt quotes the start of s for a message.
func Excerpt(s string) string {
	if len(s) > excerptBytes {
		return strconv.Quote(s[:excerptBytes]) + "..."
	}
	return strconv.Quote(s)
}

// ParseInt reads a decimal integer that fits a signed dtype. White space may surround it.
func ParseInt(s string, dtype tensor.DType) (int64, error) {
	n, err := strconv.ParseInt(Strip(s), 10, 8*dtype.Size())
	return n, numberError(err, s, dtype)
}

// ParseUint is ParseInt for an unsigned dtype.
func ParseUint(s string, dtype tensor.DType) (uint64, error) {
	n, err := strconv.ParseUint(strings.TrimPrefix(Strip(s), "+"), 10, 8*dtype.Size())
	return n, numberError(err, s, dtype)
}

// ParseFloat reads a float32 or a float64 as C does: one that is too large is infinite.
func ParseFloat(s string, dtype tensor.DType) (float64, error) {
	number := Strip(s)
	if strings.Contains(number, "_") {
		return 0, numberError(strconv.ErrSyntax, s, dtype)
	}
	if strings.ContainsAny(number, "xX") && !strings.ContainsAny(number, "pP") {
		number += "p0" // Go insists on an exponent in hexadecimal.
	}
	x, err := strconv.ParseFloat(number, 8*dtype.Size())
	switch {
	case err == nil || errors.Is(err, strconv.ErrRange):
		return x, nil
	case strings.EqualFold(number, "-nan") || strings.EqualFold(number, "+nan"):
		return math.NaN(), nil
	}
	return 0, numberError(err, s, dtype)
}

func numberError(err error, s string, dtype tensor.DType) error {
	switch {
	case err == nil:
		return nil
	case errors.Is(err, strconv.ErrRange):
		return fault.Invalid("%s is out of range for %v", Excerpt(s), dtype)
	}
	return fault.Invalid("%s is not a valid %v", Excerpt(s), dtype)
}
