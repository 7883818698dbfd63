package main

import (
	"slices"
	"strings"
	"testing"
)

func TestCompletionScripts(t *testing.T) {
	for _, shell := range []string{"bash", "zsh", "fish", "powershell"} {
		wantAll(t, succeed(t, "completion", shell), "# "+shell+" completion", "__complete")
	}
	wantFailure(t, exitBadUsage, `unknown command "tcsh"`, "completion", "tcsh")
}

// offered returns what a shell is told may stand for the last of some words.
func offered(t *testing.T, words ...string) []string {
	t.Helper()
	choices := strings.Fields(call(t, append([]string{"__completeNoDesc"}, words...)...).stdout)
	return choices[:len(choices)-1] // The last is a directive.
}

func TestCompletions(t *testing.T) {
	unruly := irModel(t, `%a "a b": float32[], %b "$(b)": float32[], %c "c\n": float32[], %d "d:0": float32[]`, `return "y" %a`)
	for _, c := range []struct{ words, want []string }{
		{[]string{"di"}, []string{"diff"}},
		{[]string{"diff", "m", "--device-b", ""}, []string{"cpu", "gpu", "reference"}},
		{[]string{"run", counter, "--signature", ""}, []string{"serving_default", "read"}},
		{[]string{"diff", original, counter, "--signature-b", ""}, []string{"serving_default", "read"}},
		{[]string{"run", ranker, "--input", ""}, []string{"ids="}},
		{[]string{"run", counter, "--signature", "read", "--input", ""}, nil},
		{[]string{"run", unruly, "--input", ""}, []string{"d:0="}},
		{[]string{"run", "no-such-model", "--signature", ""}, nil},
		{[]string{"run", "--signature", ""}, nil},
	} {
		if got := offered(t, c.words...); !slices.Equal(got, c.want) {
			t.Errorf("%q: got %q, want %q", c.words, got, c.want)
		}
	}
	if got := offered(t, "opt", "m", "--passes", "inline,fo"); !slices.Contains(got, "inline,fold") {
		t.Errorf("got the passes %q", got)
	}
}

func TestTheHelpNamesTheValuesThatAreOffered(t *testing.T) {
	for flag, command := range map[string]string{
		"device": "run", "precision": "run", "quantize": "convert", "io-type": "convert", "ranges": "convert", "loss": "train", "optimizer": "train",
	} {
		_, help, _ := strings.Cut(succeed(t, command, "--help"), "      --"+flag+" ")
		help, _, _ = strings.Cut(help, "\n")
		choices := offered(t, command, "--"+flag, "")
		if wantAll(t, help, choices...); len(choices) < 2 {
			t.Errorf("--%s of %s completes to %q", flag, command, choices)
		}
	}
}
