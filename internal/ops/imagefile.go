package ops

import (
	"cmp"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/imagefile"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Ops on the contents of image files; see package imagefile.
const (
	// DecodeImage is (file) {formats, dtype, channels, frames, shrink, blocky}. It gives [height,
	// width, channels] of the first frame, or of the only one. With frames all there is an axis of
	// them first, and with frames gif only for such a file.
	DecodeImage ir.Opcode = "decode_image"
	// JPEGShape is (file): the int64 height, width and number of components.
	JPEGShape ir.Opcode = "jpeg_shape"
	// EncodePNG is (images[..., height, width, channels]) {compression}: a file for each image.
	EncodePNG ir.Opcode = "encode_png"
)

func imageFileDefs() []Def {
	return onTensors(
		Def{Code: DecodeImage, Args: 1, Infer: inferDecodeImage, Eval: evalDecodeImage},
		Def{Code: JPEGShape, Args: 1, Eval: evalJPEGShape, Infer: func(op *ir.Op) ([]ir.Type, error) {
			return []ir.Type{ir.Static(tensor.Int64, 3)}, wantString("the file", op.Args[0])
		}},
		Def{Code: EncodePNG, Args: 1, Infer: inferEncodePNG, Eval: evalEncodePNG},
	)
}

func inferDecodeImage(op *ir.Op) ([]ir.Type, error) {
	dtype, channels, shrink := op.Attrs.DType("dtype"), op.Attrs.Int("channels"), op.Attrs.Int("shrink")
	t := ir.OfRank(dtype, 3)
	if channels != 0 {
		t = withAxis(t, 2, ir.Size(channels))
	}
	switch op.Attrs.Text("frames") {
	case "all":
		t = withAxis(t, 0, ir.Unknown, ir.Unknown)
	case "gif":
		t = ir.Unranked(dtype)
	}
	return []ir.Type{t}, cmp.Or(wantString("the file", op.Args[0]), wantChoice(op, "frames", "first", "only", "all", "gif"),
		want(dtype == tensor.Uint8 || dtype == tensor.Uint16 || dtype == tensor.Float32, "an image cannot be read as %v", dtype),
		want(slices.Contains([]int{0, 1, 3, 4}, channels), "the number of channels must be 0, 1, 3 or 4, not %d", channels),
		want(slices.Contains([]int{1, 2, 4, 8}, shrink), "an image can be made 1, 2, 4 or 8 times smaller, not %d", shrink))
}

func evalDecodeImage(c *Call) error {
	attrs, frames := c.Op.Attrs, c.Op.Attrs.Text("frames")
	image, err := imagefile.Open(valuesOf[string](c.In(0))[0], imagefile.Options{
		Channels: attrs.Int("channels"), FirstFrame: frames == "first", Shrink: attrs.Int("shrink"), Blocky: attrs.Bool("blocky"),
	})
	shape := []int{image.Frames, image.Height, image.Width, image.Channels}
	switch formats := attrs.Texts("formats"); {
	case err != nil:
		return err
	case !slices.Contains(formats, image.Format):
		return fault.Invalid("the image is a %s file, but the model reads only %s here", image.Format, strings.Join(formats, ", "))
	case frames == "only" && image.Frames > 1:
		return fault.Invalid("the image has %d frames, but the model reads only still images here", image.Frames)
	case frames != "all" && (frames != "gif" || image.Format != "GIF"):
		shape = shape[1:]
	}
	shrink := float64(attrs.Int("shrink")) // The decoders keep the whole image, a progressive JPEG's as coefficients too.
	const perFrame = 8 << 10               // Its own palette.
	if err := c.reserve(float64(image.Frames) * (perFrame + 20*shrink*shrink*float64(image.Height)*float64(image.Width))); err != nil {
		return err
	}
	out, err := c.NewOut(0, shape...)
	if err != nil {
		return err
	}
	return image.Decode(out)
}

func evalJPEGShape(c *Call) error {
	height, width, components, err := imagefile.JPEGShape(valuesOf[string](c.In(0))[0])
	setInts(c.Out(0), []int{height, width, components})
	return err
}

func inferEncodePNG(op *ir.Op) ([]ir.Type, error) {
	images, compression := op.Args[0], op.Attrs.Int("compression")
	x := images.Type
	err := cmp.Or(want(x.DType == tensor.Uint8 || x.DType == tensor.Uint16, "the images must hold uint8 or uint16, not %v", x.DType),
		wantMinRank("the images", images, 3), wantPositive("the images' size", x.Dims...),
		want(!exceeds(x.Dim(-1), ir.Size(4)), "an image has at most 4 channels, but these are %v", x),
		want(compression >= -1 && compression <= 9, "the compression must be from -1 to 9, not %d", compression))
	if err != nil || x.Unranked {
		return []ir.Type{ir.Unranked(tensor.String)}, err
	}
	return one(ir.Shaped(tensor.String, x.Dims[:x.Rank()-3]...))
}

func evalEncodePNG(c *Call) error {
	if c.In(0).DType() == tensor.Uint8 {
		return encodePNGs(c, valuesOf[uint8](c.In(0)))
	}
	return encodePNGs(c, valuesOf[uint16](c.In(0)))
}

func encodePNGs[T uint8 | uint16](c *Call, samples []T) (err error) {
	files, shape := valuesOf[string](c.Out(0)), c.In(0).Shape()[len(c.Out(0).Shape()):]
	for i := range files {
		image := samples[i*intmath.Product(shape):][:intmath.Product(shape)]
		files[i], err = imagefile.EncodePNG(image, shape[0], shape[1], shape[2], c.Op.Attrs.Int("compression"))
		if err := cmp.Or(err, c.Context().Err()); err != nil {
			return err
		}
	}
	return nil
}
