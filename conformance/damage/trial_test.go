package main

import (
	"testing"
	"time"

	"github.com/skerry-ml/skerry/internal/fault"
)

func TestEnds(t *testing.T) {
	const stack = "goroutine 7 [running]:\ngithub.com/skerry-ml/skerry/internal/fault.Recovered({0x1})\n\t/a.go:1\n" +
		"panic({0x2})\n\t/b.go:2\ngithub.com/skerry-ml/skerry/internal/ops.(*Call).In(...)\n\t/c.go:3\n"
	for _, c := range []struct {
		status int
		output string
		took   time.Duration
		end    end
		cause  string
	}{
		{0, "", slowAfter, result, ""},
		{0, "", slowAfter + 1, tooSlow, ""},
		{1, "skerry: model.pb is damaged at byte 12\n", 0, clearError, "skerry: model.pb is damaged at byte N"},
		{1, "skerry: stopped at the time limit\n", 0, timeLimit, "skerry: stopped at the time limit"},
		{1, "skerry: " + fault.ErrInternal.Error() + ": index out of range\n" + stack, 0, recoveredPanic, "internal/ops.(*Call).In"},
		{1, "skerry: memory fault at 0x7f00\n", 0, recoveredPanic, "skerry: memory fault at N"},
		{2, "fatal error: out of memory\n\ngoroutine 1 [running]:\ngithub.com/skerry-ml/skerry/tensor.Zeros(0x1)\n", 0, crash, "tensor.Zeros"},
		{-1, "", 0, crash, ""},
	} {
		if end, cause := endOf(c.status, c.output, c.took), (trial{output: c.output}).cause(); end != c.end || cause != c.cause {
			t.Errorf("%q is a %s by %q, not a %s by %q", c.output, end, cause, c.end, c.cause)
		}
	}
}
