//go:build pjrt

package main

import (
	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/engine"
	"github.com/skerry-ml/skerry/pjrt"
)

// offerGPU makes the device gpu known to a configuration, without choosing it.
func offerGPU(config *engine.Config, precision string) {
	chosen := config.Device
	engine.Apply(config, []skerry.Option{pjrt.GPU(pjrt.Precision(precision))})
	config.Device = chosen
}
