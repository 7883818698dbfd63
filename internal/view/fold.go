package view

import (
	"math"
	"slices"
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
)

const (
	// maxChildren is the most nodes that one holds directly. The page lays out each open node by
	// itself, so this bounds the time of a click, whatever the size of the model.
	maxChildren = 40
	// maxScopes is the most levels of a name that become layers.
	maxScopes = 16
	// minFamily is the fewest neighbours that are folded for the sake of their names.
	minFamily = 3
)

// splitName returns the scopes of a node, and its name within the last. LiteRT's converter joins
// the names of the ops that it fuses with semicolons, and the first stands for them all.
func splitName(name string) (scope []string, base string) {
	name, _, _ = strings.Cut(name, ";")
	parts := slices.DeleteFunc(strings.SplitN(name, "/", maxScopes+1), func(part string) bool { return part == "" })
	if len(parts) == 0 {
		return nil, name
	}
	return parts[:len(parts)-1], parts[len(parts)-1]
}

func commonScope(boxes []*box) []string {
	if len(boxes) == 0 {
		return nil
	}
	common := boxes[0].scope
	for _, x := range boxes {
		n := 0
		for n < min(len(common), len(x.scope)) && common[n] == x.scope[n] {
			n++
		}
		common = common[:n]
	}
	return common
}

func dropScope(boxes []*box, scope []string) {
	for _, x := range boxes {
		x.scope = x.scope[len(scope):]
	}
}

// fold gathers the children of x into layers, and then into runs if they are still too many.
// A graph's or a region's ends stay outside, unless they are too many themselves.
func (b *builder) fold(x *box) {
	x.children = layers(x.children)
	for _, child := range x.children {
		b.fold(child)
	}
	if len(x.children) <= maxChildren {
		return
	}
	var folded []*box
	for _, alike := range neighbours(x.children, func(x *box) bool { return x.Kind == kindInput || x.Kind == kindOutput || x.Kind == kindEnd }) {
		folded = append(folded, b.runs(b.families(alike, 0))...)
	}
	x.children = folded
}

// layers gathers boxes by their outermost scope. A layer stands where its last box stood, since
// its first may only read weights.
func layers(boxes []*box) (folded []*box) {
	members := map[string][]*box{}
	for _, x := range boxes {
		if len(x.scope) > 0 {
			members[x.scope[0]] = append(members[x.scope[0]], x)
		}
	}
	for _, x := range boxes {
		if len(x.scope) == 0 {
			folded = append(folded, x)
		} else if inner := members[x.scope[0]]; x == inner[len(inner)-1] {
			folded = append(folded, layer(inner))
		}
	}
	return folded
}

// layer takes all the scopes that its boxes share for its name. A single box needs no layer.
func layer(boxes []*box) *box {
	scope := commonScope(boxes)
	dropScope(boxes, scope)
	if only := boxes[0]; len(boxes) == 1 {
		if only.Kind == kindOp {
			only.Label = strings.Join(append(slices.Clip(scope), only.Label), "/")
		}
		return only
	}
	return &box{Node: Node{Kind: kindLayer, Label: strings.Join(scope, "/")}, children: boxes}
}

// neighbours cuts boxes wherever their key changes.
func neighbours[K comparable](boxes []*box, key func(*box) K) (groups [][]*box) {
	start := 0
	for i := range boxes {
		if i+1 == len(boxes) || key(boxes[i]) != key(boxes[i+1]) {
			groups, start = append(groups, boxes[start:i+1]), i+1
		}
	}
	return groups
}

// families folds neighbours whose names start alike, as block_1_pad, block_1_conv and block_1_relu do:
// Keras has no scopes above its layers. The first so many bytes of the names are known to be alike.
func (b *builder) families(boxes []*box, alike int) (folded []*box) {
	for _, family := range neighbours(boxes, func(x *box) string { return stem(x.Label, alike) }) {
		name := stem(family[0].Label, alike)
		if name == "" || len(family) < minFamily {
			folded = append(folded, family...)
			continue
		}
		if len(family) > maxChildren/2 && len(family) < len(boxes) {
			family = b.families(family, len(name))
		}
		folded = append(folded, &box{Node: Node{Kind: kindLayer, Label: name + "_…"}, children: b.runs(family)})
	}
	return folded
}

// stem returns a label up to the first underscore that follows a digit, past from, or else "".
func stem(label string, from int) string {
	label, _, _ = strings.Cut(label, "/")
	digit := strings.IndexAny(label[from:], "0123456789")
	if digit < 0 {
		return ""
	}
	end := strings.IndexByte(label[from+digit:], '_')
	if end < 0 {
		return ""
	}
	return label[:from+digit+end]
}

// runs folds a long list into a shallow tree of about equal runs, cut where the fewest values cross.
func (b *builder) runs(boxes []*box) (folded []*box) {
	if len(boxes) <= maxChildren {
		return boxes
	}
	length := float64(len(boxes))
	levels := math.Ceil(math.Log(length) / math.Log(maxChildren*0.6)) // Runs may be a half longer than the mean.
	count := int(math.Ceil(math.Pow(length, 1/levels)))
	crossing, slack, start := b.crossings(boxes), len(boxes)/count/4, 0
	for i := 1; i <= count; i++ {
		even := int(length * float64(i) / float64(count))
		end := even
		for cut := even - slack; i < count && cut <= even+slack; cut++ {
			if crossing[cut] < crossing[end] {
				end = cut
			}
		}
		run := &box{Node: Node{Kind: kindRun, Label: titleOf(boxes[start]) + " … " + titleOf(boxes[end-1])}, children: b.runs(boxes[start:end])}
		folded, start = append(folded, run), end
	}
	return folded
}

func titleOf(x *box) string {
	if x.Label == "" {
		return x.Op
	}
	title, _, _ := strings.Cut(x.Label, "/")
	return title
}

// crossings counts, for each index, the values that pass between the boxes before it and the others.
func (b *builder) crossings(boxes []*box) []int {
	position := map[*box]int{}
	for i, x := range boxes {
		x.walk(func(inner *box) { position[inner] = i })
	}
	type span struct{ first, last int }
	spans := map[*ir.Value]span{}
	for user, to := range position {
		for _, arg := range user.args {
			value := b.origin(arg)
			from, within := position[b.makers[value]]
			if !within {
				continue
			}
			known, seen := spans[value]
			if !seen {
				known = span{from, from}
			}
			spans[value] = span{min(known.first, to), max(known.last, to)}
		}
	}
	counts := make([]int, len(boxes)+1)
	for _, s := range spans {
		counts[s.first+1]++
		counts[s.last+1]--
	}
	for i := 1; i < len(counts); i++ {
		counts[i] += counts[i-1]
	}
	return counts
}

func (x *box) walk(visit func(*box)) {
	visit(x)
	for _, child := range x.children {
		child.walk(visit)
	}
}
