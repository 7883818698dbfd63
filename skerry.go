// Package skerry runs TensorFlow models in pure Go.
//
// [Open] reads a SavedModel, a frozen graph, a .tflite file or Skerry's text IR. Each entry point is
// compiled for the shapes that it is given, on first use:
//
//	model, err := skerry.Open(ctx, "models/ranker")
//	if err != nil { ... }
//	defer model.Close()
//
//	out, err := model.Run(ctx, skerry.Tensors{"ids": tensor.Of(ids, 64, 26)})
//	if err != nil { ... }
//	scores, err := tensor.Values[float32](out["score"])
//
// Everything here is safe for concurrent use, and nothing panics or logs.
package skerry

import (
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/tensor"
)

// Tensors holds inputs or outputs by name.
type Tensors map[string]*tensor.Tensor

// The kinds of error, for [errors.Is]. A call that is cancelled returns its context's error.
var (
	// ErrInvalidInput is a name, dtype, shape, value or option that the model cannot take.
	ErrInvalidInput = fault.ErrInvalidInput
	// ErrUnsupported is a format, an op or a device that Skerry does not have.
	ErrUnsupported = fault.ErrUnsupported
	// ErrCorrupt is a damaged or incomplete model.
	ErrCorrupt = fault.ErrCorrupt
	// ErrLimit is a model or a run that is over a limit, such as [MaxMemory].
	ErrLimit = fault.ErrLimit
	// ErrClosed is a call that came after [Model.Close].
	ErrClosed = fault.ErrClosed
)
