package open_test

import (
	"fmt"
	"runtime"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/tensor"
)

// A graphText is a graph of float nodes in the text format, which ends in the tensor last.
type graphText struct {
	strings.Builder
	nodes int
	last  string
}

func (g *graphText) add(op, attrs string, inputs ...string) string {
	g.nodes++
	g.last = fmt.Sprint("n", g.nodes)
	fmt.Fprintf(g, "node { name: %q op: %q input: %s %s }\n", g.last, op, strings.ReplaceAll(fmt.Sprintf("%q", inputs), " ", ","), attrs)
	return g.last
}

// constant adds one that differs from all others, so that no pass can merge it.
func (g *graphText) constant(dims string) string {
	return g.add("Const", fmt.Sprintf(`attr { key: "dtype" value { type: DT_FLOAT } }
		attr { key: "value" value { tensor { dtype: DT_FLOAT tensor_shape { %s } float_val: %de-6 } } }`, dims, g.nodes))
}

func (g *graphText) layer() {
	x := g.last
	product := g.add("MatMul", ofFloats, x, g.constant("dim { size: 4 } dim { size: 4 }"))
	g.add("Tanh", ofFloats, g.add("BiasAdd", ofFloats, product, g.constant("dim { size: 4 }")))
	g.add("AddV2", ofFloats, x, g.last)
}

func (g *graphText) arithmetic() {
	x := g.last
	g.add("Tanh", ofFloats, g.add("AddV2", ofFloats, x, g.constant("")))
}

func (g *graphText) branch() {
	fork := g.add("Switch", ofFloats, g.last, "p")
	g.add("Merge", ofFloats+` attr { key: "N" value { i: 2 } }`, g.add("Neg", ofFloats, fork), g.add("Tanh", ofFloats, fork+":1"))
}

// BenchmarkLoad times a graph from its bytes to its first answer. What it reports per node must not grow with the graph.
func BenchmarkLoad(b *testing.B) {
	for _, kind := range []struct {
		name string
		grow func(*graphText)
	}{{"layers", (*graphText).layer}, {"arithmetic", (*graphText).arithmetic}, {"branches", (*graphText).branch}} {
		for _, nodes := range []int{10_000, 30_000, 100_000} {
			b.Run(fmt.Sprint(kind.name, "/", nodes), func(b *testing.B) {
				g := &graphText{last: "x"}
				g.WriteString(placeholder + `node { name: "p" op: "Placeholder" attr { key: "dtype" value { type: DT_BOOL } } }`)
				for g.nodes < nodes {
					kind.grow(g)
				}
				data, err := pb.FromText([]byte(g.String()), &pb.Graph{})
				if err != nil {
					b.Fatal(err)
				}
				benchmarkLoad(b, data, g.last, float64(g.nodes))
			})
		}
	}
}

func benchmarkLoad(b *testing.B, data []byte, fetch string, nodes float64) {
	var before, after runtime.MemStats
	for b.Loop() {
		measure := func(stats *runtime.MemStats) {
			b.StopTimer()
			runtime.GC()
			runtime.ReadMemStats(stats)
			b.StartTimer()
		}
		measure(&before)
		model, err := skerry.OpenBytes(b.Context(), data)
		if err != nil {
			b.Fatal(err)
		}
		entry, err := model.Subgraph(b.Context(), []string{"x", "p"}, []string{fetch})
		if err == nil {
			_, err = entry.Run(b.Context(), skerry.Tensors{"x": tensor.Zeros(tensor.Float32, 1, 4), "p": tensor.Scalar(true)})
		}
		if err != nil {
			b.Fatal(err)
		}
		measure(&after)
		runtime.KeepAlive(entry)
		model.Close()
	}
	b.ReportMetric(b.Elapsed().Seconds()*1e6/float64(b.N)/nodes, "µs/node")
	b.ReportMetric(float64(after.TotalAlloc-before.TotalAlloc)/nodes, "allocated-B/node")
	b.ReportMetric((float64(after.HeapAlloc)-float64(before.HeapAlloc))/nodes, "kept-B/node")
}
