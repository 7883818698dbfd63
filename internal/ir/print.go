package ir

import (
	"bufio"
	"fmt"
	"io"
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode"
)

// Magic starts the text of every module, and textVersion follows it.
const (
	Magic       = "skerry.ir"
	textVersion = 1
)

// PrintOptions say how much Print writes.
type PrintOptions struct {
	AllConstants bool // Without it, large tensors are left out and the text does not parse back.
	OmitSources  bool
}

// Print writes m as text IR.
func Print(w io.Writer, m *Module, options PrintOptions) error {
	p := printer{Writer: bufio.NewWriter(w), PrintOptions: options}
	p.printf("%s %d\n", Magic, textVersion)
	for _, f := range m.Funcs {
		p.function(f)
	}
	return p.Flush()
}

// String returns m as text IR, without its large tensors.
func (m *Module) String() string {
	var text strings.Builder
	_ = Print(&text, m, PrintOptions{}) // A Builder takes every write.
	return text.String()
}

type printer struct {
	*bufio.Writer // It keeps the first error for Flush.
	PrintOptions
	numbers map[*Value]int
}

func (p *printer) printf(format string, args ...any) { fmt.Fprintf(p, format, args...) }

func (p *printer) function(f *Func) {
	p.numbers = map[*Value]int{}
	p.printf("\nfunc @%s(", spell(f.Name))
	for i, param := range f.Body.Params {
		p.printf("%s%s %q: %v", comma(i), p.value(param), nameAt(f.Inputs, i), param.Type)
	}
	p.printf(") {\n")
	p.ops(f.Body, "  ")
	p.printf("  return")
	for i, result := range f.Body.Results {
		p.printf("%s %q %s", strings.TrimSpace(comma(i)), nameAt(f.Outputs, i), p.value(result))
	}
	p.printf("\n}\n")
}

func (p *printer) ops(r *Region, indent string) {
	for _, op := range r.Ops {
		p.printf("%s", indent)
		p.head(op)
		for _, region := range op.Regions {
			p.region(region, indent)
		}
		p.printf("\n")
	}
}

// head writes all of op but its regions.
func (p *printer) head(op *Op) {
	if len(op.Results) > 0 {
		p.printf("%s = ", join(op.Results, ", ", p.value))
	}
	p.printf("%s%s", spell(string(op.Code)), p.operands(op.Args))
	literal := op.Attrs.Constant(literalAttr)
	if literal != nil && len(op.Attrs) == 1 && len(op.Args) == 0 && len(op.Results) == 1 && op.Result().Type.Equal(literal.Type) {
		p.printf(" %s", p.tensor(literal))
	} else {
		p.attrs(op.Attrs)
		if len(op.Results) > 0 {
			p.printf(" : %s", join(Types(op.Results), ", ", Type.String))
		}
	}
	if op.Source != "" && !p.OmitSources {
		p.printf(" from %q", op.Source)
	}
}

func (p *printer) region(r *Region, indent string) {
	p.printf(" do ")
	if len(r.Params) > 0 {
		p.printf("(%s) ", join(r.Params, ", ", func(v *Value) string { return p.value(v) + ": " + v.Type.String() }))
	}
	p.printf("{\n")
	p.ops(r, indent+"  ")
	p.printf("%s  yield%s\n%s}", indent, p.operands(r.Results), indent)
}

func (p *printer) operands(values []*Value) string {
	if len(values) == 0 {
		return ""
	}
	return " " + join(values, ", ", p.value)
}

func (p *printer) value(v *Value) string {
	number, named := p.numbers[v]
	if !named {
		number = len(p.numbers)
		p.numbers[v] = number
	}
	return "%" + strconv.Itoa(number)
}

func (p *printer) attrs(attrs Attrs) {
	if len(attrs) == 0 {
		return
	}
	p.printf(" {%s}", join(slices.Sorted(maps.Keys(attrs)), ", ", func(name string) string {
		return spell(name) + " = " + p.attr(attrs[name])
	}))
}

func (p *printer) attr(value any) string {
	switch value := value.(type) {
	case nil: // TensorFlow's empty list, which has no type.
		return "[]"
	case float64:
		return floatAttr(value)
	case string:
		return strconv.Quote(value)
	case *Constant:
		return p.tensor(value)
	case []int:
		return "[" + join(value, ", ", strconv.Itoa) + "]"
	case []int64:
		return "[" + join(value, ", ", func(n int64) string { return strconv.FormatInt(n, 10) }) + "]"
	case []float64:
		return "[" + join(value, ", ", floatAttr) + "]"
	case []string:
		return "[" + join(value, ", ", strconv.Quote) + "]"
	case []Type:
		return "[" + join(value, ", ", Type.String) + "]"
	}
	return fmt.Sprint(value)
}

// floatAttr spells f so that it does not read back as an int.
func floatAttr(f float64) string {
	text := strconv.FormatFloat(f, 'g', -1, 64)
	if _, err := strconv.Atoi(text); err == nil {
		return text + ".0"
	}
	return text
}

// spell quotes a name unless it is an identifier.
func spell(name string) string {
	for i, c := range name {
		if c != '_' && !unicode.IsLetter(c) && (i == 0 || !unicode.IsDigit(c)) {
			return strconv.Quote(name)
		}
	}
	if name == "" {
		return `""`
	}
	return name
}

func comma(i int) string {
	if i == 0 {
		return ""
	}
	return ", "
}

// nameAt lets a function that would not verify be printed, which is when that is needed most.
func nameAt(names []string, i int) string {
	if i < len(names) {
		return names[i]
	}
	return ""
}
