package text

import "iter"

// NGrams describes how neighbouring tokens are joined.
type NGrams struct {
	Widths            []int // All positive.
	Separator         string
	LeftPad, RightPad string
	Pads              int  // How many on each side at most; negative for as many as a width can use.
	KeepShort         bool // A sequence that is too short for every width makes one n-gram.
}

// A Window is one n-gram: the positions from Start up to End, of which those outside the sequence are pads.
type Window struct {
	Start, End int
}

func (g NGrams) padsFor(width int) int {
	if g.Pads < 0 {
		return width - 1
	}
	return min(g.Pads, width-1)
}

// Count returns how many n-grams a sequence of that many tokens makes.
func (g NGrams) Count(tokens int) int {
	count := 0
	for _, width := range g.Widths {
		count += max(0, tokens+2*g.padsFor(width)-width+1)
	}
	if count == 0 && tokens > 0 && g.KeepShort {
		return 1
	}
	return count
}

// Windows yields the n-grams of a sequence of that many tokens.
func (g NGrams) Windows(tokens int) iter.Seq[Window] {
	return func(yield func(Window) bool) {
		tooShort := true
		for _, width := range g.Widths {
			pads := g.padsFor(width)
			for start := -pads; start+width <= tokens+pads; start++ {
				if tooShort = false; !yield(Window{start, start + width}) {
					return
				}
			}
		}
		if pads := max(g.Pads, 0); tooShort && tokens > 0 && g.KeepShort {
			yield(Window{-pads, tokens + pads})
		}
	}
}

// Size returns the length of an n-gram in bytes.
func (g NGrams) Size(tokens []string, w Window) int {
	size := (w.End-w.Start-1)*len(g.Separator) + max(0, -w.Start)*len(g.LeftPad) + max(0, w.End-len(tokens))*len(g.RightPad)
	for i := max(w.Start, 0); i < min(w.End, len(tokens)); i++ {
		size += len(tokens[i])
	}
	return size
}

// Append appends an n-gram to buffer.
func (g NGrams) Append(buffer []byte, tokens []string, w Window) []byte {
	for i := w.Start; i < w.End; i++ {
		if i > w.Start {
			buffer = append(buffer, g.Separator...)
		}
		switch {
		case i < 0:
			buffer = append(buffer, g.LeftPad...)
		case i < len(tokens):
			buffer = append(buffer, tokens[i]...)
		default:
			buffer = append(buffer, g.RightPad...)
		}
	}
	return buffer
}
