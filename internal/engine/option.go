package engine

// A Sealed is a Config that users' code cannot look into. The root package's options take one, so
// that no field of Config is promised, and the other public packages can still make and apply them.
type Sealed struct{ config *Config }

// Option returns a public option that makes this change.
func Option(change func(*Config)) func(Sealed) { return func(s Sealed) { change(s.config) } }

// Apply gives c each of the public options that is not nil.
func Apply[O ~func(Sealed)](c *Config, options []O) {
	for _, option := range options {
		if option != nil {
			option(Sealed{c})
		}
	}
}
