package schema

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/tensor"
)

// An optionField is one entry of OptionTable.Fields.
type optionField struct {
	name, kind string
	fallback   int64
}

func (layout OptionTable) fields() (fields []optionField) {
	for field := range strings.FieldsSeq(layout.Fields) {
		name, kind, _ := strings.Cut(field, ":")
		kind, stated, _ := strings.Cut(kind, "=")
		fallback, _ := strconv.ParseInt(stated, 10, 64)
		fields = append(fields, optionField{name, kind, fallback})
	}
	return fields
}

// findOptionTable returns the union that has a table, and its tag there. The tag is 0 if neither has it.
func findOptionTable(name string) (union, tag int) {
	for union, members := range OptionTables {
		if tag := slices.IndexFunc(members, func(t OptionTable) bool { return t.Name == name }); tag > 0 {
			return union, tag
		}
	}
	return 0, 0
}

// DefaultOptions returns each option of a builtin with its default, or nil if it takes none.
func DefaultOptions(builtin string) ir.Attrs {
	code := BuiltinCode(builtin)
	if code < 0 || Builtins[code].Options == "" {
		return nil
	}
	union, tag := findOptionTable(Builtins[code].Options)
	return decodeOptions(table{reader: newReader(nil)}, OptionTables[union][tag])
}

func decodeOptions(t table, layout OptionTable) ir.Attrs {
	options := ir.Attrs{}
	for slot, field := range layout.fields() {
		options[field.name] = decodeOption(t, slot, field.kind, field.fallback)
	}
	return options
}

func decodeOption(t table, slot int, kind string, fallback int64) any {
	switch kind {
	case "bool":
		return t.integer(slot, 1, fallback) != 0
	case "int8":
		return int(t.integer(slot, 1, fallback))
	case "int32":
		return int(t.integer(slot, 4, fallback))
	case "int64":
		return ir.IntAttr(t.integer(slot, 8, fallback))
	case "float32":
		return float64(t.float32(slot))
	case "type":
		return elementType(int(t.integer(slot, 1, fallback))).DType
	case "string":
		return t.text(slot)
	case "[]bool":
		return integers[uint8](t, slot)
	case "[]int32":
		return integers[int32](t, slot)
	case "[]int64":
		return integers[int64](t, slot)
	}
	var widened []float64
	for _, f := range t.floats(slot) {
		widened = append(widened, float64(f))
	}
	return widened
}

// encodeOptions leaves out what is at its default.
func encodeOptions(options ir.Attrs, layout OptionTable) (object, error) {
	fields := layout.fields()
	for _, name := range slices.Sorted(maps.Keys(options)) {
		if !slices.ContainsFunc(fields, func(f optionField) bool { return f.name == name }) {
			return nil, fmt.Errorf("it has no option %q", name)
		}
	}
	encoded := make(object, len(fields))
	for slot, field := range fields {
		value, isGiven := options[field.name]
		if !isGiven {
			continue
		}
		var fits bool
		if encoded[slot], fits = field.encode(value); !fits {
			return nil, fmt.Errorf("its option %s holds %s, which %v is not", field.name, field.kind, value)
		}
	}
	return encoded, nil
}

func (f optionField) encode(value any) (encoded any, fits bool) {
	switch v := value.(type) {
	case bool:
		return unless(v, f.fallback != 0), f.kind == "bool"
	case int:
		return f.encodeInteger(v)
	case int64:
		return v, f.kind == "int64"
	case float64:
		return unless(float32(v), 0), f.kind == "float32"
	case tensor.DType:
		return unless(int8(max(ElementCode(v), 0)), int8(f.fallback)), f.kind == "type"
	case string:
		return v, f.kind == "string"
	case []float64:
		return narrow[float32](v), f.kind == "[]float32"
	case []int:
		switch f.kind {
		case "[]bool":
			return narrow[uint8](v), true
		case "[]int32":
			return narrow[int32](v), true
		}
		return narrow[int64](v), f.kind == "[]int64"
	}
	return nil, false
}

func (f optionField) encodeInteger(n int) (encoded any, fits bool) {
	switch f.kind {
	case "int8":
		return unless(int8(n), int8(f.fallback)), n == int(int8(n))
	case "int32":
		return unless(int32(n), int32(f.fallback)), n == int(int32(n))
	case "float32":
		return unless(float32(n), 0), true
	}
	return unless(int64(n), f.fallback), f.kind == "int64"
}
