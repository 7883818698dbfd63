package cpu

import (
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
)

// A productJob multiplies matrices. Its units are the panels of each block of rows of each matrix,
// and its lines are rows.
type productJob struct {
	output
	a, b     view // The columns of b are unused: panels says where they lie.
	together int  // So many matrices in a row share their lines, as a convolution's groups do.
	start    int  // The operand that the sums start from, or -1.

	// For a convolution.
	rowOffsets []int
	taps       []kernel.Tap
	windows    view // What each row reads, in the axes after those of the rows.
	rowAxes    int

	panels
	inLoop            bool  // Its weights are likely to be in the cache from the last trip.
	following         *view // The weights that will be needed next, if any.
	slices            []slice
	blockRows, blocks int

	library *kernel.Library
	tallest [2]int // For a whole panel, and for the last.
	kernels [2][sliceKinds][kernel.TallestTile + 1]*kernel.Kernel
}

// A slice is a part of the depth, small enough for its weights to stay in the cache while the rows
// pass. The sums wait in the scratch memory from one slice to the next.
type slice struct {
	first, depth int // In words: those before it, and those of each of its taps.
	taps         []kernel.Tap
	kind         sliceKind
}

type sliceKind uint8

const (
	onlySlice sliceKind = iota
	firstSlice
	middleSlice
	lastSlice
	sliceKinds
)

// smallBlock is the rows of a block when the weights stay in the cache, and so cost little to read again.
const smallBlock = 48

func (l *lowering) addProduct(name string, j *productJob, b rightSide, matrices view) {
	j.b, j.panels, j.library, j.together = matrices, b.panels, l.kernels, max(j.together, 1)
	j.inLoop = l.loops > 0
	j.cutDepth(l.cacheBytes / 8)
	j.cutRows(l.cacheBytes, l.threads)
	for i, columns := range []int{j.columnsOf(0), j.columnsOf(j.count - 1)} {
		j.tallest[i] = kernel.TileHeight(l.kernels.ISA, ceilDiv(columns, j.lanes))
	}
	j.prepareBlock(j.blockOf(0).size())
	j.prepareBlock(j.blockOf(j.blocks - 1).size())
	s := step{kernel: name, job: j, units: j.matrices() * j.blocks * j.count, flops: 2*int64(j.views[0].count())*int64(j.terms) + j.flops()}
	if len(j.slices) > 1 {
		s.scratch = j.blockRows * j.width * floatSize
	}
	if j.isPacked {
		if l.lastProduct != nil {
			l.lastProduct.following = &b.memory
		}
		l.lastProduct = j
	}
	l.add(s, append(slices.Clip(j.views), j.a, b.memory)...)
}

func (j *productJob) cutDepth(sliceBytes int) {
	parts := ceilDiv(j.words*j.rowBytes(j.width), sliceBytes)
	if j.rows() <= kernel.TallestTile { // No weight is read twice.
		parts = 1
	}
	if j.taps != nil {
		for taps := range slices.Chunk(j.taps, ceilDiv(len(j.taps), parts)) {
			j.slices = append(j.slices, slice{first: len(j.slices) * ceilDiv(len(j.taps), parts) * j.runWords, depth: j.runWords, taps: taps})
		}
	} else {
		for first, depth := 0, ceilDiv(ceilDiv(j.words, parts), j.unroll())*j.unroll(); first < j.words; first += depth {
			j.slices = append(j.slices, slice{first: first, depth: min(depth, j.words-first)})
		}
	}
	if last := len(j.slices) - 1; last > 0 {
		for i := range j.slices {
			j.slices[i].kind = middleSlice
		}
		j.slices[0].kind, j.slices[last].kind = firstSlice, lastSlice
	}
}

func (j *productJob) unroll() int {
	unroll := 4
	for j.runWords%unroll != 0 {
		unroll--
	}
	return unroll
}

// cutRows makes blocks that stay in the cache while every panel passes them.
func (j *productJob) cutRows(cacheBytes, threads int) {
	rowBytes := j.words * floatSize
	if j.taps != nil { // Windows overlap.
		rowBytes = min(rowBytes, j.windows.extent(0).size()/product(j.windows.shape[:j.rowAxes])+floatSize)
	}
	j.blockRows = max(smallBlock, cacheBytes*40/100/rowBytes)
	if j.matrixBytes() <= cacheBytes/4 {
		j.blockRows = smallBlock
	}
	if shares := j.matrices() * j.count; shares < 4*threads && shares%threads != 0 {
		j.blockRows = min(j.blockRows, max(ceilDiv(j.rows(), threads), smallBlock/4))
	}
	j.blocks = ceilDiv(j.rows(), j.blockRows)
	if j.blockRows != smallBlock {
		j.blockRows = ceilDiv(j.rows(), j.blocks)
	}
}

func (j *productJob) blockOf(block int) span {
	return span{block * j.blockRows, min((block+1)*j.blockRows, j.rows())}
}

func (j *productJob) prepareBlock(rows int) {
	for i, columns := range []int{j.columnsOf(0), j.columnsOf(j.count - 1)} {
		for _, run := range tileRuns(rows, j.tallest[i]) {
			for _, s := range j.slices {
				if k := &j.kernels[i][s.kind][run.height]; run.rows > 0 && *k == nil {
					*k = j.newKernel(columns, run.height, s.kind)
				}
			}
		}
	}
}

func (j *productJob) newKernel(columns, height int, kind sliceKind) *kernel.Kernel {
	spec := kernel.MatMul{
		Height: height, Vectors: ceilDiv(columns, j.lanes), Unroll: j.unroll(), Product: j.product, Weights: j.format,
		Packed: j.isPacked, Starts: j.start >= 0 || kind >= middleSlice, Gathered: j.taps != nil,
	}
	if kind == firstSlice || kind == middleSlice {
		return j.library.Kernel(spec, unchanged, columns)
	}
	return j.library.Kernel(spec, j.formula, columns)
}

type tileRun struct{ rows, height int }

// tileRuns covers rows with the fewest tiles, of heights as even as can be: a low tile wastes time.
func tileRuns(rows, tallest int) [2]tileRun {
	tiles := ceilDiv(rows, tallest)
	height, taller := rows/tiles, rows%tiles
	return [2]tileRun{{taller * (height + 1), min(height+1, tallest)}, {(tiles - taller) * height, height}}
}

func (j *productJob) do(w *worker, from, to int) error {
	for i := from; i < to; i++ {
		unit := i
		if w.isOddTrip && j.blocks == 1 { // The weights that the last trip read last are still in the cache.
			unit = to - 1 - (i - from)
		}
		panel, block, matrix := unit%j.count, unit/j.count%j.blocks, unit/j.count/j.blocks
		j.doPanel(w, matrix, j.blockOf(block), panel, block == j.blocks-1)
	}
	return nil
}

// doPanel computes a block of rows of one panel, and meanwhile prefetches the weights after it.
func (j *productJob) doPanel(w *worker, matrix int, rows span, panel int, isLastBlock bool) {
	columns, which := j.columnsOf(panel), 0
	matrixAt := w.matrix(&j.b, matrix, 0, 0).At
	panelAt, stride := j.panelAt(matrixAt, panel)
	next := uintptr(panelAt) + uintptr(j.words*stride)
	if panel == j.count-1 {
		which = 1
		if !isLastBlock {
			next = uintptr(matrixAt)
		} else if matrix == j.matrices()-1 && j.following != nil {
			next = uintptr(w.at(j.following, 0))
		}
	}
	runs := tileRuns(rows.size(), j.tallest[which])
	w.Columns, w.PrefetchStep = columns, min(cacheLine, ceilDiv(j.rowBytes(j.width), ceilDiv(rows.size(), j.tallest[which])))
	if j.inLoop && rows.size() <= j.tallest[which] {
		next, w.PrefetchStep = uintptr(panelAt), 0
	}
	for i := range j.slices {
		s := &j.slices[i]
		w.B, w.Depth, w.Taps, w.TapCount = kernel.Matrix{At: unsafe.Add(panelAt, s.first*stride), Stride: stride}, s.depth, unsafe.SliceData(s.taps), len(s.taps)
		if w.Prefetch = next; i+1 < len(j.slices) {
			w.Prefetch = uintptr(panelAt) + uintptr(j.slices[i+1].first*stride)
		}
		row := rows.from
		for _, run := range runs {
			if run.rows == 0 {
				continue
			}
			j.aim(w, matrix, row, panel*j.width)
			j.aimSlice(w, s, matrix, row, row-rows.from)
			w.Rows = run.rows
			j.kernels[which][s.kind][run.height].Run(&w.Frame)
			row += run.rows
			w.Prefetch += uintptr(run.rows / run.height * s.depth * max(len(s.taps), 1) * w.PrefetchStep)
		}
	}
}

func (j *productJob) aimSlice(w *worker, s *slice, matrix, row, rowInBlock int) {
	if j.taps != nil {
		w.A.At, w.Origin = w.origin(&j.a, j.a.offsetOf(matrix, j.a.rank()-2))
		w.RowOffsets = &j.rowOffsets[row]
	} else {
		w.A = w.matrix(&j.a, matrix, row, 0)
		w.A.At = unsafe.Add(w.A.At, s.first*floatSize)
	}
	if j.start >= 0 {
		w.Start = w.Operands[j.start]
	}
	if s.kind == onlySlice {
		return
	}
	sums := kernel.Matrix{At: unsafe.Pointer(&w.scratch[rowInBlock*j.width*floatSize]), Stride: j.width * floatSize}
	if s.kind != firstSlice {
		w.Start = sums
	}
	if s.kind != lastSlice {
		w.Out = sums
	}
}

func (j *productJob) lining() lining {
	rowsOf := func(v view) reach {
		if j.together == 1 {
			return reachOf(v, v.rank()-1)
		}
		axis := v.rank() - 3
		return reachOf(v.drop(axis).insert(axis+1, v.shape[axis], v.strides[axis]), axis+1)
	}
	lined := j.output.lining(j.matrices()/j.together*j.rows(), rowsOf)
	if j.taps != nil {
		lined.reads = append(lined.reads, reachOf(j.windows, j.rowAxes))
	} else {
		lined.reads = append(lined.reads, rowsOf(j.a))
	}
	if !j.isPacked { // They may lie in the buffer of another operand.
		lined.reads = append(lined.reads, wholeReach(j.source))
	}
	return lined
}

// eachBlock cuts lines into blocks that lie within one set of matrices.
func (j *productJob) eachBlock(lines span, visit func(set int, rows span)) {
	for !lines.isEmpty() {
		set, row := lines.from/j.rows(), lines.from%j.rows()
		rows := min(lines.size(), j.rows()-row)
		if blocks := ceilDiv(rows, j.blockRows); j.blockRows == smallBlock && blocks > 2 {
			rows = smallBlock
		} else {
			rows = ceilDiv(rows, blocks)
		}
		visit(set, span{row, row + rows})
		lines.from += rows
	}
}

func (j *productJob) prepare(lines span) {
	j.eachBlock(lines, func(_ int, rows span) { j.prepareBlock(rows.size()) })
}

func (j *productJob) doLines(w *worker, lines span) error {
	j.eachBlock(lines, func(set int, rows span) {
		for matrix := set * j.together; matrix < (set+1)*j.together; matrix++ {
			for panel := range j.count {
				j.doPanel(w, matrix, rows, panel, true)
			}
		}
	})
	return w.ctx.Err()
}
