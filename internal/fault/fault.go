// Package fault defines the kinds of error that callers tell apart with errors.Is.
package fault

import (
	"errors"
	"fmt"
)

// The kinds. The root package exports them under the same names.
var (
	ErrInvalidInput = errors.New("invalid input")
	ErrUnsupported  = errors.New("unsupported")
	ErrCorrupt      = errors.New("corrupt model")
	ErrLimit        = errors.New("over a limit")
	ErrClosed       = errors.New("model is closed")
)

// kinded gives a message a kind without putting the kind's words in it.
type kinded struct {
	kind, cause error
}

func (e kinded) Error() string   { return e.cause.Error() }
func (e kinded) Unwrap() []error { return []error{e.kind, e.cause} }

// Invalid reports a name, dtype, shape or value that a model or an op cannot take.
func Invalid(format string, args ...any) error {
	return kinded{ErrInvalidInput, fmt.Errorf(format, args...)}
}

// Unsupported reports something valid that Skerry does not do.
func Unsupported(format string, args ...any) error {
	return kinded{ErrUnsupported, fmt.Errorf(format, args...)}
}

// Corrupt reports a damaged or incomplete file.
func Corrupt(format string, args ...any) error {
	return kinded{ErrCorrupt, fmt.Errorf(format, args...)}
}

// Limit reports input that is past a stated limit.
func Limit(format string, args ...any) error {
	return kinded{ErrLimit, fmt.Errorf(format, args...)}
}
