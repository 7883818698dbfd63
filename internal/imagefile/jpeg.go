package imagefile

import (
	"cmp"
	"image"
	"image/color"
	"image/jpeg"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
)

// JPEGShape returns the height, the width and the number of components that a JPEG file stores.
func JPEGShape(file string) (height, width, components int, err error) {
	config, err := jpeg.DecodeConfig(strings.NewReader(file))
	if err != nil {
		return 0, 0, 0, unreadable("JPEG", err)
	}
	return config.Height, config.Width, cmp.Or(map[color.Model]int{color.GrayModel: 1, color.CMYKModel: 4}[config.ColorModel], 3), nil
}

// openJPEG leaves the cosine transform to package jpeg, and does the rest as libjpeg does.
func openJPEG(file string, o Options) (Image, error) {
	height, width, components, err := JPEGShape(file)
	if err != nil {
		return Image{}, err
	}
	m := Image{Frames: 1, Height: intmath.CeilDiv(height, o.Shrink), Width: intmath.CeilDiv(width, o.Shrink), Channels: cmp.Or(o.Channels, min(components, 3))}
	if m.Channels == 4 || m.Channels == 1 && components == 4 {
		return Image{}, fault.Invalid("a JPEG file of %d components cannot be read as %d channels", components, m.Channels)
	}
	m.decode = func(samples []uint8) error {
		decoded, err := jpeg.Decode(strings.NewReader(file))
		if err != nil {
			return unreadable("JPEG", err)
		}
		planes, toRGB := planesOf(decoded, m.Channels)
		readers, rows := make([]func(y int) []uint8, len(planes)), make([][]uint8, len(planes))
		for i, p := range planes {
			readers[i] = p.resampled(o)
		}
		for y := range m.Height {
			for i, read := range readers {
				rows[i] = read(y)[:m.Width]
			}
			toRGB(samples[y*m.Width*m.Channels:], rows)
		}
		return nil
	}
	return m, checkSize(1, height, width)
}

// A conversion makes a row of pixels from a row of each plane.
type conversion func(pixels []uint8, rows [][]uint8)

// planesOf takes apart any image that package jpeg returns.
func planesOf(decoded image.Image, channels int) ([]plane, conversion) {
	size := decoded.Bounds().Size()
	full := func(pix []uint8, stride int) plane { return plane{pix, stride, size, image.Pt(1, 1)} }
	fromGray := func(pixels []uint8, rows [][]uint8) {
		interleave(pixels, [][]uint8{rows[0], rows[0], rows[0]}[:channels])
	}
	switch m := decoded.(type) {
	case *image.Gray:
		return []plane{full(m.Pix, m.Stride)}, fromGray
	case *image.YCbCr:
		if channels == 1 {
			return []plane{full(m.Y, m.YStride)}, fromGray
		}
		cover := chromaCover[m.SubsampleRatio]
		chroma := image.Pt(intmath.CeilDiv(size.X, cover.X), intmath.CeilDiv(size.Y, cover.Y))
		return []plane{full(m.Y, m.YStride), {m.Cb, m.CStride, chroma, cover}, {m.Cr, m.CStride, chroma, cover}}, fromYCbCr
	}
	planes := make([]plane, channels)
	for i := range planes {
		planes[i] = full(make([]uint8, size.X*size.Y), size.X)
	}
	for i := range size.X * size.Y { // The rare files in RGB or CMYK.
		c := decoded.(image.RGBA64Image).RGBA64At(i%size.X, i/size.X)
		levels := []uint8{uint8(c.R / 0x101), uint8(c.G / 0x101), uint8(c.B / 0x101)}
		if channels == 1 {
			levels[0], _, _ = color.RGBToYCbCr(levels[0], levels[1], levels[2])
		}
		for channel, p := range planes {
			p.pix[i] = levels[channel]
		}
	}
	return planes, interleave
}

var chromaCover = map[image.YCbCrSubsampleRatio]image.Point{
	image.YCbCrSubsampleRatio444: {1, 1}, image.YCbCrSubsampleRatio440: {1, 2},
	image.YCbCrSubsampleRatio422: {2, 1}, image.YCbCrSubsampleRatio420: {2, 2},
	image.YCbCrSubsampleRatio411: {4, 1}, image.YCbCrSubsampleRatio410: {4, 2},
}

func interleave(pixels []uint8, rows [][]uint8) {
	for channel, row := range rows {
		for x, level := range row {
			pixels[x*len(rows)+channel] = level
		}
	}
}

// fromYCbCr has JFIF's factors in 16 bits of fraction. Package color rounds differently.
func fromYCbCr(pixels []uint8, rows [][]uint8) {
	level := func(x int32) uint8 { return uint8(min(max(x>>16, 0), 255)) }
	blues, reds := rows[1][:len(rows[0])], rows[2][:len(rows[0])]
	for x, luma := range rows[0] {
		y, blue, red := int32(luma)<<16+1<<15, int32(blues[x])-128, int32(reds[x])-128
		pixel := pixels[3*x:][:3]
		pixel[0], pixel[1], pixel[2] = level(y+91881*red), level(y-22554*blue-46802*red), level(y+116130*blue)
	}
}
