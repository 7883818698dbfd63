package schema

import (
	"maps"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
)

// Callees returns the indices of the subgraphs that an operator runs, in the order of their options' names.
func Callees(options ir.Attrs) (callees []int) {
	MapCallees(maps.Clone(options), func(index int) int {
		callees = append(callees, index)
		return index
	})
	return callees
}

// MapCallees replaces each index of a subgraph in an operator's options.
func MapCallees(options ir.Attrs, replace func(int) int) {
	for _, name := range slices.Sorted(maps.Keys(options)) {
		switch {
		case strings.HasSuffix(name, "subgraph_index") || name == "subgraph":
			options[name] = replace(options.Int(name))
		case name == "branch_subgraph_indices" || name == "called_computations":
			options[name] = each(options.Ints(name), replace)
		}
	}
}
