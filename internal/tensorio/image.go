package tensorio

import (
	"cmp"
	"image"
	"image/color"
	"slices"

	"golang.org/x/image/draw"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/imagefile"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// Scaling turns a pixel's levels, from 0 to 255, into (level − mean) / std. Each has no value, one
// value, or one per channel.
type Scaling struct {
	Mean, Std []float64
}

// Range returns the least and the greatest value that a level of any channel becomes.
func (s Scaling) Range() (low, high float64) {
	var ends []float64
	for channel := range max(len(s.Mean), len(s.Std), 1) {
		mean, std := forChannel(s.Mean, channel, 0), forChannel(s.Std, channel, 1)
		ends = append(ends, (0-mean)/std, (255-mean)/std)
	}
	return slices.Min(ends), slices.Max(ends)
}

// imageLayout is how an input wants an image. An unknown height or width is 0.
type imageLayout struct {
	height, width, channels int
	batched                 bool
	channelAxis             int // From the end: -1 or -3, or 0 for gray levels with no axis.
}

// DecodeImage reads a PNG, JPEG, GIF or BMP image as a value for an input of type want, and
// resizes it if the input has a fixed size.
func DecodeImage(data []byte, want ir.Type, scaling Scaling) (*tensor.Tensor, error) {
	layout, ok := layoutOf(want)
	if !ok {
		return nil, fault.Invalid("an image needs an input such as [1,height,width,3], but this one is %v", want)
	}
	for _, values := range [][]float64{scaling.Mean, scaling.Std} {
		if len(values) > 1 && len(values) != layout.channels {
			return nil, fault.Invalid("the mean and std need 1 value or one for each of %d channels, not %d", layout.channels, len(values))
		}
	}
	picture, err := decodePicture(data, layout)
	if err != nil {
		return nil, err
	}
	layout.height, layout.width = picture.Rect.Dy(), picture.Rect.Dx()
	return layout.tensorOf(picture, scaling, want.DType)
}

func layoutOf(want ir.Type) (imageLayout, bool) {
	if want.Unranked {
		return imageLayout{channels: 3, batched: true, channelAxis: -1}, true
	}
	size := func(axis int) int {
		if n, ok := want.Dim(axis).Int(); ok {
			return n
		}
		return 0
	}
	isChannels := func(axis int) bool { return slices.Contains([]int{1, 3, 4}, size(axis)) }
	switch rank := want.Rank(); {
	case (rank == 3 || rank == 4) && isChannels(-1):
		return imageLayout{size(-3), size(-2), size(-1), rank == 4, -1}, true
	case rank == 4 && isChannels(-3) || rank == 3 && size(-3) > 1 && isChannels(-3):
		return imageLayout{size(-2), size(-1), size(-3), rank == 4, -3}, true
	case rank == 4 && size(-1) == 0:
		return imageLayout{size(-3), size(-2), 3, true, -1}, true
	case rank == 3 && size(-3) <= 1 || rank == 2 && size(-2) > 1:
		return imageLayout{size(-2), size(-1), 1, rank == 3, 0}, true
	}
	return imageLayout{}, false
}

// decodePicture gives the levels that TensorFlow's decoders would, at the size that the layout wants.
func decodePicture(data []byte, layout imageLayout) (*image.NRGBA, error) {
	file, err := imagefile.Open(string(data), imagefile.Options{Channels: max(layout.channels, 3), FirstFrame: true})
	if err != nil {
		return nil, err
	}
	bounds := image.Rect(0, 0, cmp.Or(layout.width, file.Width), cmp.Or(layout.height, file.Height))
	if float64(bounds.Dx())*float64(bounds.Dy()) > limits.ImagePixels {
		return nil, fault.Limit("an image of %d×%d is over the limit of %d pixels", bounds.Dx(), bounds.Dy(), limits.ImagePixels)
	}
	if float64(bounds.Dx())*float64(file.Height) > limits.ImagePixels { // Resizing changes the width first.
		return nil, fault.Limit("an image of %d×%d is too tall to be made %d wide; resize it first", file.Width, file.Height, bounds.Dx())
	}
	decoded := tensor.Zeros(tensor.Uint8, file.Height, file.Width, file.Channels)
	if err := file.Decode(decoded); err != nil {
		return nil, err
	}

	picture := image.NewNRGBA(image.Rect(0, 0, file.Width, file.Height))
	for i := range file.Height * file.Width {
		picture.Pix[4*i+3] = 255
		copy(picture.Pix[4*i:], decoded.Bytes()[i*file.Channels:][:file.Channels])
	}
	if bounds == picture.Rect {
		return picture, nil
	}
	resized := image.NewNRGBA(bounds)
	draw.BiLinear.Scale(resized, bounds, picture, picture.Rect, draw.Src, nil)
	return resized, nil
}

func (l imageLayout) tensorOf(picture *image.NRGBA, scaling Scaling, dtype tensor.DType) (*tensor.Tensor, error) {
	if err := wantReal(dtype); err != nil {
		return nil, err
	}
	pixels := l.height * l.width
	pixelStride, channelStride := l.channels, 1
	if l.channelAxis == -3 {
		pixelStride, channelStride = 1, pixels
	}
	t := tensor.Zeros(dtype, l.shape()...)
	if err := t.Err(); err != nil {
		return nil, err
	}
	for channel := range l.channels {
		mean, std := forChannel(scaling.Mean, channel, 0), forChannel(scaling.Std, channel, 1)
		var elements [256]*tensor.Tensor // By level. Only one that the image has can be out of range.
		for i := range pixels {
			pixel := picture.Pix[4*i:]
			level := pixel[channel]
			if l.channels == 1 {
				level, _, _ = color.RGBToYCbCr(pixel[0], pixel[1], pixel[2])
			}
			if elements[level] == nil {
				var err error
				if elements[level], err = fromFloats([]float64{(float64(level) - mean) / std}, dtype, nil); err != nil {
					return nil, err
				}
			}
			copy(t.Bytes()[(i*pixelStride+channel*channelStride)*dtype.Size():], elements[level].Bytes())
		}
	}
	return t, nil
}

func forChannel(values []float64, channel int, otherwise float64) float64 {
	if len(values) == 0 {
		return otherwise
	}
	return values[channel%len(values)]
}

func (l imageLayout) shape() []int {
	shape := []int{l.height, l.width}
	if l.channelAxis != 0 {
		shape = slices.Insert(shape, 3+l.channelAxis, l.channels)
	}
	if l.batched {
		shape = slices.Insert(shape, 0, 1)
	}
	return shape
}
