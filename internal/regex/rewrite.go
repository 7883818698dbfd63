package regex

// A Rewrite says what replaces a match: literals, with a group between each two.
type Rewrite struct {
	literals     []string
	groups       []int
	highestGroup int  // Or -1.
	broken       bool // It was cut short at a backslash that means nothing.
	all          bool
}

// ParseRewrite reads a template in which \0 is the match, \1 to \9 are its groups and \\ is a
// backslash. It is for all the matches in a string, or only the first.
func ParseRewrite(template string, all bool) Rewrite {
	r := Rewrite{highestGroup: -1, all: all}
	var literal []byte
	for i := 0; i < len(template) && !r.broken; i++ {
		if template[i] != '\\' {
			literal = append(literal, template[i])
			continue
		}
		switch i++; {
		case i < len(template) && template[i] == '\\':
			literal = append(literal, '\\')
		case i < len(template) && '0' <= template[i] && template[i] <= '9':
			group := int(template[i] - '0')
			r.literals, r.groups = append(r.literals, string(literal)), append(r.groups, group)
			r.highestGroup, literal = max(r.highestGroup, group), nil
		default:
			r.broken = true
		}
	}
	r.literals = append(r.literals, string(literal))
	return r
}

// most returns how many matches to replace, or -1 for all.
func (r Rewrite) most() int {
	if r.all {
		return -1
	}
	return 1
}

// size returns the most bytes that can replace some matches, which have matched bytes in all.
func (r Rewrite) size(matches, matched int) int64 {
	size := int64(len(r.groups)) * int64(matched)
	for _, literal := range r.literals {
		size += int64(matches) * int64(len(literal))
	}
	return size
}

// append appends the replacement of a match, which is the bounds of each group in s.
func (r Rewrite) append(buffer []byte, s string, match []int, keep func([]byte, string) []byte) []byte {
	for i, group := range r.groups {
		buffer = append(buffer, r.literals[i]...)
		if start, end := match[2*group], match[2*group+1]; start >= 0 {
			buffer = keep(buffer, s[start:end])
		}
	}
	return append(buffer, r.literals[len(r.groups)]...)
}
