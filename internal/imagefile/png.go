package imagefile

import (
	"cmp"
	"encoding/binary"
	"image"
	"image/color"
	"image/png"
	"math"
	"strings"
)

const pngMagic = "\x89PNG\r\n\x1a\n"

// The colour types of PNG.
const (
	pngGray      = 0
	pngRGB       = 2
	pngPalette   = 3
	pngGrayAlpha = 4
	pngRGBA      = 6
)

// pngFacts is what package png does not tell of a file.
type pngFacts struct {
	depth, colourType byte
	transparent       bool    // Some colours are, though pixels have no alpha.
	gamma             float64 // Stored levels are light to this power.
}

// pngFactsOf reads the chunks before the pixels of a file whose header is sound.
func pngFactsOf(file string) pngFacts {
	facts := pngFacts{gamma: 1}
	number := func(text string) uint32 { return binary.BigEndian.Uint32([]byte(text[:4])) }
	for rest := file[len(pngMagic):]; len(rest) >= 12 && uint64(number(rest)) <= uint64(len(rest)-12); rest = rest[12+number(rest):] {
		switch name, body := rest[4:8], rest[8:][:number(rest)]; {
		case name == "IHDR" && len(body) >= 10:
			facts.depth, facts.colourType = body[8], body[9]
		case name == "tRNS":
			facts.transparent = true
		case name == "sRGB":
			facts.gamma = 0.45455
		case name == "gAMA" && len(body) == 4 && facts.gamma == 1 && number(body) > 0:
			facts.gamma = float64(number(body)) / 1e5
		case name == "IDAT":
			return facts
		}
	}
	return facts
}

func (f pngFacts) channels() int {
	if f.colourType == pngPalette && f.transparent {
		return 4
	}
	return map[byte]int{pngGray: 1, pngGrayAlpha: 2, pngRGB: 3, pngPalette: 3, pngRGBA: 4}[f.colourType]
}

func openPNG(file string, o Options) (Image, error) {
	config, err := png.DecodeConfig(strings.NewReader(file))
	if err != nil {
		return Image{}, unreadable("PNG", err)
	}
	facts := pngFactsOf(file)
	channels := cmp.Or(o.Channels, facts.channels())
	return Image{
		Frames: 1, Height: config.Height, Width: config.Width, Channels: channels,
		decode:     func(samples []uint8) error { return decodePNG(samples, file, facts, channels) },
		decodeDeep: func(samples []uint16) error { return decodePNG(samples, file, facts, channels) },
	}, checkSize(1, config.Height, config.Width)
}

func decodePNG[T sample](samples []T, file string, facts pngFacts, channels int) error {
	decoded, err := png.Decode(strings.NewReader(file))
	if err != nil {
		return unreadable("PNG", err)
	}
	if bytes, isBytes := any(samples).([]uint8); isBytes && copyPlain(bytes, decoded, channels) {
		return nil
	}
	width, gray := decoded.Bounds().Dx(), facts.grayOf()
	row, keep := make([]rgba, width), func(level uint32) T { return T(level * 0x101) }
	if facts.depth == 16 {
		keep = func(level uint32) T { return T(level * (uint32(^T(0)) + 1) >> 16) }
	}
	for y := range decoded.Bounds().Dy() {
		readRow(row, decoded, y)
		for x, pixel := range row {
			if !facts.transparent && facts.colourType < pngGrayAlpha {
				pixel[3] = 1<<facts.depth - 1 // Below 8 bits that is not opaque, but it is TensorFlow's.
			}
			if channels <= 2 {
				pixel[0], pixel[1] = gray(pixel), pixel[3]
			}
			for c, level := range pixel[:channels] {
				samples[(y*width+x)*channels+c] = keep(level)
			}
		}
	}
	return nil
}

// copyPlain is the short way for the commonest files, whose levels need no change.
func copyPlain(samples []uint8, decoded image.Image, channels int) bool {
	var pix []uint8
	switch m := decoded.(type) {
	case *image.RGBA:
		pix = m.Pix
	case *image.NRGBA:
		pix = m.Pix
	}
	switch {
	case pix == nil || channels < 3:
		return false
	case channels == 4:
		copy(samples, pix)
	default:
		for i := range len(pix) / 4 {
			*(*[3]uint8)(samples[3*i:]) = [3]uint8(pix[4*i:])
		}
	}
	return true
}

// An rgba is a pixel of 8 or 16 bits a level, whose alpha is not multiplied in.
type rgba = [4]uint32

// grayOf returns libpng's weighing of colours, which it does on light if the file has a gamma.
func (f pngFacts) grayOf() func(rgba) uint32 {
	weigh := func(r, g, b, half uint32) uint32 { return (9797*r + 19234*g + 3737*b + half) >> 15 }
	if math.Abs(f.gamma-1) <= 0.05 {
		half := uint32(f.depth) / 16 << 14 // It rounds only 16-bit levels.
		return func(p rgba) uint32 { return weigh(p[0], p[1], p[2], half) }
	}
	toLight, toLevel := powers(max(f.depth, 8), 1/f.gamma), powers(max(f.depth, 8), f.gamma)
	return func(p rgba) uint32 {
		if p[0] == p[1] && p[1] == p[2] {
			return p[0]
		}
		return toLevel[weigh(toLight[p[0]], toLight[p[1]], toLight[p[2]], 1<<14)]
	}
}

// powers tabulates every level of that many bits to a power, with white as 1.
func powers(bits byte, exponent float64) []uint32 {
	table := make([]uint32, 1<<bits)
	white := float64(len(table) - 1)
	for level := range table {
		table[level] = uint32(math.Round(white * math.Pow(float64(level)/white, exponent)))
	}
	return table
}

// readRow reads any image that package png returns.
func readRow(row []rgba, decoded image.Image, y int) {
	switch m := decoded.(type) {
	case *image.Paletted:
		colours := paletteOf(m)
		for x := range row {
			c := colours[m.Pix[y*m.Stride+x]]
			row[x] = rgba{uint32(c[0]), uint32(c[1]), uint32(c[2]), uint32(c[3])}
		}
	case *image.Gray:
		readLevels(row, m.Pix[y*m.Stride:], 1, 1)
	case *image.Gray16:
		readLevels(row, m.Pix[y*m.Stride:], 1, 2)
	case *image.RGBA:
		readLevels(row, m.Pix[y*m.Stride:], 4, 1)
	case *image.NRGBA:
		readLevels(row, m.Pix[y*m.Stride:], 4, 1)
	case *image.RGBA64:
		readLevels(row, m.Pix[y*m.Stride:], 4, 2)
	case *image.NRGBA64:
		readLevels(row, m.Pix[y*m.Stride:], 4, 2)
	}
}

// readLevels reads pixels of 1 or 4 channels, with big-endian levels of 1 or 2 bytes.
func readLevels(row []rgba, data []uint8, channels, size int) {
	for x := range row {
		for c := range row[x] {
			level := data[(x*channels+c&(channels-1))*size:]
			if row[x][c] = uint32(level[0]); size == 2 {
				row[x][c] = uint32(binary.BigEndian.Uint16(level))
			}
		}
	}
}

func paletteOf(m *image.Paletted) (colours [256][4]uint8) {
	for i, entry := range m.Palette {
		c := color.NRGBAModel.Convert(entry).(color.NRGBA)
		colours[i] = [4]uint8{c.R, c.G, c.B, c.A}
	}
	return colours
}
