package memory

import (
	"context"
	"os"
)

// Touch has the system give a new block its pages. Generated code cannot be preempted, so the
// collector would wait for all the faults of a kernel that strides through fresh ones.
func (b *Block) Touch(ctx context.Context) error {
	const askEvery = 4 << 20
	for at, page := 0, os.Getpagesize(); at < len(b.bytes); at += page {
		if at%askEvery == 0 && at > 0 && ctx.Err() != nil {
			return ctx.Err()
		}
		b.bytes[at] = 0
	}
	return nil
}
