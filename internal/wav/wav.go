// Package wav decodes uncompressed WAV files.
package wav

import (
	"encoding/binary"
	"math"

	"github.com/skerry-ml/skerry/internal/fault"
)

// The format tags.
const (
	pcm        = 1
	ieeeFloat  = 3
	extensible = 0xfffe // The real tag follows the basic fields.
)

// Audio is the content of a file.
type Audio struct {
	Rate     int // Frames per second.
	Channels int
	Bits     int       // Per stored sample.
	Samples  []float32 // Frame by frame, with full scale at ±1.
}

// Is reports whether data starts as a WAV file does.
func Is(data []byte) bool {
	return len(data) >= 12 && string(data[:4]) == "RIFF" && string(data[8:12]) == "WAVE"
}

// Decode reads integer samples of 8 to 32 bits, or floating-point ones.
func Decode(data []byte) (Audio, error) {
	if !Is(data) {
		return Audio{}, fault.Invalid("this is not a WAV file")
	}
	var format []byte
	for rest := data[12:]; len(rest) >= 8; {
		id, size := string(rest[:4]), binary.LittleEndian.Uint32(rest[4:])
		rest = rest[8:]
		if id == "data" && size == math.MaxUint32 { // A writer to a pipe cannot go back to give the size.
			size = uint32(len(rest))
		}
		if uint64(size) > uint64(len(rest)) {
			return Audio{}, fault.Invalid("the WAV file is cut short: chunk %q has %d of %d bytes", id, len(rest), size)
		}
		switch id {
		case "fmt ":
			format = rest[:size]
		case "data":
			return decodeSamples(format, rest[:size])
		}
		rest = rest[min(int(size+size%2), len(rest)):]
	}
	return Audio{}, fault.Invalid("the WAV file has no data chunk")
}

func decodeSamples(format, data []byte) (Audio, error) {
	if len(format) < 16 {
		return Audio{}, fault.Invalid("the WAV file does not give its format before its data")
	}
	field := func(offset int) int { return int(binary.LittleEndian.Uint16(format[offset:])) }
	audio := Audio{Rate: int(binary.LittleEndian.Uint32(format[4:])), Channels: field(2), Bits: field(14)}
	tag, width := field(0), audio.Bits/8
	if tag == extensible && len(format) >= 26 {
		tag = field(24)
	}
	sample := sampleDecoder(tag, audio.Bits)
	if sample == nil || audio.Channels == 0 {
		return Audio{}, fault.Unsupported("the WAV file has format %d with %d channels of %d bits; convert it to PCM", tag, audio.Channels, audio.Bits)
	}
	audio.Samples = make([]float32, len(data)/(width*audio.Channels)*audio.Channels)
	for i := range audio.Samples {
		audio.Samples[i] = sample(data[i*width:][:width])
	}
	return audio, nil
}

func sampleDecoder(tag, bits int) func([]byte) float32 {
	switch {
	case tag == pcm && bits == 8:
		return func(b []byte) float32 { return (float32(b[0]) - 128) / 128 }
	case tag == pcm && bits == 16:
		return func(b []byte) float32 { return float32(int16(binary.LittleEndian.Uint16(b))) / (1 << 15) }
	case tag == pcm && bits == 24:
		return func(b []byte) float32 {
			return float32(int32(int8(b[2]))<<16|int32(binary.LittleEndian.Uint16(b))) / (1 << 23)
		}
	case tag == pcm && bits == 32:
		return func(b []byte) float32 { return float32(int32(binary.LittleEndian.Uint32(b))) / (1 << 31) }
	case tag == ieeeFloat && bits == 32:
		return func(b []byte) float32 { return math.Float32frombits(binary.LittleEndian.Uint32(b)) }
	case tag == ieeeFloat && bits == 64:
		return func(b []byte) float32 { return float32(math.Float64frombits(binary.LittleEndian.Uint64(b))) }
	}
	return nil
}
