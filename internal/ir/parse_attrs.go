package ir

import (
	"strconv"
	"text/scanner"
)

func (p *parser) attrs() Attrs {
	attrs := Attrs{}
	p.bracketed("{", "}", func() {
		name := p.name("an attribute's name")
		if _, given := attrs[name]; given {
			p.fail("attribute %q is given twice", name)
		}
		p.expect("=")
		attrs[name] = p.attr()
	})
	return attrs
}

func (p *parser) attr() any {
	switch {
	case p.kind == '[':
		return p.listAttr()
	case p.atString():
		return p.quoted()
	case p.text == "true" || p.text == "false":
		return p.boolean()
	case p.atDType():
		dtype := p.dtype()
		if p.kind != '[' {
			return dtype
		}
		return p.tensor(p.tensorType(dtype))
	}
	number := p.numberAttr()
	if n, isInteger := number.(int64); isInteger {
		return IntAttr(n)
	}
	return number
}

// numberAttr reads an int64 or a float64.
func (p *parser) numberAttr() any {
	text := p.number()
	if n, err := strconv.ParseInt(text, 10, 64); err == nil {
		return n
	}
	f, err := strconv.ParseFloat(text, 64)
	if err != nil {
		p.fail("%.40q is no number, dtype, true or false: text needs double quotes", text)
	}
	return f
}

func (p *parser) listAttr() any {
	var (
		texts  []string
		types  []Type
		ints   []int64
		floats []float64 // The ints too.
	)
	p.bracketed("[", "]", func() {
		switch {
		case p.atString():
			texts = append(texts, p.quoted())
		case p.kind == scanner.Ident && p.text != "NaN" && p.text != "Inf":
			types = append(types, p.valueType())
		default:
			switch n := p.numberAttr().(type) {
			case int64:
				ints, floats = append(ints, n), append(floats, float64(n))
			case float64:
				floats = append(floats, n)
			}
		}
	})
	switch len(texts) + len(types) + len(floats) {
	case len(ints):
		return IntsAttr(ints)
	case len(floats):
		return floats
	case len(texts):
		return texts
	case len(types):
		return types
	}
	p.fail("a list holds numbers, strings or types, but not a mix")
	return nil
}
