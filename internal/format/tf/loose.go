package tf

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/format"
)

func (s *source) Loosened() format.Source {
	view := *s
	view.signatures = slices.Clone(s.signatures)
	for i, signature := range view.signatures {
		view.signatures[i].Signature = signature.Loosened()
	}
	return &view
}
