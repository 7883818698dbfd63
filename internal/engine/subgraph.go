package engine

import (
	"context"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/memory"
)

// Subgraph imports what the fetches need, given the feeds, each spelled NAME[:DTYPE[:SHAPE]].
func (m *Model) Subgraph(ctx context.Context, feeds, fetches []string) (*Entry, error) {
	parsed, err := parseFeeds(feeds)
	if err != nil {
		return nil, err
	}
	fetches = slices.Clone(m.fetchesOrDefault(fetches))
	return m.unlisted(ctx, func(ctx context.Context, source format.Source) (*ir.Module, error) {
		return source.ImportSubgraph(ctx, parsed, fetches)
	})
}

// unlisted imports an entry that is none of the signatures, and so takes its ports from its module.
func (m *Model) unlisted(ctx context.Context, load loader) (*Entry, error) {
	var e *Entry
	err := m.Guarded(func() error {
		ctx := memory.Watch(ctx)
		module, err := load(ctx, m.source)
		if err != nil {
			return err
		}
		e = m.newEntry(format.SignatureOf(module.Entry()), load)
		if err = e.adopt(ctx, module); err == nil {
			_, err = e.current(ctx)
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return e, nil
}

func (m *Model) fetchesOrDefault(fetches []string) []string {
	if len(fetches) > 0 || len(m.signatures) == 0 {
		return fetches
	}
	var names []string
	for _, port := range m.signatures[0].Outputs {
		names = append(names, port.Name)
	}
	return names
}

func parseFeeds(feeds []string) (parsed []format.Feed, err error) {
	parsed = make([]format.Feed, len(feeds))
	for i := 0; i < len(feeds) && err == nil; i++ {
		parsed[i], err = ParseFeed(feeds[i])
	}
	return parsed, err
}

// feedPattern splits a feed. A number after the first colon is part of the name, as in "x:0".
var feedPattern = regexp.MustCompile(`^([^:]+(?::\d+)?)(?::([^:]*)(?::([^:]*))?)?$`)

// ParseFeed reads NAME[:DTYPE[:SHAPE]], where SHAPE is like 1x?x3, 1,-1,3 or [1,?,3], and [] is a scalar's.
func ParseFeed(text string) (format.Feed, error) {
	parts := feedPattern.FindStringSubmatch(strings.TrimSpace(text))
	if parts == nil {
		return format.Feed{}, fault.Invalid("feed %q is not NAME[:DTYPE[:SHAPE]], as in image:0:float32:1x224x224x3", text)
	}
	feed := format.Feed{Name: parts[1], Type: ir.Unranked(0)}
	var err error
	if parts[2] != "" {
		feed.Type.DType, err = ir.ParseDType(parts[2])
	}
	if err == nil && parts[3] != "" {
		var dims []ir.Dim
		dims, err = parseShape(parts[3])
		feed.Type = feed.Type.WithDims(dims...)
	}
	if err != nil {
		return feed, fault.Invalid("feed %q: %w", text, err)
	}
	return feed, nil
}

func parseShape(text string) ([]ir.Dim, error) {
	var dims []ir.Dim
	for _, field := range strings.FieldsFunc(text, func(r rune) bool { return strings.ContainsRune("x, []()", r) }) {
		size, err := strconv.Atoi(field)
		switch {
		case field == "?" || field == "None" || size == -1:
			dims = append(dims, ir.Unknown)
		case err != nil || size < 0:
			return nil, fault.Invalid("%q is not a size: write a shape as 1x224x224x3, with ? for a free size", field)
		default:
			dims = append(dims, ir.Size(size))
		}
	}
	return dims, nil
}
