package wav

import (
	"encoding/binary"
	"slices"
	"strings"
	"testing"
)

func chunk(id, content string) string {
	return id + string(binary.LittleEndian.AppendUint32(nil, uint32(len(content)))) + content + strings.Repeat("\x00", len(content)%2)
}

// mono returns a file of 8000 Hz, with an odd-sized chunk before its data.
func mono(tag, bits byte, data string) []byte {
	format := []byte{tag, 0, 1, 0, 0x40, 0x1f, 0, 0, 0, 0, 0, 0, bits / 8, 0, bits, 0}
	return []byte(chunk("RIFF", "WAVE"+chunk("fmt ", string(format))+chunk("LIST", "odd")+chunk("data", data)))
}

func TestEverySampleFormatHasTheSameScale(t *testing.T) {
	for _, file := range [][]byte{
		mono(pcm, 8, "\xc0\x00"),
		mono(pcm, 16, "\x00\x40\x00\x80"),
		mono(pcm, 24, "\x00\x00\x40\x00\x00\x80"),
		mono(pcm, 32, "\x00\x00\x00\x40\x00\x00\x00\x80"),
		mono(ieeeFloat, 32, "\x00\x00\x00\x3f\x00\x00\x80\xbf"),
		mono(ieeeFloat, 64, "\x00\x00\x00\x00\x00\x00\xe0\x3f\x00\x00\x00\x00\x00\x00\xf0\xbf"),
	} {
		if audio, err := Decode(file); err != nil || audio.Rate != 8000 || !slices.Equal(audio.Samples, []float32{0.5, -1}) {
			t.Errorf("%q: got %v, %v", file, audio, err)
		}
	}
}

func TestBadFiles(t *testing.T) {
	whole := mono(pcm, 16, "\x00\x40\x00\x80")
	for length := range whole {
		if _, err := Decode(whole[:length]); err == nil {
			t.Errorf("the first %d bytes gave no error", length)
		}
	}
	if _, err := Decode(mono(7, 8, "ab")); err == nil || !strings.Contains(err.Error(), "convert it to PCM") {
		t.Errorf("µ-law gave %v", err)
	}
}
