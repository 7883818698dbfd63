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
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/text"
)

// The compiled patterns that are kept are bounded, since a request can bring its own.
const (
	maxCachedSize = 2 * limits.PatternSize
	leastSize     = maxCachedSize / 256 // What a smaller one counts as.
)

var (
	cache     sync.Map
	cacheSize atomic.Int64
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
	size := sizeOf(tree)
	if size > limits.PatternSize {
		return nil, fault.Limit("the pattern %s has %d parts with its repeats written out, and the limit is %d", text.Excerpt(pattern), size, limits.PatternSize)
	}
	re, err := compile(withoutHighGroups(tree))
	if err != nil {
		return nil, patternError(pattern, err)
	}
	if size = max(size, int64(len(pattern)), leastSize); cacheSize.Add(size) > maxCachedSize {
		cache.Clear()
		cacheSize.Store(size)
	}
	cache.Store(strings.Clone(pattern), re)
	return re, nil
}

// sizeOf counts the parts of a pattern with its repeats written out, as they are once it is compiled.
func sizeOf(tree *syntax.Regexp) int64 {
	size := 1 + int64(len(tree.Rune))
	for _, sub := range tree.Sub {
		size += sizeOf(sub)
	}
	if tree.Op == syntax.OpRepeat {
		size *= int64(max(tree.Min, tree.Max, 1))
	}
	return size
}

// withoutHighGroups keeps only the groups that a Rewrite can name. Each state of a match has room for them all.
func withoutHighGroups(tree *syntax.Regexp) *syntax.Regexp {
	for i, sub := range tree.Sub {
		tree.Sub[i] = withoutHighGroups(sub)
	}
	if tree.Op == syntax.OpCapture && tree.Cap > 9 {
		return tree.Sub[0]
	}
	return tree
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
	re.forEscaped = sync.OnceValues(func() (*Regex, error) {
		strict, err := compile(withoutEscapes(tree))
		if err != nil {
			return nil, fault.Limit("the pattern is too large for text that is not UTF-8: %v", err)
		}
		return strict, nil
	})
	if re.anywhere, err = regexp.Compile(pattern); err != nil {
		return nil, err
	}
	re.whole, err = regexp.Compile(`\A(?:` + pattern + `)\z`)
	return re, err
}

// Matches reports whether the pattern matches all of s.
func (re *Regex) Matches(s string) (bool, error) {
	if utf8.ValidString(s) {
		return re.whole.MatchString(s), nil
	}
	strict, err := re.forEscaped()
	return err == nil && strict.whole.MatchString(escape(s)), err
}

// Replace returns s with its first match or all of them rewritten.
func (re *Regex) Replace(s string, with Rewrite) (string, error) {
	switch {
	case with.highestGroup > re.anywhere.NumSubexp() || with.broken && !with.all:
		return s, nil // RE2 gives up, and TensorFlow does not ask why.
	case !utf8.ValidString(s):
		return re.replaceEscaped(s, with)
	case re.class != nil && with.all && with.highestGroup < 0:
		return re.class.replaceAll(s, with.literals[0]), nil
	}
	return re.replace(s, with, verbatim), nil
}

func (re *Regex) replaceEscaped(s string, with Rewrite) (string, error) {
	strict, err := re.forEscaped()
	if err != nil {
		return "", err
	}
	return strict.replace(escape(s), with, appendUnescaped), nil
}

// MatchBytes returns the most memory that Replace takes for the matches in a string of that length.
func (re *Regex) MatchBytes(length int, with Rewrite) float64 {
	if !with.all {
		length = 0
	}
	return float64(length+1) * float64(128+16*re.anywhere.NumSubexp())
}

// ResultBytes returns the most memory that Replace takes for its result, which grows as it is made.
func (re *Regex) ResultBytes(s string, with Rewrite) float64 {
	size := int64(len(s)) + with.size(len(s)+1, len(s))
	if size > 4*int64(len(s))+256 { // Then it is worth finding the matches twice.
		size = re.resultSize(s, with)
	}
	return 3 * float64(size)
}

// resultSize returns at least the length of s once it is rewritten.
func (re *Regex) resultSize(s string, with Rewrite) int64 {
	size := int64(len(s))
	for _, match := range re.anywhere.FindAllStringIndex(s, with.most()) {
		size += with.size(1, match[1]-match[0])
	}
	return size
}

func verbatim(buffer []byte, s string) []byte { return append(buffer, s...) }

// replace rewrites matches, and gives all that it takes from s to keep.
func (re *Regex) replace(s string, with Rewrite, keep func([]byte, string) []byte) string {
	result, done := make([]byte, 0, len(s)), 0
	for _, match := range re.anywhere.FindAllStringSubmatchIndex(s, with.most()) {
		result, done = with.append(keep(result, s[done:match[0]]), s, match, keep), match[1]
	}
	return string(keep(result, s[done:]))
}
