package fault

import (
	"errors"
	"fmt"
	"runtime/debug"
)

// ErrInternal is a bug in Skerry. No input should lead to it, and no fallback may drop it.
var ErrInternal = errors.New("internal error, please report it")

// Recovered returns the error for what recover gave. Call it in the deferred function, where the
// stack still shows the place of the panic.
func Recovered(cause any) error {
	if access, ok := cause.(interface{ Addr() uintptr }); ok {
		return Corrupt("memory fault at %#x: if a file of the model was cut short while it was open, open it again", access.Addr())
	}
	return fmt.Errorf("%w: %v\n%s", ErrInternal, cause, debug.Stack())
}
