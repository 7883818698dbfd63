// Package regex matches and replaces as RE2 does. Go's regexp has RE2's syntax, but reads a byte
// that is not UTF-8 as U+FFFD, which a dot matches. For RE2 nothing matches such a byte.
package regex

import (
	"regexp"
	"regexp/syntax"
	"strings"
	"sync"
	"sync/atomic"
	"unicode/utf8"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/text"
)

// maxCached bounds the compiled patterns that are kept, since a request can bring its own.
const maxCached = 256

var (
	cache     sync.Map
	cacheSize atomic.Int32
)

// A Regex is a compiled pattern.
type Regex struct {
	anywhere, whole *regexp.Regexp
	class           *class // The whole pattern, if it is that simple.
	// forEscaped compiles the pattern that matches no escape; see escape.
	forEscaped func() (*Regex, error)
}

// Compile returns the Regex of a pattern, which is cheap for one that was met lately.
func Compile(pattern string) (*Regex, error) {
	if re, ok := cache.Load(pattern); ok {
		return re.(*Regex), nil
	}
	tree, err := syntax.Parse(pattern, syntax.Perl)
	if err != nil {
		return nil, patternError(pattern, err)
	}
	re, err := compile(tree)
	if err != nil {
		return nil, patternError(pattern, err)
	}
	if cacheSize.Add(1) > maxCached {
		cache.Clear()
		cacheSize.Store(1)
	}
	cache.Store(strings.Clone(pattern), re)
	return re, nil
}

func patternError(pattern string, err error) error {
	if strings.Contains(err.Error(), "`\\C`") {
		return fault.Unsupported(`the pattern %s has \C, which matches a part of a character; use a dot`, text.Excerpt(pattern))
	}
	return fault.Invalid("the pattern %s is not valid: %v", text.Excerpt(pattern), err)
}

func compile(tree *syntax.Regexp) (re *Regex, err error) {
	pattern := tree.String()
	re = &Regex{class: classOf(tree)}
	re.forEscaped = sync.OnceValues(func() (*Regex, error) { return compile(withoutEscapes(tree)) })
	if re.anywhere, err = regexp.Compile(pattern); err != nil {
		return nil, err
	}
	re.whole, err = regexp.Compile(`\A(?:` + pattern + `)\z`)
	return re, err
}

// Matches reports whether the pattern matches all of s.
func (re *Regex) Matches(s string) bool { return utf8.ValidString(s) && re.whole.MatchString(s) }

// Replace returns s with its first match or all of them rewritten.
func (re *Regex) Replace(s string, with Rewrite) (string, error) {
	switch {
	case with.highestGroup > re.anywhere.NumSubexp() || with.broken && !with.all:
		return s, nil // RE2 gives up, and TensorFlow does not ask why.
	case re.class != nil && with.all && with.highestGroup < 0:
		return re.class.replaceAll(s, with.literals[0]), nil
	case utf8.ValidString(s):
		return re.replace(s, with, verbatim), nil
	}
	strict, err := re.forEscaped()
	if err != nil {
		return "", fault.Limit("the pattern is too large for text that is not UTF-8: %v", err)
	}
	return strict.replace(escape(s), with, appendUnescaped), nil
}

func verbatim(buffer []byte, s string) []byte { return append(buffer, s...) }

// replace rewrites matches, and gives the text between them to keep.
func (re *Regex) replace(s string, with Rewrite, keep func([]byte, string) []byte) string {
	most := 1
	if with.all {
		most = -1
	}
	result, done := make([]byte, 0, len(s)), 0
	for _, match := range re.anywhere.FindAllStringSubmatchIndex(s, most) {
		result, done = with.append(keep(result, s[done:match[0]]), s, match), match[1]
	}
	return string(keep(result, s[done:]))
}
