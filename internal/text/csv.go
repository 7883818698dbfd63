package text

import (
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
)

// CSV describes a record of fields. Unlike encoding/csv, it has TensorFlow's rules for line breaks,
// takes any byte as the delimiter, and never reads past the last column that is wanted.
type CSV struct {
	Delimiter byte
	Quotes    bool  // A field may be in double quotes.
	Columns   []int // Those wanted, rising; or none for all.
}

// AppendFields appends the wanted fields of a record.
func (c CSV) AppendFields(fields []string, record string) ([]string, error) {
	wanted, rest := c.Columns, record
	for column := 0; len(wanted) > 0 || len(c.Columns) == 0; column++ {
		rest = strings.TrimLeft(rest, "\r\n")
		isLast := rest == ""
		if isLast && (record == "" || record[len(record)-1] != c.Delimiter) {
			break
		}
		field, after, err := c.cutField(rest)
		if err != nil {
			return nil, err
		}
		if len(wanted) == 0 {
			fields = append(fields, field)
		} else if wanted[0] == column {
			fields, wanted = append(fields, field), wanted[1:]
		}
		if rest = after; isLast {
			break
		}
	}
	return fields, nil
}

// cutField returns the first field of s, and what follows its delimiter.
func (c CSV) cutField(s string) (field, rest string, err error) {
	if c.Quotes && strings.HasPrefix(s, `"`) {
		return c.cutQuoted(s)
	}
	field, rest, _ = strings.Cut(s, string([]byte{c.Delimiter}))
	if strings.ContainsAny(field, "\r\n") || c.Quotes && strings.Contains(field, `"`) {
		return "", "", fault.Invalid("the field %s has a quote or a line break, so it must be in quotes", Excerpt(field))
	}
	return field, rest, nil
}

func (c CSV) cutQuoted(s string) (field, rest string, err error) {
	for i := 1; i < len(s); i++ {
		switch {
		case s[i] != '"':
		case i+1 == len(s) || s[i+1] == c.Delimiter:
			return strings.ReplaceAll(s[1:i], `""`, `"`), s[min(i+2, len(s)):], nil
		case s[i+1] == '"':
			i++
		default:
			return "", "", fault.Invalid("a quote in the field %s is neither doubled nor followed by %q", Excerpt(s[:i+2]), c.Delimiter)
		}
	}
	return "", "", fault.Invalid("the field %s has no closing quote", Excerpt(s))
}
