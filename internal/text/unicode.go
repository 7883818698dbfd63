package text

import (
	"encoding/binary"
	"strings"
	"unicode"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/skerry-ml/skerry/internal/fault"
)

// Malformed is what a Decoder returns for bytes that are no character.
const Malformed rune = -1

// A Decoder returns the first character of a string that is not empty, and how many bytes it takes.
type Decoder func(s string) (r rune, size int)

// An Encoder appends a character.
type Encoder func(buffer []byte, r rune) []byte

// DecoderFor returns the decoder of an encoding. Case and punctuation in its name do not count.
func DecoderFor(encoding string) (Decoder, error) {
	switch plainName(encoding) {
	case "utf8":
		return decodeUTF8, nil
	case "utf16be":
		return utf16Decoder(binary.BigEndian), nil
	case "utf16le":
		return utf16Decoder(binary.LittleEndian), nil
	case "utf32be":
		return utf32Decoder(binary.BigEndian), nil
	case "utf32le":
		return utf32Decoder(binary.LittleEndian), nil
	case "ascii", "usascii":
		return byteDecoder(0x7f), nil
	case "latin1", "iso88591":
		return byteDecoder(0xff), nil
	}
	return nil, fault.Unsupported("text in %q cannot be decoded, only UTF-8, UTF-16-BE, UTF-16-LE, UTF-32-BE, UTF-32-LE, "+
		"US-ASCII and ISO-8859-1; export the model for one of those", encoding)
}

// EncoderFor returns the encoder of an encoding.
func EncoderFor(encoding string) (Encoder, error) {
	switch plainName(encoding) {
	case "utf8":
		return utf8.AppendRune, nil
	case "utf16be":
		return appendUTF16, nil
	case "utf32be":
		return appendUTF32, nil
	}
	return nil, fault.Invalid("the encoding must be UTF-8, UTF-16-BE or UTF-32-BE, not %q", encoding)
}

var punctuation = strings.NewReplacer("-", "", "_", "", " ", "")

func plainName(encoding string) string { return punctuation.Replace(strings.ToLower(encoding)) }

// decodeUTF8 takes all of a character that breaks off as one error, as Unicode advises and Go does not.
func decodeUTF8(s string) (rune, int) {
	r, size := utf8.DecodeRuneInString(s)
	if r != utf8.RuneError || size > 1 {
		return r, size
	}
	for size < len(s) && !utf8.FullRuneInString(s[:size+1]) {
		size++
	}
	return Malformed, size
}

func utf16Decoder(order binary.ByteOrder) Decoder {
	return func(s string) (rune, int) {
		if len(s) < 2 {
			return Malformed, len(s)
		}
		first := rune(order.Uint16([]byte(s[:2])))
		switch isLead := first&0xfc00 == 0xd800; {
		case !utf16.IsSurrogate(first):
			return first, 2
		case isLead && len(s) < 4:
			return Malformed, len(s)
		case isLead:
			if r := utf16.DecodeRune(first, rune(order.Uint16([]byte(s[2:4])))); r != utf8.RuneError {
				return r, 4
			}
		}
		return Malformed, 2
	}
}

func utf32Decoder(order binary.ByteOrder) Decoder {
	return func(s string) (rune, int) {
		if len(s) < 4 {
			return Malformed, len(s)
		}
		if r := rune(order.Uint32([]byte(s[:4]))); utf8.ValidRune(r) {
			return r, 4
		}
		return Malformed, 4
	}
}

func byteDecoder(highest byte) Decoder {
	return func(s string) (rune, int) {
		if s[0] > highest {
			return Malformed, 1
		}
		return rune(s[0]), 1
	}
}

func appendUTF16(buffer []byte, r rune) []byte {
	for _, unit := range utf16.AppendRune(make([]uint16, 0, 2), r) {
		buffer = binary.BigEndian.AppendUint16(buffer, unit)
	}
	return buffer
}

// IsCharacter reports whether a code point is valid, and not one that Unicode sets aside as no character.
func IsCharacter(r rune) bool {
	return utf8.ValidRune(r) && !unicode.Is(unicode.Noncharacter_Code_Point, r)
}

func appendUTF32(buffer []byte, r rune) []byte {
	if !utf8.ValidRune(r) {
		r = utf8.RuneError
	}
	return binary.BigEndian.AppendUint32(buffer, uint32(r))
}
