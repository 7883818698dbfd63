package limits_test

import (
	"context"
	"errors"
	"runtime"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/countdown"
	"github.com/skerry-ml/skerry/internal/cpu"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
)

// A stage is one part of the work on a model.
type stage func(context.Context, *ir.Module) error

func pass(name string) stage {
	return func(ctx context.Context, m *ir.Module) error {
		_, err := passes.Run(ctx, m, []string{name}, passes.Options{})
		return err
	}
}

func compile(ctx context.Context, m *ir.Module) error {
	device := cpu.New(cpu.Options{})
	defer device.Close()
	_, err := device.Compile(ctx, m.Entry().Body)
	return err
}

func interpret(ctx context.Context, m *ir.Module) error {
	_, err := ops.Interpret(ctx, m, nil, nil)
	return err
}

// returning parses a function whose result is %y.
func returning(t *testing.T, params, body string) *ir.Module {
	m, err := ops.Parse(strings.Replace(function(params, body, 0), "\nreturn\n", "\nreturn %y\n", 1))
	if err != nil {
		t.Fatal(err)
	}
	return m
}

func TestLongWorkAsksItsContext(t *testing.T) {
	for name, c := range map[string]struct {
		work         stage
		params, body string
	}{
		"compiling": {compile, "%x0: float64[2]", repeated(100, "%x+ = neg %x#\n") + "%y = neg %x100"},
		"substrings": {interpret, "", `%s = const string[]("` + strings.Repeat("a", 1<<16) + `")` +
			"\n%n = const int32[1](100)\n%at = broadcast %n, %n\n%y = substring %s, %at, %at {characters = true}"},
	} {
		ctx := countdown.Context(t.Context(), 20)
		if err := c.work(ctx, returning(t, c.params, c.body)); !errors.Is(err, context.Canceled) {
			t.Errorf("%s: got %v", name, err)
		}
	}
}

// None of these may take memory by the size of its values, since no budget would count it.
func TestPreparingStaysSmall(t *testing.T) {
	for name, c := range map[string]struct {
		work         stage
		params, body string
	}{
		"a convolution's rows": {compile, "%x: float32[1,9000,9000,1], %f: float32[1,2,1,1]", `%y = conv %x, %f {strides = [1,1], padding = "valid"}`},
		"a convolution's taps": {compile, "%x: float32[1,3000,3000,1], %f: float32[3000,2999,1,1]", `%y = conv %x, %f {strides = [1,1], padding = "valid"}`},
		"a pool's padding":     {compile, "%x: float32[1,1,1]", `%y = max_pool %x {window = [300], strides = [1], padding = "explicit", pads = [5000000, 0]}`},
		"a resize":             {compile, "%x: float32[1,1,1,1]", "%n = const int32[2](1, 5000000)\n" + `%y = resize %x, %n {method = "nearest"}`},
		"shared strings": {func(ctx context.Context, m *ir.Module) error {
			return errors.Join(pass("fold")(ctx, m), pass("cse")(ctx, m))
		}, "",
			`%s = const string[]("` + strings.Repeat("a", 1<<14) + `")` + "\n%n = const int32[1](4096)\n%y = broadcast %s, %n"},
	} {
		wantSmall(t, name, func() {
			if err := c.work(t.Context(), returning(t, c.params, c.body)); err != nil {
				t.Errorf("%s: %v", name, err)
			}
		})
	}
}

func TestInliningEndsWithItsContext(t *testing.T) {
	m, err := ops.Parse("skerry.ir 1\n" + repeated(17, "func @f#() {\ncall {callee = \"f+\"}\ncall {callee = \"f+\"}\nreturn\n}\n") +
		"func @f17() {\n%a = const int8[](1)\n%b = neg %a\nreturn\n}")
	if err != nil {
		t.Fatal(err)
	}
	ctx := countdown.Context(t.Context(), 20)
	wantSmall(t, "inlining", func() {
		if err := pass("inline")(ctx, m); !errors.Is(err, context.Canceled) {
			t.Errorf("got %v", err)
		}
	})
}

func wantSmall(t *testing.T, name string, work func()) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	work()
	if runtime.ReadMemStats(&after); after.TotalAlloc-before.TotalAlloc > 16<<20 {
		t.Errorf("%s took %d bytes", name, after.TotalAlloc-before.TotalAlloc)
	}
}
