package convert

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"text/tabwriter"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/targets"
)

// A Report says what a conversion wrote, and how close that is to its source.
type Report struct {
	path             string
	size, sourceSize int64
	runtime          string
	outputs          []outputError
	losses           []loss
	partition        *targets.Assignment
	warnings         []string
	// meant has the written signatures, where the destination cannot state their quantization.
	meant []format.Signature
}

// An outputError is how far one output is from the source's.
type outputError struct {
	signature, name string
	relative        float64
	samples         int
	isMadeUp        bool
}

// Size returns the bytes of the file, or of the folder's files.
func (r *Report) Size() int64 { return r.size }

// OldestRuntime returns the first release of TensorFlow Lite that can load a .tflite file, as in
// "2.3.0". For a SavedModel it is empty.
func (r *Report) OldestRuntime() string { return r.runtime }

// RelativeError returns the error of the worst output: the L2 norm of its difference from the
// source's, over that of the source's. If nothing could be run, checked is false and a warning says why.
func (r *Report) RelativeError() (worst float64, checked bool) {
	for _, output := range r.outputs {
		worst = max(worst, output.relative)
	}
	return worst, len(r.outputs) > 0
}

// Warnings lists what a user should know, though the model was written.
func (r *Report) Warnings() []string { return slices.Clone(r.warnings) }

// String returns the report as the command prints it, without the warnings.
func (r *Report) String() string {
	var text strings.Builder
	table := tabwriter.NewWriter(&text, 0, 0, 2, ' ', 0)
	fmt.Fprintf(table, "wrote\t%s\nsize\t%s (%d bytes)", r.path, bytesize.Format(r.size), r.size)
	if r.sourceSize > 0 {
		fmt.Fprintf(table, ", %.0f%% of the source", 100*float64(r.size)/float64(r.sourceSize))
	}
	if fmt.Fprintln(table); r.runtime != "" {
		fmt.Fprintf(table, "oldest runtime\tTensorFlow Lite %s\n", r.runtime)
	}
	r.printErrors(table)
	r.printScales(table)
	if len(r.losses) > 0 {
		fmt.Fprint(table, "\nlayers that lose most\terror\n")
	}
	for _, loss := range r.losses {
		fmt.Fprintf(table, "%q\t%.3g\n", loss.layer, loss.relative)
	}
	if r.partition != nil {
		fmt.Fprintln(table)
		r.partition.Print(table)
	}
	_ = table.Flush() // A Builder never fails.
	return text.String()
}

// printScales says what the integers of a SavedModel's ports stand for, since it has no place for that.
func (r *Report) printScales(w io.Writer) {
	heading := "\nsignature\tinteger port\tscale\tzero point\n"
	for _, signature := range r.meant {
		for _, port := range slices.Concat(signature.Inputs, signature.Outputs) {
			if q := port.Type.Quant; q != nil {
				fmt.Fprintf(w, "%s%q\t%q\t%v\t%d\n", heading, signature.Name, port.Name, q.Scales[0], q.ZeroPoints[0])
				heading = ""
			}
		}
	}
}

func (r *Report) printErrors(w io.Writer) {
	worst, checked := r.RelativeError()
	if !checked {
		fmt.Fprint(w, "error\tnot checked\n")
		return
	}
	fmt.Fprintf(w, "error\t%.3g (relative L2, worst output)\n\nsignature\toutput\terror\tsamples\n", worst)
	for _, output := range r.outputs {
		origin := "given"
		if output.isMadeUp {
			origin = "made up"
		}
		fmt.Fprintf(w, "%q\t%q\t%.3g\t%d, %s\n", output.signature, output.name, output.relative, output.samples, origin)
	}
}
