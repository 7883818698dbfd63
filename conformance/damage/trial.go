package main

import (
	"context"
	"math/rand/v2"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"time"

	"github.com/skerry-ml/skerry/internal/fault"
)

const (
	slowAfter = 10 * time.Second
	killAfter = time.Minute
	// capped runs a command in at most 8 GiB of address space.
	capped = `ulimit -v 8388608 && exec "$0" "$@"`
)

// An end is the way that a run of the command has ended.
type end string

const (
	result         end = "result"
	clearError     end = "clear error"
	timeLimit      end = "time limit" // A clear error too.
	tooSlow        end = "too slow"
	crash          end = "crash"
	recoveredPanic end = "recovered panic"
)

func (e end) isFinding() bool { return e != result && e != clearError && e != timeLimit }

// A trial is one run on one damaged copy.
type trial struct {
	seed    int
	damage  string
	command []string
	output  string // What the command wrote to stderr.
	took    time.Duration
	end     end
}

// try writes the copy that a seed stands for into a folder, and runs it.
func (s settings) try(models []*model, seed int, folder string) (t trial, err error) {
	random := rand.New(rand.NewPCG(uint64(seed), 0))
	m := models[random.IntN(len(models))]
	if t.damage, err = m.writeDamaged(random, folder); err != nil {
		return t, err
	}
	t.seed = seed
	t.command = append([]string{s.skerry, "run", filepath.Join(folder, m.Model), "--inputs", filepath.Join(m.folder, "inputs.npz"), "--timeout", "5s"}, m.Args...)

	ctx, cancel := context.WithTimeout(context.Background(), killAfter)
	defer cancel()
	var stderr strings.Builder
	command, start := exec.CommandContext(ctx, "sh", append([]string{"-c", capped}, t.command...)...), time.Now()
	command.Stderr = &stderr
	if err := command.Run(); command.ProcessState == nil {
		return t, err
	}
	state := command.ProcessState
	if t.output, t.took = stderr.String(), time.Since(start); s.byCPU && ctx.Err() == nil {
		t.took = min(t.took, state.UserTime()+state.SystemTime())
	}
	t.end = endOf(state.ExitCode(), t.output, t.took)
	return t, nil
}

func endOf(status int, output string, took time.Duration) end {
	switch {
	case strings.Contains(output, fault.ErrInternal.Error()) || strings.Contains(output, "memory fault at"): // No file is cut while it is open.
		return recoveredPanic
	case took > slowAfter:
		return tooSlow
	case status == 0:
		return result
	case status != 1 || !strings.HasPrefix(output, "skerry: "):
		return crash
	case strings.Contains(output, "time limit"):
		return timeLimit
	}
	return clearError
}

var (
	// place matches the first of Skerry's functions in a stack, after any panic.
	place   = regexp.MustCompile(`(?s)(?:\npanic\(|\ngoroutine \d).*?skerry-ml/skerry/(\S+)\(`)
	numbers = regexp.MustCompile(`0x[0-9a-f]+|\d+`)
)

// cause is the same for the findings of one bug: the function that failed, or else the message.
func (t trial) cause() string {
	stack := t.output[max(strings.LastIndex(t.output, "\npanic("), 0):]
	if match := place.FindStringSubmatch(stack); match != nil {
		return match[1]
	}
	message, _, _ := strings.Cut(t.output, "\n")
	return numbers.ReplaceAllString(message, "N")
}
