package main

import (
	"fmt"
	"io"

	"github.com/skerry-ml/skerry/internal/bytesize"
	"github.com/skerry-ml/skerry/internal/devices"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/ops"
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
	fmt.Fprintf(table, "  device\t%s is core %d of replica %d: %s of weights, computes %s, receives %s\n",
		d.Name, d.Core, d.Replica, bytesize.Format(d.WeightBytes), bytesize.Format(d.ComputedBytes), bytesize.Format(d.ReceivedBytes))
	if len(d.Ops) > 0 {
		fmt.Fprintf(table, "  \t%s\n", listCounts(d.Ops))
	}
}
