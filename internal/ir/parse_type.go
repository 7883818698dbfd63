package ir

import (
	"fmt"
	"text/scanner"

	"github.com/skerry-ml/skerry/tensor"
)

var containers = map[string]Kind{"list": List, "resource": Resource}

// valueType reads what Type.String writes.
func (p *parser) valueType() Type {
	kind, contained := containers[p.text]
	if !contained {
		return p.tensorType(p.dtype())
	}
	p.next()
	p.expect("<")
	t := p.tensorType(p.dtype())
	p.expect(">")
	return t.WithKind(kind)
}

func (p *parser) atDType() bool {
	_, err := ParseDType(p.text)
	return err == nil
}

func (p *parser) dtype() tensor.DType {
	if p.accept("any") {
		return 0
	}
	dtype, err := ParseDType(p.text)
	if err != nil {
		p.expected("a dtype such as float32, int64, bool or string")
	}
	p.next()
	return dtype
}

// tensorType reads what follows a dtype.
func (p *parser) tensorType(dtype tensor.DType) Type {
	t := Type{DType: dtype}
	p.bracketed("[", "]", func() {
		if len(t.Dims) == 0 && p.accept(".") {
			p.expect(".", ".")
			t.Unranked = true
			return
		}
		t.Dims = append(t.Dims, p.dim())
	})
	if t.Unranked && len(t.Dims) > 0 {
		p.fail("a shape is either ... or a list of sizes")
	}
	if p.kind == '{' {
		t.Quant = p.quantization(t)
	}
	return t
}

func (p *parser) dim() Dim {
	d := p.factor()
	for count := 1; p.accept("*"); count++ {
		if d = d.Mul(p.factor()); count == maxFactors || d == Unknown {
			p.fail("a size is too large a product, or has a ? in it")
		}
	}
	return d
}

func (p *parser) factor() Dim {
	switch {
	case p.accept("?"):
		return Unknown
	case p.kind == scanner.Int:
		return Size(p.integer())
	}
	return Symbol(p.name("a size such as 3, n or ?"))
}

func (p *parser) quantization(t Type) *Quantization {
	q := &Quantization{}
	p.bracketed("{", "}", func() {
		if p.accept("axis") {
			q.Axis = p.integer()
			return
		}
		q.Scales = append(q.Scales, float32(p.float(32)))
		p.expect(":")
		q.ZeroPoints = append(q.ZeroPoints, p.integer())
	})
	quantized := t
	if quantized.Quant = q; len(q.Scales) == 0 || !quantized.FitsScales() {
		p.fail("%v cannot have %d scales along axis %d", t, len(q.Scales), q.Axis)
	}
	return q
}

// ParseDType returns the dtype that prints as name.
func ParseDType(name string) (tensor.DType, error) {
	for d := tensor.Bool; d <= tensor.String; d++ {
		if d.String() == name {
			return d, nil
		}
	}
	return 0, fmt.Errorf("%q is not a dtype, as float32, int64, bool and string are", name)
}
