package batch

import (
	"math"
	"time"

	"google.golang.org/protobuf/types/known/wrapperspb"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
)

// Params say how requests are merged.
type Params struct {
	MaxRows int           // A request with as many or more runs alone.
	Wait    time.Duration // How long a batch waits to fill, though it could run.
	Sizes   []int         // If not empty, rows of zeros bring a batch up to the next of these.
	Pad     bool          // Zeros bring the other axes up to the longest in the batch.
	Trusted bool          // The model's owner vouches for the rows that are not proved independent.

	Runs   int // How many batches run at once. The default is one for each CPU.
	Length int // If not 0, how many requests may wait.
}

// Defaults merges what is proved safe to merge and is waiting anyway.
func Defaults() *Params { return &Params{MaxRows: 64} }

// The defaults of a batching file.
const (
	fileMaxRows = 1000
	fileBatches = 10
)

// FromProto reads TensorFlow Serving's batching parameters. Whoever wrote them vouches for the rows.
func FromProto(file *pb.BatchingParameters) (_ *Params, err error) {
	number := func(name string, value *wrapperspb.Int64Value, least, fallback int) int {
		if value == nil {
			return fallback
		}
		if value.Value < int64(least) {
			err = fault.Invalid("%s must be at least %d, but is %d", name, least, value.Value)
		}
		return int(min(value.Value, math.MaxInt32))
	}
	p := &Params{
		MaxRows: number("max_batch_size", file.MaxBatchSize, 1, fileMaxRows),
		Wait:    time.Duration(number("batch_timeout_micros", file.BatchTimeoutMicros, 0, 0)) * time.Microsecond,
		Runs:    number("num_batch_threads", file.NumBatchThreads, 1, 0),
		Pad:     file.PadVariableLengthInputs,
		Trusted: true,
	}
	if file.EnableLargeBatchSplitting.GetValue() {
		p.MaxRows = number("max_execution_batch_size", file.MaxExecutionBatchSize, 1, p.MaxRows)
	}
	batches := number("max_enqueued_batches", file.MaxEnqueuedBatches, 1, fileBatches)
	p.Length = int(min(int64(batches)*int64(p.MaxRows), math.MaxInt32/2))
	if err == nil {
		p.Sizes, err = allowedSizes(file.AllowedBatchSizes, p.MaxRows)
	}
	if err != nil {
		return nil, err
	}
	return p, nil
}

func allowedSizes(listed []int64, maxRows int) (sizes []int, err error) {
	var last int64
	for _, size := range listed {
		if size <= last {
			return nil, fault.Invalid("allowed_batch_sizes must be positive and increase, but are %v", listed)
		}
		sizes, last = append(sizes, platform.Int(size)), size
	}
	if len(listed) > 0 && last != int64(maxRows) {
		return nil, fault.Invalid("the last of allowed_batch_sizes must be the size of the largest batch, %d, but is %d", maxRows, last)
	}
	return sizes, nil
}

// Merges reports whether requests to a signature may be merged.
func (p *Params) Merges(s *servable.Signature) bool {
	return p.MaxRows > 1 && (s.Rows == servable.Independent || s.Rows == servable.Unproven && p.Trusted)
}
