package main

import (
	"context"
	"time"

	"github.com/skerry-ml/skerry/internal/platform"
)

// withinTime runs work until ctx ends, or until a timeout that is not zero has passed.
func withinTime(ctx context.Context, timeout time.Duration, work func(context.Context) error) error {
	if timeout != 0 {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, timeout)
		defer cancel()
	}
	return abandonWhenStuck(ctx, func() error { return work(platform.Yielding(ctx)) })
}

// gracePeriod is how long work may take to notice that its context has ended, and to clean up.
const gracePeriod = time.Second

// abandonWhenStuck runs work, but stops waiting for it soon after ctx ends. Reading a pipe, for one,
// cannot be cancelled.
func abandonWhenStuck(ctx context.Context, work func() error) error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	select {
	case err := <-done:
		return err
	case <-ctx.Done():
	}
	select {
	case err := <-done:
		return err
	case <-time.After(gracePeriod):
		return ctx.Err()
	}
}
