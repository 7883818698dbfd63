// Package view writes the page of `skerry inspect --html`. The Go code gathers and folds what the page
// shows; the scripts in assets lay it out and draw it. assets/data.js repeats the types below.
package view

import "github.com/skerry-ml/skerry/internal/format"

// A Page is all that is shown of one model.
type Page struct {
	Title      string        `json:"title"`
	Format     string        `json:"format"`
	Device     string        `json:"device"`
	Devices    []string      `json:"devices"` // Their names, if there are several.
	Facts      []format.Fact `json:"facts"`
	Problems   []string      `json:"problems"`
	Signatures []*Signature  `json:"signatures"`
}

// A Signature is one entry point. Whatever could not be found out is left empty, with a problem that says why.
type Signature struct {
	Name        string   `json:"name"`
	State       []string `json:"state"`
	Problems    []string `json:"problems"`
	WeightBytes int      `json:"weightBytes"`
	ArenaBytes  int      `json:"arenaBytes"`
	Saved       *Graph   `json:"saved"`   // In the file's own ops.
	Running     *Graph   `json:"running"` // After the passes.
	Passes      []Pass   `json:"passes"`
	Profile     *Profile `json:"profile"`
}

// A Graph is a tree of nodes, whose leaves are joined by values. Node 0 is the root, and a node
// comes after its parent and after the siblings that run before it.
type Graph struct {
	Nodes  []Node  `json:"nodes"`
	Values []Value `json:"values"`
}

// A Kind says what a node stands for.
type Kind string

// Only the first four kinds have arguments and results. The others fold nodes, and so does an op with regions.
const (
	kindOp     Kind = "op"
	kindInput  Kind = "input"
	kindOutput Kind = "output"
	kindEnd    Kind = "end"    // A region's parameter, or its results.
	kindLayer  Kind = "layer"  // A name scope.
	kindRun    Kind = "run"    // Neighbours in a list that is too long to show.
	kindRegion Kind = "region" // A branch, or a loop's condition or body.
	kindIsland Kind = "island"
)

// A Node is a box in the graph.
type Node struct {
	Kind   Kind   `json:"kind"`
	Parent int    `json:"parent"`
	Label  string `json:"label"`          // Its name within its parent.
	Name   string `json:"name,omitempty"` // In the model.
	Op     string `json:"op,omitempty"`

	Args    []int         `json:"args,omitempty"` // Indices of values.
	Results []int         `json:"results,omitempty"`
	Attrs   []format.Fact `json:"attrs,omitempty"`

	Island      int     `json:"island,omitempty"` // It counts from 1.
	Device      int     `json:"device,omitempty"`
	Dynamic     bool    `json:"dynamic,omitempty"`
	Gathers     bool    `json:"gathers,omitempty"` // It first gathers an operand from several devices.
	HostReason  string  `json:"hostReason,omitempty"`
	Unsupported string  `json:"unsupported,omitempty"` // The reason.
	Time        float64 `json:"ms,omitempty"`
}

// A Value is what flows along edges, or else is stored in the model.
type Value struct {
	Node   int     `json:"node,omitempty"` // The one that computes it, unless it is stored.
	Type   string  `json:"type"`           // Without its quantization.
	Bytes  int64   `json:"bytes,omitempty"`
	Quant  *Quant  `json:"quant,omitempty"`
	Stored *Stored `json:"stored,omitempty"`
}

// Quant sums up a quantization. Of many channels, it has the first few.
type Quant struct {
	Channels   int      `json:"channels"`
	Axis       int      `json:"axis"`
	Scales     []string `json:"scales"`
	ZeroPoints []int    `json:"zeroPoints"`
	Least      string   `json:"least"` // Of all the scales.
	Greatest   string   `json:"greatest"`
}

// Stored sums up weights, or any other constant.
type Stored struct {
	Name   string   `json:"name"`
	Count  int      `json:"count"`
	First  []string `json:"first"`
	Spread *Spread  `json:"spread,omitempty"`
}

// A Spread describes real numbers. All but NotFinite leave out the infinities and NaNs.
type Spread struct {
	Min       float64 `json:"min"`
	Max       float64 `json:"max"`
	Mean      float64 `json:"mean"`
	Zeros     int     `json:"zeros"`
	NotFinite int     `json:"notFinite"`
	Histogram []int   `json:"histogram"` // Equal steps from Min to Max.
}

// A Pass is what one pass did to the lines of the IR, which have no indentation.
type Pass struct {
	Stage string `json:"stage"`
	Name  string `json:"name"`
	Ops   int    `json:"ops"` // How many it left, besides constants.
	Edits []Edit `json:"edits"`
}

// An Edit keeps some lines, drops some of those that follow, and adds others.
type Edit struct {
	Keep int      `json:"keep"`
	Drop int      `json:"drop"`
	Add  []string `json:"add"`
}

// A Profile is the cost of a mean run.
type Profile struct {
	Threads int    `json:"threads"`
	MadeUp  bool   `json:"madeUp"` // Some inputs were.
	Steps   []Step `json:"steps"`
}

// A Step is one kernel's part of a mean run.
type Step struct {
	Kernel  string   `json:"kernel"`
	Sources []string `json:"-"`
	Nodes   []int    `json:"nodes"` // In the running graph. The first is charged with its time.
	Calls   float64  `json:"calls"`
	Time    float64  `json:"ms"`
	Flops   float64  `json:"flops"`
	Bytes   float64  `json:"bytes"`
}
