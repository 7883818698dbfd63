package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/pflag"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/format/folder"
	"github.com/skerry-ml/skerry/internal/portdata"
	"github.com/skerry-ml/skerry/internal/sharding"
)

// addFileFlags defines the flags that say how a model's files are reached.
func addFileFlags(flags *pflag.FlagSet, options *folder.Options) {
	flags.BoolVar(&options.FollowLinks, "follow-links", false, "let symbolic links lead out of a model's folder, as in a model hub's cache")
	flags.BoolVar(&options.Copy, "copy-weights", false, "read a model's files instead of mapping them, so that they may be overwritten")
}

// byteSize is the value of a flag such as --max-memory 4GiB.
type byteSize int64

func (b *byteSize) Type() string   { return "SIZE" }
func (b *byteSize) String() string { return strconv.FormatInt(int64(*b), 10) }

func (b *byteSize) Set(text string) error {
	size, err := bytesize.Parse(text)
	*b = byteSize(size)
	return err
}

// shardFlag gives a configuration the values of --shard NAME=1x2x2x1.
type shardFlag struct{ config *engine.Config }

func (s shardFlag) Type() string   { return "NAME=PARTS" }
func (s shardFlag) String() string { return "" }

func (s shardFlag) Set(text string) error {
	name, parts, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write NAME=PARTS, as in image=1x2x2x1")
	}
	parsed, err := sharding.Parse(parts)
	if err == nil {
		s.config.Shard(strings.TrimSpace(name), parsed.Tiles)
	}
	return err
}

// shapeFlag gathers the values of --shape NAME=1x224x224x3.
type shapeFlag map[string][]int

func (s shapeFlag) Type() string   { return "NAME=SHAPE" }
func (s shapeFlag) String() string { return "" }

func (s shapeFlag) Set(text string) error {
	name, sizes, ok := strings.Cut(text, "=")
	if !ok {
		return errors.New("write NAME=SHAPE, as in image=1x224x224x3")
	}
	shape := []int{}
	for _, field := range strings.FieldsFunc(sizes, func(r rune) bool { return strings.ContainsRune("x, []()", r) }) {
		size, err := strconv.Atoi(field)
		if err != nil || size < 0 {
			return fmt.Errorf("%q is not a size; write a shape as 1x224x224x3", field)
		}
		shape = append(shape, size)
	}
	s[name] = shape
	return nil
}

// of returns the shape of each port that has one here or has no default. Free sizes are 1, but a rank cannot be guessed.
func (s shapeFlag) of(ports []format.Port) (map[string][]int, error) {
	shapes := map[string][]int{}
	for name, shape := range s {
		if port := portdata.Find(ports, name); port != nil {
			shapes[port.Name] = shape
		}
	}
	for _, port := range ports {
		switch _, given := shapes[port.Name]; {
		case given || port.Default != nil:
		case port.Type.Unranked:
			return nil, fmt.Errorf("input %q may have any rank, so give its shape, as in --shape %s=1x3", port.Name, printable(port.Name))
		default:
			shapes[port.Name] = port.Type.Sizes(1)
		}
	}
	return shapes, nil
}

// filling returns s with a shape for each other input of entry. Its free sizes are the least that give
// every replica and every shard a part.
func (s shapeFlag) filling(entry *engine.Entry) shapeFlag {
	config, filled := entry.Model().Config(), maps.Clone(s)
	for _, port := range entry.Inputs {
		isPort := func(name string) bool { return portdata.Find([]format.Port{port}, name) != nil }
		if port.Type.Rank() < 1 || port.Default != nil || slices.ContainsFunc(slices.Collect(maps.Keys(s)), isPort) {
			continue
		}
		shape := slices.Repeat([]int{1}, port.Type.Rank())
		for name, sharding := range config.Shards {
			if isPort(name) {
				copy(shape, sharding.Tiles)
			}
		}
		shape[0] *= max(config.Replicas, 1)
		for axis, size := range port.Type.Sizes(-1) {
			if size >= 0 {
				shape[axis] = size
			}
		}
		filled[port.Name] = shape
	}
	return filled
}

// checkNames fails if a shape is for none of the ports.
func (s shapeFlag) checkNames(ports []format.Port) error {
	for _, name := range slices.Sorted(maps.Keys(s)) {
		if _, err := inputPort(ports, name); err != nil {
			return err
		}
	}
	return nil
}
