package limits_test

import (
	"encoding/binary"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/imagefile"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/ops"
	"github.com/skerry-ml/skerry/internal/passes"
	"github.com/skerry-ml/skerry/internal/regex"
	"github.com/skerry-ml/skerry/internal/targets"
	"github.com/skerry-ml/skerry/internal/tensorio"
	"github.com/skerry-ml/skerry/internal/userfile"
	"github.com/skerry-ml/skerry/tensor"
)

var large = flag.Bool("large", false, "also try the limits that take seconds to reach")

// A boundary tries an input of size n, which must pass at the limit and be refused one step over it.
type boundary struct {
	name        string
	limit, step int
	try         func(t *testing.T, n int) error
}

func (b boundary) test(t *testing.T) {
	t.Run(b.name, func(t *testing.T) {
		if err := b.try(t, b.limit); err != nil {
			t.Errorf("at %d: %.500v", b.limit, err)
		}
		if err := b.try(t, b.limit+b.step); !errors.Is(err, skerry.ErrLimit) {
			t.Errorf("at %d it gives %.500v", b.limit+b.step, err)
		}
	})
}

// runs opens and runs a model on each device, which must agree about it.
func runs(model func(n int) string) func(*testing.T, int) error {
	return func(t *testing.T, n int) error {
		text := model(n)
		err := run(t, text, skerry.Device("cpu"))
		if other := run(t, text, skerry.Device("reference")); errors.Is(err, skerry.ErrLimit) != errors.Is(other, skerry.ErrLimit) {
			t.Errorf("at %d, cpu gives %v and reference gives %v", n, err, other)
		}
		return err
	}
}

func run(t *testing.T, text string, options ...skerry.Option) error {
	model, err := skerry.OpenBytes(t.Context(), []byte(text), options...)
	if err != nil {
		return err
	}
	defer model.Close()
	_, err = model.Run(t.Context(), nil)
	return err
}

// checks applies the type rules to a function, in which N stands for n.
func checks(params, body string) func(*testing.T, int) error {
	return func(_ *testing.T, n int) error {
		_, err := ops.Parse(function(params, body, n))
		return err
	}
}

func function(params, body string, n int) string {
	return strings.ReplaceAll("skerry.ir 1\nfunc @main("+params+") {\n"+body+"\nreturn\n}", "N", strconv.Itoa(n))
}

// repeated joins count copies of a text, in which # stands for the copy's number and + for the next.
func repeated(count int, text string) string {
	var all strings.Builder
	for i := range count {
		all.WriteString(strings.ReplaceAll(strings.ReplaceAll(text, "#", strconv.Itoa(i)), "+", strconv.Itoa(i+1)))
	}
	return all.String()
}

func TestLimitOnSettings(t *testing.T) {
	boundary{"a target", limits.SettingsBytes, 1, func(t *testing.T, n int) error {
		const text = `{"name": "board", "ops": ["*"], "giga_ops_per_second": {"*": 1}, "gigabytes_per_second": 1}`
		path := filepath.Join(t.TempDir(), "board.json")
		if err := os.WriteFile(path, []byte(text+strings.Repeat(" ", n-len(text))), 0o666); err != nil {
			t.Fatal(err)
		}
		_, err := targets.Load([]string{path})
		return err
	}}.test(t)
}

func TestLimitsOfFiles(t *testing.T) {
	for _, b := range []boundary{
		{"messages", limits.Records, 1, func(_ *testing.T, n int) error {
			const emptyDim = "\x12\x00"
			return pb.Decode([]byte(strings.Repeat(emptyDim, n)), &pb.Shape{})
		}},
		{"header", limits.NPYHeaderBytes, 1, func(_ *testing.T, n int) error {
			start := binary.LittleEndian.AppendUint16([]byte("\x93NUMPY\x01\x00"), uint16(n))
			header := fmt.Sprintf("%-*s\n", n-1, "{'descr': '<f4', 'fortran_order': False, 'shape': (0,)}")
			_, err := tensor.ReadNPY(strings.NewReader(string(start) + header))
			return err
		}},
		{"empty lists", limits.JSONEmptyLists, 1, func(_ *testing.T, n int) error {
			_, err := tensorio.NewPrinter("y", tensor.Zeros(tensor.Int8, n, 0), tensorio.Style{})
			return err
		}},
	} {
		if b.name != "messages" || *large {
			b.test(t)
		}
	}
}

func TestLimitOnPipes(t *testing.T) {
	if !*large || runtime.GOOS == "windows" {
		t.Skip("it takes -large, and /dev/fd")
	}
	boundary{"zeros", limits.StreamBytes, 1, func(t *testing.T, n int) error {
		r, w, err := os.Pipe()
		if err != nil {
			t.Fatal(err)
		}
		defer r.Close()
		go func() {
			_, _ = w.Write(make([]byte, n)) // It fails once the reader gives up.
			w.Close()
		}()
		_, err = userfile.Read(fmt.Sprint("/dev/fd/", r.Fd()))
		return err
	}}.test(t)
}

func TestLimitsOfGraphs(t *testing.T) {
	for _, b := range []boundary{
		{"regions", limits.Nesting, 1, runs(func(n int) string {
			return function("", "%c = const bool[](true)\n"+strings.Repeat("if %c do {\n", n)+strings.Repeat("yield } do { yield }\n", n), n)
		})},
		{"calls", limits.Nesting, 1, runs(func(n int) string {
			return "skerry.ir 1\n" + repeated(n, "func @f#() {\ncall {callee = \"f+\"}\nreturn\n}\n") + fmt.Sprintf("func @f%d() {\nreturn\n}", n)
		})},
		{"TensorFlow's calls", limits.Nesting, 1, runs(func(n int) string { return calling(n-1, 1) })},
		{"inlined nodes", limits.Nodes, 1, func(_ *testing.T, n int) error {
			inlining := limits.Inlining[int]{Contents: func(f int) (int, []int) {
				return []int{n - 1000*999, 999}[f], [][]int{slices.Repeat([]int{1}, 1000), nil}[f]
			}}
			return inlining.Check(0)
		}},
		{"operands", limits.Operands, 1, func(_ *testing.T, n int) error {
			b := ops.Builder{Region: &ir.Region{}}
			b.OpN(n, ops.Split, ir.Attrs{"count": n}, b.Int(0), b.Region.AddParam(ir.Static(tensor.Int8, n)))
			return b.Err()
		}},
		{"replicas", limits.Replicas, 1, checks("", "replicate {replicas = N} do { yield }")},
		{"sweeps", limits.LoopSweeps, 4 * 4 * 4 * 4, func(t *testing.T, n int) error {
			return checks("%x: int8[1], %wider: int8[2], %go: bool[]", widening(4, 4, 4, 4, n/(4*4*4*4)))(t, n)
		}},
		{"cores", limits.Replicas, 1, checks("", "replicate {replicas = 1, cores = N} do { yield }")},
	} {
		b.test(t)
	}
}

// widening returns loops within one another, each of which takes so many sweeps: a wider shape moves on by one value in each.
func widening(sweeps ...int) string {
	if len(sweeps) == 0 {
		return ""
	}
	values := func(name string, count int) string {
		return repeated(count, fmt.Sprintf(", %%%s%d_#", name, len(sweeps)))
	}
	count := sweeps[0] - 1
	return fmt.Sprintf("%s = while %s do (%s) { yield %%go } do (%s) {\n%syield %%wider%s\n}\n", values("r", count)[2:],
		strings.Repeat(", %x", count)[2:], values("c", count)[2:], values("b", count)[2:], widening(sweeps[1:]...), values("b", count-1))
}

func TestLimitOnNodes(t *testing.T) {
	if !*large {
		t.Skip("it takes -large")
	}
	boundary{"text IR", limits.Nodes, 1, func(_ *testing.T, n int) error {
		_, err := ir.Parse("skerry.ir 1\nfunc @main() {\n" + strings.Repeat("a\n", n) + "return\n}")
		return err
	}}.test(t)
	boundary{"TensorFlow", limits.Nodes, 1, func(t *testing.T, n int) error {
		model, err := skerry.OpenBytes(t.Context(), []byte(repeated(n, "node { name: 'n#' op: 'NoOp' }\n")))
		if err != nil {
			return err
		}
		return model.Close()
	}}.test(t)
}

// calling returns a TensorFlow graph in which each of count functions calls the next so many times.
func calling(count, calls int) string {
	define := func(name, body, result string) string {
		return "function { signature { name: '" + name + "' input_arg { name: 'x' type: DT_FLOAT } output_arg { name: 'y' type: DT_FLOAT } }\n" +
			body + "ret { key: 'y' value: '" + result + "' } }\n"
	}
	body, result := "", "x"
	for i := range calls {
		body += fmt.Sprintf("node_def { name: 'c%d' op: 'f+' input: '%s' }\n", i, result)
		result = fmt.Sprintf("c%d:y:0", i)
	}
	return constant("a", 1) + "node { name: 'b' op: 'f0' input: 'a' }\n" +
		"library {\n" + repeated(count, define("f#", body, result)) + define(fmt.Sprint("f", count), "", "x") + "}"
}

// constant returns a TensorFlow node that repeats one float.
func constant(name string, count int) string {
	return fmt.Sprintf("node { name: '%s' op: 'Const' attr { key: 'dtype' value { type: DT_FLOAT } } attr { key: 'value' "+
		"value { tensor { dtype: DT_FLOAT tensor_shape { dim { size: %d } } float_val: 1 } } } }\n", name, count)
}

func TestLimitsOfValues(t *testing.T) {
	for _, b := range []boundary{
		{"rank", limits.Rank, 1, func(t *testing.T, n int) error {
			return checks("%x: int8[1"+strings.Repeat(",1", n-2)+"], %axis: int32[]", "%y = expand_dims %x, %axis")(t, n)
		}},
		{"tensor", limits.TensorBytes / 4, 1, checks("%x: int8[N]", "%y = cast %x {dtype = float32}")},
		{"expanded constants", limits.ExpandedBytes / 4, 1, func(t *testing.T, n int) error {
			graph := constant("a", n/2+1) + constant("b", n-n/2+1) // The file holds one element of each.
			model, err := skerry.OpenBytes(t.Context(), []byte(graph), skerry.Device("reference"), skerry.MaxMemory(1<<31-1))
			if err != nil {
				return err
			}
			defer model.Close()
			_, err = model.Subgraph(t.Context(), nil, []string{"a", "b"})
			return err
		}},
		{"repeated text", limits.ExpandedBytes >> 20, 1, func(t *testing.T, n int) error {
			text := strings.Repeat("a", 1<<20-ir.ElementSize(tensor.String))
			graph := strings.NewReplacer("DT_FLOAT", "DT_STRING", "float_val: 1", "string_val: '"+text+"'").Replace(constant("a", n))
			model, err := skerry.OpenBytes(t.Context(), []byte(graph))
			if err != nil {
				return err
			}
			defer model.Close()
			_, err = model.Subgraph(t.Context(), nil, []string{"a"})
			return err
		}},
		{"list", limits.ListItems, 1, runs(func(n int) string {
			return strings.Replace(function("", "%any = const int32[](-1)\n%zero = const int32[](0)\n%n = const int32[](N)\n%l = list_new %any, %n, %any {dtype = int8}\n"+
				"%z = const int32[1](0)\n%y = list_get %l, %z, %zero", n), "return", "return %y", 1)
		})},
		{"image", limits.ImagePixels, 1, func(_ *testing.T, n int) error {
			header := append([]byte("BM"), make([]byte, 30)...)
			binary.LittleEndian.PutUint32(header[18:], uint32(n))
			header[22], header[28] = 1, 8
			if _, err := imagefile.Open(string(header), imagefile.Options{}); !errors.Is(err, skerry.ErrInvalidInput) { // It has no pixels.
				return err
			}
			return nil
		}},
	} {
		b.test(t)
	}
}

func TestLimitsOfOps(t *testing.T) {
	for _, b := range []boundary{
		{"window", limits.WindowExtent, 1, checks("%x: float32[1,1,1]", `%y = max_pool %x {window = [N], strides = [1], padding = "same"}`)},
		{"beam", limits.BeamWidth, 1, checks("%x: float32[1,1,2], %n: int32[1]", "%a, %b, %c, %d = ctc_decode %x, %n {paths = 1, width = N}")},
		{"spectrogram", limits.SpectrogramWindow, 1, checks("%x: float32[1,1]", "%y = spectrogram %x {window = N, stride = 1}")},
		{"mel bands", limits.MelBands, 1, checks("%x: float32[1,1,2], %r: int32[]", "%y = mfcc %x, %r {bands = N, coefficients = 1, low = 1.0, high = 2.0}")},
		{"format", limits.FormatWidth, 1, checks("%x: float32[]", `%y = as_string %x {notation = "f", width = N}`)},
		{"n-gram", limits.NGramWidth, 1, checks("%x: string[1], %s: int64[2]", "%a, %b = ngrams %x, %s {ngram_widths = [N]}")},
		{"skip-grams", limits.SkipGramWords, 1 << 12, runs(func(n int) string { // Each run of 4,096 words is one.
			sentence := strings.Repeat("a ", n>>12+1<<12-1)
			return strings.Replace(function("", `%x = const string[]("`+sentence+`")`+"\n%y = skip_grams %x {width = 4096}", n), "return", "return %y", 1)
		})},
		{"pattern", limits.PatternSize, 1, func(_ *testing.T, n int) error {
			var class []rune // With its repeat, it has 1,024 parts.
			for i := range rune(511) {
				class = append(class, 0x4e00+2*i)
			}
			_, err := regex.Compile("[" + string(class) + "]{1000}" + strings.Repeat("a", n-1000*1024-2))
			return err
		}},
		{"buckets", limits.TableBuckets, 1, exportsBuckets},
	} {
		if b.name != "skip-grams" || *large {
			b.test(t)
		}
	}
}

// exportsBuckets exports a table whose one entry needs n buckets, as far as the memory for them.
func exportsBuckets(t *testing.T, n int) error {
	err := run(t, fmt.Sprintf(`skerry.ir 1
	func @main() {
	  %%t = table {name = "t", types = [int64[], int64[]], mutable = true, empty_key = int64[](0), deleted_key = int64[](1), initial_num_buckets = 4, max_load_factor = %v}
	  %%k = const int64[](2)
	  table_insert %%t, %%k, %%k
	  %%keys, %%values = table_export %%t {types = [int64[], int64[]]}
	  return %%keys
	}`, 1/float64(n)), skerry.MaxMemory(1<<20))
	if err != nil && strings.Contains(err.Error(), "bytes of memory") {
		return nil
	}
	return err
}

// folds reports ErrLimit unless all that build makes from a constant of n elements becomes constant too.
func folds(build func(b *ops.Builder, x *ir.Value) []*ir.Value) func(*testing.T, int) error {
	return func(t *testing.T, n int) error {
		b := &ops.Builder{Region: &ir.Region{}}
		b.Region.Results = build(b, b.Constant(ir.DeferredConstant(ir.Static(tensor.Int8, n, 1), nil))) // Nothing reads it.
		m := &ir.Module{Funcs: []*ir.Func{{Name: "main", Body: b.Region}}}
		if _, err := passes.Run(t.Context(), m, []string{"fold"}, passes.Options{}); err != nil || b.Err() != nil {
			t.Fatal(err, b.Err())
		}
		if slices.ContainsFunc(m.Entry().Body.Results, func(v *ir.Value) bool { return v.Constant == nil }) {
			return skerry.ErrLimit
		}
		return nil
	}
}

func TestLimitsOfFolding(t *testing.T) {
	type values = []*ir.Value
	for _, b := range []boundary{
		{"one", limits.FoldedElements, 1, folds(func(b *ops.Builder, x *ir.Value) values { return values{b.Neg(x)} })},
		{"growth", limits.FoldGrowth, 1, folds(func(b *ops.Builder, x *ir.Value) values { return values{b.Neg(x), b.Abs(x)} })},
		{"bytes", limits.FoldScratch / 8, 1, folds(func(b *ops.Builder, x *ir.Value) values { return values{b.Cast(x, tensor.Int64)} })},
		{"text", limits.FoldScratch >> 20, 1, func(t *testing.T, n int) error {
			return folds(func(b *ops.Builder, _ *ir.Value) values {
				return values{b.Broadcast(b.Tensor(tensor.Scalar(strings.Repeat("a", 1<<20))), b.Ints(n))}
			})(t, n)
		}},
		{"scratch", limits.FoldScratch / 8, 1, folds(func(b *ops.Builder, x *ir.Value) values { // It sums in int64.
			return values{b.Reduce(ops.ReduceSum, x, b.Int(1), false)}
		})},
	} {
		b.test(t)
	}
}

// TestWhatWouldNeverEndIsRefused needs no clock: without the limits, none of these would finish.
func TestWhatWouldNeverEndIsRefused(t *testing.T) {
	for name, c := range map[string]struct {
		model string
		kind  error
	}{
		"doubling calls": {calling(60, 2), skerry.ErrLimit},
		"recursion":      {strings.Replace(calling(1, 2), "op: 'f1'", "op: 'f0'", 2), skerry.ErrLimit},
		"a cycle":        {repeated(2, "node { name: 'n#' op: 'Neg' input: 'n0' attr { key: 'T' value { type: DT_FLOAT } } }"), skerry.ErrCorrupt},
		"doubling rank":  {function("%x0: int32[1,1], %axis: int32[]", repeated(60, "%x+ = gather %x#, %x#, %axis\n"), 0), skerry.ErrLimit},
		"squared sizes":  {function("%x: int8[n]", "%s0 = shape_of %x {dtype = int64}\n"+repeated(60, "%s+ = mul %s#, %s#\n"), 0), skerry.ErrInvalidInput},
	} {
		if err := run(t, c.model); !errors.Is(err, c.kind) {
			t.Errorf("%s: got %v, want %v", name, err, c.kind)
		}
	}
}
