package ir

import (
	"errors"
	"fmt"
	"text/scanner"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/limits"
)

// Unstated is the type that Parse gives a value whose type the text leaves to inference.
var Unstated = Type{Unranked: true}

// Parse reads text IR. It checks the structure, but knows nothing of what the ops mean.
func Parse(text string) (*Module, error) {
	return ParseChecked(text, func(*Module) error { return nil })
}

// ParseChecked is Parse followed by check. If that blames an op, the error gains the op's line.
func ParseChecked(text string, check func(*Module) error) (*Module, error) {
	p := parser{lines: map[*Op]int{}}
	p.start(text)
	m := p.module()
	if p.err != nil {
		return nil, p.err
	}
	err := check(m)
	if blamed, ok := errors.AsType[*opError](err); ok {
		return nil, fmt.Errorf("line %d: %w", p.lines[blamed.op], blamed)
	}
	if err != nil {
		return nil, err
	}
	return m, nil
}

type parser struct {
	lexer
	lines   map[*Op]int
	visible map[string]*Value
	defined []string // The keys of visible, the innermost region's last.
	nesting int
}

func (p *parser) module() *Module {
	p.header()
	m, names := &Module{}, map[string]bool{}
	for p.skipBlankLines(); p.kind != scanner.EOF || len(m.Funcs) == 0; p.skipBlankLines() {
		p.expect("func", "@")
		f := &Func{Name: p.name("a function's name"), Body: &Region{}}
		if names[f.Name] {
			p.fail("function %q is defined twice", f.Name)
		}
		names[f.Name] = true
		p.function(f)
		m.Funcs = append(m.Funcs, f)
	}
	return m
}

func (p *parser) header() {
	p.skipBlankLines()
	if !p.accept("skerry") || !p.accept(".") || !p.accept("ir") {
		p.expected(fmt.Sprintf("the header \"%s %d\"", Magic, textVersion))
	}
	if version := p.integer(); version != textVersion {
		p.stop(fault.Unsupported("this release reads text IR of version %d, not %d: upgrade Skerry", textVersion, version))
	}
}

func (p *parser) function(f *Func) {
	p.visible, p.defined = map[string]*Value{}, nil
	p.bracketed("(", ")", func() {
		name := p.valueName()
		f.Inputs = append(f.Inputs, p.portName(name))
		p.expect(":")
		p.define(name, f.Body.AddParam(p.valueType()))
	})
	p.body(f.Body, "return", func() {
		named, port := p.atString(), ""
		if named {
			port = p.quoted()
		}
		name := p.valueName()
		if !named {
			port = name
		}
		f.Outputs, f.Body.Results = append(f.Outputs, port), append(f.Body.Results, p.lookUp(name))
	})
}

// portName reads the name of an input, which is that of its value unless another is given.
func (p *parser) portName(valueName string) string {
	if p.atString() {
		return p.quoted()
	}
	return valueName
}

// body reads ops between braces, and after the word that ends them, each result.
func (p *parser) body(r *Region, ending string, result func()) {
	p.skipBlankLines()
	p.expect("{")
	for p.skipBlankLines(); !p.accept(ending); p.skipBlankLines() {
		if p.kind == scanner.EOF || p.kind == '}' || p.text == "return" || p.text == "yield" {
			p.expected(fmt.Sprintf("an op or %q", ending))
			return
		}
		r.Ops = append(r.Ops, p.op())
	}
	if p.kind == '%' || p.atString() {
		p.separated(result)
	}
	p.skipBlankLines()
	p.expect("}")
}

func (p *parser) op() *Op {
	op := &Op{}
	if p.lines[op] = p.line; len(p.lines) > limits.Nodes {
		p.stop(limits.ErrNodes)
	}
	var names []string
	if p.kind == '%' {
		p.separated(func() {
			names = append(names, p.valueName())
			op.AddResult(Unstated)
		})
		p.expect("=")
	}
	p.head(op)
	for p.accept("do") {
		op.Regions = append(op.Regions, p.region())
	}
	for i, name := range names {
		p.define(name, op.Results[i])
	}
	if p.kind != '\n' {
		p.expected("the end of the line")
	}
	return op
}

// head reads from the opcode to the source.
func (p *parser) head(op *Op) {
	op.Code = Opcode(p.name("an opcode"))
	if p.kind == '%' {
		p.separated(func() { op.Args = append(op.Args, p.lookUp(p.valueName())) })
	}
	if p.kind == '{' {
		op.Attrs = p.attrs()
	} else if p.atDType() && len(op.Results) == 1 {
		literal := p.tensor(p.tensorType(p.dtype()))
		op.Attrs, op.Result().Type = Attrs{literalAttr: literal}, literal.Type
	}
	if p.accept(":") {
		p.resultTypes(op)
	}
	if p.accept("from") {
		op.Source = p.quoted()
	}
}

func (p *parser) resultTypes(op *Op) {
	var types []Type
	p.separated(func() { types = append(types, p.valueType()) })
	if len(types) != len(op.Results) {
		p.fail("there are %d results, but %d types", len(op.Results), len(types))
		return
	}
	for i, result := range op.Results {
		result.Type = types[i]
	}
}

func (p *parser) region() *Region {
	r, outer := &Region{}, len(p.defined)
	if p.nesting++; p.nesting > limits.Nesting {
		p.stop(fault.Limit("regions nest more than %d deep", limits.Nesting))
	}
	if p.kind == '(' {
		p.bracketed("(", ")", func() {
			name, t := p.valueName(), Unstated
			if p.accept(":") {
				t = p.valueType()
			}
			p.define(name, r.AddParam(t))
		})
	}
	p.body(r, "yield", func() { r.Results = append(r.Results, p.lookUp(p.valueName())) })
	for _, name := range p.defined[outer:] {
		delete(p.visible, name)
	}
	p.defined = p.defined[:outer]
	p.nesting--
	return r
}

func (p *parser) valueName() string {
	if !p.accept("%") || p.kind != scanner.Ident && p.kind != scanner.Int {
		p.expected("a value such as %0 or %x")
	}
	return p.next()
}

func (p *parser) define(name string, v *Value) {
	if p.visible[name] != nil {
		p.fail("%%%s is defined twice", name)
	}
	p.visible[name], p.defined = v, append(p.defined, name)
}

func (p *parser) lookUp(name string) *Value {
	if p.visible[name] == nil {
		p.fail("%%%s is not defined here", name)
	}
	return p.visible[name]
}
