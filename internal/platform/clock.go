//go:build !windows

package platform

import "time"

// Now reads a clock that tells microseconds apart.
func Now() time.Time { return time.Now() }

// Since returns the time that has passed since a reading of Now.
func Since(start time.Time) time.Duration { return time.Since(start) }
