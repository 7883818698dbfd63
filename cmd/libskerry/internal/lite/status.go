package lite

import (
	"context"
	"errors"
	"runtime/debug"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
)

// Status is a TfLiteStatus.
type Status int32

// The statuses that Go decides.
const (
	OK            Status = 0
	Failed        Status = 1
	UnresolvedOps Status = 7
	Cancelled     Status = 8
)

// Outcome makes a call for C, and returns its status and its error's text. No panic leaves it, nor
// does a fault on memory that the program has given.
func Outcome(call func() error) (status Status, message string) {
	defer debug.SetPanicOnFault(debug.SetPanicOnFault(true))
	defer func() {
		if cause := recover(); cause != nil {
			status, message = Failed, fault.Recovered(cause).Error()
		}
	}()
	err := call()
	if err == nil {
		return OK, ""
	}
	if errors.Is(err, context.Canceled) {
		return Cancelled, "the invocation was cancelled"
	}
	if errors.As(err, new(format.UnsupportedOps)) {
		return UnresolvedOps, err.Error() + " (the last two need Skerry's Go API)"
	}
	return Failed, withSetting(err.Error())
}
