//go:build unix && !openbsd

package memory

import (
	"math"

	"golang.org/x/sys/unix"
)

// processLimit returns the lesser of the limits on this process's data and address space.
func processLimit() uint64 {
	least := uint64(math.MaxUint64)
	for _, resource := range []int{unix.RLIMIT_DATA, unix.RLIMIT_AS} {
		var limit unix.Rlimit
		if unix.Getrlimit(resource, &limit) == nil {
			least = min(least, uint64(limit.Cur)) //nolint:unconvert // It is signed on FreeBSD.
		}
	}
	return least
}
