package translate

import (
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// imageOps resample images.
func imageOps() Table {
	return Table{
		"CropAndResize":              one(cropAndResize),
		"ExtractImagePatches":        patches(2),
		"ExtractVolumePatches":       patches(3),
		"ImageProjectiveTransformV2": one(projectiveTransform),
		"ImageProjectiveTransformV3": one(projectiveTransform),
		"ResizeArea":                 resize("area"),
		"ResizeBicubic":              resize("bicubic"),
		"ResizeBilinear":             resize("bilinear"),
		"ResizeNearestNeighbor":      resize("nearest"),
		"ScaleAndTranslate":          one(scaleAndTranslate),
	}
}

func resize(method string) Func {
	return one(func(n *Node) *ir.Value {
		images := n.Cast(n.In(0), n.Outputs[0].DType)
		return n.Resize(images, n.In(1), method, n.Attrs.Bool("align_corners"), n.Attrs.Bool("half_pixel_centers"))
	})
}

func scaleAndTranslate(n *Node) *ir.Value {
	attrs := ir.Attrs{"kernel": strings.ToLower(n.Attrs.Text("kernel_type")), "antialias": n.Attrs.Bool("antialias")}
	return n.Op(ops.ScaleAndTranslate, attrs, n.Cast(n.In(0), tensor.Float32), n.In(1), n.In(2), n.In(3))
}

func cropAndResize(n *Node) *ir.Value {
	attrs := ir.Attrs{"method": n.Attrs.Text("method"), "outside": n.Attrs.Float("extrapolation_value")}
	return n.Op(ops.CropAndResize, attrs, n.Cast(n.In(0), tensor.Float32), n.Input("crop_size"), n.Input("boxes"), n.Input("box_ind"))
}

func projectiveTransform(n *Node) *ir.Value {
	images, outside := n.In(0), n.Input("fill_value")
	if outside == nil {
		outside = n.Zero(images.Type.DType)
	}
	attrs := ir.Attrs{"method": strings.ToLower(n.Attrs.Text("interpolation")), "edge": strings.ToLower(n.Attrs.Text("fill_mode"))}
	return n.Op(ops.Warp, attrs, images, n.Input("output_shape"), n.Input("transforms"), n.Cast(outside, images.Type.DType))
}

func patches(spatialAxes int) Func {
	return one(func(n *Node) *ir.Value {
		l := layoutOf(n, spatialAxes)
		attrs := l.poolWindow(n.Attrs.Ints("ksizes"), n.Attrs.Ints("strides"))
		if _, dilated := n.Attrs["rates"]; dilated {
			attrs["dilations"] = l.spatial("rates", n.Attrs.Ints("rates"), 1, 1)
		}
		return n.Op(ops.Patches, attrs, n.In(0))
	})
}
