package lite

import (
	"errors"
	"regexp"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/fault"
)

// An Environment returns a variable's value, or "". LiteRT's API has no options for opening a model,
// and neither a binding nor a relinked program could call a new function, so Skerry's come from here.
type Environment func(name string) string

// A setting is a variable of the environment.
type setting struct {
	name    string
	example string
	cue     string // Matches the engine's errors for which it is a remedy.
	apply   func(config *engine.Config, value string) error
}

var settings = []setting{
	{"SKERRY_FOLLOW_LINKS", "1", "the option FollowLinks", func(c *engine.Config, value string) error {
		return parseSwitch(value, &c.Files.FollowLinks)
	}},
	{"SKERRY_COPY_WEIGHTS", "1", "the option CopyWeights", func(c *engine.Config, value string) error {
		return parseSwitch(value, &c.Files.Copy)
	}},
	{"SKERRY_MAX_MEMORY", "4GiB", `raise the limit|limit of \d+ bytes of memory`, func(c *engine.Config, value string) (err error) {
		c.MaxMemory, err = bytesize.Parse(value)
		return err
	}},
	{"SKERRY_TAGS", "serve,gpu", "choose the tags", func(c *engine.Config, value string) error {
		c.Tags = strings.Fields(strings.ReplaceAll(value, ",", " "))
		return nil
	}},
}

func parseSwitch(value string, on *bool) (err error) {
	if *on, err = strconv.ParseBool(value); err != nil {
		return errors.New("write 1 or 0")
	}
	return nil
}

func (env Environment) config() (config engine.Config, err error) {
	for _, s := range settings {
		value := strings.TrimSpace(env(s.name))
		if value == "" {
			continue
		}
		if err := s.apply(&config, value); err != nil {
			return config, fault.Invalid("%s is %q: %w", s.name, value, err)
		}
	}
	return config, nil
}

// withSetting adds to a message how C sets the option that it names.
func withSetting(message string) string {
	for _, s := range settings {
		if regexp.MustCompile(s.cue).MatchString(message) {
			return message + "; for libskerry, set that in the environment before the model is opened, as in " + s.name + "=" + s.example
		}
	}
	return message
}
