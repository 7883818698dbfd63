package rest

import (
	"compress/gzip"
	"compress/zlib"
	"errors"
	"io"
	"net/http"
	"os"
	"slices"
	"strings"
	"time"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/serving/api"
	"github.com/skerry-ml/skerry/internal/serving/pb"
	"github.com/skerry-ml/skerry/internal/serving/servable"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/internal/userfile"
)

// A body's buffer grows as the body comes, so that a client which only announces one holds little.
const firstBuffer, bufferGrowth = 64 << 10, 4

var errTooLarge = errors.New("the request's body is over the limit")

// readBody returns a request's body, decompressed. The call holds each byte before it is read.
func readBody(r *http.Request, c *api.Call, limit int64) ([]byte, error) {
	defer c.Waited(time.Now())
	if r.ContentLength > limit {
		return nil, tooLarge(limit)
	}
	if err := c.CheckRoom(r.ContentLength); err != nil {
		return nil, err
	}
	reader, err := decompressed(http.MaxBytesReader(nil, r.Body, limit), r.Header.Get("Content-Encoding"))
	if err != nil {
		return nil, err
	}
	var body []byte
	for err == nil && int64(len(body)) <= limit {
		read, end := int64(len(body)), limit
		if read <= r.ContentLength {
			end = r.ContentLength
		}
		growth := min(max((bufferGrowth-1)*read, firstBuffer), end+1-read) // The spare byte lets the last read find the end.
		if err := c.Hold(growth); err != nil {
			return nil, err
		}
		body, err = fill(slices.Grow(body, int(growth)), int(growth), reader)
	}
	_, over := errors.AsType[*http.MaxBytesError](err)
	switch {
	case over || int64(len(body)) > limit:
		return nil, tooLarge(limit)
	case errors.Is(err, os.ErrDeadlineExceeded):
		return nil, servable.Errorf(pb.Code_DEADLINE_EXCEEDED, "the request's body did not arrive in time")
	case !errors.Is(err, io.EOF):
		return nil, fault.Invalid("the request's body is damaged or cut short: %v", err)
	}
	return body, nil
}

// fill appends count bytes to body. Unlike io.ReadFull, it tells a stream that ends from one that is cut.
func fill(body []byte, count int, reader io.Reader) (_ []byte, err error) {
	for end := len(body) + count; len(body) < end && err == nil; {
		var n int
		n, err = reader.Read(body[len(body):end])
		body = body[:len(body)+n]
	}
	return body, err
}

func tooLarge(limit int64) error {
	return servable.Errorf(pb.Code_RESOURCE_EXHAUSTED, "%w of %s, which holds after decompressing too; send fewer rows at a time", errTooLarge, bytesize.Format(limit))
}

func decompressed(body io.Reader, encoding string) (reader io.Reader, err error) {
	switch strings.ToLower(encoding) {
	case "", "identity":
		return body, nil
	case "gzip":
		reader, err = gzip.NewReader(body)
	case "deflate":
		reader, err = zlib.NewReader(body)
	default:
		return nil, fault.Invalid("the Content-Encoding must be gzip or deflate, but is %.40q", encoding)
	}
	if err != nil {
		return nil, fault.Invalid("the request's body does not have the Content-Encoding %s: %v", encoding, err)
	}
	return reader, nil
}

// members returns a scanner at each of these keys of the object that a body starts with, or nil for one that is absent.
func members(body []byte, allow servable.Allowance, keys ...string) ([]*tensorio.Scanner, error) {
	text := userfile.Text(body)
	s := tensorio.Scanner{Text: unsafe.String(unsafe.SliceData(text), len(text)), Strict: true, Allow: allow}
	return s.Members(keys...)
}

// optionalText reads a string, if there is one.
func optionalText(s *tensorio.Scanner) (string, error) {
	if s == nil {
		return "", nil
	}
	return s.Quoted()
}
