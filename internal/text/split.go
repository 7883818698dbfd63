package text

import "strings"

// AppendSplit appends the parts of s between separators. An empty separator stands for any run of
// white space. After a number of splits that is not negative, the rest of s is the last part.
func AppendSplit(parts []string, s, separator string, splits int) []string {
	if separator == "" && splits != 0 {
		return appendWords(parts, s, splits)
	}
	for done := 0; splits < 0 || done < splits; done++ {
		part, rest, found := strings.Cut(s, separator)
		if !found {
			break
		}
		parts, s = append(parts, part), rest
	}
	return append(parts, s)
}

func appendWords(words []string, s string, splits int) []string {
	start := skip(s, 0, true)
	for done := 1; start < len(s); done++ {
		end := skip(s, start, false)
		words, start = append(words, s[start:end]), skip(s, end, true)
		if done == splits {
			return append(words, s[start:])
		}
	}
	return words
}

// skip returns the end of the run of white space, or of other bytes, that begins at i.
func skip(s string, i int, space bool) int {
	for i < len(s) && (s[i] == ' ' || '\t' <= s[i] && s[i] <= '\r') == space {
		i++
	}
	return i
}

// AppendSplitAny appends the parts of s between bytes that are among the delimiters. With no
// delimiters, each byte is a part.
func AppendSplitAny(parts []string, s, delimiters string, skipEmpty bool) []string {
	if delimiters == "" || s == "" {
		for i := range len(s) {
			parts = append(parts, s[i:i+1])
		}
		return parts
	}
	start := 0
	for end := range len(s) + 1 {
		if end == len(s) || strings.IndexByte(delimiters, s[end]) >= 0 {
			if end > start || !skipEmpty {
				parts = append(parts, s[start:end])
			}
			start = end + 1
		}
	}
	return parts
}
