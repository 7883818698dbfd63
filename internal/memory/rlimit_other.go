//go:build !unix || openbsd

package memory

import "math"

func processLimit() uint64 { return math.MaxUint64 }
