package ops

import (
	"cmp"
	"context"
	"math"
	"slices"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/imaging"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// Ops that resample images, which are [batch, height, width, channels]. A size is a height and a width.
const (
	// Resize is (images, size) {method, align_corners, half_pixel_centers}. The method nearest takes
	// any numbers; bilinear, bicubic and area take float32.
	Resize ir.Opcode = "resize"
	// ScaleAndTranslate is (images, size, scales, shifts) {kernel, antialias}, in float32.
	ScaleAndTranslate ir.Opcode = "scale_and_translate"
	// CropAndResize is (images, size, boxes[n,4], image of each box) {method, outside}, in float32.
	// The method is nearest or bilinear.
	CropAndResize ir.Opcode = "crop_and_resize"
	// Warp is (images, size, transforms[1 or batch,8], value outside) {method, edge}: see imaging.Warp.
	Warp ir.Opcode = "warp"
)

func imageDefs() []Def {
	return onTensors(
		resampling(Resize, 2, inferResize, evalResize).withGrad(resizeGrad).withShard(shardBatch),
		resampling(ScaleAndTranslate, 4, inferScaleAndTranslate, evalScaleAndTranslate).withGrad(resizeGrad),
		resampling(CropAndResize, 4, inferCropAndResize, evalCropAndResize).withGrad(cropGrad),
		resampling(Warp, 4, inferWarp, evalWarp).withGrad(warpGrad),
	)
}

// resampling defines an op of (images, size, ...). Its rule is given the type of the resized images.
func resampling(code ir.Opcode, args int, rule func(op *ir.Op, resized ir.Type) (ir.Type, error), eval func(*Call) error) Def {
	return Def{
		Code: code, Args: args, ShapeArgs: []int{1}, Eval: unlessEmpty(eval),
		Infer: func(op *ir.Op) ([]ir.Type, error) {
			images, size := op.Args[0], op.Args[1]
			err := cmp.Or(wantRank("the images", images, 4), wantClass("the size", size, integerClass), wantShape("the size", size, ir.Size(2)))
			if err != nil {
				return nil, err
			}
			x, sides := images.Type, elementsOrUnknown(size, 2)
			if err := wantPositive("the size", sides...); err != nil {
				return nil, err
			}
			if code != Warp {
				err = wantPositive("the images' size", x.Dim(1), x.Dim(2))
			}
			result, ruleErr := rule(op, x.WithDims(x.Dim(0), sides[0], sides[1], x.Dim(3)))
			return []ir.Type{result}, cmp.Or(err, ruleErr)
		},
	}
}

func batchOf[T any](t *tensor.Tensor, pix []T) imaging.Batch[T] {
	shape := t.Shape()
	return imaging.Batch[T]{Pix: pix, Count: shape[0], Height: shape[1], Width: shape[2], Channels: shape[3]}
}

func floatBatch(t *tensor.Tensor) imaging.Batch[float32] { return batchOf(t, valuesOf[float32](t)) }

// byteBatch sees each byte of a pixel as a channel.
func byteBatch(t *tensor.Tensor) imaging.Batch[byte] {
	batch := batchOf(t, t.Bytes())
	batch.Channels *= t.DType().Size()
	return batch
}

var interpolations = map[string]func(ctx context.Context, dst, src imaging.Batch[float32], g imaging.Grid) error{
	"bilinear": imaging.Bilinear, "bicubic": imaging.Bicubic, "area": imaging.Area,
}

func gridOf(attrs ir.Attrs) imaging.Grid {
	return imaging.Grid{AlignCorners: attrs.Bool("align_corners"), HalfPixelCenters: attrs.Bool("half_pixel_centers")}
}

// Resize adds a Resize of images to a height and a width.
func (b *Builder) Resize(images, size *ir.Value, method string, alignCorners, halfPixelCenters bool) *ir.Value {
	return b.Op(Resize, ir.Attrs{"method": method, "align_corners": alignCorners, "half_pixel_centers": halfPixelCenters}, images, size)
}

// ResizeSources returns where each row and each column of a static Resize reads, or nil if its
// method is neither nearest nor bilinear. Nearest copies the Low ones. Bilinear blends columns and
// then rows, unless neither size changes and it copies.
func ResizeSources(op *ir.Op) (rows, columns []imaging.Between) {
	from, to, grid := op.Args[0].Type.Shape(), op.Result().Type.Shape(), gridOf(op.Attrs)
	switch op.Attrs.Text("method") {
	case "nearest":
		return grid.Nearest(from[1], to[1]), grid.Nearest(from[2], to[2])
	case "bilinear":
		return grid.Linear(from[1], to[1]), grid.Linear(from[2], to[2])
	}
	return nil, nil
}

func inferResize(op *ir.Op, resized ir.Type) (ir.Type, error) {
	grid, dtypeErr := gridOf(op.Attrs), wantDType("the images", op.Args[0], tensor.Float32)
	if op.Attrs.Text("method") == "nearest" {
		dtypeErr = wantClass("the images", op.Args[0], numberClass|boolClass)
	}
	return resized, cmp.Or(wantChoice(op, "method", "nearest", "bilinear", "bicubic", "area"), dtypeErr,
		wantPositive("the number of channels", resized.Dim(3)),
		want(!grid.AlignCorners || !grid.HalfPixelCenters, "align_corners and half_pixel_centers cannot both be set"))
}

func evalResize(c *Call) error {
	if interpolate := interpolations[c.Op.Attrs.Text("method")]; interpolate != nil {
		return interpolate(c.Context(), floatBatch(c.Out(0)), floatBatch(c.In(0)), gridOf(c.Op.Attrs))
	}
	return imaging.Nearest(c.Context(), byteBatch(c.Out(0)), byteBatch(c.In(0)), gridOf(c.Op.Attrs))
}

func inferScaleAndTranslate(op *ir.Op, resized ir.Type) (ir.Type, error) {
	_, known := imaging.Kernels[op.Attrs.Text("kernel")]
	return resized, cmp.Or(want(known, "there is no sampling kernel %q", op.Attrs.Text("kernel")),
		wantDType("the images", op.Args[0], tensor.Float32), wantPositive("the number of channels", resized.Dim(3)),
		wantFloat32s("the scales", op.Args[2], ir.Size(2)), wantFloat32s("the shifts", op.Args[3], ir.Size(2)))
}

func evalScaleAndTranslate(c *Call) error {
	scales, shifts := valuesOf[float32](c.In(2)), valuesOf[float32](c.In(3))
	if positive := scales[0] > 0 && scales[1] > 0; !positive {
		return fault.Invalid("the scales %v must be positive", scales)
	}
	down, across := imaging.Placement{Scale: scales[0], Shift: shifts[0]}, imaging.Placement{Scale: scales[1], Shift: shifts[1]}
	for axis, scale := range scales { // The widest kernel reaches 5 pixels each way, and further where it shrinks.
		taps := min(float64(c.In(0).Shape()[1+axis]), 12*max(1/float64(scale), 1))
		if err := c.reserve(float64(c.Out(0).Shape()[1+axis]) * (24 + 48*taps)); err != nil {
			return err
		}
	}
	kernel := imaging.Kernels[c.Op.Attrs.Text("kernel")]
	return imaging.Place(c.Context(), floatBatch(c.Out(0)), floatBatch(c.In(0)), down, across, kernel, c.Op.Attrs.Bool("antialias"))
}

func inferCropAndResize(op *ir.Op, resized ir.Type) (ir.Type, error) {
	boxes, owners := op.Args[2], op.Args[3]
	err := cmp.Or(wantChoice(op, "method", "nearest", "bilinear"), wantDType("the images", op.Args[0], tensor.Float32))
	if boxes.Type.Count().Is(0) && owners.Type.Count().Is(0) { // No boxes may come in any shape.
		return withAxis(resized, 0, ir.Size(0)), err
	}
	count, _ := boxes.Type.Dim(0).Merge(owners.Type.Dim(0))
	if !boxes.Type.Count().IsConstant() {
		return withAxis(resized, 0, count), err
	}
	return withAxis(resized, 0, count), cmp.Or(err, wantFloat32s("the boxes", boxes, count, ir.Size(4)),
		wantClass("the box indices", owners, integerClass), wantShape("the box indices", owners, count))
}

func evalCropAndResize(c *Call) error {
	images, crops := floatBatch(c.In(0)), make([]imaging.Crop, c.In(3).Len())
	for i, box := range rawOf[[4]float32](c.In(2)) {
		crops[i] = imaging.Crop{Image: IntAt(c.In(3), i), Top: box[0], Left: box[1], Bottom: box[2], Right: box[3]}
		if image := crops[i].Image; image < 0 || image >= images.Count {
			return fault.Invalid("box %d is in image %d, but there are %d images", i, image, images.Count)
		}
		if slices.ContainsFunc(box[:], func(x float32) bool { return x != x || math.IsInf(float64(x), 0) }) {
			return fault.Invalid("box %d must be finite, but is %v", i, box)
		}
	}
	nearest, outside := c.Op.Attrs.Text("method") == "nearest", float32(c.Op.Attrs.Float("outside"))
	return imaging.CropAndResize(c.Context(), floatBatch(c.Out(0)), images, crops, nearest, outside)
}

func inferWarp(op *ir.Op, resized ir.Type) (ir.Type, error) {
	transforms, edge := op.Args[2], op.Attrs.Text("edge")
	_, onePerImage := transforms.Type.Dim(0).Merge(resized.Dim(0))
	_, oneForAll := transforms.Type.Dim(0).Merge(ir.Size(1))
	return resized, cmp.Or(wantChoice(op, "method", "nearest", "bilinear"),
		want(imaging.Edges[edge] != nil, "there is no fill mode %q", edge),
		wantClass("the images", op.Args[0], realClass), wantFloat32s("the transforms", transforms, ir.Unknown, ir.Size(8)),
		want(onePerImage || oneForAll, "%v images need one transform or one each, not %v", resized.Dim(0), transforms.Type.Dim(0)),
		wantSameDType(op.Args[0], op.Args[3]), wantShape("the fill value", op.Args[3]))
}

func evalWarp(c *Call) error {
	images, out := c.In(0), c.Out(0)
	if images.DType() == tensor.Float32 {
		return warp(c, floatBatch(out), floatBatch(images))
	}
	warped := batchOf(out, make([]float64, out.Len()))
	err := warp(c, warped, batchOf(images, widen[float64](images)))
	narrow(out, warped.Pix)
	return err
}

func warp[T float32 | float64](c *Call, dst, src imaging.Batch[T]) error {
	return imaging.Warp[T]{
		Transforms: valuesOf[float32](c.In(2)), Bilinear: c.Op.Attrs.Text("method") == "bilinear",
		Edge: imaging.Edges[c.Op.Attrs.Text("edge")], Outside: T(widen[float64](c.In(3))[0]),
	}.Apply(c.Context(), dst, src)
}
