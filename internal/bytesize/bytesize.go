// Package bytesize reads and writes amounts of memory as people do.
package bytesize

import (
	"errors"
	"math"
	"strings"

	"github.com/dustin/go-humanize"
)

// Parse returns the bytes of a positive size, such as 512MiB.
func Parse(text string) (int64, error) {
	size, err := humanize.ParseBytes(text)
	if err != nil || size == 0 || size > math.MaxInt64 || strings.Contains(text, ",") { // It would read 1,5GB as 15GB.
		return 0, errors.New("write a size as 512MiB or 1.5GiB")
	}
	return int64(size), nil
}

// Format spells a number of bytes, as in 1.5 GiB.
func Format[N int | int64 | uint64](bytes N) string { return humanize.IBytes(uint64(bytes)) }
