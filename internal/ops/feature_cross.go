package ops

import (
	"cmp"
	"math"
	"strconv"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/hashing"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/packed"
	"github.com/skerry-ml/skerry/tensor"
)

// FeatureCross is (settings, columns...) {layouts, combine}. The columns are matrices of strings or
// int64 in any layout. For each row it combines every choice of one value from each column, and gives
// the results and their int64 row splits. To combine is to:
//   - "join" into a string. The settings are the separator.
//   - "hash" into an int64. The settings are the number of buckets, or 0, and a seed.
//   - "salt", which is to hash with no seed. The settings are the number of buckets, whether to use
//     SipHash, and its two keys.
const FeatureCross ir.Opcode = "feature_cross"

func featureCrossDefs() []Def {
	return onTensors(Def{Code: FeatureCross, Args: Variadic, Infer: inferFeatureCross, Eval: evalFeatureCross})
}

func inferFeatureCross(op *ir.Op) ([]ir.Type, error) {
	layouts := op.Attrs.Texts("layouts")
	columns := byLayout(op.Args[min(1, len(op.Args)):], layouts)
	if len(columns) == 0 {
		return nil, fault.Invalid("it needs settings and one column or more")
	}
	settings := ir.Static(tensor.String)
	if count := map[string]int{"hash": 2, "salt": 4}[op.Attrs.Text("combine")]; count > 0 {
		settings = ir.Static(tensor.Int64, count)
	}
	_, ok := settings.Merge(op.Args[0].Type)
	err := cmp.Or(wantChoice(op, "combine", "join", "hash", "salt"), want(ok, "the settings must be %v, not %v", settings, op.Args[0].Type))
	for i, parts := range columns {
		err = cmp.Or(err, wantCrossColumn(layouts[i], parts))
	}
	return []ir.Type{anyVector(settings.DType), anyVector(tensor.Int64)}, err
}

func wantCrossColumn(layout string, parts []*ir.Value) error {
	if dtype := parts[0].Type.DType; dtype != tensor.String && dtype != tensor.Int64 {
		return fault.Invalid("a column must hold strings or int64, not %v", dtype)
	}
	if layout == RaggedLayout {
		return cmp.Or(wantRank("the values", parts[0], 1), wantRowSplits(parts[1]))
	}
	rank, err := rankInLayout(parts)
	return cmp.Or(err, want(!rank.IsConstant() || rank.Is(2), "a column must be a matrix, but has rank %v", rank))
}

type crossColumn struct {
	layout string
	values *tensor.Tensor
	rows   rowSplits
}

func crossColumnOf(c *Call, layout string, parts []Datum) (column crossColumn, err error) {
	part := func(i int) *tensor.Tensor { return parts[i].(*tensor.Tensor) }
	switch column = (crossColumn{layout: layout, values: part(0)}); layout {
	case DenseLayout:
		column.rows, err = c.evenRows(part(0).Shape()[0], part(0).Shape()[1])
	case RaggedLayout:
		column.rows, err = rowSplitsOf(part(1), part(0).Len())
	default:
		column.rows, err = c.rowsNamed(IntAt(part(2), 0), coordinatesOf(part(1)))
	}
	return column, err
}

func evalFeatureCross(c *Call) (err error) {
	layouts := c.Op.Attrs.Texts("layouts")
	columns := make([]crossColumn, len(layouts))
	for i, parts := range byLayout(c.Args[1:], layouts) {
		if columns[i], err = crossColumnOf(c, layouts[i], parts); err != nil {
			return err
		}
		if rows, first := columns[i].rows.count(), columns[0].rows.count(); rows != first {
			return fault.Invalid("column %d has %d rows, but the first has %d", i, rows, first)
		}
	}
	rows, err := crossedRows(columns)
	if err != nil {
		return err
	}
	putVector(c, 1, []int64(rows))
	if _, err := c.NewOut(0, rows.total()); err != nil {
		return err
	}
	if c.Op.Attrs.Text("combine") == "join" {
		return joinCrosses(c, columns, rows)
	}
	return hashCrosses(c, columns, rows)
}

func crossedRows(columns []crossColumn) (rowSplits, error) {
	rows := noRows(columns[0].rows.count())
	for row := range columns[0].rows.count() {
		product := ir.Size(1)
		for _, column := range columns {
			product = product.Mul(ir.Size(column.rows.length(row)))
		}
		count, known := product.Int()
		if rows = rows.with(count); !known || rows.total() < 0 {
			return nil, fault.Limit("row %d has too many combinations of values", row)
		}
	}
	return rows, nil
}

// crossChoices returns the function that appends the values of one combination, given all of each column's.
func crossChoices[T any](columns []crossColumn, values [][]T, rows rowSplits) func(chosen []T, i int) []T {
	row := 0
	return func(chosen []T, i int) []T {
		if int64(i) < rows[row] {
			row = 0
		}
		for int64(i) >= rows[row+1] {
			row++
		}
		rest, combinations := i-int(rows[row]), rows.length(row)
		for k, column := range columns {
			choices := rowOf(values[k], column.rows, row)
			combinations /= len(choices)
			chosen, rest = append(chosen, choices[rest/combinations]), rest%combinations
		}
		return chosen
	}
}

func joinCrosses(c *Call, columns []crossColumn, rows rowSplits) error {
	texts := make([][]string, len(columns))
	for i, column := range columns {
		if texts[i] = make([]string, column.values.Len()); column.values.DType() == tensor.String {
			copy(texts[i], valuesOf[string](column.values))
		} else {
			mapInto(texts[i], valuesOf[int64](column.values), func(n int64) string { return strconv.FormatInt(n, 10) })
		}
	}
	return joinEach(c, stringsIn(c, 0)[0], crossChoices(columns, texts, rows))
}

func hashCrosses(c *Call, columns []crossColumn, rows rowSplits) error {
	settings, salted := valuesOf[int64](c.In(0)), c.Op.Attrs.Text("combine") == "salt"
	hash, strong, buckets := hashing.Fingerprint, salted && settings[1] != 0, uint64(math.MaxInt64)
	if strong {
		hash = func(s string) uint64 { return hashing.Sip([2]uint64{uint64(settings[2]), uint64(settings[3])}, s) }
	}
	if settings[0] > 0 {
		buckets = uint64(settings[0])
	}
	hashes := make([][]uint64, len(columns))
	for i, column := range columns {
		hashes[i] = column.hashes(hash, strong || salted && column.layout == SparseLayout)
	}
	var chosen []uint64
	choose, out := crossChoices(columns, hashes, rows), valuesOf[int64](c.Out(0))
	for i := range out {
		if chosen = chosen[:0]; !salted {
			chosen = append(chosen, uint64(settings[1]))
		}
		chosen = choose(chosen, i)
		combined := chosen[0]
		for _, next := range chosen[1:] {
			combined = hashing.Combine(combined, next)
		}
		out[i] = int64(combined % buckets)
		if err := c.tick(len(chosen)); err != nil {
			return err
		}
	}
	return nil
}

// hashes returns a number for each value. An integer stands for itself, unless integers are to be
// hashed too. TensorFlow then takes only their low four bytes.
func (column crossColumn) hashes(hash func(string) uint64, integersToo bool) []uint64 {
	hashes, values := make([]uint64, column.values.Len()), packed.RowsOf(column.values, 1)
	for i := range hashes {
		switch {
		case column.values.DType() == tensor.String:
			hashes[i] = hash(values.Pack(i))
		case integersToo:
			hashes[i] = hash(values.Pack(i)[:4])
		default:
			return rawOf[uint64](column.values)
		}
	}
	return hashes
}
