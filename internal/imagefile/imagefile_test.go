package imagefile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"image"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"math"
	"strings"
	"testing"

	"golang.org/x/image/bmp"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/tensor"
)

// files returns one picture in each format. The conformance cases check the values that they give.
func files(t testing.TB, width, height int) map[string]string {
	picture := image.NewRGBA(image.Rect(0, 0, width, height))
	for i := range picture.Pix {
		if picture.Pix[i] = 255; i%4 < 3 {
			picture.Pix[i] = uint8(128 + 100*math.Sin(float64(i/4%width*(i%4+1))/40)*math.Cos(float64(i/4/width)/9) + float64(i*i%11))
		}
	}
	written := map[string]string{}
	for format, encode := range map[string]func(io.Writer, image.Image) error{
		"PNG": png.Encode, "BMP": bmp.Encode,
		"JPEG": func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) },
		"GIF":  func(w io.Writer, m image.Image) error { return gif.Encode(w, m, nil) },
	} {
		var file bytes.Buffer
		if err := encode(&file, picture); err != nil {
			t.Fatal(err)
		}
		written[format] = file.String()
	}
	return written
}

func read(file string, o Options) error {
	m, err := Open(file, o)
	if err != nil || m.Frames*m.Height*m.Width > 1<<20 { // Larger ones would only slow the tests down.
		return err
	}
	return m.Decode(tensor.Zeros(tensor.Uint8, m.Frames, m.Height, m.Width, m.Channels))
}

func overwrite(file string, at int, with string) string {
	return file[:at] + with + file[at+len(with):]
}

func TestHugeImagesAreRefusedByTheirHeaders(t *testing.T) {
	small := files(t, 2, 2)
	side := string(binary.BigEndian.AppendUint32(nil, 10_001))
	frame := "\x2c\x00\x00\x00\x00\xe8\x03\xe8\x03\x00\x02\x00" // Of 1000×1000, and empty.
	for name, file := range map[string]string{
		"PNG":       pngMagic + pngChunk("IHDR", []byte(side+side+"\x01\x00\x00\x00\x00")),
		"JPEG":      overwrite(small["JPEG"], strings.Index(small["JPEG"], "\xff\xc0")+5, "\xff\xff\xff\xff"),
		"BMP":       overwrite(small["BMP"], 18, "\xff\xff\xff\x7f\xff\xff\xff\x7f"),
		"animation": "GIF89a\xe8\x03\xe8\x03\x00\x00\x00" + strings.Repeat(frame, 101) + ";",
	} {
		if _, err := Open(file, Options{Shrink: 8}); !errors.Is(err, fault.ErrLimit) {
			t.Errorf("%s: got %v, want a limit", name, err)
		}
	}
}

func TestDamagedFilesAreInvalid(t *testing.T) {
	for format, file := range files(t, 5, 3) {
		for at := range len(file) {
			if err := read(file[:at], Options{Shrink: 1}); !errors.Is(err, fault.ErrInvalidInput) && format != "GIF" {
				t.Errorf("%s cut to %d bytes: got %v, want invalid input", format, at, err)
			}
			for _, b := range []string{"\x00", "\x01", "\x21", "\x41", "\xff"} {
				checkReads(t, overwrite(file, at, b), uint8(at))
			}
		}
	}
}

// checkReads fails unless a file is read or refused in so many words, with the options that choice picks.
func checkReads(t *testing.T, file string, choice uint8) {
	o := Options{Shrink: 1 << (choice & 3), Channels: []int{0, 1, 3, 4}[choice>>2&3], FirstFrame: choice&16 != 0, Blocky: choice&32 != 0}
	if err := read(file, o); err != nil && !errors.Is(err, fault.ErrInvalidInput) && !errors.Is(err, fault.ErrLimit) {
		t.Errorf("%q with %+v: %v has no kind", file, o, err)
	}
}

func BenchmarkRead(b *testing.B) {
	for format, file := range files(b, 640, 480) {
		b.Run(format, func(b *testing.B) {
			for b.Loop() {
				if err := read(file, Options{Shrink: 1}); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}

// Package gif takes the first frame for a part of the empty extension before it, and goes on to the second.
func TestAGIFCannotHideALargerFrame(t *testing.T) {
	const small, large = "\x2c\x00\x00\x00\x00\x01\x00\x01\x00\x00\x02\x02\x4c\x01\x00", "\x2c\x00\x00\x00\x00\x00\x10\x00\x10\x00\x02\x00"
	file := "GIF89a\x00\x10\x00\x10\x80\x00\x00\x00\x00\x00\xff\xff\xff" + "\x21\xff\x00" + small + strings.Repeat(";", 1+0x2c-len(small)) + "\x00" + large + ";"
	if err := read(file, Options{}); err != nil {
		t.Errorf("the large frame was decoded: %v", err)
	}
}
