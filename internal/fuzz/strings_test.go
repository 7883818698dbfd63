package fuzz

import (
	"maps"
	"regexp"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/regex"
	"github.com/skerry-ml/skerry/internal/sharding"
	"github.com/skerry-ml/skerry/internal/table"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// FuzzStrings reads a text as a vocabulary, as the subject of a pattern, and as each of the small notations.
func FuzzStrings(f *testing.F) {
	for i, subject := range []string{
		"isle\nskerry\r\nreef\n", "a\t1\nb\t-2\n", "1\t0x1p3\n2\tnan", "caf\xe9 \xed\xa0\x80 é\U0010ffff", "aGk-_w==",
		"1x2x2x1", "image:0:float32:?x2", "\x08\x03\x1a\x02\x02\x01\x22\x02\x00\x01", "\xd8\x3d\xde\x00\x00a",
	} {
		for j, pattern := range []string{`\s+`, `[^a-z]`, `(?i)(s)(k)?|é$`, `\b.*?\d{1,2}`, `(?s).`} {
			f.Add(subject, pattern, `<\1\\>`, uint8(5*i+j))
		}
	}
	f.Fuzz(func(t *testing.T, subject, pattern, rewrite string, choice uint8) {
		readVocabulary(t, subject, choice)
		readNotations(t, subject)
		if len(subject) <= 200 && len(pattern) <= 40 && len(rewrite) <= 40 { // The time grows with their product.
			matchPattern(t, subject, pattern, rewrite)
		}
	})
}

func readVocabulary(t *testing.T, file string, choice uint8) {
	fields := []table.Field{
		{Column: table.WholeLine, DType: tensor.String}, {Column: table.LineNumber, DType: tensor.Int64},
		{Column: 0, DType: tensor.String}, {Column: 0, DType: tensor.Int64}, {Column: table.WholeLine, DType: tensor.Int32},
		{Column: 1, DType: tensor.Float32}, {Column: 1, DType: tensor.Float64}, {Column: 1, DType: tensor.Bool},
	}
	v := table.Vocabulary{Key: fields[choice%5], Value: fields[choice>>3&7], Delimiter: "\t", Lines: []int{-1, -1, 1, 3}[choice>>6]}
	entries := func(file string) map[string]string {
		batch, err := v.Read(file)
		if !accepted(t, err) {
			return nil
		}
		built, _ := batch.Build()
		all := maps.Collect(built.All())
		for key, value := range all {
			if found, _ := built.Find(key); found != value || built.Len() != len(all) {
				t.Fatalf("the table of %d lists %q, but finds %q for %q", built.Len(), all, found, key)
			}
		}
		return all
	}
	table.Oddity(file)
	if plain := entries(file); !strings.Contains(file, "\r") && !maps.Equal(entries(strings.ReplaceAll(file, "\n", "\r\n")), plain) {
		t.Fatal("the file gives other entries with CRLF")
	}
}

func readNotations(t *testing.T, s string) {
	_, err := sharding.Parse(s)
	accepted(t, err)
	_, err = engine.ParseFeed(s)
	accepted(t, err)
	_, _ = graph.DecodeSharding(s) // Its caller gives the error a kind.
	if decoded, err := text.DecodeBase64(s); accepted(t, err) && must(text.DecodeBase64(text.EncodeBase64(decoded))) != decoded {
		t.Fatalf("%q does not survive base64", decoded)
	}
	for _, encoding := range []string{"UTF-8", "UTF-16-BE", "UTF-32-BE"} {
		decode, encode := must(text.DecoderFor(encoding)), must(text.EncoderFor(encoding))
		for rest := s; rest != ""; {
			r, size := decode(rest)
			if size < 1 || size > len(rest) || r != text.Malformed && string(encode(nil, r)) != rest[:size] {
				t.Fatalf("in %s, %q begins with %U in %d bytes", encoding, rest, r, size)
			}
			rest = rest[size:]
		}
	}
}

// matchPattern checks that escaping loses no byte, and that on UTF-8 the pattern means what it did before its translation.
func matchPattern(t *testing.T, s, pattern, rewrite string) {
	re, err := regex.Compile(pattern)
	if !accepted(t, err) {
		return
	}
	for _, all := range []bool{false, true} {
		_, err := re.Replace(s, regex.ParseRewrite(rewrite, all))
		accepted(t, err)
		if same, err := re.Replace(s, regex.ParseRewrite(`\0`, all)); accepted(t, err) && same != s {
			t.Fatalf("replacing each match by itself gives %q", same)
		}
	}
	matches, err := re.Matches(s)
	if !accepted(t, err) || !utf8.ValidString(s) {
		return
	}
	plain := regexp.MustCompile(pattern)
	if got, want := must(re.Replace(s, regex.ParseRewrite("-", true))), plain.ReplaceAllLiteralString(s, "-"); got != want {
		t.Fatalf("the replacement gives %q, not %q", got, want)
	}
	if plain.Longest(); matches != (plain.MatchString(s) && plain.FindString(s) == s) {
		t.Fatalf("Matches gives %v", matches)
	}
}
