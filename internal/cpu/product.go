package cpu

import (
	"cmp"
	"slices"
	"unsafe"

	"github.com/skerry-ml/skerry/internal/cpu/kernel"
	"github.com/skerry-ml/skerry/internal/intmath"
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
	isLarge, streams, isCold bool  // See kernel.MatMul.
	following                *view // The weights that will be needed next, if any.
	slices                   []slice
	blockRows, blocks        int

	library *kernel.Library
	covers  []*cover
}

// A cover is the tiles of a block of so many rows: for a whole panel, and for the last.
type cover struct {
	rows          int
	runs          [2][]tileRun
	prefetchSteps [2]int
}

// A tileRun is tiles of one height.
type tileRun struct {
	rows, tiles int
	kernels     [sliceKinds]*kernel.Kernel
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

// mostSlices bounds a table that is made before anything asks whether the matrices fit in memory.
const mostSlices = 1 << 18

// smallBlock is the rows of a block when the weights stay in the cache, and so cost little to read again.
const smallBlock = 48

func (l *lowering) addProduct(name string, j *productJob, b rightSide, matrices view) {
	j.b, j.panels, j.library, j.together = matrices, b.panels, l.kernels, max(j.together, 1)
	j.choosePrefetches(l.cacheBytes, l.loops > 0)
	j.cutDepth(l.cacheBytes / 8)
	j.cutRows(l.cacheBytes, l.threads)
	j.prepareBlock(j.blockOf(0).size())
	j.prepareBlock(j.blockOf(j.blocks - 1).size())
	s := step{kernel: name, job: j, units: j.matrices() * j.blocks * j.count, flops: 2*int64(j.views[0].count())*int64(j.terms) + j.flops()}
	if len(j.slices) > 1 {
		s.scratch = j.blockRows * j.width * floatSize
	}
	if j.isPacked && b.memory.buffer.base != 0 {
		if l.lastProduct != nil {
			l.lastProduct.following = &b.memory
		}
		l.lastProduct = j
	}
	l.add(s, append(slices.Clip(j.views), j.a, b.memory)...)
}

func (j *productJob) choosePrefetches(cacheBytes int, inLoop bool) {
	const smallPanel = 12 << 10
	const manyRows = 512                                   // Beside so much work, waiting for the weights once costs nothing.
	isRepeated := inLoop && j.rows() <= kernel.TallestTile // The last trip has left the weights in the cache.
	j.isLarge = j.isPacked && j.words*j.rowBytes(j.width) > smallPanel && j.rows() > 1
	j.streams = j.isPacked && !j.isFresh && !isRepeated && (j.rows() < manyRows || j.together*j.matrixBytes() > cacheBytes/4)
	j.isCold = j.views[0].count()*j.views[0].size > cacheBytes/4
}

func (j *productJob) cutDepth(sliceBytes int) {
	parts := intmath.CeilDiv(j.words*j.rowBytes(j.width), sliceBytes)
	if j.rows() <= kernel.TallestTile { // No weight is read twice.
		parts = intmath.CeilDiv(j.words*j.rowBytes(j.width), mostStreamed)
	}
	parts = min(parts, mostSlices)
	if j.taps != nil {
		for taps := range slices.Chunk(j.taps, intmath.CeilDiv(len(j.taps), parts)) {
			j.slices = append(j.slices, slice{first: len(j.slices) * intmath.CeilDiv(len(j.taps), parts) * j.runWords, depth: j.runWords, taps: taps})
		}
	} else {
		for first, depth := 0, intmath.CeilDiv(intmath.CeilDiv(j.words, parts), j.unroll())*j.unroll(); first < j.words; first += depth {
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

func (j *productJob) isAcross() bool { return j.taps == nil && !j.a.hasDenseRows() }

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
		rowBytes = min(rowBytes, j.windows.extent(0).size()/intmath.Product(j.windows.shape[:j.rowAxes])+floatSize)
	}
	j.blockRows = max(smallBlock, cacheBytes*40/100/rowBytes)
	if j.matrixBytes() <= cacheBytes/4 {
		j.blockRows = smallBlock
	}
	j.blockRows = min(j.blockRows, max(smallBlock, mostProducts/j.width/(j.slices[0].depth*max(len(j.slices[0].taps), 1))))
	if shares := j.matrices() * j.count; shares < 4*threads && shares%threads != 0 {
		j.blockRows = min(j.blockRows, max(intmath.CeilDiv(j.rows(), threads), smallBlock/4))
	}
	j.blocks = intmath.CeilDiv(j.rows(), j.blockRows)
	if j.blockRows != smallBlock {
		j.blockRows = intmath.CeilDiv(j.rows(), j.blocks)
	}
}

func (j *productJob) blockOf(block int) span {
	return span{block * j.blockRows, min((block+1)*j.blockRows, j.rows())}
}

func (j *productJob) coverOf(rows int) *cover {
	for _, c := range j.covers {
		if c.rows == rows {
			return c
		}
	}
	return nil
}

// prepareBlock covers rows with the fewest tiles, of heights as even as can be: a low tile wastes time.
func (j *productJob) prepareBlock(rows int) {
	if j.coverOf(rows) != nil {
		return
	}
	c := &cover{rows: rows}
	for i, columns := range []int{j.columnsOf(0), j.columnsOf(j.count - 1)} {
		if i == 1 && columns == j.columnsOf(0) {
			c.runs[1], c.prefetchSteps[1] = c.runs[0], c.prefetchSteps[0]
			break
		}
		tiles := intmath.CeilDiv(rows, kernel.TileHeight(j.library.ISA, intmath.CeilDiv(columns, j.lanes)))
		c.prefetchSteps[i] = min(cacheLine, intmath.CeilDiv(j.rowBytes(j.width), tiles))
		for extra, count := range []int{tiles - rows%tiles, rows % tiles} {
			if count > 0 {
				c.runs[i] = append(c.runs[i], j.newRun(columns, count, rows/tiles+extra))
			}
		}
	}
	j.covers = append(j.covers, c)
}

func (j *productJob) newRun(columns, tiles, height int) tileRun {
	run := tileRun{rows: tiles * height, tiles: tiles}
	for _, s := range j.slices {
		if run.kernels[s.kind] == nil {
			run.kernels[s.kind] = j.newKernel(columns, height, s.kind)
		}
	}
	return run
}

func (j *productJob) newKernel(columns, height int, kind sliceKind) *kernel.Kernel {
	spec := kernel.MatMul{
		Height: height, Vectors: intmath.CeilDiv(columns, j.lanes), Unroll: j.unroll(), Product: j.product, Weights: j.format,
		Packed: j.isPacked, Starts: j.start >= 0 || kind >= middleSlice, Gathered: j.taps != nil, Across: j.isAcross(),
		Large: j.isLarge, Streams: j.streams, Cold: j.isCold && (kind == onlySlice || kind == lastSlice),
	}
	if kind == firstSlice || kind == middleSlice {
		return j.library.Kernel(spec, unchanged, columns)
	}
	return j.library.Kernel(spec, j.formula, columns)
}

func (j *productJob) do(w *worker, from, to int) error {
	for i := from; i < to; i++ {
		unit := i
		if w.isOddTrip && j.blocks == 1 { // The weights that the last trip read last are still in the cache.
			unit = to - 1 - (i - from)
		}
		blocks, panel := divide(unit, j.count)
		matrix, block := divide(blocks, j.blocks)
		if err := j.doPanel(w, matrix, j.blockOf(block), panel, block == j.blocks-1); err != nil {
			return err
		}
	}
	return nil
}

// doPanel computes a block of rows of one panel, and meanwhile prefetches the weights after it.
func (j *productJob) doPanel(w *worker, matrix int, rows span, panel int, isLastBlock bool) error {
	columns, which := j.columnsOf(panel), 0
	matrixAt := w.matrix(&j.b, matrix, 0, 0).At
	panelAt, stride := j.panelAt(matrixAt, panel)
	next := uintptr(panelAt) + uintptr(j.words*stride)
	if panel == j.count-1 {
		which = 1
		if !isLastBlock {
			next = uintptr(matrixAt)
		} else if j.following != nil && matrix == j.matrices()-1 {
			next = uintptr(w.at(j.following, 0))
		}
	}
	c := j.coverOf(rows.size())
	w.Columns, w.PrefetchStep = columns, c.prefetchSteps[which]
	for i := range j.slices {
		if err := w.pace(); err != nil {
			return err
		}
		s := &j.slices[i]
		w.B, w.Depth, w.Taps, w.TapCount = kernel.Matrix{At: unsafe.Add(panelAt, s.first*stride), Stride: stride}, s.depth, unsafe.SliceData(s.taps), len(s.taps)
		if w.Prefetch = next; i+1 < len(j.slices) {
			w.Prefetch = uintptr(panelAt) + uintptr(j.slices[i+1].first*stride)
		}
		row := rows.from
		for r := range c.runs[which] {
			run := &c.runs[which][r]
			j.aim(w, matrix, row, panel*j.width)
			j.aimSlice(w, s, matrix, row, row-rows.from)
			w.Rows = run.rows
			run.kernels[s.kind].Run(&w.Frame)
			row += run.rows
			w.Prefetch += uintptr(run.tiles * s.depth * max(len(s.taps), 1) * w.PrefetchStep)
		}
	}
	return nil
}

func (j *productJob) aimSlice(w *worker, s *slice, matrix, row, rowInBlock int) {
	if j.taps != nil {
		w.A.At, w.Origin = w.origin(&j.a, j.a.offsetOf(matrix, j.a.rank()-2))
		w.RowOffsets = &j.rowOffsets[row]
	} else {
		if w.A, w.DepthStep = w.matrix(&j.a, matrix, row, 0), floatSize; j.isAcross() {
			w.DepthStep = j.a.stride(1)
		}
		w.A.At = unsafe.Add(w.A.At, s.first*w.DepthStep)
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

func (j *productJob) walks() []view {
	runBytes := j.runWords * floatSize
	if j.a.buffer.base == 0 { // The arena has slack for the rest of a word.
		runBytes = j.run * j.a.size
	}
	a, b := j.a.walkedAs(j.rows(), runBytes), j.b.walkedAs(1, j.matrixBytes())
	if j.isAcross() {
		a = j.a.walkedAs(j.rows(), floatSize).insert(0, j.words, j.a.stride(1))
	} else if j.taps != nil {
		byInput := func(x, y kernel.Tap) int { return cmp.Compare(x.Input, y.Input) }
		a = a.movedBy(slices.Min(j.rowOffsets), slices.Max(j.rowOffsets))
		a = a.movedBy(slices.MinFunc(j.taps, byInput).Input, slices.MaxFunc(j.taps, byInput).Input)
	}
	if !j.isPacked {
		b = j.b.walkedAs(1, j.total*floatSize).insert(0, j.words, j.source.stride(2))
	}
	walks := append(j.output.walks(), a, b)
	if j.start >= 0 {
		walks = append(walks, j.views[1+j.start].walkedAs(j.rows(), j.columns()*floatSize))
	}
	return walks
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
	if j.source.buffer != nil {
		lined.reads = append(lined.reads, j.matrixReach())
	}
	return lined
}

// matrixReach returns the reach of lines in a right side that each run computes.
func (j *productJob) matrixReach() reach {
	if j.together > 1 {
		return wholeReach(j.source)
	}
	matrices := j.b
	matrices.shape = slices.Concat(j.b.shape[:j.b.rank()-2], j.source.shape[j.source.rank()-2:])
	matrices.strides = slices.Concat(j.b.strides[:j.b.rank()-2], j.source.strides[j.source.rank()-2:])
	return reachOf(matrices, matrices.rank()-2).each(j.rows())
}

// eachBlock cuts lines into blocks that lie within one set of matrices.
func (j *productJob) eachBlock(lines span, visit func(set int, rows span)) {
	for !lines.isEmpty() {
		set, row := divide(lines.from, j.rows())
		rows := min(lines.size(), j.rows()-row)
		if j.blockRows == smallBlock && rows > 2*smallBlock {
			rows = smallBlock
		} else if rows > j.blockRows {
			rows = intmath.CeilDiv(rows, intmath.CeilDiv(rows, j.blockRows))
		}
		visit(set, span{row, row + rows})
		lines.from += rows
	}
}

func (j *productJob) prepare(lines span) {
	lines.to -= max(lines.size()/j.rows()-2, 0) * j.rows() // All whole sets have the same blocks, and there may be billions.
	j.eachBlock(lines, func(_ int, rows span) { j.prepareBlock(rows.size()) })
}

func (j *productJob) doLines(w *worker, lines span) (err error) {
	j.eachBlock(lines, func(set int, rows span) {
		for matrix := set * j.together; matrix < (set+1)*j.together; matrix++ {
			for panel := 0; panel < j.count && err == nil; panel++ {
				err = j.doPanel(w, matrix, rows, panel, true)
			}
		}
	})
	return err
}
