// Package demo holds a small model that reads digits drawn with characters. train.py makes it.
package demo

import (
	"embed"
	"image"
	"image/color"
	"strings"
	"unicode"

	"golang.org/x/image/draw"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/tensor"
)

// Files holds the SavedModel, in the folder "model". It takes "image" and gives "probabilities".
//
//go:embed model
var Files embed.FS

// Drawing is a row of digits that the model was not trained on.
//
//go:embed drawing.txt
var Drawing string

const (
	side       = 16  // Of the model's input.
	maxDrawing = 500 // Rows, and columns.
	tabWidth   = 8
)

// A Glyph is one digit of a drawing.
type Glyph struct {
	ink *image.Gray
}

// Glyphs cuts a drawing at its blank columns. Every character but a space or a dot is ink.
func Glyphs(drawing string) ([]Glyph, error) {
	page := image.NewGray(image.Rect(0, 0, maxDrawing, maxDrawing))
	var columns [maxDrawing + 1]image.Rectangle // The extent of each column's ink.
	for y, line := range strings.Split(strings.NewReplacer("\r\n", "\n", "\r", "\n").Replace(drawing), "\n") {
		x := 0
		for _, r := range line {
			if r == '\t' {
				x += tabWidth - 1 - x%tabWidth
			} else if !unicode.IsSpace(r) && r != '.' {
				if x >= maxDrawing || y >= maxDrawing {
					return nil, fault.Limit("a drawing may have at most %d rows and columns", maxDrawing)
				}
				page.SetGray(x, y, color.Gray{Y: 255})
				columns[x] = columns[x].Union(image.Rect(x, y, x+1, y+1))
			}
			x++
		}
	}

	var glyphs []Glyph
	var box image.Rectangle
	for _, column := range columns {
		if box = box.Union(column); column.Empty() && !box.Empty() {
			glyphs = append(glyphs, Glyph{page.SubImage(box).(*image.Gray)})
			box = image.Rectangle{}
		}
	}
	if len(glyphs) == 0 {
		return nil, fault.Invalid("the drawing is empty; draw digits with # on 6 to 14 rows, with blank columns between them")
	}
	return glyphs, nil
}

// Pixels stretches each glyph over one image of the model's input. A narrow glyph stays narrow.
func Pixels(glyphs []Glyph) *tensor.Tensor {
	var pixels []float32
	for _, glyph := range glyphs {
		box := glyph.ink.Bounds()
		margin := max(0, box.Dy()*2/3-box.Dx()+1) / 2
		padded := image.NewGray(image.Rect(box.Min.X-margin, box.Min.Y, box.Max.X+margin, box.Max.Y))
		draw.Draw(padded, box, glyph.ink, box.Min, draw.Src)

		stretched := image.NewGray(image.Rect(0, 0, side, side))
		draw.BiLinear.Scale(stretched, stretched.Rect, padded, padded.Rect, draw.Src, nil)
		for _, level := range stretched.Pix {
			pixels = append(pixels, float32(level)/255)
		}
	}
	return tensor.Of(pixels, len(glyphs), side, side, 1)
}

// Picture draws the glyphs where they stood, as the model is shown them: ink, or none.
func Picture(glyphs []Glyph) string {
	var box image.Rectangle
	for _, glyph := range glyphs {
		box = box.Union(glyph.ink.Rect)
	}
	lines := make([]string, box.Dy())
	for y := range lines {
		line := []byte(strings.Repeat(" ", box.Dx()))
		for _, glyph := range glyphs {
			for x := glyph.ink.Rect.Min.X; x < glyph.ink.Rect.Max.X; x++ {
				if glyph.ink.GrayAt(x, box.Min.Y+y).Y > 0 {
					line[x-box.Min.X] = '#'
				}
			}
		}
		lines[y] = strings.TrimRight(string(line), " ")
	}
	return strings.Join(lines, "\n")
}
