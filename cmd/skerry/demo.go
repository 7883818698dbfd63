package main

import (
	"context"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/demo"
	"github.com/skerry-ml/skerry/internal/userfile"
	"github.com/skerry-ml/skerry/tensor"
)

const maxDrawingBytes = 4 << 20

func demoCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "demo [DRAWING]",
		Short: "Read drawn digits with a built-in model",
		Long: "Compile a small built-in SavedModel, and have it read a row of digits.\n" +
			"To try your own, draw them with # in a text file, with blank columns between them. A DRAWING of - is standard input.",
		Args: cobra.MaximumNArgs(1),
		RunE: action(func(command *cobra.Command, args []string) error {
			drawing, err := readDrawing(command.InOrStdin(), args)
			if err != nil {
				return err
			}
			return runDemo(command.Context(), command.OutOrStdout(), drawing)
		}),
	}
}

func readDrawing(stdin io.Reader, args []string) (string, error) {
	if len(args) == 0 {
		return demo.Drawing, nil
	}
	if args[0] != "-" {
		data, err := userfile.ReadAtMost(args[0], maxDrawingBytes)
		return string(userfile.Text(data)), err
	}
	data, err := io.ReadAll(io.LimitReader(stdin, maxDrawingBytes+1))
	if len(data) > maxDrawingBytes {
		return "", fmt.Errorf("standard input holds over %s, which is too much for a drawing", bytesize.Format(maxDrawingBytes))
	}
	return string(userfile.Text(data)), err
}

func runDemo(ctx context.Context, w io.Writer, drawing string) error {
	glyphs, err := demo.Glyphs(drawing)
	if err != nil {
		return err
	}
	start := time.Now()
	model, err := skerry.OpenFS(ctx, demo.Files, "model")
	if err != nil {
		return err
	}
	defer model.Close()
	inputs := skerry.Tensors{"image": demo.Pixels(glyphs)}
	outputs, err := model.Run(ctx, inputs)
	if err != nil {
		return err
	}
	firstAnswer := time.Since(start)
	probabilities, err := tensor.Values[float32](outputs["probabilities"])
	if err != nil {
		return err
	}
	times, err := repeat(ctx, func(ctx context.Context) error { return model.RunInto(ctx, inputs, outputs) }, 50*time.Millisecond)
	if err != nil {
		return err
	}

	digits, leastSure := readDigits(probabilities)
	_, err = fmt.Fprintf(w, "%s\n\n"+
		"A convolutional network, saved by TensorFlow, reads this as %s. It is at least %.1f%% sure of each digit.\n\n"+
		"Skerry loaded the SavedModel, compiled it for %s and ran it in %.1f ms. Another run takes %.3f ms.\n"+
		"Next, try `skerry inspect` and `skerry run` on a model of your own.\n",
		demo.Picture(glyphs), digits, 100*leastSure, model.Stats().Device(), milliseconds(firstAnswer), milliseconds(slices.Min(times)))
	return err
}

// readDigits returns the likeliest digit of each row of ten probabilities, and the least of theirs.
func readDigits(probabilities []float32) (digits string, leastSure float32) {
	var text strings.Builder
	leastSure = 1
	for row := range slices.Chunk(probabilities, 10) {
		best := slices.Max(row)
		fmt.Fprint(&text, slices.Index(row, best))
		leastSure = min(leastSure, best)
	}
	return text.String(), leastSure
}
