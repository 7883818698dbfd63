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
	for i := range dst.Pix {
		dst.Pix[i] = outside
	}
	for i, crop := range crops {
		rows, top := within(crop.Top, crop.Bottom, dst.Height, src.Height, nearest)
		columns, left := within(crop.Left, crop.Right, dst.Width, src.Width, nearest)
		for y, row := range rows {
			if err := ctx.Err(); err != nil {
				return err
			}
			out, above := dst.row(i, top+y)[left*dst.Channels:], src.row(crop.Image, row.Low)
			if nearest {
				pickColumns(out, above, columns, src.Channels)
			} else {
				blendFour(out, above, src.row(crop.Image, row.High), row.Share, columns, src.Channels)
			}
		}
	}
	return nil
}

// within spreads count points from start to end, on an axis of size pixels. It returns those that lie
// on it, which are neighbours, and how many come before them.
func within(start, end float32, count, size int, nearest bool) (points []Between, skipped int) {
	last := float32(size - 1)
	origin, step := 0.5*(start+end)*last, float32(0)
	if count > 1 {
		origin, step = float32(start*last), (end-start)*last/float32(count-1)
	}
	points = make([]Between, 0, count)
	for i := range count {
		at := origin + float32(float32(i)*step)
		switch inside := at >= 0 && at <= last; {
		case inside && nearest:
			points = append(points, betweenPixels(round(at), size))
		case inside:
			points = append(points, betweenPixels(at, size))
		case len(points) == 0:
			skipped++
		}
	}
	return points, skipped
}

func blendFour(dst, above, below []float32, down float32, columns []Between, channels int) {
	for x, at := range columns {
		for c := range channels {
			left, right := at.Low*channels+c, at.High*channels+c
			dst[x*channels+c] = lerp(lerp(above[left], above[right], at.Share), lerp(below[left], below[right], at.Share), down)
		}
	}
}
