package ops

import (
	"cmp"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops between numbers and their text.
const (
	// ParseNumber is (strings) {dtype}.
	ParseNumber ir.Opcode = "parse_number"
	// AsString is (x) {notation: f, e or g; precision; width; fill}: each element as C's printf writes it.
	AsString ir.Opcode = "as_string"
	// StringFormat is (xs...) {texts, summarize}: one string, with each of xs between two of the texts.
	// It shows summarize entries at each end of an axis, or all if that is negative.
	StringFormat ir.Opcode = "string_format"
)

func numberTextDefs() []Def {
	return onTensors(
		Def{Code: ParseNumber, Args: 1, Infer: inferParseNumber, Eval: evalParseNumber},
		Def{Code: AsString, Args: 1, Infer: inferAsString, Eval: evalAsString},
		Def{Code: StringFormat, Args: Variadic, Infer: inferStringFormat, Eval: evalStringFormat},
	)
}

func wantParsable(dtype tensor.DType) error {
	return want(dtype.IsInteger() || dtype == tensor.Float32 || dtype == tensor.Float64, "text cannot be read as %v", dtype)
}

func inferParseNumber(op *ir.Op) ([]ir.Type, error) {
	types, err := perString(op.Attrs.DType("dtype"))(op)
	return types, cmp.Or(err, wantParsable(types[0].DType))
}

func evalParseNumber(c *Call) error {
	for i, s := range stringsIn(c, 0) {
		if err := cmp.Or(parseElement(c.Out(0), i, s), c.tickText(s)); err != nil {
			return err
		}
	}
	return nil
}

// parseElement sets an element of t to what s spells.
func parseElement(t *tensor.Tensor, i int, s string) error {
	switch classOf(t.DType()) {
	case signedClass:
		n, err := text.ParseInt(s, t.DType())
		storeReals(t, i, []int64{n})
		return err
	case unsignedClass:
		n, err := text.ParseUint(s, t.DType())
		storeReals(t, i, []uint64{n})
		return err
	case floatClass:
		x, err := text.ParseFloat(s, t.DType())
		storeReals(t, i, []float64{x})
		return err
	}
	valuesOf[string](t)[i] = s
	return nil
}

func inferAsString(op *ir.Op) ([]ir.Type, error) {
	x, attrs := op.Args[0].Type, op.Attrs
	if max(attrs.Int("width"), attrs.Int("precision")) > limits.FormatWidth {
		return nil, fault.Limit("the width and the precision may be at most %d", limits.FormatWidth)
	}
	isPlain := attrs.Text("notation") == "f" && attrs.Int("precision") < 0
	return []ir.Type{x.WithDType(tensor.String)}, cmp.Or(
		wantChoice(op, "notation", "f", "e", "g"), wantChoice(op, "fill", "", " ", "+", "-", "0", "#"),
		want(isPlain || (floatClass|complexClass|stringClass).has(x.DType), "%v has no precision or notation to choose", x.DType))
}

func evalAsString(c *Call) error {
	x, out, attrs := c.In(0), valuesOf[string](c.Out(0)), c.Op.Attrs
	format := text.Format{Flag: attrs.Text("fill"), Width: attrs.Int("width"), Precision: attrs.Int("precision"), Notation: attrs.Text("notation")[0]}
	each := 32 + max(format.Width, 0) + max(format.Precision, 0)
	if x.DType().IsFloat() || x.DType().IsComplex() {
		each = 2*each + 40*x.DType().Size() // Room for the largest numbers in full.
	}
	if err := c.reserve(float64(each)*float64(len(out)) + float64(TextBytes(x))); err != nil {
		return err
	}
	switch classOf(x.DType()) {
	case boolClass:
		mapInto(out, valuesOf[bool](x), strconv.FormatBool)
	case signedClass:
		mapInto(out, Int64sOf(x), format.Int)
	case unsignedClass:
		mapInto(out, widen[uint64](x), format.Uint)
	case floatClass:
		mapInto(out, widen[float64](x), format.Float)
	case complexClass:
		mapInto(out, widen[complex128](x), format.Complex)
	default:
		mapInto(out, valuesOf[string](x), format.String)
	}
	return nil
}

func inferStringFormat(op *ir.Op) ([]ir.Type, error) {
	gaps := len(op.Attrs.Texts("texts")) - 1
	return []ir.Type{ir.Static(tensor.String)}, want(gaps == len(op.Args), "the template has %d placeholders for %d tensors", gaps, len(op.Args))
}

func evalStringFormat(c *Call) error {
	var formatted strings.Builder
	for i, between := range c.Op.Attrs.Texts("texts") {
		if formatted.WriteString(between); i < len(c.Args) {
			each := max(128, 32*len(c.In(i).Shape())) // Any axis may add brackets and a line to an element.
			if err := c.reserve(float64(each)*float64(c.In(i).Len()) + 16*float64(TextBytes(c.In(i)))); err != nil {
				return err
			}
			formatted.WriteString(summaryOf(c.In(i), c.Op.Attrs.Int("summarize")))
		}
	}
	valuesOf[string](c.Out(0))[0] = formatted.String()
	return nil
}

func summaryOf(t *tensor.Tensor, edge int) string {
	if edge < 0 || edge > t.Len() {
		edge = t.Len()
	}
	if !t.DType().IsComplex() {
		return text.Summary(t.Shape(), edge, elementWriter(t))
	}
	marks := strings.TrimSpace(strings.Repeat("? ", edge)) // TensorFlow cannot write these.
	if edge < t.Len() {
		marks += "..."
	}
	if len(t.Shape()) == 0 {
		return marks
	}
	return "[" + marks + "]"
}

// elementWriter returns the function that writes an element of t as tf.print does.
func elementWriter(t *tensor.Tensor) func(int) string {
	switch classOf(t.DType()) {
	case stringClass:
		return func(i int) string { return text.Quote(valuesOf[string](t)[i]) }
	case floatClass:
		values := widen[float64](t)
		return func(i int) string { return text.RoundTrip(values[i], max(32, 8*t.DType().Size())) }
	case signedClass:
		values := Int64sOf(t)
		return func(i int) string { return strconv.FormatInt(values[i], 10) }
	}
	values := widen[uint64](t)
	return func(i int) string { return strconv.FormatUint(values[i], 10) }
}
