package graph

import (
	"slices"

	"google.golang.org/protobuf/proto"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/internal/sharding"
)

// DecodeSharding reads XLA's description of a sharding. One that lists no devices counts as replicated.
func DecodeSharding(encoded string) (s sharding.Sharding, err error) {
	var stated pb.Sharding
	if err := proto.Unmarshal([]byte(encoded), &stated); err != nil {
		return s, fault.Invalid("its sharding is damaged: %v", err)
	}
	if stated.Type != pb.Sharding_MAXIMAL && stated.Type != pb.Sharding_TILED {
		return s, nil
	}
	tiles, devices := convert(stated.Tiles, platform.Int), convert(stated.Devices, platform.Int)
	if len(devices) == 0 || slices.Min(devices) < 0 {
		return s, nil
	}
	if stated.Type == pb.Sharding_MAXIMAL {
		return sharding.OnDevice(devices[0]), nil
	}
	copies := len(stated.LastTileTypes) // How many of the last counts are of holders, and not of parts.
	if stated.LastTileReplicates {
		copies = 1
	}
	return sharding.Sharding{Tiles: tiles[:max(len(tiles)-copies, 0)], Devices: devices}, nil
}
