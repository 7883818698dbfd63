package main

import (
	"encoding/json"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/skerry-ml/skerry/internal/progress"
	"github.com/skerry-ml/skerry/internal/training"
)

// A trainLog shows the steps of a run: a bar within each epoch and a line after it, or else JSON.
type trainLog struct {
	out, barOut io.Writer
	asJSON      bool
	bar         *progress.Bar
	last        time.Time
	begun       bool
}

// A stepReport is one line of JSON.
type stepReport struct {
	Step           int      `json:"step"`
	Epoch          int      `json:"epoch"`
	Loss           float64  `json:"loss"`
	Time           float64  `json:"ms"`
	ValidationLoss *float64 `json:"validation_loss,omitempty"`
}

func (l *trainLog) step(r training.Report) {
	if l.asJSON {
		line := stepReport{Step: r.Step, Epoch: r.Epoch, Loss: r.Loss, Time: milliseconds(time.Since(l.last))}
		if r.Validated {
			line.ValidationLoss = &r.ValidationLoss
		}
		_ = json.NewEncoder(l.out).Encode(line) // A closed pipe is no reason to lose the training.
		l.last = time.Now()
		return
	}
	if !l.begun && r.Step > 1 {
		fmt.Fprintf(l.out, "resumed after step %d\n", r.Step-1)
	}
	summary := fmt.Sprintf("epoch %d: loss %.5g", r.Epoch, r.MeanLoss)
	if l.begun = true; l.bar == nil {
		l.bar = progress.Start(l.barOut, summary, r.Steps)
		l.bar.Add(r.Step - 1)
	}
	l.bar.Describe(summary)
	l.bar.Add(1)
	if r.Validated {
		summary += fmt.Sprintf(", validation loss %.5g", r.ValidationLoss)
	}
	if r.EndsEpoch {
		l.bar.Finish()
		l.bar = nil
		fmt.Fprintln(l.out, summary)
	}
}

// terminalOf returns w if a bar can be redrawn there, and otherwise nil.
func terminalOf(w io.Writer) io.Writer {
	if file, ok := w.(*os.File); ok {
		if info, err := file.Stat(); err == nil && info.Mode()&os.ModeCharDevice != 0 {
			return w
		}
	}
	return nil
}
