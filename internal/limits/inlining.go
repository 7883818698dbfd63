package limits

// An Inlining finds out how large functions will be with their calls inlined. Each function can
// double the one before, so this refuses at once what an importer would take seconds to reach.
type Inlining[F comparable] struct {
	// Contents returns how many nodes a function has, and the function that each of its calls runs.
	Contents func(F) (nodes int, callees []F)

	sizes map[F]int
}

// Check fails if f would have more than [Nodes]. It leaves recursion and depth to the importer,
// for which a constant condition can end them.
func (in *Inlining[F]) Check(f F) error {
	if in.sizes == nil {
		in.sizes = map[F]int{}
	}
	if in.size(f, 0) > Nodes {
		return ErrNodes
	}
	return nil
}

func (in *Inlining[F]) size(f F, depth int) int {
	if size, seen := in.sizes[f]; seen || depth > Nesting {
		return size
	}
	in.sizes[f] = 0
	size, callees := in.Contents(f)
	for _, callee := range callees {
		size = min(size+in.size(callee, depth+1), Nodes+1)
	}
	in.sizes[f] = size
	return size
}
