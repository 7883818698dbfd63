package text

import (
	"encoding/base64"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
)

// EncodeBase64 returns s in the alphabet that is safe in URLs, with no padding.
func EncodeBase64(s string) string { return base64.RawURLEncoding.EncodeToString([]byte(s)) }

// EncodePaddedBase64 is EncodeBase64 with padding.
func EncodePaddedBase64(s string) string { return base64.URLEncoding.EncodeToString([]byte(s)) }

// DecodeBase64 undoes either.
func DecodeBase64(s string) (string, error) {
	encoding := base64.RawURLEncoding
	if strings.HasSuffix(s, "=") {
		encoding = base64.URLEncoding
	}
	decoded, err := encoding.DecodeString(s)
	if err != nil || strings.ContainsAny(s, "\r\n") {
		return "", fault.Invalid("%s is not web-safe base64, which has - and _ in the place of + and /, and no line breaks", Excerpt(s))
	}
	return string(decoded), nil
}
