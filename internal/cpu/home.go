package cpu

import (
	"slices"

	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// home returns where v had best be computed: where the op that only moves it would put it. That op
// then finds nothing to do.
func (l *lowering) home(v *ir.Value) view {
	const mostMoves = 4096 // Each takes some of the stack.
	return l.homeWithin(v, mostMoves)
}

// homeWithin follows v through at most so many moves.
func (l *lowering) homeWithin(v *ir.Value, moves int) view {
	home, ok := l.homes[v]
	if !ok {
		if home, ok = l.homeInUser(v, moves); !ok {
			home = l.allocateFor(v)
		}
		l.homes[v] = home
	}
	return home
}

// denseHome is home for a kernel that can write only contiguous memory.
func (l *lowering) denseHome(v *ir.Value) view {
	if home := l.home(v); home.isDense() {
		return home
	}
	return l.allocateFor(v)
}

func (l *lowering) homeInUser(v *ir.Value, moves int) (view, bool) {
	users := l.users[v]
	for _, user := range users {
		switch {
		case moves == 0 || user == nil || hasEmpty(user):
		case user.Code == ops.Concat:
			if parts, ok := concatParts(user, l.homeWithin(user.Result(), moves-1)); ok {
				return parts[slices.Index(user.Args[1:], v)], true
			}
		case len(users) > 1:
		case isReshape(user) && user.Args[0] == v:
			return l.homeWithin(user.Result(), moves-1).reshape(v.Type.Shape()...)
		case user.Code == ops.Transpose:
			if order, ok := axesOf(user.Args[1], v.Type.Rank()); ok && len(order) > 0 && order[len(order)-1] == len(order)-1 {
				return l.homeWithin(user.Result(), moves-1).permute(intmath.Inverse(order)...), true
			}
		}
	}
	return view{}, false
}
