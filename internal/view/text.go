package view

import (
	"strconv"
	"strings"
	"unicode/utf8"
)

// maxText is the most bytes of a name or an attribute that the page holds.
const maxText = 1000

// Readable returns text from a model as the page shows it: shortened, and with Go's escapes for what is
// invisible or is not UTF-8, so that names which differ look different.
func Readable(text string) string {
	text = shortened(text, maxText)
	var spelled strings.Builder
	for len(text) > 0 {
		r, size := utf8.DecodeRuneInString(text)
		if r == utf8.RuneError && size == 1 || !strconv.IsPrint(r) {
			spelled.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		} else {
			spelled.WriteRune(r)
		}
		text = text[size:]
	}
	return spelled.String()
}

// shortened drops the middle of a text of over limit bytes.
func shortened(text string, limit int) string {
	if len(text) <= limit {
		return text
	}
	return strings.ToValidUTF8(text[:limit*3/4], "") + "…" + strings.ToValidUTF8(text[len(text)-limit/4:], "")
}
