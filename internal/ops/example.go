package ops

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/skerry-ml/skerry/internal/example"
	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/intmath"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that parse a scalar or a vector of examples. Their second argument is a key for each
// feature, and their attributes layouts and types describe those. The results of all the features
// follow one another, and have the examples' axis first if there is one.
const (
	// ParseExample is (examples, keys, a default for each dense feature...). It also reads the context
	// of a tf.SequenceExample. An empty default means that the feature is required. A dense type whose
	// first size is unknown takes any number of rows, and its default is a scalar that pads them.
	ParseExample ir.Opcode = "parse_example"
	// ParseSequence is (examples, keys, whether each feature may be absent), and reads feature lists.
	// A dense one also gives its lengths, and a ragged one has two levels of row splits.
	ParseSequence ir.Opcode = "parse_sequence"
)

// The layouts of a feature.
const (
	DenseLayout  = "dense"  // One tensor.
	SparseLayout = "sparse" // Indices, values and a dense shape.
	RaggedLayout = "ragged" // Values and int64 row splits.
)

func exampleDefs() []Def {
	return onTensors(
		Def{Code: ParseExample, Args: Variadic, Infer: checked(inferParseExample, wantFeatures), Eval: evalParseExample},
		Def{Code: ParseSequence, Args: 3, Infer: checked(inferParseSequence, wantFeatures), Eval: evalParseSequence},
	)
}

func wantFeatures(op *ir.Op) error {
	layouts, types := op.Attrs.Texts("layouts"), op.Attrs.Types("types")
	if len(op.Args) < 2 || len(layouts) != len(types) {
		return fault.Invalid("it needs examples and keys, and a layout and a type for each key")
	}
	for i, t := range types {
		switch {
		case t.DType != tensor.Float32 && t.DType != tensor.Int64 && t.DType != tensor.String:
			return fault.Invalid("a feature holds float32, int64 or string, not %v", t.DType)
		case layouts[i] != DenseLayout && layouts[i] != SparseLayout && layouts[i] != RaggedLayout:
			return fault.Invalid("there is no layout %q", layouts[i])
		}
	}
	if examples := op.Args[0]; examples.Type.Rank() > 1 {
		return fault.Invalid("the examples must be a scalar or a vector, but are %v", examples.Type)
	}
	return cmp.Or(wantStrings("the examples", op.Args[0]), wantStrings("the keys", op.Args[1]), wantShape("the keys", op.Args[1], ir.Size(len(types))))
}

func inferParseExample(op *ir.Op) ([]ir.Type, error) {
	examples, defaults, layouts := op.Args[0].Type, op.Args[2:], op.Attrs.Texts("layouts")
	results := make([]ir.Type, 0, len(layouts))
	for i, t := range op.Attrs.Types("types") {
		switch layouts[i] {
		case SparseLayout:
			results = append(results, sparseTypes(t.DType, rankPlus(examples, 1))...)
		case RaggedLayout:
			results = append(results, anyVector(t.DType), splitsFor(examples))
		default:
			if len(defaults) == 0 {
				return nil, fault.Invalid("it needs a default for each dense feature")
			}
			if err := wantFeatureDefault(t, defaults[0].Type); err != nil {
				return nil, err
			}
			results, defaults = append(results, withInnerDims(examples.WithDType(t.DType), t.Dims...)), defaults[1:]
		}
	}
	return results, want(len(defaults) == 0, "it has more defaults than dense features")
}

func isPadded(feature ir.Type) bool { return feature.Rank() > 0 && !feature.Dims[0].IsConstant() }

func wantFeatureDefault(feature, fallback ir.Type) error {
	count := fallback.Count()
	switch {
	case feature.Unranked || feature.Rank() > 1 && !ir.Shaped(feature.DType, feature.Dims[1:]...).IsStatic():
		return fault.Invalid("only the first size of a dense feature may be unknown, but it is %v", feature)
	case fallback.DType != feature.DType:
	case !count.IsConstant(), isPadded(feature) && count.Is(1), !isPadded(feature) && (count.Is(0) || fallback.SameShape(feature)):
		return nil
	}
	return fault.Invalid("%v cannot be the default of a feature that is %v", fallback, feature)
}

// A featureColumn is one feature of many examples or steps, and the first of the results that it fills.
type featureColumn struct {
	*Call
	features []example.Feature
	of       ir.Type
	result   int
	place    func(i int) string // Names a feature in a message.
}

func evalParseExample(c *Call) error {
	examples, keys, layouts := stringsIn(c, 0), stringsIn(c, 1), c.Op.Attrs.Texts("layouts")
	if err := c.reserve(64 * float64(len(examples)) * float64(len(keys))); err != nil {
		return err
	}
	columns, err := example.Features(examples, keys)
	if err != nil {
		return err
	}
	column, nextDefault := featureColumn{Call: c}, 2
	for i, t := range c.Op.Attrs.Types("types") {
		column.features, column.of = columns[i], t
		column.place = func(row int) string { return fmt.Sprintf("feature %q of example %d", keys[i], row) }
		if err := column.wantDType(); err != nil {
			return err
		}
		switch layouts[i] {
		case SparseLayout:
			err = column.putSparse()
			column.result += 3
		case RaggedLayout:
			err = column.putRagged()
			column.result += 2
		default:
			err = column.putDense(c.In(nextDefault))
			column.result, nextDefault = column.result+1, nextDefault+1
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *featureColumn) wantDType() error {
	for i, feature := range f.features {
		if feature.DType != 0 && feature.DType != f.of.DType {
			return fault.Invalid("%s holds %v, but the model expects %v", f.place(i), feature.DType, f.of.DType)
		}
	}
	return nil
}

func (f *featureColumn) wrongLength(i int) error {
	return fault.Invalid("%s has %d values, but the model expects %v", f.place(i), f.features[i].Len, f.of)
}

func (f *featureColumn) putDense(fallback *tensor.Tensor) error {
	if isPadded(f.of) {
		return f.putPadded(fallback)
	}
	out := f.Out(f.result)
	width := out.Len() / max(len(f.features), 1)
	for i, feature := range f.features {
		switch {
		case feature.DType != 0 && feature.Len != width:
			return f.wrongLength(i)
		case feature.DType != 0:
			feature.Decode(out, i*width)
		case fallback.Len() == 0:
			return fault.Invalid("%s is missing, and the model needs it, as %v", f.place(i), f.of)
		default:
			copyRun(out, i*width, fallback, 0, width)
		}
	}
	return nil
}

func (f *featureColumn) putPadded(padding *tensor.Tensor) error {
	inner, _ := ir.Ints(f.of.Dims[1:])
	stride, width := intmath.Product(inner), 0
	for i, feature := range f.features {
		if feature.Len > 0 && (stride == 0 || feature.Len%stride != 0) {
			return f.wrongLength(i)
		}
		width = max(width, feature.Len)
	}
	out, err := f.NewOut(f.result, slices.Concat(f.In(0).Shape(), []int{width / max(stride, 1)}, inner)...)
	if err != nil {
		return err
	}
	fillWith(out, padding)
	for i, feature := range f.features {
		feature.Decode(out, i*width)
	}
	return nil
}

// putValues makes a result of all the values, and returns the rows that the features make of them.
func (f *featureColumn) putValues(result int) (rowSplits, error) {
	rows := noRows(len(f.features))
	for _, feature := range f.features {
		rows = rows.with(feature.Len)
	}
	values, err := f.NewOut(result, rows.total())
	if err != nil {
		return nil, err
	}
	for i, feature := range f.features {
		feature.Decode(values, int(rows[i]))
	}
	return rows, nil
}

// putSparse takes the levels of rows, if any, that lie between the examples and the features.
func (f *featureColumn) putSparse(between ...rowSplits) error {
	rows, err := f.putValues(f.result + 1)
	if err != nil {
		return err
	}
	levels := append(append([]rowSplits{oneRow(f.In(0).Len())}, between...), rows)
	return putCoordinates(f.Call, f.result, levels[1-len(f.In(0).Shape()):]...)
}

func (f *featureColumn) putRagged(between ...rowSplits) error {
	rows, err := f.putValues(f.result)
	for i, level := range append(between, rows) {
		if err == nil {
			err = putSplits(f.Call, f.result+1+i, level)
		}
	}
	return err
}
