package convert

import (
	"io"
	"slices"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/tensorio"
)

// An Option changes what a conversion writes, or how it goes about it.
type Option func(*settings)

type settings struct {
	config         engine.Config // For every model that a conversion runs.
	signatures     []string
	feeds, fetches []string
	scaling        tensorio.Scaling
	labels         []string
	targets        []string
	progress       io.Writer
	quantization   quantization
	splits         []split
	precision      string
}

// Signatures keeps only these signatures, in this order. The default is all, in the model's order.
func Signatures(names ...string) Option {
	names = slices.Clone(names)
	return func(s *settings) { s.signatures = names }
}

// Subgraph converts only what the fetches need, given the feeds. A feed is NAME[:DTYPE[:SHAPE]], as
// in "image:float32:1x224x224x3". Feeding an input fixes its shape. With no fetches, the outputs stay.
func Subgraph(feeds, fetches []string) Option {
	feeds, fetches = slices.Clone(feeds), slices.Clone(fetches)
	return func(s *settings) { s.feeds, s.fetches = feeds, fetches }
}

// Tags chooses one of a SavedModel's graphs. The default is "serve".
func Tags(tags ...string) Option {
	tags = slices.Clone(tags)
	return func(s *settings) { s.config.Tags = tags }
}

// FollowLinks lets symbolic links lead out of the source's folder, as those in a model hub's cache do.
func FollowLinks() Option { return func(s *settings) { s.config.Files.FollowLinks = true } }

// CopyWeights reads the source's files into memory instead of mapping them, so that they may be overwritten meanwhile.
func CopyWeights() Option { return func(s *settings) { s.config.Files.Copy = true } }

// Threads caps how many threads calibration and the check use. The default is GOMAXPROCS.
func Threads(n int) Option { return func(s *settings) { s.config.Threads = n } }

// MaxMemory limits the bytes that a run of the model uses, in calibration and in the check.
func MaxMemory(bytes int64) Option { return func(s *settings) { s.config.MaxMemory = bytes } }

// ProgressBars shows on w, which is usually standard error, how far long work has come.
func ProgressBars(w io.Writer) Option { return func(s *settings) { s.progress = w } }

// Normalization says that the model's image input takes (level − mean) / std, for levels from 0 to
// 255. Each has one value, or one for each channel. A .tflite file records them in its metadata.
func Normalization(mean, std []float64) Option {
	scaling := tensorio.Scaling{Mean: slices.Clone(mean), Std: slices.Clone(std)}
	return func(s *settings) { s.scaling = scaling }
}

// Labels packs the names of a classifier's classes into a .tflite file, for the output whose last
// size is their number.
func Labels(names ...string) Option {
	names = slices.Clone(names)
	return func(s *settings) { s.labels = names }
}

// Targets assigns each op of a .tflite file to the cheapest of these targets, and writes the
// assignment beside the file, with the extension .rtmeta. A target is "CPU", "GPU", or the path of
// a description.
func Targets(targets ...string) Option {
	targets = slices.Clone(targets)
	return func(s *settings) { s.targets = targets }
}
