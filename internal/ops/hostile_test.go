package ops

import (
	"context"
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/skerry-ml/skerry/internal/countdown"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/tensor"
)

// lastOp parses a function, and returns its last op with arguments for it. A parameter holds zeros.
func lastOp(params, body string) (op *ir.Op, args []Datum, err error) {
	m, err := Parse("skerry.ir 1\nfunc @main(" + params + ") {\n" + body + "\nreturn\n}")
	if err != nil {
		return nil, nil, err
	}
	op = lastOf(m.Entry().Body.Ops)
	for _, arg := range op.Args {
		if arg.Constant != nil {
			args = append(args, arg.Constant.Tensor())
		} else {
			args = append(args, tensor.Zeros(arg.Type.DType, arg.Type.Shape()...))
		}
	}
	return op, args, nil
}

func listed(count int, item func(i int) any) string {
	items := make([]string, count)
	for i := range items {
		items[i] = fmt.Sprint(item(i))
	}
	return strings.Join(items, ", ")
}

func same(count int, item any) string { return listed(count, func(int) any { return item }) }

// Each of these can take far longer than a copy of its operands, so it must ask in the midst of its work.
func TestSlowEvaluationsKeepAskingTheirContext(t *testing.T) {
	const zero = "%zero = const int32[](0)\n"
	const text = "%text = const string[1](\"a\")\n%rows = const int64[2](0, 1)\n"
	for name, c := range map[string]struct{ params, body string }{
		"an outer product": {"%x: int8[1024]", `%y = einsum %x, %x {equation = "i,j->"}`},
		"one long sort":    {"%x: int8[200000]", zero + "%k = const int32[](200000)\n%y, %p = top_k %x, %k, %zero {dtype = int32}"},
		"reordering":       {"%i: int64[400000,1], %x: int8[400000], %s: int64[1]", "%j, %y = sparse_reorder %i, %x, %s"},
		"sets":             {"%x: int8[1,200000]", `%i, %y, %s = set_operation %x, %x {layouts = ["dense", "dense"], set_operation = "union"}`},
		"empty indices":    {"%i: int64[400000,0], %s: int64[0], %x: int8[]", "%y = sparse_to_dense %i, %s, %x, %x"},
		"no coordinates":   {"%i: int64[400000,0], %s: int64[0]", "%j, %t = sparse_reshape %i, %s, %s"},
		"empty parts":      {"%x: int8[4096,1], %e: int8[4096,0]", "%one = const int32[](1)\n%y = concat %one, %x, " + same(100, "%e")},
		"splitting into them": {"%x: int8[4096,1]", "%one = const int32[](1)\n%sizes = const int32[101](1, " + same(100, 0) + ")\n" +
			listed(101, func(i int) any { return fmt.Sprint("%y", i) }) + " = split %one, %x, %sizes {count = 101}"},
		"rolling many axes": {"%x: int8[" + same(14, 2) + "]", "%by = const int32[14](" + same(14, 1) + ")\n" +
			"%axes = const int32[14](" + listed(14, func(i int) any { return i }) + ")\n%y = roll %x, %by, %axes"},
		"short sequences":   {"%x: int8[20000,1], %n: int8[20000]", "%y = reverse_sequence %x, %n {batch_dim = 0, seq_dim = 1}"},
		"n-grams of pads":   {"", text + "%y, %s = ngrams %text, %rows {ngram_widths = [600], pad_width = -1}"},
		"many widths":       {"", "%text = const string[1](\"a\")\n%rows = const int64[1001](" + same(1000, 0) + ", 1)\n%y, %s = ngrams %text, %rows {ngram_widths = [" + same(400, 2) + "]}"},
		"numbers as text":   {"", "%text = const string[2000](" + same(2000, `"1"`) + ")\n%y = parse_number %text {dtype = float32}"},
		"records":           {"%text: string[2000]", `decode_csv %text {field_delim = ","}`},
		"wrapping each row": {"%x: int8[20000]", "%y = wrap_ragged %x {batched_input = true}"},
		"a wide beam":       {"%x: float32[2,1,1000]", "%n = const int32[1](2)\n%a, %b, %c, %d = ctc_decode %x, %n {paths = 1, width = 1000}"},
	} {
		op, args, err := lastOp(c.params, c.body)
		if err == nil {
			_, err = Evaluate(&meter{ctx: countdown.Context(t.Context(), 3)}, op, args)
		}
		if !errors.Is(err, context.Canceled) {
			t.Errorf("%s gives %.200v", name, err)
		}
	}
}

// Keys that differ only in their high bits all want one bucket.
func TestExportingCollidingKeysKeepsAskingTheContext(t *testing.T) {
	m, err := Parse(`skerry.ir 1
	func @main() {
	  %t = table {name = "t", types = [int64[], int64[]], mutable = true, empty_key = int64[](1), deleted_key = int64[](2), initial_num_buckets = 4, max_load_factor = 0.5}
	  %keys = const int64[1000](` + listed(1000, func(i int) any { return i << 16 }) + `)
	  table_insert %t, %keys, %keys
	  %k, %v = table_export %t {types = [int64[], int64[]]}
	  return
	}`)
	if err == nil {
		_, err = Interpret(countdown.Context(t.Context(), 3), m, resources{}, nil)
	}
	if !errors.Is(err, context.Canceled) {
		t.Errorf("it gives %v", err)
	}
}

type resources map[string]Datum

func (r resources) Load(name string) Datum { return r[name] }

func (r resources) Store(name string, contents Datum) error {
	r[name] = contents
	return nil
}

func allocatedBy(f func()) int64 {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	f()
	runtime.ReadMemStats(&after)
	return int64(after.TotalAlloc - before.TotalAlloc)
}

// The estimates from the types alone are far too low for each of these, unless the evaluation takes care.
func TestUnusualEvaluationsReserveWhatTheyAllocate(t *testing.T) {
	lstm := "%state: int8[0,1000000]{1:0}, %cell: int16[0,1000000]{0.00048828125:0}, %sums: int32[0,1000000], %none: int8[0]"
	for name, c := range map[string]struct{ params, body string }{
		"a window over nothing": {"%x: float32[1,1024,1024,0,1]",
			`%y = max_pool %x {window = [1024, 1024, 1], strides = [1, 1, 1], padding = "explicit", pads = [0, 0, 0, 0, 1, 0]}`},
		"a window that is data": {"%x: int8[1,512,512,1]", "%w = const int32[2](512, 512)\n" + `%y = max_pool_by %x, %w, %w {padding = "valid"}`},
		"an empty batch":        {lstm, "%s, %c = quantized_lstm %state, %cell, " + same(4, "%cell, %sums, %none, %none, %none") + ", %none, %none {types = [int8[]{1:0}]}"},
		"many axes as text":     {"%x: int8[2000," + same(200, 1) + "]", `%y = string_format %x {texts = ["", ""], summarize = -1}`},
		"many axes wrapped":     {"%x: int8[2000," + same(200, 1) + "]", "%y = wrap_ragged %x {batched_input = true}"},
		"unwanted features": {"%keys: string[0]", `%x = const string[]("\n\x80\x80\x40` + strings.Repeat(`\n\x00`, 1<<19) + "\")\n" +
			"parse_example %x, %keys"},
	} {
		op, args, err := lastOp(c.params, c.body)
		if err != nil {
			t.Fatalf("%s: %.200v", name, err)
		}
		m := &meter{ctx: t.Context()}
		if allocated := allocatedBy(func() { _, err = Evaluate(m, op, args) }); err != nil || allocated > m.bytes+1<<20 {
			t.Errorf("%s allocates %d bytes and reserves %d, with the error %v", name, allocated, m.bytes, err)
		}
	}
}

// TestInferenceRefusesWhatEvaluationCannotTake also wants the refusal to be cheap.
func TestInferenceRefusesWhatEvaluationCannotTake(t *testing.T) {
	for name, c := range map[string]struct {
		params, body string
		want         error
	}{
		"a feature's unknown size": {"%x: string[], %keys: string[1], %none: int64[0]",
			`%y = parse_example %x, %keys, %none {layouts = ["dense"], types = [int64[3,0,?]]}`, fault.ErrInvalidInput},
		"a rank from batch_dims": {"%x: int8[1], %i: int32[]", "%y = gather %x, %i, %i {batch_dims = -10000000}", fault.ErrInvalidInput},
		"a custom list":          {"", `%y = custom {_op = "f", _types = [list<int8[]>]}`, fault.ErrUnsupported},
		"results that have no names": {"%x: int8[65536]",
			"%zero = const int32[](0)\n" + strings.Repeat("split %zero, %x {count = 65536}\n", 20), fault.ErrInvalidInput},
		"a long equation":    {"%x: int8[...]", `%y = einsum %x {equation = "` + strings.Repeat("a", limits.Rank+1) + `->"}`, fault.ErrLimit},
		"replicated results": {"", "replicate {replicas = 1024} do {\n%x = const int8[](0)\nyield " + same(1000, "%x") + "\n}", fault.ErrLimit},
	} {
		var err error
		if allocated := allocatedBy(func() { _, _, err = lastOp(c.params, c.body) }); !errors.Is(err, c.want) || allocated > 32<<20 {
			t.Errorf("%s allocates %d bytes and gives %.200v", name, allocated, err)
		}
	}
}

func TestNoValueHasScalesThatDoNotFitItsShape(t *testing.T) {
	const perRow, three = "{axis 0, 1:0, 2:0}", "{types = [int8[...]{axis 0, 1:0, 2:0, 3:0}]"
	for line, isValid := range map[string]bool{
		"const " + three + ", value = int8[2](1, 2)}": false,
		"relabel %x " + three + "}":                   false,
		"transpose %x, %order":                        true,
		"reshape %x, %flat":                           true,
		"ensure_shape %any {types = [int8[3]]}":       true,
	} {
		m, err := Parse("skerry.ir 1\nfunc @main(%x: int8[2,3]" + perRow + ", %any: int8[...]" + perRow + ") {\n" +
			"%order = const int32[2](1, 0)\n%flat = const int32[1](6)\n%y = " + line + "\nreturn %y\n}")
		switch {
		case !isValid && (err == nil || !strings.Contains(err.Error(), "3 scales along axis 0")), isValid && err != nil:
			t.Errorf("%s gives %v", line, err)
		case isValid && !m.Entry().Body.Results[0].Type.FitsScales():
			t.Errorf("%s gives %v", line, m.Entry().Body.Results[0].Type)
		}
	}
}

func TestAConcatenationMayNotOverflow(t *testing.T) {
	b := &Builder{Region: &ir.Region{}}
	x := b.Region.AddParam(ir.Static(tensor.Int8, 0, limits.TensorBytes))
	if b.Concat(1, slices.Repeat([]*ir.Value{x}, math.MaxInt/limits.TensorBytes+1)...); !errors.Is(b.Err(), fault.ErrLimit) {
		t.Errorf("it gives %v", b.Err())
	}
}

// Inference evaluates ops on few integers, with no context. An empty tensor can hide any number of rows.
func TestInferenceDoesNotFollowLongEmptyTensors(t *testing.T) {
	op, _, err := lastOp("%rows: int32[1000,0]", "%x = const int32[](1)\n%y = scatter %x, %rows, %x {combine = \"add\"}")
	if err != nil || op.Result().Elements != nil {
		t.Errorf("it gives the error %v, or has gone through the rows", err)
	}
}
