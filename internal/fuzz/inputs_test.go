package fuzz

import (
	"bytes"
	"encoding/base64"
	"encoding/binary"
	"hash/crc32"
	"image"
	"image/color/palette"
	"image/gif"
	"image/jpeg"
	"image/png"
	"io"
	"maps"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"golang.org/x/image/bmp"

	"github.com/skerry-ml/skerry/internal/dataset"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/imagefile"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/internal/wav"
	"github.com/skerry-ml/skerry/tensor"
)

const pngMagic = "\x89PNG\r\n\x1a\n"

// pictures returns small images of each kind that Go writes, in each format.
func pictures() (encoded [][]byte) {
	bounds := image.Rect(0, 0, 19, 9)
	colour, deep, gray, indexed := image.NewNRGBA(bounds), image.NewNRGBA64(bounds), image.NewGray(bounds), image.NewPaletted(bounds, palette.Plan9)
	for _, samples := range [][]byte{colour.Pix, deep.Pix, gray.Pix, indexed.Pix} {
		for i := range samples {
			samples[i] = byte(i * i / 7)
		}
	}
	for _, picture := range []image.Image{colour, deep, gray, indexed} {
		for _, encode := range []func(io.Writer, image.Image) error{
			png.Encode, bmp.Encode,
			func(w io.Writer, m image.Image) error { return jpeg.Encode(w, m, nil) },
			func(w io.Writer, _ image.Image) error {
				return gif.EncodeAll(w, &gif.GIF{Image: []*image.Paletted{indexed, indexed}, Delay: []int{0, 0}})
			},
		} {
			var file bytes.Buffer
			must(0, encode(&file, picture))
			encoded = append(encoded, file.Bytes())
		}
	}
	return encoded
}

// sounds returns a WAV file of two channels for each kind of sample.
func sounds() (encoded [][]byte) {
	for _, kind := range []struct{ tag, bits byte }{{1, 8}, {1, 16}, {1, 24}, {1, 32}, {3, 32}, {3, 64}} {
		layout := string([]byte{kind.tag, 0, 2, 0, 0x40, 0x1f, 0, 0, 0, 0, 0, 0, kind.bits / 4, 0, kind.bits, 0})
		encoded = append(encoded, []byte("RIFF\x54\x00\x00\x00WAVEfmt \x10\x00\x00\x00"+layout+"data\x30\x00\x00\x00"+strings.Repeat("\x01\x80\x3f", 16)))
	}
	return encoded
}

// recordedMedia returns the images and sounds that the conformance cases decode, which TensorFlow and others wrote.
func recordedMedia() (encoded [][]byte) {
	cases, inBase64 := recorded("case.json", "image_files"), regexp.MustCompile(`"((?:iVBOR|/9j/|R0lG|Qk|UklG)[\w+/=]+)"`)
	for _, name := range slices.Sorted(maps.Keys(cases)) {
		for _, match := range inBase64.FindAllStringSubmatch(string(cases[name].Data), -1) {
			if file, err := base64.StdEncoding.DecodeString(match[1]); err == nil {
				encoded = append(encoded, file)
			}
		}
	}
	return encoded
}

// FuzzInputFiles reads what `skerry run` takes from files: .npy, .npz, WAV and images. The choice picks the options.
func FuzzInputFiles(f *testing.F) {
	for i, file := range slices.Concat(files(f, "tensor/testdata/*.np[yz]"), sounds(), pictures(), recordedMedia()) {
		f.Add(file, uint8(i))
	}
	path := filepath.Join(f.TempDir(), "samples.npy")
	f.Fuzz(func(t *testing.T, file []byte, choice uint8) {
		switch {
		case bytes.HasPrefix(file, []byte("\x93")):
			readArray(t, file)
			readRows(t, path, file)
		case bytes.HasPrefix(file, []byte("PK")):
			arrays, err := readArrays(file)
			for _, x := range arrays {
				wantSound(t, x)
			}
			accepted(t, err)
		case bytes.HasPrefix(file, []byte("RIFF")):
			if audio, err := wav.Decode(file); accepted(t, err) && (len(audio.Samples)%audio.Channels != 0 || len(audio.Samples) > len(file)) {
				t.Fatalf("%d bytes give %d samples in %d channels", len(file), len(audio.Samples), audio.Channels)
			}
			wantInput(t, file, choice)
		default:
			readImage(t, withPNGChecksums(file), choice)
		}
	})
}

func readArray(t *testing.T, file []byte) {
	x, err := tensor.ReadNPY(bytes.NewReader(file))
	if !accepted(t, err) {
		return
	}
	wantSound(t, x)
	again, err := readArrays(archiveOf(map[string][]byte{"x": npyOf(x)}))
	if err != nil {
		t.Fatalf("%v cannot be read back: %v", x, err)
	}
	wantSame(t, again["x"], x)
}

// rows is a sink that keeps the first few samples.
type rows []*tensor.Tensor

func (*rows) Expect(int) {}

func (r *rows) Take(sample dataset.Sample) error {
	if *r = append(*r, sample.Inputs[0]); len(*r) == 100 {
		return fault.ErrLimit
	}
	return nil
}

// readRows reads an array a row at a time, as calibration does. The rows must be those of the whole.
func readRows(t *testing.T, path string, file []byte) {
	whole, wholeErr := tensor.ReadNPY(bytes.NewReader(file))
	port := format.Port{Name: "x", Type: ir.Unranked(tensor.Float32)}
	if wholeErr == nil {
		port.Type.DType = whole.DType()
	}
	var got rows
	must(0, os.WriteFile(path, file, 0o666))
	accepted(t, dataset.Files(path).Read(dataset.Target{Ports: []format.Port{port}}, &got))
	var joined []byte
	for _, row := range got {
		joined = append(joined, row.Bytes()...)
	}
	if wholeErr == nil && !bytes.HasPrefix(whole.Bytes(), joined) {
		t.Fatalf("%v has the rows %v", whole, got)
	}
}

// withPNGChecksums mends the chunks of a PNG file, so that a change gets past them.
func withPNGChecksums(file []byte) []byte {
	file = slices.Clone(file)
	for rest, ok := bytes.CutPrefix(file, []byte(pngMagic)); ok && len(rest) >= 12; {
		size := binary.BigEndian.Uint32(rest)
		if ok = uint64(size) <= uint64(len(rest)-12); ok {
			binary.BigEndian.PutUint32(rest[8+size:], crc32.ChecksumIEEE(rest[4:8+size]))
			rest = rest[12+size:]
		}
	}
	return file
}

func readImage(t *testing.T, file []byte, choice uint8) {
	whole, err := imagefile.Open(string(file), imagefile.Options{Shrink: 1})
	if !accepted(t, err) || whole.Frames*whole.Height*whole.Width > maxElements {
		return
	}
	options := imagefile.Options{Shrink: 1 << (choice & 3), Channels: []int{0, 1, 3, 4}[choice>>2&3], FirstFrame: choice&16 != 0, Blocky: choice&32 != 0}
	if m, err := imagefile.Open(string(file), options); accepted(t, err) {
		dtype := []tensor.DType{tensor.Uint8, tensor.Uint8, tensor.Uint16, tensor.Float32}[choice>>6]
		accepted(t, m.Decode(tensor.Zeros(dtype, m.Frames, m.Height, m.Width, m.Channels)))
	}
	if whole.Height*whole.Width < 1000 {
		wantInput(t, file, choice)
	}
}

// wantInput checks that a file becomes a value of the type that an input wants.
func wantInput(t *testing.T, file []byte, choice uint8) {
	wanted := []ir.Type{
		ir.Unranked(tensor.Float32), ir.Static(tensor.Uint8, 1, 4, 5, 3), ir.Static(tensor.Float32, 3, 2, 6),
		ir.Shaped(tensor.Int16, ir.Unknown, ir.Unknown), ir.Shaped(tensor.Float32, ir.Unknown), ir.Static(tensor.Float32),
	}
	want := wanted[int(choice)%len(wanted)]
	if x, err := tensorio.DecodeFile("file", file, want, tensorio.Scaling{}); accepted(t, err) && (x.Err() != nil || !want.Admits(x)) {
		t.Fatalf("an input of %v gets %v", want, x)
	}
}
