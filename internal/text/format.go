package text

import (
	"fmt"
	"math"
	"strconv"
	"strings"
)

// A Format is one conversion of C's printf.
type Format struct {
	Flag      string // None, or one of " ", "+", "-", "0" and "#".
	Width     int    // Negative for none.
	Precision int    // Negative for none.
	Notation  byte   // 'f', 'e' or 'g', for floats.
}

// Int writes a signed integer.
func (f Format) Int(n int64) string { return f.pad(f.signed(strconv.FormatInt(n, 10)), true) }

// Uint writes an unsigned integer.
func (f Format) Uint(n uint64) string { return f.pad(strconv.FormatUint(n, 10), true) }

// String writes a string, which is left as it is unless there is a width.
func (f Format) String(s string) string {
	if f.Width > 0 && f.Precision >= 0 {
		s = s[:min(len(s), f.Precision)]
	}
	return f.pad(s, false)
}

// Float writes a real number.
func (f Format) Float(x float64) string {
	digits, finite := "nan", false
	switch {
	case math.IsInf(x, 0):
		digits = "inf"
	case x == x:
		digits, finite = f.digits(math.Abs(x)), true
	}
	if math.Signbit(x) {
		digits = "-" + digits
	}
	return f.pad(f.signed(digits), finite)
}

// Complex writes both parts of a number, in parentheses.
func (f Format) Complex(x complex128) string {
	return "(" + f.Float(real(x)) + "," + f.Float(imag(x)) + ")"
}

func (f Format) digits(x float64) string {
	precision := f.Precision
	switch {
	case precision < 0:
		precision = 6
	case precision == 0 && f.Notation == 'g':
		precision = 1
	}
	if f.Flag == "#" {
		return fmt.Sprintf("%#.*"+string(f.Notation), precision, x)
	}
	return strconv.FormatFloat(x, f.Notation, precision, 64)
}

func (f Format) signed(number string) string {
	if number[0] != '-' && (f.Flag == "+" || f.Flag == " ") {
		return f.Flag + number
	}
	return number
}

func (f Format) pad(s string, takesZeros bool) string {
	if f.Width <= len(s) {
		return s
	}
	missing := f.Width - len(s)
	switch {
	case f.Flag == "-":
		return s + strings.Repeat(" ", missing)
	case f.Flag == "0" && takesZeros:
		digits := strings.TrimPrefix(s, "-")
		return s[:len(s)-len(digits)] + strings.Repeat("0", missing) + digits
	}
	return strings.Repeat(" ", missing) + s
}
