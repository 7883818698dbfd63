package imaging

import "context"

// A Crop is a box in one image of a batch. Its coordinates run from 0 at the center of the first
// pixel to 1 at that of the last, and a box that runs backwards is mirrored.
type Crop struct {
	Image                    int
	Top, Left, Bottom, Right float32
}

// CropAndResize fills each image of dst from its crop, and with outside where that leaves src.
func CropAndResize(ctx context.Context, dst, src Batch[float32], crops []Crop, nearest bool, outside float32) error {
	sample := func(pixel []float32, image int, y, x float32) {
		if nearest {
			copy(pixel, src.pixel(image, clampIndex(round(y), src.Height), clampIndex(round(x), src.Width)))
		} else {
			blendFour(pixel, src, image, betweenPixels(y, src.Height), betweenPixels(x, src.Width))
		}
	}
	for i := range dst.Pix {
		dst.Pix[i] = outside
	}
	for i, crop := range crops {
		for y := range dst.Height {
			if err := ctx.Err(); err != nil {
				return err
			}
			atY, rowInside := along(crop.Top, crop.Bottom, y, dst.Height, src.Height)
			for x := range dst.Width {
				if atX, inside := along(crop.Left, crop.Right, x, dst.Width, src.Width); inside && rowInside {
					sample(dst.pixel(i, y, x), crop.Image, atY, atX)
				}
			}
		}
	}
	return nil
}

// along returns point i of count that are spread from start to end, on an axis of size pixels.
func along(start, end float32, i, count, size int) (at float32, inside bool) {
	last := float32(size - 1)
	at = 0.5 * (start + end) * last
	if count > 1 {
		step := (end - start) * last / float32(count-1)
		at = float32(start*last) + float32(float32(i)*step)
	}
	return at, at >= 0 && at <= last
}

func blendFour(pixel []float32, src Batch[float32], image int, y, x Between) {
	topLeft, topRight := src.pixel(image, y.Low, x.Low), src.pixel(image, y.Low, x.High)
	bottomLeft, bottomRight := src.pixel(image, y.High, x.Low), src.pixel(image, y.High, x.High)
	for c := range pixel {
		pixel[c] = lerp(lerp(topLeft[c], topRight[c], x.Share), lerp(bottomLeft[c], bottomRight[c], x.Share), y.Share)
	}
}
