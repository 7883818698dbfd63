// Package imagefile reads JPEG, PNG, GIF and BMP files into the values that TensorFlow gives for
// them, and writes PNG files.
package imagefile

import (
	"math"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// Options say how a file is read.
type Options struct {
	Channels   int  // 1, 3 or 4, or 0 for what the file has.
	FirstFrame bool // Leave the rest of an animation out.
	Shrink     int  // Make a JPEG 1, 2, 4 or 8 times smaller. 0 is 1.
	Blocky     bool // Repeat a JPEG's coarse colour samples instead of blending them.
}

// An Image is a file whose header has been read.
type Image struct {
	Format                          string // JPEG, PNG, GIF or BMP.
	Frames, Height, Width, Channels int

	decode     func(samples []uint8) error
	decodeDeep func(samples []uint16) error // Only PNG has more than 8 bits.
}

var formats = []struct {
	name, magic string
	open        func(file string, o Options) (Image, error)
}{
	{"JPEG", "\xff\xd8\xff", openJPEG},
	{"PNG", pngMagic, openPNG},
	{"GIF", "GIF8", openGIF},
	{"BMP", "BM", openBMP},
}

// Open reads the header of a file.
func Open(file string, o Options) (Image, error) {
	o.Shrink = max(o.Shrink, 1)
	for _, format := range formats {
		if strings.HasPrefix(file, format.magic) {
			image, err := format.open(file, o)
			image.Format = format.name
			return image, err
		}
	}
	return Image{}, fault.Invalid("the image is no JPEG, PNG, GIF or BMP file: its %d bytes start with %q", len(file), file[:min(len(file), 12)])
}

func checkSize(frames, height, width int) error {
	if height <= 0 || width <= 0 {
		return fault.Invalid("an image cannot be %d×%d", width, height)
	}
	if pixels := float64(frames) * float64(height) * float64(width); pixels > limits.ImagePixels {
		return fault.Limit("an image of %d×%d, with %.0f pixels in all its frames, is over the limit of %d pixels", width, height, pixels, limits.ImagePixels)
	}
	return nil
}

func unreadable(format string, err error) error {
	return fault.Invalid("the %s file cannot be read: %w", format, err)
}

// Decode fills a tensor of the image's size with uint8, uint16, or float32 from 0 to 1.
func (m Image) Decode(into *tensor.Tensor) error {
	if into.DType() == tensor.Uint8 {
		return m.decode(into.Bytes())
	}
	if m.decodeDeep != nil {
		return decodeScaled(into, m.decodeDeep, math.MaxUint16)
	}
	return decodeScaled(into, m.decode, math.MaxUint8)
}

type sample interface{ uint8 | uint16 }

func decodeScaled[T sample](into *tensor.Tensor, decode func([]T) error, white int) error {
	samples := make([]T, into.Len())
	if err := decode(samples); err != nil {
		return err
	}
	if into.DType() == tensor.Uint16 {
		return scaleInto(into, samples, uint16((math.MaxUint16+1)/(white+1)))
	}
	return scaleInto(into, samples, 1/float32(white))
}

func scaleInto[D uint16 | float32, T sample](into *tensor.Tensor, samples []T, factor D) error {
	scaled, err := tensor.Values[D](into)
	for i := range scaled {
		scaled[i] = D(samples[i]) * factor
	}
	return err
}
