package servable

import (
	"context"
	"errors"
	"fmt"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/serving/pb"
)

type coded struct {
	error
	code pb.Code
}

func (e coded) Unwrap() error { return e.error }

// Errorf returns an error whose status code is code, whatever it wraps.
func Errorf(code pb.Code, format string, args ...any) error {
	return coded{fmt.Errorf(format, args...), code}
}

// Contain turns a panic into an error when it is deferred, so that it ends one request or load and not the server.
func Contain(err *error) {
	if cause := recover(); cause != nil {
		*err = fault.Recovered(cause)
	}
}

var kinds = []coded{
	{context.Canceled, pb.Code_CANCELLED},
	{context.DeadlineExceeded, pb.Code_DEADLINE_EXCEEDED},
	{fault.ErrLimit, pb.Code_RESOURCE_EXHAUSTED},
	{fault.ErrInvalidInput, pb.Code_INVALID_ARGUMENT},
	{fault.ErrUnsupported, pb.Code_UNIMPLEMENTED},
	{fault.ErrCorrupt, pb.Code_DATA_LOSS},
	{fault.ErrClosed, pb.Code_UNAVAILABLE},
}

// CodeOf returns the status code that tells a client of err.
func CodeOf(err error) pb.Code {
	if err == nil {
		return pb.Code_OK
	}
	if e, ok := errors.AsType[coded](err); ok {
		return e.code
	}
	for _, kind := range kinds {
		if errors.Is(err, kind.error) {
			return kind.code
		}
	}
	return pb.Code_INTERNAL
}
