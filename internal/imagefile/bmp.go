package imagefile

import (
	"cmp"
	"encoding/binary"

	"github.com/skerry-ml/skerry/internal/fault"
)

// openBMP reads the stored bytes as they are, as TensorFlow does: an 8-bit file gives the indices
// into its palette.
func openBMP(file string, o Options) (Image, error) {
	const headerSize = 32
	if len(file) < headerSize {
		return Image{}, fault.Invalid("the BMP file is cut short: it has %d bytes", len(file))
	}
	field := func(offset int) int { return int(int32(binary.LittleEndian.Uint32([]byte(file[offset:][:4])))) }
	start, width, height, bits := field(10), field(18), max(field(22), -field(22)), field(28)&0xffff
	stored, topDown := bits/8, field(22) < 0
	if err := checkSize(1, height, width); err != nil {
		return Image{}, err
	}
	channels, stride := cmp.Or(o.Channels, stored), (stored*width+3)/4*4
	switch {
	case o.Channels == 1:
		return Image{}, fault.Invalid("a BMP file cannot be read as 1 channel")
	case stored != 1 && stored != 3 && stored != 4:
		return Image{}, fault.Invalid("the BMP file must have 8, 24 or 32 bits a pixel, not %d", bits)
	case start < 0 || len(file)-start != height*stride:
		return Image{}, fault.Invalid("the BMP file is compressed or damaged: %d×%d pixels take %d bytes, not %d", width, height, height*stride, len(file)-start)
	}
	return Image{Frames: 1, Height: height, Width: width, Channels: channels, decode: func(samples []uint8) error {
		for y := range height {
			row := file[start+(height-1-y)*stride:]
			if topDown {
				row = file[start+y*stride:]
			}
			for x := range width {
				pixel := rgbaOfBMP(row[x*stored:][:stored])
				copy(samples[(y*width+x)*channels:], pixel[:channels])
			}
		}
		return nil
	}}, nil
}

func rgbaOfBMP(pixel string) [4]uint8 {
	switch len(pixel) {
	case 1:
		return [4]uint8{pixel[0], pixel[0], pixel[0], 255}
	case 3:
		return [4]uint8{pixel[2], pixel[1], pixel[0], 255}
	}
	return [4]uint8{pixel[2], pixel[1], pixel[0], pixel[3]}
}
