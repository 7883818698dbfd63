package ops

import (
	"cmp"
	"slices"

	"github.com/skerry-ml/skerry/internal/example"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/limits"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that read tensors out of strings.
const (
	// DecodeRaw is (strings[, length]) {dtype, little_endian}: the bytes of each string as a new last
	// axis. The strings have one length, or else are cut or padded with zeros to the given one.
	DecodeRaw ir.Opcode = "decode_raw"
	// DecodeCSV is (records, defaults...) {field_delim, use_quote_delim, na_value, select_cols}, with a
	// result for each default. A column whose default is empty must have a value.
	DecodeCSV ir.Opcode = "decode_csv"
	// DecodeTensor is (serialized TensorProto) {dtype}.
	DecodeTensor ir.Opcode = "decode_tensor"
)

func decodeDefs() []Def {
	return onTensors(
		Def{Code: DecodeRaw, Args: Variadic, ShapeArgs: []int{1}, Infer: inferDecodeRaw, Eval: evalDecodeRaw},
		Def{Code: DecodeCSV, Args: Variadic, Infer: inferDecodeCSV, Eval: evalDecodeCSV},
		Def{Code: DecodeTensor, Args: 1, Infer: inferDecodeTensor, Eval: evalDecodeTensor},
	)
}

func inferDecodeRaw(op *ir.Op) ([]ir.Type, error) {
	dtype, length := op.Attrs.DType("dtype"), ir.Unknown
	if len(op.Args) < 1 || len(op.Args) > 2 || dtype.Size() == 0 {
		return nil, fault.Invalid("it takes strings and perhaps a length, and gives numbers")
	}
	if err := wantStrings("the input", op.Args[0]); err != nil {
		return nil, err
	}
	if len(op.Args) == 2 {
		length = singleOf(op.Args[1])
		if err := cmp.Or(wantInt("the length", op.Args[1]), wantPositive("the length", length)); err != nil {
			return nil, err
		}
	} else if known := op.Args[0].Constant; known != nil {
		if length = ir.Size(0); known.Tensor().Len() > 0 {
			length = ir.Size(len(valuesOf[string](known.Tensor())[0]))
		}
	}
	count := length.Div(ir.Size(dtype.Size()))
	t := withInnerDims(op.Args[0].Type.WithDType(dtype), count)
	return []ir.Type{t}, want(count.IsConstant() || !length.IsConstant(), "%v bytes are not a whole number of %v elements", length, dtype)
}

func evalDecodeRaw(c *Call) error {
	inputs, out := stringsIn(c, 0), c.Out(0)
	data, word := out.Bytes(), out.DType().Size()
	length := out.Shape()[len(out.Shape())-1] * word
	for i, s := range inputs {
		if len(s) != length && len(c.Args) == 1 {
			return fault.Invalid("the strings must have one length, but the first has %d bytes and string %d has %d", length, i, len(s))
		}
		row := data[i*length:][:length]
		clear(row[copy(row, s):])
	}
	if out.DType().IsComplex() {
		word /= 2
	}
	if !c.Op.Attrs.Bool("little_endian") {
		for bytes := range slices.Chunk(data, word) {
			slices.Reverse(bytes)
		}
	}
	mendBools(out)
	return nil
}

func inferDecodeCSV(op *ir.Op) ([]ir.Type, error) {
	if len(op.Args) == 0 {
		return nil, fault.Invalid("it needs the records")
	}
	defaults, columns := op.Args[1:], op.Attrs.Ints("select_cols")
	rising := slices.IsSorted(columns) && len(slices.Compact(slices.Clone(columns))) == len(columns)
	err := cmp.Or(wantStrings("the records", op.Args[0]),
		want(len(op.Attrs.Text("field_delim")) == 1, "the delimiter must be one byte, not %q", op.Attrs.Text("field_delim")),
		want(len(columns) == 0 || len(columns) == len(defaults) && rising && columns[0] >= 0,
			"the selected columns %v must rise from 0 or more, and be as many as the %d defaults", columns, len(defaults)))
	types := make([]ir.Type, len(defaults))
	for i, v := range defaults {
		if types[i] = op.Args[0].Type.WithDType(v.Type.DType); v.Type.DType != tensor.String {
			err = cmp.Or(err, wantParsable(v.Type.DType))
		}
		if v.Type.Rank() > 1 || exceeds(v.Type.Count(), ir.Size(1)) {
			return nil, fault.Invalid("the default of column %d must be one value or none, but is %v", i, v.Type)
		}
	}
	return types, err
}

func evalDecodeCSV(c *Call) (err error) {
	attrs := c.Op.Attrs
	csv := text.CSV{Delimiter: attrs.Text("field_delim")[0], Quotes: attrs.Bool("use_quote_delim"), Columns: attrs.Ints("select_cols")}
	var fields []string
	if err := c.reserve(80 * float64(longestText(c.In(0)))); err != nil {
		return err
	}
	for row, record := range stringsIn(c, 0) {
		if fields, err = csv.AppendFields(fields[:0], record); err == nil {
			err = putFields(c, row, fields, attrs.Text("na_value"))
		}
		if err != nil {
			return fault.Invalid("record %d, %s: %v", row, text.Excerpt(record), err)
		}
		if err := c.tickText(record); err != nil {
			return err
		}
	}
	return nil
}

func putFields(c *Call, row int, fields []string, missing string) error {
	if len(fields) != len(c.Results) {
		return fault.Invalid("the model expects %d fields, separated by %q, but there are %d", len(c.Results), c.Op.Attrs.Text("field_delim"), len(fields))
	}
	for column, field := range fields {
		switch fallback := c.In(1 + column); {
		case field != "" && field != missing:
			if err := parseElement(c.Out(column), row, field); err != nil {
				return fault.Invalid("field %d: %v", column, err)
			}
		case fallback.Len() == 0:
			return fault.Invalid("field %d has no value and no default", column)
		default:
			copyRun(c.Out(column), row, fallback, 0, 1)
		}
	}
	return nil
}

func inferDecodeTensor(op *ir.Op) ([]ir.Type, error) {
	dtype := op.Attrs.DType("dtype")
	return []ir.Type{ir.Unranked(dtype)}, cmp.Or(wantString("the input", op.Args[0]), want(dtype != 0, "it needs a dtype as its attribute"))
}

func evalDecodeTensor(c *Call) error {
	if err := c.reserveText(0, 48); err != nil {
		return err
	}
	shape, leading, err := example.Tensor(stringsIn(c, 0)[0], c.Op.Attrs.DType("dtype"))
	if err != nil {
		return err
	}
	if len(shape) > limits.Rank {
		return fault.Invalid("the serialized tensor has %d axes, and the most are %d", len(shape), limits.Rank)
	}
	out, err := c.NewOut(0, shape...)
	if err != nil {
		return err
	}
	listed := min(leading.Len(), out.Len())
	if copyRun(out, 0, leading, 0, listed); listed > 0 {
		repeatInto(out, listed, out.Len()-listed, leading, listed-1, 1)
	}
	mendBools(out)
	return nil
}

// mendBools makes every true a 1, as Go requires and raw bytes need not.
func mendBools(t *tensor.Tensor) {
	if t.DType() == tensor.Bool {
		mapInto(t.Bytes(), t.Bytes(), func(b byte) byte { return min(b, 1) })
	}
}
