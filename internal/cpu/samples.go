package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/tensor"
)

// loopOverSamples runs the stretches of a network whose tensors are large, and whose weights are
// small, on a few samples at a time. Their tensors then stay in the caches, as they do in a small batch.
func (d *device) loopOverSamples(r *ir.Region) {
	isLarge := func(op *ir.Op) bool {
		return op.Code != ops.Const && len(op.Results) == 1 && d.isPastCaches(op.Result())
	}
	if !slices.ContainsFunc(r.Ops, isLarge) {
		return
	}
	isConstant := func(op *ir.Op) bool { return op.Code == ops.Const }
	rest := slices.DeleteFunc(slices.Clone(r.Ops), isConstant)
	r.Ops = slices.DeleteFunc(r.Ops, func(op *ir.Op) bool { return !isConstant(op) })
	lastUse := lastUses(rest, r.Results)
	live, replaced := liveBytes(r.Params, rest, lastUse), ir.Mapping{}
	for first := 0; first < len(rest); {
		batch, end := batchOf(rest[first]), first+1
		for batch > 1 && end < len(rest) && batchOf(rest[end]) == batch {
			end++
		}
		part, samples := d.bestStretch(rest[first:end], live[first:], batch)
		stretch := rest[first+part.from : first+part.to]
		r.Ops = append(r.Ops, rest[first:first+part.from]...)
		r.Ops = append(r.Ops, inLoop(stretch, samples, func(v *ir.Value) bool { return lastUse[v] >= first+part.to }, replaced)...)
		r.Ops, first = append(r.Ops, rest[first+part.to:end]...), end
	}
	replaced.Apply(r)
}

func (d *device) isPastCaches(v *ir.Value) bool { return bytesOf(v) > lastCacheShare*d.cacheBytes }

func lastUses(all []*ir.Op, results []*ir.Value) map[*ir.Value]int {
	last := map[*ir.Value]int{}
	for i, op := range all {
		for _, v := range op.Operands() {
			last[v] = i
		}
	}
	for _, v := range results {
		last[v] = len(all)
	}
	return last
}

// liveBytes returns how much is waiting to be used before each op, and after the last.
func liveBytes(params []*ir.Value, all []*ir.Op, lastUse map[*ir.Value]int) []int64 {
	live := make([]int64, len(all)+2)
	define := func(values []*ir.Value, at int) {
		for _, v := range values {
			if last, ok := lastUse[v]; ok {
				live[at], live[last+1] = live[at]+int64(bytesOf(v)), live[last+1]-int64(bytesOf(v))
			}
		}
	}
	define(params, 0)
	for i, op := range all {
		define(op.Results, i+1)
	}
	for i := range all {
		live[i+1] += live[i]
	}
	return live
}

// batchOf returns the size of the first axis of op's result, if each position there comes from the
// same one of the arguments that are not constant, and from nothing else. Otherwise it returns 0.
func batchOf(op *ir.Op) int {
	if roleOf(op) == outsider && op.Code != ops.Pad && op.Code != ops.Concat && op.Code != ops.Resize || hasEmpty(op) {
		return 0
	}
	result := op.Result().Type
	for _, v := range op.Args {
		isBatched := v.Type.Dim(0) == result.Dim(0) && (v.Type.Rank() == result.Rank() || !isElementwise(op))
		if v.Type.Quant != nil || v.Constant == nil && !isBatched || v.Constant != nil && isBatched && (isElementwise(op) || op.Code == ops.Concat) {
			return 0
		}
	}
	if result.Quant != nil || result.Rank() < 2 || !keepsSamplesApart(op) {
		return 0
	}
	return result.Shape()[0]
}

func keepsSamplesApart(op *ir.Op) bool {
	isComputed := func(v *ir.Value) bool { return v.Constant == nil }
	sparesFirstAxis := func(list *ir.Value, rank int) bool {
		axes, ok := axesOf(list, rank)
		return ok && list.Constant != nil && !slices.Contains(axes, 0)
	}
	switch x := op.Args[0]; {
	case isElementwise(op):
		return slices.ContainsFunc(op.Args, isComputed)
	case op.Code == ops.Concat:
		return sparesFirstAxis(x, op.Result().Type.Rank()) && !slices.ContainsFunc(op.Args[1:], func(v *ir.Value) bool { return !isComputed(v) })
	case !isComputed(x) || slices.ContainsFunc(op.Args[1:], isComputed):
		return false
	case op.Code == ops.MatMul:
		return op.Args[1].Type.Rank() == 2 && !op.Attrs.Bool("transpose_a")
	case isReshape(op):
		return true
	}
	_, reduces := reducers[op.Code]
	return !reduces || sparesFirstAxis(op.Args[1], op.Args[0].Type.Rank())
}

// bestStretch returns which of these ops save the most traffic in a loop, and the samples of a trip.
func (d *device) bestStretch(run []*ir.Op, live []int64, batch int) (best span, samples int) {
	if batch < 2 {
		return span{}, 0
	}
	largest := 1
	for _, op := range run {
		largest = max(largest, bytesOf(op.Result())/batch)
	}
	for samples = min(batch, max(1, d.threads/2, d.threads*d.cacheBytes/4/largest)); batch%samples != 0; {
		samples--
	}
	const copies = 2 // What enters or leaves the loop is read and written once more.
	var from int
	var saved, most int64
	for i, op := range run {
		if entering := -copies * live[i]; i == 0 || saved < entering {
			from, saved = i, entering
		}
		saved += d.savedByLoop(op, batch/samples)
		if total := saved - copies*live[i+1]; total > most && samples < batch {
			best, most = span{from, i + 1}, total
		}
	}
	return best, samples
}

// savedByLoop estimates, in bytes of traffic, what op gains from running in so many trips.
func (d *device) savedByLoop(op *ir.Op, trips int) int64 {
	if roleOf(op) != anchoring {
		return 0
	}
	repeated := int64(stageOverhead) * farBytesPerNanosecond
	if len(op.Args) > 1 {
		repeated += int64(bytesOf(op.Args[1]))
	}
	var spilled int64 // A chain keeps most tensors in the cache, but not one that is reduced before it is used again.
	if _, reduces := reducers[op.Code]; reduces && d.isPastCaches(op.Args[0]) {
		spilled = 3 * int64(bytesOf(op.Args[0]))
	}
	return spilled - int64(trips-1)*repeated
}

// inLoop returns ops that do what the stretch does, on so many samples in each trip. It records in
// replaced what stands for those results that are wanted afterwards.
func inLoop(stretch []*ir.Op, samples int, isWanted func(*ir.Value) bool, replaced ir.Mapping) []*ir.Op {
	if len(stretch) == 0 {
		return nil
	}
	b := &ops.Builder{Region: &ir.Region{}, Source: stretch[0].Source}
	trips := stretch[0].Result().Type.Shape()[0] / samples
	byTrip := func(v *ir.Value) []int { return append([]int{trips, samples}, v.Type.Shape()[1:]...) }
	initial, wanted := []*ir.Value{b.Tensor(tensor.Scalar[int64](0))}, []*ir.Value(nil)
	for _, op := range stretch {
		if v := op.Result(); isWanted(v) {
			wanted, initial = append(wanted, v), append(initial, b.Broadcast(b.Zero(v.Type.DType), b.Ints(byTrip(v)...)))
		}
	}
	condition := b.Nested(ir.Types(initial), func(b *ops.Builder, carried []*ir.Value) []*ir.Value {
		return []*ir.Value{b.Less(carried[0], b.Int(trips))}
	})
	body := b.Nested(ir.Types(initial), func(b *ops.Builder, carried []*ir.Value) []*ir.Value {
		part := ir.Mapping{}
		for _, op := range stretch {
			for _, v := range op.Args {
				if v.Constant == nil && part[v] == nil {
					part[v] = b.Gather(b.Reshape(v, b.Ints(byTrip(v)...)), carried[0], 0)
				}
			}
			if b.Source = op.Source; isReshape(op) {
				part[op.Result()] = b.Reshape(part[op.Args[0]], b.Ints(byTrip(op.Result())[1:]...))
			} else {
				part[op.Result()] = b.Op(op.Code, op.Attrs, part.All(op.Args)...)
			}
		}
		next := []*ir.Value{b.Add(carried[0], b.Int(1))}
		for i, v := range wanted {
			next = append(next, b.PutRow(carried[1+i], carried[0], part[v]))
		}
		return next
	})
	results := b.While(initial, condition, body)[1:]
	for i, v := range wanted {
		results[i] = b.Reshape(results[i], b.Ints(v.Type.Shape()...))
	}
	if b.Err() != nil { // It is only for speed.
		return stretch
	}
	replaced.Set(wanted, results)
	return b.Region.Ops
}
