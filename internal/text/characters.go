package text

import (
	"strings"
	"unicode/utf8"

	"golang.org/x/text/cases"
	"golang.org/x/text/language"
)

// Characters counts the bytes of s that can begin a character in UTF-8.
func Characters(s string) int {
	count := 0
	for i := range len(s) {
		if utf8.RuneStart(s[i]) {
			count++
		}
	}
	return count
}

// CutBytes returns up to length bytes of s from a position, which counts from the end if negative.
// A negative length takes all the rest. It returns false if s has no such position.
func CutBytes(s string, position, length int) (string, bool) {
	if position < -len(s) || position > len(s) {
		return "", false
	}
	if position < 0 {
		position += len(s)
	}
	if s = s[position:]; 0 <= length && length < len(s) {
		s = s[:length]
	}
	return s, true
}

// CutCharacters is CutBytes for the characters of UTF-8, except that a negative length takes nothing.
func CutCharacters(s string, position, length int) (string, bool) {
	if position < 0 {
		_, short := advance(s, len(s))
		if position += len(s) - short; position < 0 || length < 0 {
			return "", false
		}
	}
	start, short := advance(s, position)
	size, _ := advance(s[start:], length)
	return s[start : start+size], short == 0
}

// advance returns where the first count characters of s end, and how many of them s lacks.
func advance(s string, count int) (end, short int) {
	for ; count > 0 && end < len(s); count-- {
		for end++; end < len(s) && !utf8.RuneStart(s[end]); {
			end++
		}
	}
	return end, count
}

// LowerASCII returns s with A to Z in lower case.
func LowerASCII(s string) string { return flipCase(s, 'A') }

// UpperASCII returns s with a to z in upper case.
func UpperASCII(s string) string { return flipCase(s, 'a') }

func flipCase(s string, firstLetter byte) string {
	var flipped []byte
	for i := range len(s) {
		if s[i]-firstLetter < 26 {
			if flipped == nil {
				flipped = []byte(s)
			}
			flipped[i] ^= 'a' - 'A'
		}
	}
	if flipped == nil {
		return s
	}
	return string(flipped)
}

// Lower returns s in lower case, by Unicode's full rules for no particular language.
func Lower(s string) string { return cases.Lower(language.Und).String(asUnicode(s)) }

// Upper returns s in upper case, by Unicode's full rules for no particular language.
func Upper(s string) string { return cases.Upper(language.Und).String(asUnicode(s)) }

// asUnicode returns what TensorFlow hands to ICU: s up to its first NUL, made valid.
func asUnicode(s string) string {
	if s, _, _ = strings.Cut(s, "\x00"); utf8.ValidString(s) {
		return s
	}
	var valid []byte
	for s != "" {
		r, size := decodeUTF8(s)
		valid, s = utf8.AppendRune(valid, r), s[size:]
	}
	return string(valid)
}
