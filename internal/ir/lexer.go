package ir

import (
	"fmt"
	"strconv"
	"strings"
	"text/scanner"

	"github.com/skerry-ml/skerry/internal/fault"
)

// A lexer holds one token of text IR. The first error sticks and ends the text, so that a parser
// need only check for it once.
type lexer struct {
	source  string
	scanner scanner.Scanner
	kind    rune // A character, or one of package scanner's kinds.
	text    string
	line    int
	depth   int // Inside brackets, lines may break.
	err     error
}

func (l *lexer) start(text string) {
	l.source = text
	l.scanner.Init(strings.NewReader(text))
	l.scanner.Mode = scanner.GoTokens &^ scanner.ScanChars
	l.scanner.Whitespace = 1<<' ' | 1<<'\t' | 1<<'\r'
	l.scanner.Error = func(s *scanner.Scanner, message string) {
		l.line = s.Pos().Line
		l.fail("%s (text IR is UTF-8, with strings as in Go)", message)
	}
	l.next()
}

// next moves on, and returns the text of the token that it leaves.
func (l *lexer) next() string {
	left := l.text
	for l.err == nil {
		l.kind = l.scanner.Scan()
		l.text, l.line = l.scanner.TokenText(), l.scanner.Line
		if l.kind == '#' {
			for l.scanner.Peek() != '\n' && l.scanner.Peek() != scanner.EOF {
				l.scanner.Next()
			}
		} else if l.kind != '\n' || l.depth == 0 {
			break
		}
	}
	if l.err != nil {
		l.kind, l.text = scanner.EOF, ""
	}
	return left
}

// rest returns the text after the current token.
func (l *lexer) rest() string { return l.source[l.scanner.Pos().Offset:] }

func (l *lexer) fail(format string, args ...any) { l.stop(fault.Corrupt(format, args...)) }

func (l *lexer) stop(err error) {
	if l.err == nil {
		l.err = fmt.Errorf("line %d: %w", max(l.line, 1), err)
	}
	l.kind, l.text = scanner.EOF, ""
}

// expected fails on the current token.
func (l *lexer) expected(what string) {
	switch l.kind {
	case scanner.EOF:
		l.fail("expected %s, but the text ends", what)
	case '\n':
		l.fail("expected %s, but the line ends", what)
	default:
		l.fail("expected %s, but found %.40q", what, l.text)
	}
}

// accept takes the token if it is this word or sign.
func (l *lexer) accept(text string) bool {
	if l.text != text {
		return false
	}
	l.next()
	return true
}

func (l *lexer) expect(texts ...string) {
	for _, text := range texts {
		if !l.accept(text) {
			l.expected(strconv.Quote(text))
		}
	}
}

func (l *lexer) skipBlankLines() {
	for l.accept("\n") {
		continue
	}
}

// separated reads one or more items with commas between them.
func (l *lexer) separated(item func()) {
	for item(); l.accept(","); item() {
		l.skipBlankLines()
	}
}

// bracketed reads any number of items between brackets. The last may have a comma too.
func (l *lexer) bracketed(opening, closing string, item func()) {
	l.depth++
	l.expect(opening)
	for l.err == nil && l.text != closing {
		if item(); !l.accept(",") {
			break
		}
	}
	l.depth--
	if !l.accept(closing) {
		l.expected(fmt.Sprintf("a comma or %q", closing))
	}
}

func (l *lexer) atString() bool { return l.kind == scanner.String || l.kind == scanner.RawString }

func (l *lexer) quoted() string {
	text, err := strconv.Unquote(l.text)
	if err != nil {
		l.expected("a string in double quotes")
	}
	l.next()
	return text
}

// name reads what spell writes.
func (l *lexer) name(what string) string {
	if l.atString() {
		return l.quoted()
	}
	if l.kind != scanner.Ident {
		l.expected(what)
	}
	return l.next()
}

// number reads the text of a number, which may have a sign or be a word such as NaN.
func (l *lexer) number() string {
	sign := ""
	if l.kind == '-' || l.kind == '+' {
		sign = l.next()
	}
	if l.kind != scanner.Int && l.kind != scanner.Float && l.kind != scanner.Ident {
		l.expected("a number")
	}
	return sign + l.next()
}

func (l *lexer) signed(bits int) int64 {
	text := l.number()
	n, err := strconv.ParseInt(text, 10, bits)
	if err != nil {
		l.fail("%.40q is not an integer of %d bits", text, bits)
	}
	return n
}

func (l *lexer) unsigned(bits int) uint64 {
	text := l.number()
	n, err := strconv.ParseUint(text, 10, bits)
	if err != nil {
		l.fail("%.40q is not an unsigned integer of %d bits", text, bits)
	}
	return n
}

func (l *lexer) integer() int { return int(l.signed(strconv.IntSize)) }

func (l *lexer) float(bits int) float64 {
	text := l.number()
	f, err := strconv.ParseFloat(text, bits)
	if err != nil {
		l.fail("%.40q is not a floating-point number of %d bits", text, bits)
	}
	return f
}
