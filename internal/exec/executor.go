// Package exec runs modules. A Program is specialized to the shapes that it meets and cut into
// islands, which a Device compiles, and host ops, which run by their reference evaluation. The
// result is a plan: a flat list of steps that concurrent runs share, each in its own Workspace.
package exec

import (
	"cmp"
	"context"
	"fmt"
	"runtime"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/skerry-ml/skerry/internal/memory"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
)

// The bounds on what one model keeps.
const (
	maxPlans        = 128 // For the shapes of inputs.
	maxDynamicPlans = 512 // For shapes that depend on data. Kept apart, so that they evict none of the former.
	maxWarnings     = 100
	idlePerThread   = 4 // Workspaces that no run is using.
)

// Options are the settings of an Executor.
type Options struct {
	Devices    []Device // One replica after another. With none, modules are interpreted as they are.
	Teams      int      // If above 1, the devices form so many teams, and each run takes the one that is least busy.
	Threads    int      // The most that one run uses, or 0 for all that Go uses.
	Budget     *memory.Budget
	CustomOps  map[string]ops.CustomFunc
	Passes     passes.Options
	FreshState bool // Each run starts from its state's initial contents, and what it writes is dropped.
}

// An Executor holds what the programs of one model share. It is safe for concurrent use.
type Executor struct {
	devices     []Device
	teams       []team
	threads     int
	budget      *memory.Budget
	customOps   map[string]ops.CustomFunc
	passes      passes.Options
	freshState  bool
	maxIdle     int
	stopFreeing func()

	held     account  // See Hold.
	accounts sync.Map // Of *account, one for each state that has been written.

	plans, dynamicPlans planCache
	programs            atomic.Uint64 // How many have been made.
	claims              atomic.Uint32 // How many runs have chosen a team.

	ready atomic.Pointer[Workspace] // The first idle one, which a lone caller reaches with no lock.

	mu       sync.Mutex
	idle     []*Workspace
	warnings []string
}

// New returns an executor, which will close its devices in the end.
func New(options Options) *Executor {
	processors := runtime.GOMAXPROCS(0) // Go has held it to the container's share of the CPUs.
	e := &Executor{
		devices:      options.Devices,
		teams:        newTeams(options.Devices, options.Teams),
		threads:      min(cmp.Or(options.Threads, processors), processors),
		budget:       options.Budget,
		held:         account{budget: options.Budget},
		customOps:    options.CustomOps,
		passes:       options.Passes,
		freshState:   options.FreshState,
		maxIdle:      idlePerThread * processors,
		plans:        planCache{capacity: maxPlans},
		dynamicPlans: planCache{capacity: maxDynamicPlans},
	}
	e.stopFreeing = e.budget.OnShortage(e.freeIdle) // Other models may share the budget.
	return e
}

// Compiles reports whether e has a device.
func (e *Executor) Compiles() bool { return len(e.devices) > 0 }

// Acquire returns a workspace for one run.
func (e *Executor) Acquire() *Workspace {
	if w := e.ready.Swap(nil); w != nil {
		return w
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	last := len(e.idle) - 1
	if last < 0 {
		return &Workspace{executor: e}
	}
	w := e.idle[last]
	e.idle[last], e.idle = nil, e.idle[:last]
	return w
}

// Release takes a workspace back.
func (e *Executor) Release(w *Workspace) {
	w.forgetRun()
	if w = e.ready.Swap(w); w == nil {
		return
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if len(e.idle) == e.maxIdle {
		w.free()
		return
	}
	e.idle = append(e.idle, w)
}

func (e *Executor) freeIdle() {
	if w := e.ready.Swap(nil); w != nil {
		w.free()
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, w := range e.idle {
		w.free()
	}
	e.idle = nil
}

// Warn records fallbacks, each once.
func (e *Executor) Warn(warnings ...string) {
	e.mu.Lock()
	defer e.mu.Unlock()
	for _, warning := range warnings {
		if len(e.warnings) < maxWarnings && !slices.Contains(e.warnings, warning) {
			e.warnings = append(e.warnings, warning)
		}
	}
}

// Warnings returns the fallbacks that have been taken, the devices' included.
func (e *Executor) Warnings() []string {
	for _, device := range e.devices {
		e.Warn(device.Warnings()...)
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	return slices.Clone(e.warnings)
}

// Stats describes an executor at one moment.
type Stats struct {
	Device              string
	Threads             int
	PlanMisses          int64
	Memory, MemoryLimit int64
}

// Stats returns the current figures.
func (e *Executor) Stats() Stats {
	stats := Stats{Device: "reference", Threads: e.threads, Memory: e.budget.Used(), MemoryLimit: e.budget.Limit()}
	if e.Compiles() {
		stats.Device = e.devices[0].Name()
	}
	if len(e.devices) > 1 {
		stats.Device = fmt.Sprintf("%d × %s", len(e.devices), stats.Device)
	}
	stats.PlanMisses = e.plans.missed() + e.dynamicPlans.missed()
	return stats
}

// Close frees e's memory and its devices'. No run may be under way.
func (e *Executor) Close() error {
	e.stopFreeing()
	e.freeIdle()
	e.closeAccounts()
	e.plans.clear()
	e.dynamicPlans.clear()
	return CloseAll(e.devices)
}

type profileKey struct{}

// WithProfile returns a context under which a run tells profile of each of its steps.
func WithProfile(ctx context.Context, profile func(StepTiming)) context.Context {
	return context.WithValue(ctx, profileKey{}, profile)
}

func profileOf(ctx context.Context) func(StepTiming) {
	profile, _ := ctx.Value(profileKey{}).(func(StepTiming))
	return profile
}
