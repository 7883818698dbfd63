package main

import (
	"cmp"
	"context"
	"fmt"
	"path/filepath"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/view"
)

// page returns r as a page, with the graphs and the passes of its signatures.
func (r *modelReport) page(ctx context.Context, m *model, path string) (*view.Page, error) {
	page := &view.Page{Title: view.Readable(titleOf(path)), Format: r.Format, Device: r.Device}
	for i := 0; len(m.Seats()) > 1 && i < len(m.Seats()); i++ {
		seat := m.Seats()[i]
		page.Devices = append(page.Devices, fmt.Sprintf("%s:%d, core %d of replica %d", seat.Device.Type, seat.Device.Index, seat.Core, seat.Replica))
	}
	for _, fact := range r.Metadata {
		page.Facts = append(page.Facts, format.Fact{Name: view.Readable(fact.Name), Value: view.Readable(fact.Value)})
	}
	for _, file := range r.Files {
		page.Facts = append(page.Facts, format.Fact{Name: view.Readable(file.Name), Value: "packed, " + bytesize.Format(file.Bytes)})
	}
	if r.Initializer != nil {
		page.Problems = r.Initializer.problems("The initializer")
	}
	var grapher view.Grapher
	for _, entry := range r.Signatures {
		signature := entry.summary()
		if err := m.Guarded(func() error { return entry.draw(ctx, m, &grapher, signature) }); err != nil {
			return nil, err
		}
		page.Signatures = append(page.Signatures, signature)
	}
	return page, nil
}

// titleOf names a model by the last two parts of its path. The last is often just "model" or a version,
// and the rest should not travel with the page.
func titleOf(path string) string {
	if absolute, err := filepath.Abs(path); err == nil {
		path = absolute
	}
	return filepath.ToSlash(filepath.Join(filepath.Base(filepath.Dir(path)), filepath.Base(path)))
}

func (o *obstacles) problems(subject string) (problems []string) {
	for _, group := range o.Unsupported {
		problem := fmt.Sprintf("%s needs the unsupported op %s, at %s", subject, group.Op, firstOf(group.Nodes))
		if group.Reason != "" {
			problem += ": " + group.Reason
		}
		problems = append(problems, view.Readable(problem))
	}
	if o.Error != "" {
		problems = append(problems, view.Readable(subject+" cannot run: "+o.Error))
	}
	return problems
}

func (e *entryReport) summary() *view.Signature {
	s := &view.Signature{Name: view.Readable(cmp.Or(e.Name, "feeds and fetches")), Problems: e.problems("The signature")}
	for _, name := range e.State {
		s.State = append(s.State, view.Readable(name))
	}
	if e.Plan != nil {
		s.WeightBytes, s.ArenaBytes = e.Plan.WeightBytes, e.Plan.ArenaBytes
	} else if e.NoPlan != "" {
		s.Problems = append(s.Problems, view.Readable("There is no plan, so no islands are shown: "+e.NoPlan))
	}
	return s
}

// draw gives s what there is of e's graphs and passes.
func (e *entryReport) draw(ctx context.Context, m *model, grapher *view.Grapher, s *view.Signature) (err error) {
	if sketch, err := m.Sketch(ctx, e.Name, m.feeds, m.fetches); err != nil {
		s.Problems = append(s.Problems, view.Readable("The file's own graph cannot be drawn: "+err.Error()))
	} else if sketch != nil {
		var notes view.Notes
		for _, group := range e.Unsupported {
			notes.Unsupported = append(notes.Unsupported, format.UnsupportedOp{Name: group.Op, Reason: group.Reason, Nodes: group.Nodes})
		}
		if s.Saved, err = grapher.Graph(ctx, sketch, notes); err != nil {
			return err
		}
	}
	if e.entry == nil || len(e.Unsupported) > 0 {
		return ctx.Err()
	}
	running := e.explanation
	if running == nil {
		optimized, _ := e.entry.Optimized(ctx) // Its error is among the problems.
		running = &exec.Explanation{Module: optimized}
	}
	e.tracePasses(ctx, m, s)
	if running.Module != nil {
		s.Running, err = grapher.Graph(ctx, running.Module, view.Notes{HostReasons: running.Reasons, Gathers: running.Gathers})
	}
	return cmp.Or(err, ctx.Err())
}

func (e *entryReport) tracePasses(ctx context.Context, m *model, s *view.Signature) {
	var history view.History
	// A pass that fails has been reported, and those before it are worth seeing.
	_ = e.entry.Trace(ctx, e.shapes, history.Record)
	if history.Full {
		s.Problems = append(s.Problems, "The later passes are left out, for their size. `skerry opt --passes` prints the IR after any.")
	}
	if e.explanation != nil && m.Compiles() {
		history.RecordLast("plan", "islands", e.explanation.Module)
	}
	s.Passes = history.Passes
}
