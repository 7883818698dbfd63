// Package convert writes a model as a .tflite file, a SavedModel or StableHLO, quantizes it on the
// way if asked to, and checks what it wrote against the source. docs/convert.md is its manual.
//
// Its errors have the kinds of package skerry, such as ErrInvalidInput and ErrUnsupported.
package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"os"
	"slices"

	"github.com/skerry-ml/skerry/internal/atomicfile"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/platform"
)

// File converts the model at source, which is anything that skerry.Open opens. A destination that
// ends in .tflite becomes such a file, one that ends in .mlir becomes StableHLO text, and one without
// the extension of a model becomes a SavedModel's folder. It appears only once it is whole and, but
// for StableHLO, checked: after an error, or if ctx ends, whatever was there is as it was.
func File(ctx context.Context, source, destination string, options ...Option) (*Report, error) {
	c := &conversion{report: &Report{path: destination, sourceSize: sizeOnDisk(source)}}
	for _, option := range options {
		if option != nil {
			option(&c.settings)
		}
	}
	var err error
	if c.destination, err = newDestination(destination, source); err != nil {
		return nil, err
	}
	if err := c.checkSettings(); err != nil {
		return nil, err
	}
	if c.source, err = engine.Open(ctx, source, c.config); err != nil {
		return nil, err
	}
	err = c.run(platform.Yielding(ctx))
	c.report.warnings = slices.Concat(c.source.Warnings(), c.report.warnings)
	if err = errors.Join(err, c.source.Close()); err != nil {
		return nil, cmp.Or(ctx.Err(), err) // The drafts go when ctx ends, which makes other things fail.
	}
	return c.report, nil
}

// A conversion is one call of File.
type conversion struct {
	settings
	destination destination
	source      *engine.Model
	parts       []part
	drafts      []*atomicfile.Draft // The model's is the first.
	newFolders  []string            // Those made above the destination, the deepest first.
	report      *Report
}

func (c *conversion) checkSettings() error {
	isUnusable := func(x float64) bool { return !(math.Abs(x) <= math.MaxFloat32) }
	switch {
	case slices.ContainsFunc(slices.Concat(c.scaling.Mean, c.scaling.Std), isUnusable) || slices.Contains(c.scaling.Std, 0):
		return fault.Invalid("the mean %v and the std %v must be finite, and the std cannot be 0", c.scaling.Mean, c.scaling.Std)
	case c.destination.format != liteFile && len(c.labels)+len(c.targets) > 0:
		return fault.Invalid("labels and targets are for a .tflite file, not for %s", c.destination.path)
	case c.destination.format != liteFile && len(c.scaling.Mean)+len(c.scaling.Std) > 0 && len(c.quantization.datasets) == 0 && !c.quantization.Mode.IsInteger():
		return fault.Invalid("only a .tflite file stores a mean and a std, and for %s there are no calibration images to scale", c.destination.path)
	case c.cuts() && len(c.signatures) > 1:
		return fault.Invalid("feeds and fetches cut one signature, but %d are named", len(c.signatures))
	}
	return cmp.Or(c.quantization.check(), c.checkStableHLOSettings())
}

func (c *conversion) run(ctx context.Context) (err error) {
	defer func() {
		for _, draft := range c.drafts {
			draft.Discard()
		}
		for i := 0; i < len(c.newFolders) && err != nil; i++ {
			_ = os.Remove(c.newFolders[i]) // It stays if something else has moved in.
		}
	}()
	if err := c.source.Guarded(func() error { return c.draftAndCheck(ctx) }); err != nil {
		return err
	}
	if err := atomicfile.Commit(ctx, c.drafts...); err != nil { // By now nothing that befalls the source matters.
		return c.destination.failed(err)
	}
	return nil
}

func (c *conversion) draftAndCheck(ctx context.Context) error {
	if err := c.draft(memory.Watch(ctx)); err != nil {
		return err
	}
	c.report.size = sizeOnDisk(c.drafts[0].Path())
	if err := c.check(ctx); err != nil {
		return err
	}
	return c.enforceBudget()
}

// draft writes the files under hidden names.
func (c *conversion) draft(ctx context.Context) (err error) {
	if c.parts, err = c.chooseParts(ctx); err != nil {
		return err
	}
	if err := c.prepareFeeds(); err != nil {
		return err
	}
	writers := map[destinationFormat]func(context.Context) error{
		savedModelFolder: c.draftSavedModel, liteFile: c.draftLite, stableHLOFile: c.draftStableHLO,
	}
	return writers[c.destination.format](ctx)
}

func (c *conversion) warn(format string, args ...any) {
	c.report.warnings = append(c.report.warnings, fmt.Sprintf(format, args...))
}
