package cpu

import (
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/ir"
)

func (l *lowering) matMul(d *draft) {
	op := d.anchor
	a := l.view(op.Args[0])
	if op.Attrs.Bool("transpose_a") {
		a = a.swapLast()
	}
	b := l.rightSide(op.Args[1], rightLayout{transposed: op.Attrs.Bool("transpose_b")})
	l.multiply("matmul", d, l.withDenseRows(a), b)
}

// multiply lowers a group whose anchor is a times b, for matrices in the last two axes.
func (l *lowering) multiply(name string, d *draft, a view, b rightSide) {
	shape := d.anchor.Result().Type.Shape()
	outer := len(shape) - 1
	a = a.broadcast(append(slices.Clone(shape[:outer]), a.dim(1)))
	views := mergeAxes(outer, append(l.arrange(d, shape...), a, b.forEachRow(shape[:outer]))...)
	if matrices := views[len(views)-1]; matrices.stride(2) != 0 { // No two rows have the same b.
		for i, v := range views {
			views[i] = v.insert(v.rank()-1, 1, 0)
		}
	}
	last := len(views) - 1
	l.addProduct(name, &productJob{output: newOutput(d.formula, views[:last-1]...), a: views[last-1], depth: a.dim(1)}, b, views[last])
}

// A productJob multiplies matrices. Its units are the panels of each block of rows of each matrix.
type productJob struct {
	output
	a, b       view // The columns of b are unused: a rightSide says where its panels lie.
	depth      int
	rowOffsets []int // For a convolution, with its taps.
	taps       []kernel.Tap

	panels
	blockRows, blocks int
	tallest           [2]int               // For a whole panel, and for the last.
	kernels           [2][9]*kernel.Kernel // Likewise, by height.
}

const (
	// A block of rows stays in the second-level cache while every panel passes it.
	blockBytes = 256 << 10
	// With weights that stay there too, smaller blocks keep their rows in the first level.
	residentBytes  = 256 << 10
	smallBlockRows = 48
)

func (l *lowering) addProduct(name string, j *productJob, b rightSide, matrices view) {
	j.b, j.panels = matrices, b.panels
	rows, depth := j.rows(), j.panels.depth
	j.blockRows = max(smallBlockRows, blockBytes/floatSize/depth)
	if depth*j.columns()*floatSize <= residentBytes {
		j.blockRows = smallBlockRows
	}
	if j.matrices()*j.count < 4 { // Leave something for threads to share.
		j.blockRows = min(j.blockRows, max(ceilDiv(rows, 2), smallBlockRows/2))
	}
	j.blocks = ceilDiv(rows, j.blockRows)
	if j.blockRows > smallBlockRows {
		j.blockRows = ceilDiv(rows, j.blocks)
	}
	j.makeKernels(l.kernels)
	flops := 2*int64(j.views[0].count())*int64(depth) + j.flops()
	l.add(step{kernel: name, job: j, units: j.matrices() * j.blocks * j.count, flops: flops}, append(slices.Clip(j.views), j.a, b.memory)...)
}

func (j *productJob) makeKernels(library *kernel.Library) {
	_, tallest := kernel.MatMulTile(library.ISA)
	for kind, columns := range []int{j.columnsOf(0), j.columnsOf(j.count - 1)} {
		spec := kernel.MatMul{Vectors: ceilDiv(columns, j.lanes), Tail: columns%j.lanes != 0, Unroll: 1, Gathered: j.taps != nil}
		if j.depth%4 == 0 {
			spec.Unroll = 4
		}
		j.tallest[kind] = tallest(spec.Vectors)
		for _, block := range []int{0, j.blocks - 1} {
			for _, run := range tileRuns(j.rowsOf(block), j.tallest[kind]) {
				if spec.Height = run.height; run.rows > 0 {
					j.kernels[kind][run.height] = library.Kernel(spec, j.formula)
				}
			}
		}
	}
}

func (j *productJob) rowsOf(block int) int { return min(j.blockRows, j.rows()-block*j.blockRows) }

type tileRun struct{ rows, height int }

// tileRuns covers rows with the fewest tiles, of heights as even as can be: a low tile wastes time.
func tileRuns(rows, tallest int) [2]tileRun {
	tiles := ceilDiv(rows, tallest)
	height, taller := rows/tiles, rows%tiles
	return [2]tileRun{{taller * (height + 1), height + 1}, {(tiles - taller) * height, height}}
}

func (j *productJob) do(w *worker, from, to int) error {
	w.Depth, w.Taps, w.TapCount = j.depth, unsafe.SliceData(j.taps), len(j.taps)
	for unit := from; unit < to; unit++ {
		panel, block, matrix := unit%j.count, unit/j.count%j.blocks, unit/j.count/j.blocks
		kind := 0
		if panel == j.count-1 {
			kind = 1
		}
		row, rows := block*j.blockRows, j.rowsOf(block)
		j.aimAtPanel(w, w.matrix(&j.b, matrix, 0, 0).At, panel, ceilDiv(rows, j.tallest[kind]))
		for _, run := range tileRuns(rows, j.tallest[kind]) {
			if run.rows == 0 {
				continue
			}
			j.aim(w, matrix, row, panel*j.width)
			w.A, w.Rows = w.matrix(&j.a, matrix, row, 0), run.rows
			if j.taps != nil {
				w.RowOffsets = &j.rowOffsets[row]
			}
			j.kernels[kind][run.height].Run(&w.Frame)
			row += run.rows
			w.Prefetch += uintptr(run.rows / run.height * j.panels.depth * w.PrefetchStep)
		}
	}
	return nil
}

// A rightSide is the matrices that a product's rows are multiplied by.
type rightSide struct {
	panels
	matrices view // The first element of each.
	memory   view // All of them, for a step's accounts.
}

// A rightLayout says how a tensor holds the matrices of a rightSide.
type rightLayout struct {
	transposed bool
	groups     int // If not 0, it is a convolution's filter, and each group has a matrix.
}

func (r rightLayout) matrices(v view) view {
	switch {
	case r.groups > 0:
		return v.split(v.count()/v.dim(1), r.groups, v.dim(1)/r.groups).permute(1, 0, 2)
	case r.transposed:
		return v.swapLast()
	}
	return v
}

// rightSide packs a constant, and takes any other value as it lies.
func (l *lowering) rightSide(v *ir.Value, layout rightLayout) rightSide {
	if v.Constant != nil {
		return l.packed(v.Constant, layout)
	}
	b := l.view(v)
	if layout.groups > 0 {
		b = l.dense(b)
	}
	b = l.withDenseRows(layout.matrices(b))
	p := newPanels(l.kernels.ISA, b.dim(2), b.dim(1))
	p.rowStride = b.stride(2)
	return rightSide{panels: p, matrices: b.drop(b.rank() - 1).drop(b.rank() - 2), memory: b}
}

// forEachRow returns, for rows of this shape, a view whose rows start at their matrix.
func (b rightSide) forEachRow(shape []int) view {
	m := b.matrices
	if m.count() == 1 {
		m = m.split()
	}
	return m.insert(m.rank(), 1, 0).broadcast(shape).insert(len(shape), 1, 0)
}
