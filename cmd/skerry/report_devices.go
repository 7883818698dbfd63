package main

import (
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/dustin/go-humanize"

	"github.com/skerry-ml/skerry/internal/devices"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/internal/format"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/portdata"
)

// A deviceReport is one device's share of a run.
type deviceReport struct {
	Name          string         `json:"name"`
	Host          string         `json:"host"`
	Replica       int            `json:"replica"`
	Core          int            `json:"core"`
	Ops           map[string]int `json:"ops"`
	WeightBytes   int            `json:"weight_bytes"`
	ComputedBytes int            `json:"computed_bytes"` // The results of its ops.
	ReceivedBytes int            `json:"received_bytes"` // From the host and from other devices.
}

// filling returns s with a shape for each other input of entry. Its free sizes are the least that give
// every replica and every shard a part.
func (s shapeFlag) filling(entry *engine.Entry) shapeFlag {
	config, filled := entry.Model().Config(), maps.Clone(s)
	for _, port := range entry.Inputs {
		isPort := func(name string) bool { return portdata.Find([]format.Port{port}, name) != nil }
		if port.Type.Rank() < 1 || port.Default != nil || slices.ContainsFunc(slices.Collect(maps.Keys(s)), isPort) {
			continue
		}
		shape := slices.Repeat([]int{1}, port.Type.Rank())
		for name, sharding := range config.Shards {
			if isPort(name) {
				copy(shape, sharding.Tiles)
			}
		}
		shape[0] *= max(config.Replicas, 1)
		for axis, size := range port.Type.Sizes(-1) {
			if size >= 0 {
				shape[axis] = size
			}
		}
		filled[port.Name] = shape
	}
	return filled
}

// deviceReports returns nothing for a model on one device.
func deviceReports(seats []devices.Seat, m *ir.Module) (reports []deviceReport) {
	if len(seats) < 2 {
		return nil
	}
	for core, seat := range seats {
		report := deviceReport{Name: seat.Device.String(), Host: seat.Host.String(), Replica: seat.Replica, Core: seat.Core}
		isOwn := func(op *ir.Op) bool { return op != nil && op.Code == ops.Island && op.Attrs.Int("core") == core }
		var work ir.Region
		received := map[*ir.Value]bool{}
		for island := range m.Entry().Body.Walk() {
			if !isOwn(island) {
				continue
			}
			work.Ops = append(work.Ops, island.Regions[0].Ops...)
			for _, arg := range island.Args {
				if !isOwn(arg.Def) && !received[arg] {
					report.ReceivedBytes, received[arg] = report.ReceivedBytes+bytesOf(arg.Type), true
				}
			}
		}
		for v := range work.Values() {
			if v.Def != nil && v.Constant == nil {
				report.ComputedBytes += bytesOf(v.Type)
			}
		}
		report.Ops, report.WeightBytes = countOps(&work), weightBytes(&work)
		reports = append(reports, report)
	}
	return reports
}

func (d deviceReport) print(table io.Writer) {
	size := func(bytes int) string { return humanize.IBytes(uint64(bytes)) }
	fmt.Fprintf(table, "  device\t%s is core %d of replica %d: %s of weights, computes %s, receives %s\n",
		d.Name, d.Core, d.Replica, size(d.WeightBytes), size(d.ComputedBytes), size(d.ReceivedBytes))
	if len(d.Ops) > 0 {
		fmt.Fprintf(table, "  \t%s\n", listCounts(d.Ops))
	}
}
