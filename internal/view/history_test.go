package view

import (
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
)

// apply does what the page does with edits. It also lists them, as a diff would.
func apply(lines []string, edits []Edit) (after, changes []string) {
	for _, edit := range edits {
		for _, dropped := range lines[edit.Keep:][:edit.Drop] {
			changes = append(changes, "- "+dropped)
		}
		for _, added := range edit.Add {
			changes = append(changes, "+ "+added)
		}
		after, lines = slices.Concat(after, lines[:edit.Keep], edit.Add), lines[edit.Keep+edit.Drop:]
	}
	return append(after, lines...), changes
}

const looped = `func @main(%x "x": float32[2]) {
  %unused = neg %x from "100%1 {axis (\"dead\")"
  %one = const int32[](1)
  %same = const int32[](1)
  %nine = const int32[](9)
  %count, %y = while %one, %x do (%i: int32[], %s: float32[2]) {
    %more = less %i, %nine
    yield %more
  } do (%j: int32[], %t: float32[2]) {
    %invariant = exp %x
    %next = add %j, %same
    %sum = add %t, %invariant
    yield %next, %sum
  }
  return "y" %y
}`

func TestOnlyWhatAPassChangesIsMarked(t *testing.T) {
	m, history := parse(t, looped), History{}
	history.Record("", "import", m)
	lines, _ := apply(nil, history.Passes[0].Edits)
	for i, c := range []struct{ pass, want string }{
		{"dead-code", `- %1 = neg %0 : float32[2] from "100%1 {axis (\"dead\")"`},
		{"dead-code", ""},
		{"cse", "- %3 = const int32[](1)\n- %13 = add %10, %3 : int32[]\n+ %13 = add %10, %2 : int32[]"},
		{"hoist", "+ %12 = exp %0 : float32[2]\n- %12 = exp %0 : float32[2]"},
	} {
		if _, err := passes.Run(t.Context(), m, []string{c.pass}, passes.Options{}); err != nil {
			t.Fatal(err)
		}
		history.Record("", c.pass, m)
		var changes []string
		if lines, changes = apply(lines, history.Passes[i+1].Edits); strings.Join(changes, "\n") != c.want {
			t.Errorf("%s: got\n%s\nwant\n%s", c.pass, strings.Join(changes, "\n"), c.want)
		}
		if replayed, err := ops.Parse(strings.Join(lines, "\n")); err != nil || replayed.String() != m.String() {
			t.Errorf("after %s the page shows another module: %v\n%v", c.pass, err, replayed)
		}
	}
}

func TestOneChangeAmongManyLikeLinesStaysSmall(t *testing.T) {
	m, history := chain(make([]string, 5000)...), History{}
	history.Record("", "import", m)
	body := m.Entry().Body
	ir.Mapping{body.Ops[2000].Result(): body.Ops[1999].Result()}.Apply(body)
	body.Ops = slices.Delete(body.Ops, 2000, 2001)
	history.Record("", "simplify", m)
	lines, _ := apply(nil, history.Passes[0].Edits)
	if _, changes := apply(lines, history.Passes[1].Edits); len(changes) != 3 || history.Passes[1].Ops != 4999 {
		t.Errorf("got %d changes, and %d ops", len(changes), history.Passes[1].Ops)
	}
}

func TestAFoldedValueTakesNoOtherConstantsLine(t *testing.T) {
	m, history := parse(t, `func @main(%x "x": int32[]) {
  %one = const int32[](1) from "node"
  %negative = neg %one from "node"
  %two = const int32[](2) from "node"
  %y = mul %x, %two from "node"
  return "negative" %negative, "y" %y
}`), History{}
	history.Record("", "import", m)
	if _, err := passes.Run(t.Context(), m, []string{"fold"}, passes.Options{}); err != nil {
		t.Fatal(err)
	}
	history.Record("", "fold", m)
	lines, _ := apply(nil, history.Passes[0].Edits)
	if _, changes := apply(lines, history.Passes[1].Edits); len(changes) != 4 || strings.Contains(strings.Join(changes, ""), "(2)") {
		t.Errorf("got %q, want only the negation and the results", changes)
	}
}

func TestLongListsAreShortened(t *testing.T) {
	pieces, _ := cutAtValues(`%1 = const int8[3,3]{axis 0, 0.5:0, 0.25:0, 2:0}(1, 2, 3, 4, 5, 6, 7, 8, 9) {axis = 1}`)
	if want := ` = const int8[3,3]{axis 0, 0.5:0, 0.25:0, …}(1, 2, 3, 4, 5, 6, 7, 8, …) {axis = 1}`; pieces[1] != want {
		t.Errorf("got %s, want %s", pieces[1], want)
	}
}

func TestAFullHistoryStillTakesItsLastStep(t *testing.T) {
	history := History{kept: maxKept + 1}
	history.Record("", "left out", chain("a"))
	history.RecordLast("", "last", chain("a"))
	if !history.Full || len(history.Passes) != 1 || history.Passes[0].Name != "last" {
		t.Errorf("got %+v", history)
	}
}
