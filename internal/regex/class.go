package regex

import (
	"regexp/syntax"
	"slices"
	"unicode/utf8"
)

// A class is a pattern such as [!?.,] or \s+. Most models that clean text have only these, and a
// table finds their matches many times faster than regexp does.
type class struct {
	ranges []rune
	ascii  [utf8.RuneSelf]bool
	runs   bool // A match goes on for as long as it can.
}

// classOf returns nil if the pattern is not that simple.
func classOf(tree *syntax.Regexp) *class {
	c := &class{runs: tree.Op == syntax.OpPlus && tree.Flags&syntax.NonGreedy == 0}
	if c.runs {
		tree = tree.Sub[0]
	}
	if c.ranges = rangesOf(tree); c.ranges == nil {
		return nil
	}
	for r := range c.ascii {
		c.ascii[r] = c.has(rune(r))
	}
	return c
}

func (c *class) has(r rune) bool {
	i, isBound := slices.BinarySearch(c.ranges, r)
	return isBound || i%2 == 1
}

// replaceAll takes valid UTF-8.
func (c *class) replaceAll(s, replacement string) string {
	var result []byte
	done := 0
	for i, size := 0, 0; i < len(s); i += size {
		var matched bool
		if size = 1; s[i] < utf8.RuneSelf {
			matched = c.ascii[s[i]]
		} else {
			var r rune
			r, size = utf8.DecodeRuneInString(s[i:])
			matched = c.has(r)
		}
		if !matched {
			continue
		}
		if done == 0 {
			result = make([]byte, 0, len(s))
		}
		if continues := c.runs && done == i && done > 0; !continues {
			result = append(append(result, s[done:i]...), replacement...)
		}
		done = i + size
	}
	if done == 0 {
		return s
	}
	return string(append(result, s[done:]...))
}
