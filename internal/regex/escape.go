package regex

import (
	"regexp/syntax"
	"unicode"
	"unicode/utf8"
)

// Escapes are the last code points, which are for private use: 128 for the bytes from 0x80 on, and
// before those, 2048 for the halves of surrogate pairs, which RE2 takes for characters.
const (
	escapeBase  = unicode.MaxRune - 0xff
	firstEscape = escapeBase + utf8.RuneSelf
	firstHalf   = firstEscape - 2048
)

// escape makes s valid UTF-8, with an escape for each byte that is not part of a character.
func escape(s string) string {
	var escaped []byte
	for s != "" {
		r, size := utf8.DecodeRuneInString(s)
		if len(s) >= 3 && s[0] == 0xed && s[1]&0xe0 == 0xa0 && !utf8.RuneStart(s[2]) {
			r, size = firstHalf+rune(s[1]&0x1f)<<6+rune(s[2]&0x3f), 3
		} else if r == utf8.RuneError && size == 1 || r >= firstHalf {
			r, size = escapeBase+rune(s[0]), 1
		}
		escaped, s = utf8.AppendRune(escaped, r), s[size:]
	}
	return string(escaped)
}

func appendUnescaped(buffer []byte, s string) []byte {
	for _, r := range s {
		switch half := r - firstHalf; {
		case r >= firstEscape:
			buffer = append(buffer, byte(r-escapeBase))
		case half >= 0:
			buffer = append(buffer, 0xed, 0xa0|byte(half>>6), 0x80|byte(half&0x3f))
		default:
			buffer = utf8.AppendRune(buffer, r)
		}
	}
	return buffer
}

// withoutEscapes changes a pattern so that none of its classes matches the escape of a byte.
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
