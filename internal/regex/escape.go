package regex

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// The bytes from 0x80 on are escaped as the last 128 code points, which are for private use.
const (
	escapeBase  = unicode.MaxRune - 0xff
	firstEscape = escapeBase + utf8.RuneSelf
)

// escape makes s valid UTF-8, with an escape for each byte that is not part of a character.
func escape(s string) string {
	var escaped []byte
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if r == utf8.RuneError && size == 1 || r >= firstEscape {
			r, size = escapeBase+rune(s[0]), 1
		}
		escaped, s = utf8.AppendRune(escaped, r), s[size:]
	}
	return string(escaped)
}

func appendUnescaped(buffer []byte, s string) []byte {
	for _, r := range s {
		if r >= firstEscape {
			buffer = append(buffer, byte(r-escapeBase))
		} else {
			buffer = utf8.AppendRune(buffer, r)
		}
	}
	return buffer
}

// withoutEscapes changes a pattern so that none of its classes matches an escape.
func withoutEscapes(tree *syntax.Regexp) *syntax.Regexp {
	if ranges := rangesOf(tree); ranges != nil {
		tree.Op, tree.Rune = syntax.OpCharClass, nil
		for i := 0; i < len(ranges) && ranges[i] < firstEscape; i += 2 {
			tree.Rune = append(tree.Rune, ranges[i], min(ranges[i+1], firstEscape-1))
		}
	}
	for _, sub := range tree.Sub {
		withoutEscapes(sub)
	}
	return tree
}

// rangesOf returns the first and the last character of each range of a class, or nil for another pattern.
func rangesOf(tree *syntax.Regexp) []rune {
	switch tree.Op {
	case syntax.OpCharClass:
		return tree.Rune
	case syntax.OpAnyChar:
		return []rune{0, unicode.MaxRune}
	case syntax.OpAnyCharNotNL:
		return []rune{0, '\n' - 1, '\n' + 1, unicode.MaxRune}
	}
	return nil
}
