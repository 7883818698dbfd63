package imagefile

import (
	"bytes"
	"compress/zlib"
	"encoding/binary"
	"hash/crc32"
	"slices"
)

// EncodePNG writes the samples of an image of 1 to 4 channels, at a level of zlib's. Package png
// cannot: it has no gray with alpha, and drops an alpha channel that is opaque.
func EncodePNG[T uint8 | uint16](samples []T, height, width, channels, level int) (string, error) {
	var pixels bytes.Buffer
	compressor, err := zlib.NewWriterLevel(&pixels, level)
	if err != nil {
		return "", err
	}
	const fromLeft = 1 // The filter that stores each byte as its difference from the pixel before.
	size := binary.Size(T(0))
	var line []byte
	for row := range slices.Chunk(samples, width*channels) {
		line, _ = binary.Append(append(line[:0], fromLeft), binary.BigEndian, row)
		for i := len(line) - 1; i > size*channels; i-- {
			line[i] -= line[i-size*channels]
		}
		_, _ = compressor.Write(line) // Close reports any error.
	}
	if err := compressor.Close(); err != nil {
		return "", err
	}
	header := binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, uint32(width)), uint32(height))
	header = append(header, byte(8*size), []byte{pngGray, pngGrayAlpha, pngRGB, pngRGBA}[channels-1], 0, 0, 0)
	return pngMagic + pngChunk("IHDR", header) + pngChunk("IDAT", pixels.Bytes()) + pngChunk("IEND", nil), nil
}

func pngChunk(name string, body []byte) string {
	chunk := slices.Concat(binary.BigEndian.AppendUint32(nil, uint32(len(body))), []byte(name), body)
	return string(binary.BigEndian.AppendUint32(chunk, crc32.ChecksumIEEE(chunk[4:])))
}
