// Command skerry runs, converts, trains and serves TensorFlow models. docs/cli.md is its manual.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry/internal/serving/settings"
)

const (
	exitDone = iota
	exitFailed
	exitBadUsage
)

func main() {
	ctx := startProcess()
	args := os.Args[1:]
	if settings.IsServer(os.Args[0]) {
		args = append([]string{"serve"}, args...)
	}
	os.Exit(execute(ctx, args, os.Stdin, os.Stdout, os.Stderr))
}

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "skerry",
		Short:         "Skerry compiles and runs TensorFlow models.",
		Example:       "  skerry demo\n  skerry inspect models/ranker\n  skerry run models/ranker --inputs batch.npz",
		Version:       version(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(demoCommand(), runCommand(), benchCommand(), inspectCommand(), optCommand(), convertCommand())
	root.AddCommand(gradCommand(), trainCommand(), serveCommand(), workerCommand(), diffCommand(), versionCommand())
	return root
}

// execute runs one command line, and returns the exit status.
func execute(ctx context.Context, args []string, stdin io.Reader, stdout, stderr io.Writer) int {
	root := rootCommand()
	root.SetArgs(args)
	root.SetIn(stdin)
	results := &checkedWriter{w: stdout}
	root.SetOut(results)
	root.SetErr(stderr)
	addCompletions(root)

	command, err := root.ExecuteContextC(ctx)
	if err = results.explain(err); err == nil {
		return exitDone
	}
	fmt.Fprintf(stderr, "skerry: %s\n", printableMessage(err.Error()))
	if errors.As(err, new(failure)) {
		return exitFailed
	}
	fmt.Fprintf(stderr, "Usage: %s\nSee '%s --help'.\n", command.UseLine(), command.CommandPath())
	return exitBadUsage
}

// A failure is the error of a well-formed command. Any other error is one of usage.
type failure struct{ error }

// action adapts the body of a command, whose errors are failures.
func action(body func(command *cobra.Command, args []string) error) func(*cobra.Command, []string) error {
	return func(command *cobra.Command, args []string) error {
		switch err := body(command, args); {
		case err == nil:
			return nil
		case errors.Is(err, context.DeadlineExceeded):
			return failure{errors.New("stopped at the time limit; raise --timeout to go on for longer")}
		case errors.Is(err, context.Canceled):
			return failure{errors.New("interrupted")}
		default:
			return failure{err}
		}
	}
}
