// Package targets assigns the operators of a .tflite graph to hardware, by estimates of their cost.
// docs/convert.md gives the form of a target's description.
package targets

import (
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/userfile"
)

//go:embed described/*.json
var described embed.FS

// anything stands for every op, or for every element type that is not named.
const anything = "*"

// maxTargets keeps a target's index within the byte that runtime metadata has for it.
const maxTargets = 64

// A Target is a kind of hardware, as its description gives it.
type Target struct {
	Name      string             `json:"name"`
	Ops       []string           `json:"ops"`
	MaxRank   float64            `json:"max_rank"`
	Speeds    map[string]float64 `json:"giga_ops_per_second"` // By element type.
	Bandwidth float64            `json:"gigabytes_per_second"`
	Overhead  float64            `json:"microseconds_per_op"`
	Transfer  *Link              `json:"transfer"` // Nil if it works in the host's memory.
}

// A Link moves a tensor between a target's memory and the host's.
type Link struct {
	Overhead  float64 `json:"microseconds"`
	Bandwidth float64 `json:"gigabytes_per_second"`
}

// Load reads the targets that are named, each a built-in one or a file, and sorts them by name.
func Load(names []string) ([]Target, error) {
	if len(names) > maxTargets {
		return nil, fault.Limit("there are %d targets, and the limit is %d", len(names), maxTargets)
	}
	byName := map[string]Target{}
	for _, name := range names {
		target, err := load(strings.TrimSpace(name))
		if err != nil {
			return nil, err
		}
		if _, isTaken := byName[target.Name]; isTaken {
			return nil, fault.Invalid("two targets have the name %s; give only one of them", target.Name)
		}
		byName[target.Name] = target
	}
	return slices.SortedFunc(maps.Values(byName), func(a, b Target) int { return strings.Compare(a.Name, b.Name) }), nil
}

func load(name string) (Target, error) {
	data, err := described.ReadFile("described/" + strings.ToLower(name) + ".json")
	if err != nil {
		data, err = userfile.ReadAtMost(name, limits.SettingsBytes)
	}
	if err != nil {
		return Target{}, fault.Invalid("target %q is not CPU, GPU or a description's file: %w", name, err)
	}
	target, err := parse(string(userfile.Text(data)))
	if err != nil {
		return target, fault.Invalid("the target's description %s: %w", name, err)
	}
	return target, nil
}

func parse(text string) (t Target, err error) {
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&t); err != nil {
		if cause, ok := errors.AsType[*json.SyntaxError](err); ok {
			return t, fmt.Errorf("line %d is not JSON: %w", 1+strings.Count(text[:cause.Offset], "\n"), err)
		}
		if cause, ok := errors.AsType[*json.UnmarshalTypeError](err); ok && cause.Field != "" {
			return t, fmt.Errorf("%q cannot hold a JSON %s", cause.Field, cause.Value)
		}
		return t, fmt.Errorf("it is not the JSON of a target: %w", err)
	}
	if strings.TrimSpace(text[decoder.InputOffset():]) != "" {
		return t, errors.New("more follows its closing brace; give each target a file of its own")
	}
	t.Name = strings.ToUpper(strings.TrimSpace(t.Name))
	return t, errors.Join(t.checkNumbers(), t.checkNames())
}

func (t Target) checkNumbers() error {
	switch {
	case len(t.Speeds) == 0 || slices.Min(slices.Collect(maps.Values(t.Speeds))) <= 0:
		return errors.New(`"giga_ops_per_second" needs a positive number for each element type, as in {"int8": 1000}`)
	case t.Bandwidth <= 0 || t.Transfer != nil && t.Transfer.Bandwidth <= 0:
		return errors.New(`each "gigabytes_per_second" must be a positive number`)
	case t.Overhead < 0 || t.MaxRank < 0 || t.Transfer != nil && t.Transfer.Overhead < 0:
		return errors.New("a time or a rank cannot be negative")
	}
	return nil
}

var (
	namePattern    = regexp.MustCompile(`^[\pL\pN_.-]+$`)
	builtinPattern = regexp.MustCompile(`^[A-Z0-9_]*$`) // Any other name is taken for a custom op's.
)

func (t Target) checkNames() error {
	if !namePattern.MatchString(t.Name) {
		return fmt.Errorf(`its "name" must be one word, as "NPU" is, but is %q`, t.Name)
	}
	if len(t.Ops) == 0 {
		return errors.New(`it lists no "ops"; write ["*"] for all`)
	}
	for _, op := range t.Ops {
		plain := strings.ToUpper(strings.TrimSpace(op))
		if schema.BuiltinCode(op) < 0 && (builtinPattern.MatchString(op) || schema.BuiltinCode(plain) >= 0) {
			return fmt.Errorf("there is no builtin %q; write a name as in CONV_2D", op)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(t.Speeds)) {
		if name != anything && !slices.ContainsFunc(schema.ElementTypes, func(e schema.ElementType) bool { return strings.ToLower(e.Name) == name }) {
			return fmt.Errorf("there is no element type %q; write one as in float32 or int8", name)
		}
	}
	return nil
}
