package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
)

// A modelReport is what inspect finds out. It goes on past whatever would stop a run, so that the
// user learns of every obstacle at once.
type modelReport struct {
	Format      string        `json:"format"`
	Device      string        `json:"device"`
	Initializer *obstacles    `json:"initializer,omitempty"`
	Signatures  []entryReport `json:"signatures"`
	format.Details
}

type entryReport struct {
	Name    string       `json:"name"`
	Inputs  []portReport `json:"inputs"`
	Outputs []portReport `json:"outputs"`
	Plan    *planReport  `json:"plan,omitempty"`
	State   []string     `json:"state,omitempty"` // What a run leaves for the next.
	NoPlan  string       `json:"no_plan,omitempty"`
	obstacles

	entry       *engine.Entry     // Nil if the feeds and fetches could not be imported.
	shapes      map[string][]int  // Those of the plan.
	explanation *exec.Explanation // Nil without a plan.
}

type portReport struct {
	Name      string   `json:"name"`
	Aliases   []string `json:"aliases,omitempty"`
	DType     string   `json:"dtype"`
	Shape     []int    `json:"shape"` // A free size is -1, and a free rank is null.
	Scale     float32  `json:"scale,omitempty"`
	ZeroPoint int      `json:"zero_point,omitempty"`
	Optional  bool     `json:"optional,omitempty"`

	description string
}

type obstacles struct {
	Unsupported []opGroup `json:"unsupported,omitempty"`
	Error       string    `json:"error,omitempty"`
}

type opGroup struct {
	Op     string   `json:"op"`
	Reason string   `json:"reason,omitempty"`
	Nodes  []string `json:"nodes,omitempty"`
}

type planReport struct {
	WeightBytes int            `json:"weight_bytes"`
	ArenaBytes  int            `json:"arena_bytes"`
	Islands     []islandReport `json:"islands,omitempty"`
	NotCompiled []opGroup      `json:"not_compiled,omitempty"`
	Devices     []deviceReport `json:"devices,omitempty"`
	Gathers     []opGroup      `json:"gathers,omitempty"`
}

type islandReport struct {
	Ops     map[string]int `json:"ops"`
	Dynamic bool           `json:"dynamic,omitempty"`
}

// inspect reports on the entry points that choose returns, once the model's initializer has run.
func inspect(ctx context.Context, m *model, shapes shapeFlag, choose func(context.Context) ([]*engine.Entry, error)) (*modelReport, error) {
	report := &modelReport{Format: m.Source().Format(), Device: m.DeviceName()}
	if describer, ok := m.Source().(format.Describer); ok {
		report.Details = describer.Details()
	}
	if err := m.Init(ctx); errors.Is(err, fault.ErrCorrupt) {
		return nil, err
	} else if err != nil {
		report.Initializer = new(obstaclesOf(err))
	}
	entries, err := choose(ctx)
	if errors.As(err, new(format.UnsupportedOps)) {
		report.Signatures = append(report.Signatures, entryReport{obstacles: obstaclesOf(err)})
	} else if err != nil {
		return nil, err
	}
	var allInputs []format.Port
	for _, entry := range entries {
		entryReport, err := inspectEntry(ctx, entry, shapes)
		if err != nil {
			return nil, err
		}
		report.Signatures, allInputs = append(report.Signatures, entryReport), append(allInputs, entry.Inputs...)
	}
	if err := shapes.checkNames(allInputs); err != nil && len(entries) > 0 {
		return nil, err
	}
	return report, ctx.Err()
}

// inspected returns the entry point that the flags choose, or else every signature.
func (m *model) inspected(ctx context.Context) ([]*engine.Entry, error) {
	if m.choosesTensors() {
		entry, err := m.entry(ctx)
		if err != nil {
			return nil, err
		}
		return []*engine.Entry{entry}, nil
	}
	names := m.SignatureNames()
	if m.signature != "" || len(names) == 0 {
		names = []string{m.signature}
	}
	entries := make([]*engine.Entry, len(names))
	for i, name := range names {
		var err error
		if entries[i], err = m.Find(name); err != nil {
			return nil, err
		}
	}
	return entries, nil
}

// inspectEntry fails only if the model is damaged.
func inspectEntry(ctx context.Context, entry *engine.Entry, shapes shapeFlag) (entryReport, error) {
	_, err := entry.Optimized(ctx)
	report := entryReport{Name: entry.Name, Inputs: portReports(entry.Inputs), Outputs: portReports(entry.CheckedOutputs()), entry: entry}
	if errors.Is(err, fault.ErrCorrupt) {
		return report, err
	} else if err != nil {
		report.obstacles = obstaclesOf(err)
		return report, nil
	}
	report.State = entry.Written()
	if planned, err := shapes.filling(entry).of(entry.Inputs); err != nil {
		report.NoPlan = err.Error()
	} else if explanation, err := entry.Explain(ctx, planned); err != nil {
		report.NoPlan = err.Error() + "; free sizes are 1 unless --shape gives them"
	} else {
		report.Plan, report.shapes, report.explanation = planReportOf(explanation), planned, explanation
		report.Plan.Devices = deviceReports(entry.Model().Seats(), explanation.Module)
	}
	return report, nil
}

func obstaclesOf(err error) (o obstacles) {
	unsupported, ok := errors.AsType[format.UnsupportedOps](err)
	if !ok {
		o.Error = err.Error()
	}
	for _, op := range unsupported {
		o.Unsupported = append(o.Unsupported, opGroup{op.Name, op.Reason, op.Nodes})
	}
	return o
}

func portReports(ports []format.Port) []portReport {
	reports := make([]portReport, len(ports))
	for i, port := range ports {
		r := portReport{Name: port.Name, Aliases: port.Aliases, DType: port.Type.DType.String(), Optional: port.Default != nil, description: engine.Describe(port.Type)}
		if !port.Type.Unranked {
			r.Shape = append([]int{}, port.Type.Sizes(-1)...)
		}
		if q := port.Type.Quant; q != nil && len(q.Scales) == 1 {
			r.Scale, r.ZeroPoint = q.Scales[0], q.ZeroPoints[0]
		}
		reports[i] = r
	}
	return reports
}

func planReportOf(explanation *exec.Explanation) *planReport {
	report := &planReport{ArenaBytes: explanation.ArenaBytes, WeightBytes: weightBytes(explanation.Module.Entry().Body)}
	for op := range explanation.Module.Entry().Body.Walk() {
		if op.Code == ops.Island {
			report.Islands = append(report.Islands, islandReport{countOps(op.Regions[0]), op.Attrs.Bool("dynamic")})
		} else if reason := explanation.Reasons[op]; reason != "" && op.Code != ops.Variable {
			report.NotCompiled = withOp(report.NotCompiled, op, reason)
		}
	}
	for _, op := range explanation.Gathers {
		report.Gathers = withOp(report.Gathers, op, "it has no rule for how its operand is split")
	}
	return report
}

func withOp(groups []opGroup, op *ir.Op, reason string) []opGroup {
	i := slices.IndexFunc(groups, func(g opGroup) bool { return g.Op == string(op.Code) && g.Reason == reason })
	if i < 0 {
		i, groups = len(groups), append(groups, opGroup{Op: string(op.Code), Reason: reason})
	}
	groups[i].Nodes = append(groups[i].Nodes, cmp.Or(op.Source, "unnamed"))
	return groups
}

func countOps(r *ir.Region) map[string]int {
	counts := map[string]int{}
	for op := range r.Walk() {
		if op.Code != ops.Const {
			counts[string(op.Code)]++
		}
	}
	return counts
}

// weightBytes adds up the numeric constants and the initial values of variables.
func weightBytes(r *ir.Region) (total int) {
	counted := map[*ir.Constant]bool{}
	for op := range r.Walk() {
		for _, attr := range op.Attrs {
			if c, ok := attr.(*ir.Constant); ok && c != nil && !counted[c] {
				total, counted[c] = total+bytesOf(c.Type), true
			}
		}
	}
	return total
}

// bytesOf returns the size of a static type, and otherwise 0.
func bytesOf(t ir.Type) int {
	if !t.IsStatic() {
		return 0
	}
	count, _ := t.Count().Int()
	return count * t.DType.Size()
}
