package view

import (
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/ops"
)

// The printer numbers values in order, so dropping one op would change every line after it. Here each
// line is matched with one from before the pass, and its values keep the numbers that they had there.

// A line is one of text IR, with numbers that last from pass to pass.
type line struct {
	text    string
	defines []int
	// What it is matched by, the closest first: all but the values that it defines, all but its values, and its op and node.
	keys [3]string
}

// A matcher finds the lines from before a pass that those after it come from.
type matcher struct {
	byKey  [3]map[string][]int
	taken  []bool
	cursor int // Just past the last match.
}

func newMatcher(lines []line) *matcher {
	m := &matcher{taken: make([]bool, len(lines))}
	for level := range m.byKey {
		m.byKey[level] = map[string][]int{}
		for i, l := range lines {
			m.byKey[level][l.keys[level]] = append(m.byKey[level][l.keys[level]], i)
		}
	}
	return m
}

// match returns the index of a free line that is like l, or -1. Of several, it takes the next.
func (m *matcher) match(l line) int {
	const tries = 8 // Many lines can have one key, and looking at them all would be quadratic.
	for level, key := range l.keys {
		alike := m.byKey[level][key]
		next, _ := slices.BinarySearch(alike, m.cursor)
		for try := 0; key != "" && try < min(len(alike), tries); try++ {
			if i := alike[(next+try)%len(alike)]; !m.taken[i] {
				m.taken[i], m.cursor = true, i+1
				return i
			}
		}
	}
	return -1
}

// follow returns the lines of text, and for each the index of the one that it was before, or -1.
func (h *History) follow(text string) (lines []line, origins []int) {
	m, numbers := newMatcher(h.lines), map[string]int{}
	for printed := range strings.Lines(text) {
		if printed = strings.TrimSpace(printed); printed == "" {
			clear(numbers) // A function follows.
			continue
		}
		pieces, values := cutAtValues(printed)
		l := line{keys: [3]string{joinValues(pieces, values, numbers), strings.Join(pieces, "%"), opAndNode(pieces)}}
		origin := m.match(l)
		for _, value := range values {
			if _, known := numbers[value]; known {
				continue
			}
			if origin >= 0 && len(l.defines) < len(h.lines[origin].defines) {
				numbers[value] = h.lines[origin].defines[len(l.defines)]
			} else {
				numbers[value], h.values = h.values, h.values+1
			}
			l.defines = append(l.defines, numbers[value])
		}
		l.text = joinValues(pieces, values, numbers)
		lines, origins = append(lines, l), append(origins, origin)
	}
	return lines, origins
}

// cutAtValues returns the numbers of a line's values, and the text around them. It shortens long
// strings, tensors and lists of scales.
func cutAtValues(text string) (pieces, values []string) {
	var piece strings.Builder
	for {
		at := strings.IndexAny(text, `"%{(`)
		if at < 0 {
			return append(pieces, piece.String()+text), values
		}
		piece.WriteString(text[:at])
		text = text[at:]
		token := text[:1]
		switch quoted, err := strconv.QuotedPrefix(text); {
		case err == nil:
			token = quoted
			piece.WriteString(shortened(quoted, maxText/4))
		case token == "%":
			token = text[:len(text)-len(strings.TrimLeft(text[1:], "0123456789"))]
			pieces, values = append(pieces, piece.String()), append(values, token)
			piece.Reset()
		case strings.HasPrefix(text, "{axis ") && !strings.HasPrefix(text, "{axis ="):
			token, _, _ = strings.Cut(text, "}")
			piece.WriteString(firstItems(token, 3))
		case token == "(" && strings.IndexAny(text[1:], `"%()`) == strings.IndexByte(text[1:], ')'): // Plain numbers.
			token, _, _ = strings.Cut(text, ")")
			piece.WriteString(firstItems(token, shownElements))
		default:
			piece.WriteString(token)
		}
		text = text[len(token):]
	}
}

func firstItems(list string, shown int) string {
	parts := strings.SplitN(list, ", ", shown+1)
	if len(parts) > shown {
		parts[shown] = "…"
	}
	return strings.Join(parts, ", ")
}

// joinValues undoes cutAtValues, with other numbers. A value that has none yet is a bare sign.
func joinValues(pieces, values []string, numbers map[string]int) string {
	var text strings.Builder
	for i, value := range values {
		text.WriteString(pieces[i] + "%")
		if number, known := numbers[value]; known {
			text.WriteString(strconv.Itoa(number))
		}
	}
	text.WriteString(pieces[len(values)])
	return text.String()
}

// opAndNode returns what is left of a line when a pass changes its types or attributes.
func opAndNode(pieces []string) string {
	text := strings.Join(pieces, "")
	if strings.HasPrefix(text, "func @") || strings.HasPrefix(text, "} do") {
		return text[:4]
	}
	_, call, _ := strings.Cut(text, " = ")
	code, _, _ := strings.Cut(call, " ")
	_, node, _ := strings.Cut(call, ` from "`)
	node, _, _ = strings.Cut(node, `" do `)
	if code == "" || code == string(ops.Const) { // One node has many constants, and one with other elements is another.
		return ""
	}
	return code + " " + node
}
