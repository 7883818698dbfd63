package convert

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/tf"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/internal/portdata"
)

// A cut is what the feeds and the fetches ask of a signature.
type cut struct {
	format.Signature
	feeds   []format.Feed
	fetches []string
}

// resolveCut reads the feeds and the fetches. One that names a port gets the port's own name.
func (c *conversion) resolveCut() (cut, error) {
	resolved := cut{Signature: format.Signature{Name: defaultSignature}}
	if entry, err := c.source.Find(strings.Join(c.signatures, "")); err == nil {
		inputs, outputs := tf.TensorsBehind(c.source.Source(), entry.Name)
		resolved.Name, resolved.Inputs, resolved.Outputs = entry.Name, withAliases(entry.Inputs, inputs), withAliases(entry.Outputs, outputs)
	} else if len(c.signatures) > 0 || len(c.fetches) == 0 {
		return resolved, err
	}
	if c.source.Source().Format() == "tflite" && resolved.Name != c.source.SignatureNames()[0] {
		return resolved, fault.Unsupported("only the first signature of a .tflite file can be cut; convert signature %q to a file of its own first", resolved.Name)
	}
	for _, text := range c.feeds {
		feed, err := engine.ParseFeed(text)
		if err != nil {
			return resolved, err
		}
		feed.Name = ownName(resolved.Inputs, feed.Name)
		if slices.ContainsFunc(resolved.feeds, func(earlier format.Feed) bool { return earlier.Name == feed.Name }) {
			return resolved, fault.Invalid("%q is fed twice", feed.Name)
		}
		resolved.feeds = append(resolved.feeds, feed)
	}
	for _, fetch := range c.fetches {
		if fetch = ownName(resolved.Outputs, fetch); !slices.Contains(resolved.fetches, fetch) {
			resolved.fetches = append(resolved.fetches, fetch)
		}
	}
	return resolved, nil
}

func (c *conversion) cutPart(ctx context.Context) (part, error) {
	wanted, err := c.resolveCut()
	if err != nil {
		return part{}, err
	}
	module, err := wanted.importFrom(ctx, c.source.Source())
	if errors.Is(err, fault.ErrInvalidInput) && len(wanted.Outputs) > 0 {
		err = fmt.Errorf("%w\nsignature %q has the inputs %q and the outputs %q", err, wanted.Name, portNames(wanted.Inputs), portNames(wanted.Outputs))
	}
	if err != nil {
		return part{}, err
	}
	signature := format.SignatureOf(module.Entry())
	signature.Name = wanted.Name
	for _, ports := range [][2][]format.Port{{signature.Inputs, wanted.Inputs}, {signature.Outputs, wanted.Outputs}} {
		for i, port := range ports[0] {
			if old := portdata.Index(ports[1], port.Name); old >= 0 {
				ports[0][i].Aliases, ports[0][i].Default = ports[1][old].Aliases, ports[1][old].Default
			}
		}
	}
	return part{signature, func() (*ir.Module, error) { return module, nil }}, nil
}

// importFrom narrows the signature if only its ports are named, and otherwise cuts between tensors.
// Those of a .tflite file are its ports' too, and it may be fed other sizes than it states.
func (c cut) importFrom(ctx context.Context, source format.Source) (*ir.Module, error) {
	isInner := slices.ContainsFunc(c.feeds, func(feed format.Feed) bool { return portdata.Index(c.Inputs, feed.Name) < 0 }) ||
		slices.ContainsFunc(c.fetches, func(fetch string) bool { return portdata.Index(c.Outputs, fetch) < 0 })
	if source.Format() == "savedmodel" && !isInner || source.Format() == "ir" {
		module, err := source.Import(ctx, c.Name)
		if err != nil {
			return nil, err
		}
		return module, c.narrow(ctx, module)
	}
	if len(c.fetches) == 0 {
		c.fetches = portNames(c.Outputs)
	}
	if source.Format() == "savedmodel" {
		return c.importBehindKeys(ctx, source)
	}
	return source.ImportSubgraph(ctx, c.feeds, c.fetches)
}

// importBehindKeys cuts a SavedModel's graph, which knows the ports only by their tensors. Those that stay keep their keys.
func (c cut) importBehindKeys(ctx context.Context, source format.Source) (*ir.Module, error) {
	tensorOf := func(ports []format.Port, name string) string {
		if i := portdata.Index(ports, name); i >= 0 && len(ports[i].Aliases) > 0 {
			return ports[i].Aliases[0]
		}
		return name
	}
	feeds, fetches := slices.Clone(c.feeds), slices.Clone(c.fetches)
	for i, feed := range feeds {
		feeds[i].Name = tensorOf(c.Inputs, feed.Name)
	}
	for i, fetch := range fetches {
		fetches[i] = tensorOf(c.Outputs, fetch)
	}
	module, err := source.ImportSubgraph(ctx, feeds, fetches)
	if err != nil {
		return nil, err
	}
	f := module.Entry()
	for i, name := range f.Inputs {
		f.Inputs[i] = ownName(c.Inputs, name)
	}
	for i, name := range f.Outputs {
		f.Outputs[i] = ownName(c.Outputs, name)
	}
	return module, nil
}

// narrow gives the fed inputs their types, and keeps the fetched outputs and the inputs that those need.
func (c cut) narrow(ctx context.Context, module *ir.Module) error {
	f := module.Entry()
	for _, feed := range c.feeds {
		i := slices.Index(f.Inputs, feed.Name)
		if i < 0 {
			return fault.Invalid("there is no input %q", feed.Name)
		}
		param := f.Body.Params[i]
		narrowed, fits := param.Type.Merge(feed.Type)
		if !fits {
			given := feed.Type.WithDType(cmp.Or(feed.Type.DType, param.Type.DType))
			return fault.Invalid("input %q is %s, so it cannot be fed %s", feed.Name, engine.Describe(param.Type), engine.Describe(given))
		}
		param.Type = narrowed
	}
	var results []*ir.Value
	for _, fetch := range c.fetches {
		i := slices.Index(f.Outputs, fetch)
		if i < 0 {
			return fault.Invalid("there is no output %q", fetch)
		}
		results = append(results, f.Body.Results[i])
	}
	if results != nil {
		f.Outputs, f.Body.Results = c.fetches, results
	}
	if _, err := passes.Canonicalize(ctx, module, passes.Options{}); err != nil {
		return err
	}
	if results != nil {
		c.dropUnusedInputs(module.Entry())
	}
	return nil
}

func (c cut) dropUnusedInputs(f *ir.Func) {
	uses := f.Body.Uses()
	for i, name := range slices.Backward(slices.Clone(f.Inputs)) {
		if uses[f.Body.Params[i]] == 0 && !slices.ContainsFunc(c.feeds, func(feed format.Feed) bool { return feed.Name == name }) {
			f.Inputs, f.Body.Params = slices.Concat(f.Inputs[:i], f.Inputs[i+1:]), slices.Delete(f.Body.Params, i, i+1)
		}
	}
}
