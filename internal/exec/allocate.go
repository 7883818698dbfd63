package exec

import "github.com/skerry-ml/skerry/tensor"

// allocate returns a tensor of zeros, which counts against the limit until the step is settled.
func (w *Workspace) allocate(dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	return w.allocateIn(nil, dtype, shape)
}

// allocateForRun is allocate for a tensor that the caller of Run does not get.
func (w *Workspace) allocateForRun(dtype tensor.DType, shape []int) (*tensor.Tensor, error) {
	if w.transaction.access == WriteAccess { // A table or a list could keep it.
		return w.allocate(dtype, shape)
	}
	return w.allocateIn(&w.scratch, dtype, shape)
}

func (w *Workspace) allocateIn(s *scratch, dtype tensor.DType, shape []int) (t *tensor.Tensor, err error) {
	size := sizeOfShape(dtype, shape)
	if err := w.reserve(size); err != nil {
		return nil, err
	}
	if w.unsettled += size; s != nil {
		t = s.zeros(dtype, shape, size)
	}
	if t == nil {
		t = tensor.Zeros(dtype, shape...)
	}
	return t, t.Err()
}

func (w *Workspace) settle() {
	w.release(w.unsettled)
	w.unsettled = 0
}

func (w *Workspace) reserve(size int64) error {
	if size == 0 {
		return nil
	}
	err := w.reserveWith(w.executor.budget.Reserve, size)
	if err == nil {
		w.reserved += size
	}
	return err
}

func (w *Workspace) release(size int64) {
	if size != 0 {
		w.reserved -= size
		w.executor.budget.Release(size)
	}
}

// reserveWith calls reserve, and if that fails, again without the scratch that w only keeps for speed.
func (w *Workspace) reserveWith(reserve func(int64) error, size int64) error {
	err := reserve(size)
	if err != nil && w.scratch.free(w.executor.budget) {
		return reserve(size)
	}
	return err
}

// A runBudget is the budget as a host op sees it.
type runBudget struct{ workspace *Workspace }

func (b runBudget) Reserve(size int64) error { return b.workspace.reserve(size) }
func (b runBudget) Release(size int64)       { b.workspace.release(size) }
