package passes

import (
	"errors"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ops"
)

// precedences says which pass must first run before which, and why.
var precedences = []struct{ first, then, why string }{
	{"inline", "trace", "a handle is traced through regions, not calls"},
	{"unfold", "drop-shardings", "unfolding makes annotations"},
	{"unfold", "lift", "a replicate region must capture nothing"},
	{"trace", "freeze", "a read is frozen only if its handle is a variable op"},
	{"trace", "lift", "a variable whose handle enters a loop is not lifted"},
	{"freeze", "fold", "weights must be constants to be folded"},
	{"fold", "take-branches", "most conditions are computed from shapes"},
	{"dilate", "fold-pad", "the padding lies before the move to the batch"},
	{"lower-einsum", "sink-transposes", "the transposes of one einsum cancel those of the next"},
	{"sink-transposes", "fold-batch-norm", "a scale must follow its convolution directly"},
	{"dead-code", "fold-batch-norm", "a dead use would make a result look shared"},
	{"hoist", "dense-lists", "a loop that reads a variable stays on the host"},
	{"hoist", "hoist-projections", "weights must be defined before the loop"},
	{"hoist", "outline", "nothing moves across a call"},
}

func TestOrderOfPasses(t *testing.T) {
	names := Names()
	for _, p := range precedences {
		if first := slices.Index(names, p.first); first < 0 || first > slices.Index(names, p.then) {
			t.Errorf("%s must run before %s: %s", p.first, p.then, p.why)
		}
	}
}

func TestAPassThatFailsFallsBackOnlyIfItsRowSaysSo(t *testing.T) {
	wreck := func(j *job) (bool, error) {
		j.module.Entry().Body.Ops = nil
		return false, errors.New("wrecked")
	}
	original := pipeline
	defer func() { pipeline = original }()
	for _, fallback := range []bool{true, false} {
		pipeline = append(slices.Clone(original), pass{name: "wreck", run: wreck, stages: always, fallback: fallback})
		m, err := ops.Parse("skerry.ir 1\nfunc @main(%x \"x\": float32[]) {\n%y = exp %x\nreturn \"y\" %y\n}")
		if err != nil {
			t.Fatal(err)
		}
		before := m.String()
		warnings, err := Optimize(t.Context(), m, Options{})
		warned := len(warnings) == 1 && strings.Contains(warnings[0], "wrecked")
		if warned != fallback || (err == nil) != fallback || m.String() != before {
			t.Errorf("with fallback %v it gives %q, %v and\n%v", fallback, warnings, err, m)
		}
	}
}

func TestNoFallbackHidesAPanic(t *testing.T) {
	original := pipeline
	defer func() { pipeline = original }()
	pipeline = append(slices.Clone(original), pass{name: "wreck", run: func(*job) (bool, error) { panic("wrecked") }, stages: always, fallback: true})
	m, err := ops.Parse("skerry.ir 1\nfunc @main() {\nreturn\n}")
	if err != nil {
		t.Fatal(err)
	}
	if _, err := Optimize(t.Context(), m, Options{}); !errors.Is(err, fault.ErrInternal) || !strings.Contains(err.Error(), "wrecked") {
		t.Errorf("it gives %v", err)
	}
}
