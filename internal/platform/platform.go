// Package platform bridges what differs where addresses have 32 bits, goroutines share one thread, or the clock is coarse.
package platform

import "math"

// Int converts n to the nearest int. Where an int has 32 bits, a slice's far end or an index that is
// out of range thus stays one, when it would otherwise wrap around to a small number.
func Int(n int64) int { return int(min(max(n, math.MinInt), math.MaxInt)) }
