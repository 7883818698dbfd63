package open

import (
	"bytes"
	"cmp"
	"context"
	"regexp"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/format/tf"
	"github.com/skerry-ml/skerry/internal/format/tflite"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/userfile"
)

// headSize is how much of a file decides its format.
const headSize = 64 << 10

// The first word of each text format, after any comments.
var (
	textIRStart         = regexp.MustCompile(`^(\s|//.*\n|#.*\n)*skerry\.ir\b`)
	savedModelTextStart = regexp.MustCompile(`^(\s|#.*\n)*(saved_model_schema_version|meta_graphs)\b`)
	graphTextStart      = regexp.MustCompile(`^(\s|#.*\n)*(node|library|versions?|debug_info)(\s|#.*\n)*[:{<]`)
)

// read chooses a reader by the file's contents, whatever its name.
func read(dir *folder.Folder, file folder.File, options Options) (format.Source, error) {
	if len(file.Bytes) == 0 {
		return nil, file.Damaged("it is empty")
	}
	ctx := memory.Watch(cmp.Or(options.Context, context.Background())) // Parts of a small file can refer to each other many times over.
	if tflite.Is(file.Bytes) {
		return tflite.Open(ctx, dir, file, options.Custom)
	}
	if len(file.Bytes) > limits.GraphBytes {
		return nil, fault.Limit("%s has %d bytes, and the limit for a graph is %d; keep large weights in variables", file.Name, len(file.Bytes), limits.GraphBytes)
	}
	text := userfile.Text(file.Bytes[:min(len(file.Bytes), headSize)])
	switch {
	case textIRStart.Match(text):
		return openTextIR(dir, file)
	case savedModelTextStart.Match(text):
		return tf.OpenSavedModelText(ctx, dir, file, options.Tags, options.Custom)
	case graphTextStart.Match(text):
		return tf.OpenGraphText(ctx, dir, file, options.Custom)
	}
	if err := explainForeign(file); err != nil {
		return nil, err
	}
	switch {
	case tf.IsSavedModel(file.Bytes):
		return tf.OpenSavedModel(ctx, dir, file, options.Tags, options.Custom)
	case tf.IsGraph(file.Bytes):
		return tf.OpenGraph(ctx, dir, file, options.Custom)
	case bytes.IndexByte(text, 0) < 0 && bytes.Contains(text, []byte("node {")): // The parser will name the line that is in the way.
		return tf.OpenGraphText(ctx, dir, file, options.Custom)
	}
	return nil, fault.Corrupt("%s is not a model that Skerry reads: a SavedModel, a TensorFlow graph (.pb or .pbtxt), a .tflite file or text IR; "+
		"text must be UTF-8, or UTF-16 with a byte order mark", file.Name)
}
