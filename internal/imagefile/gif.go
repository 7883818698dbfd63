package imagefile

import (
	"image"
	"image/gif"
	"io"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
)

// openGIF draws each frame over the one before, whatever the file says of disposal, on a black canvas
// that is as large as the largest frame. So does TensorFlow.
func openGIF(file string, o Options) (Image, error) {
	if o.Channels != 0 && o.Channels != 3 {
		return Image{}, fault.Invalid("a GIF file has 3 channels, not %d", o.Channels)
	}
	sizes, seen := walkFrames(file)
	if len(sizes) == 0 {
		return Image{}, fault.Invalid("the GIF file has no frames")
	}
	if o.FirstFrame {
		sizes = sizes[:1]
	}
	var canvas image.Rectangle
	for _, size := range sizes {
		canvas = canvas.Union(image.Rectangle{Max: size})
	}
	m := Image{Frames: len(sizes), Height: canvas.Dy(), Width: canvas.Dx(), Channels: 3}
	m.decode = func(samples []uint8) error {
		frames, err := decodeFrames(strings.NewReader(seen), m.Frames)
		if err != nil {
			return unreadable("GIF", err)
		}
		length := len(samples) / m.Frames
		clear(samples[:length])
		for i, frame := range frames[:min(len(frames), m.Frames)] {
			copy(samples[i*length:], samples[max(i-1, 0)*length:][:length])
			drawFrame(samples[i*length:], canvas, frame)
		}
		return nil
	}
	return m, checkSize(m.Frames, m.Height, m.Width)
}

// walkFrames goes over the blocks of a file without expanding them, so that its size is known first.
// It also returns the file with only those frames and their controls: package gif reads some other
// extensions differently, and could find larger frames behind them.
func walkFrames(file string) (sizes []image.Point, seen string) {
	const screenEnd, extension, control, frame, frameHeader = 13, 0x21, 0xf9, 0x2c, 10
	palette := func(flags byte) int { return int(flags>>7) * 3 << (flags&7 + 1) }
	if len(file) < screenEnd {
		return nil, ""
	}
	var kept strings.Builder
	keep := func(start, end int) { kept.WriteString(file[min(start, len(file)):min(end, len(file))]) }
	at := screenEnd + palette(file[10])
	keep(0, at)
	for at+2 < len(file) && (file[at] == extension || file[at] == frame && at+frameHeader < len(file)) {
		start, block := at, file[at:]
		if block[0] == frame {
			sizes = append(sizes, image.Pt(int(block[5])|int(block[6])<<8, int(block[7])|int(block[8])<<8))
			at += frameHeader + palette(block[9]) + 1
		} else {
			at += 2
		}
		for at < len(file) && file[at] != 0 {
			at += 1 + int(file[at])
		}
		if at++; block[0] == frame || block[1] == control {
			keep(start, at)
		}
	}
	keep(at, at+1) // The trailer, or what stands in its place.
	return sizes, kept.String()
}

func decodeFrames(file io.Reader, count int) ([]*image.Paletted, error) {
	if count == 1 {
		first, err := gif.Decode(file)
		frame, _ := first.(*image.Paletted)
		return []*image.Paletted{frame}, err
	}
	all, err := gif.DecodeAll(file)
	if err != nil {
		return nil, err
	}
	return all.Image, nil
}

func drawFrame(samples []uint8, canvas image.Rectangle, frame *image.Paletted) {
	colours, area := paletteOf(frame), frame.Rect.Intersect(canvas)
	for y := area.Min.Y; y < area.Max.Y; y++ {
		for x := area.Min.X; x < area.Max.X; x++ {
			if colour := &colours[frame.Pix[frame.PixOffset(x, y)]]; colour[3] != 0 {
				copy(samples[(y*canvas.Dx()+x)*3:], colour[:3])
			}
		}
	}
}
