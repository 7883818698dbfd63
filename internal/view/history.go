package view

import (
	"slices"
	"sort"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// The bounds of a history, in bytes: of the text that it compares, which takes time, and of the lines that it keeps.
const (
	maxCompared = 256 << 20
	maxKept     = 32 << 20
)

// A History records what each pass changes in a module. It keeps only the lines that differ.
type History struct {
	Passes []Pass
	Full   bool // Passes were left out. Their changes are among those of the next that was recorded.

	text           string
	lines          []line
	values         int // How many have had a number.
	compared, kept int
}

// Record notes the module after a pass, unless the history is full.
func (h *History) Record(stage, pass string, m *ir.Module) {
	if h.Full = h.compared > maxCompared || h.kept > maxKept; !h.Full {
		h.RecordLast(stage, pass, m)
	}
}

// RecordLast notes the module after a pass, even if the history is full.
func (h *History) RecordLast(stage, pass string, m *ir.Module) {
	recorded := Pass{Stage: stage, Name: pass}
	for op := range m.Entry().Body.Walk() {
		if op.Code != ops.Const && op.Code != ops.Island {
			recorded.Ops++
		}
	}
	text := m.String()
	if h.compared += len(text); text != h.text {
		lines, origins := h.follow(text)
		recorded.Edits = h.edits(lines, origins)
		h.text, h.lines = text, lines
	}
	h.Passes = append(h.Passes, recorded)
}

// edits turns the last lines into these, given the index that each had among them, or -1.
func (h *History) edits(lines []line, origins []int) (edits []Edit) {
	for i, origin := range origins {
		if origin >= 0 && h.lines[origin].text != lines[i].text {
			origins[i] = -1
		}
	}
	var edit Edit
	nextOld, nextNew := 0, 0
	for _, i := range append(longestRising(origins), len(lines)) {
		old := len(h.lines)
		if i < len(lines) {
			old = origins[i]
		}
		if old > nextOld || i > nextNew {
			edit.Drop = old - nextOld
			for _, added := range lines[nextNew:i] {
				edit.Add = append(edit.Add, shortened(added.text, maxText))
				h.kept += min(len(added.text), maxText)
			}
			edits, edit = append(edits, edit), Edit{}
		}
		edit.Keep++
		nextOld, nextNew = old+1, i+1
	}
	return edits
}

// longestRising returns the indices of the most numbers that are in order, leaving out the negative ones.
func longestRising(numbers []int) []int {
	var ends []int // For each length, the index that ends such a series with the least number.
	previous := make([]int, len(numbers))
	for i, number := range numbers {
		if number < 0 {
			continue
		}
		length := sort.Search(len(ends), func(k int) bool { return numbers[ends[k]] >= number })
		if length > 0 {
			previous[i] = ends[length-1]
		}
		if length == len(ends) {
			ends = append(ends, i)
		}
		ends[length] = i
	}
	series := slices.Clone(ends)
	for k := len(series) - 1; k > 0; k-- {
		series[k-1] = previous[series[k]]
	}
	return series
}
