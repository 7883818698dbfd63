package exec

import "context"

type threadsKey struct{}

// WithThreads returns a context under which a run uses at most n of its executor's threads.
func WithThreads(ctx context.Context, n int) context.Context {
	return context.WithValue(ctx, threadsKey{}, n)
}

func (e *Executor) threadsUnder(ctx context.Context) int {
	if n, ok := ctx.Value(threadsKey{}).(int); ok {
		return min(n, e.threads)
	}
	return e.threads
}
