package engine

import (
	"cmp"
	"errors"
	"maps"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/cpu"
	"github.com/skerry-ml/skerry/internal/devices"
	"github.com/skerry-ml/skerry/internal/exec"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/sharding"
)

// Shard splits the input or the weights of that name into so many parts along each axis.
func (c *Config) Shard(name string, parts []int) {
	if c.Shards == nil {
		c.Shards = map[string]sharding.Sharding{}
	}
	c.Shards[name] = sharding.Sharding{Tiles: parts}
}

// Seats returns the devices that c asks for, one replica after another. The reference device has none.
func (c Config) Seats() ([]devices.Seat, error) {
	kind, count, err := parseDevice(c.Device)
	if err != nil {
		return nil, err
	}
	cores, err := c.tilesPerReplica()
	replicas := max(c.Replicas, 1)
	switch {
	case err != nil:
		return nil, err
	case c.Replicas < 0 || c.Replicas > sharding.MaxDevices:
		return nil, fault.Invalid("the number of replicas must be from 1 to %d, but is %d", sharding.MaxDevices, c.Replicas)
	case kind == "reference" && (replicas > 1 || len(c.Shards)+len(c.Assignment) > 0):
		return nil, fault.Invalid("the reference device neither replicates nor shards: choose cpu")
	case kind == "reference":
		return nil, nil
	case count == 0:
		count = min(max(replicas*cores, devices.Needed(c.Assignment)), sharding.MaxDevices)
	}
	if cores == 1 && replicas == 1 { // The model's own annotations may use them all.
		cores = cmp.Or(len(c.Assignment), count)
	}
	return devices.Assign(devices.Local(kind, count), replicas, cores, c.Assignment)
}

// parseDevice reads a kind of device, and their count, which is 0 if it is not given.
func parseDevice(text string) (kind string, count int, err error) {
	kind, digits, counted := strings.Cut(strings.ToLower(cmp.Or(text, "cpu")), ":")
	if kind != "cpu" && kind != "gpu" && (kind != "reference" || counted) {
		return "", 0, fault.Unsupported("there is no device %q: choose cpu, gpu or reference", text)
	}
	if count, err = strconv.Atoi(digits); counted && (err != nil || count < 1 || count > sharding.MaxDevices) {
		return "", 0, fault.Invalid("in %q, the number says how many devices to use, and must be from 1 to %d", text, sharding.MaxDevices)
	}
	return kind, count, nil
}

// tilesPerReplica returns the most tiles of any tensor, which those of the others must divide.
func (c Config) tilesPerReplica() (most int, err error) {
	names := slices.Sorted(maps.Keys(c.Shards))
	most = 1
	for _, name := range names {
		if err := sharding.CheckTiles(c.Shards[name].Tiles); err != nil {
			return 0, err
		}
		most = max(most, c.Shards[name].TileCount())
	}
	for _, name := range names {
		if tiles := c.Shards[name].TileCount(); most%tiles != 0 {
			return 0, fault.Invalid("the %d tiles of %q cannot be shared out evenly among %d devices", tiles, name, most)
		}
	}
	return most, nil
}

func (c Config) openDevices(seats []devices.Seat) (opened []exec.Device, err error) {
	processors := runtime.GOMAXPROCS(0)
	threads := exec.ThreadsEach(min(cmp.Or(c.Threads, processors), processors), len(seats))
	for _, seat := range seats {
		if seat.Device.Type == "CPU" {
			opened = append(opened, cpu.New(cpu.Options{Threads: threads, NoWinograd: c.NoWinograd}))
			continue
		}
		gpu, err := c.newGPU(seat.Device.Index)
		if err != nil {
			return nil, errors.Join(err, exec.CloseAll(opened))
		}
		opened = append(opened, gpu)
	}
	return opened, nil
}

// newGPU returns the GPU with that index, counted from 0.
func (c Config) newGPU(index int) (exec.Device, error) {
	if c.OpenGPU == nil {
		return nil, fault.Unsupported("this program was built without GPU support: build the command with -tags pjrt, or in Go pass the option pjrt.GPU()")
	}
	return c.OpenGPU(index)
}
