package ops

import (
	"cmp"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/ir"
	"github.com/skerry-ml/skerry/internal/platform"
	"github.com/skerry-ml/skerry/internal/regex"
	"github.com/skerry-ml/skerry/internal/text"
	"github.com/skerry-ml/skerry/tensor"
)

// The ops that give one result for each string. A string is any bytes. With the attribute
// characters, lengths and positions count the characters of UTF-8.
const (
	StringMap    ir.Opcode = "string_map"    // (strings) {function}, one of stringFunctions.
	StringLength ir.Opcode = "string_length" // (strings) {characters}, as int32.
	Substring    ir.Opcode = "substring"     // (strings, positions, lengths) {characters}; they broadcast.
	RegexMatch   ir.Opcode = "regex_match"   // (strings, pattern): whether it matches all of each.
	RegexReplace ir.Opcode = "regex_replace" // (strings, pattern, rewrite) {replace_global}
)

var stringFunctions = map[string]func(string) (string, error){
	"strip":                infallible(text.Strip),
	"lower_ascii":          infallible(text.LowerASCII),
	"upper_ascii":          infallible(text.UpperASCII),
	"lower":                infallible(text.Lower),
	"upper":                infallible(text.Upper),
	"encode_base64":        infallible(text.EncodeBase64),
	"encode_base64_padded": infallible(text.EncodePaddedBase64),
	"decode_base64":        text.DecodeBase64,
}

func infallible(f func(string) string) func(string) (string, error) {
	return func(s string) (string, error) { return f(s), nil }
}

func stringDefs() []Def {
	return onTensors(
		Def{Code: StringMap, Args: 1, Infer: checked(perString(tensor.String), wantStringFunction), Eval: evalStringMap},
		Def{Code: StringLength, Args: 1, Infer: perString(tensor.Int32), Eval: evalStringLength},
		Def{Code: Substring, Args: 3, Infer: inferSubstring, Eval: evalSubstring},
		Def{Code: RegexMatch, Args: 2, Infer: checked(perString(tensor.Bool), wantPattern), Eval: evalRegexMatch},
		Def{Code: RegexReplace, Args: 3, Infer: checked(perString(tensor.String), wantPattern), Eval: evalRegexReplace},
	)
}

func wantStrings(name string, v *ir.Value) error { return wantDType(name, v, tensor.String) }

func wantString(name string, v *ir.Value) error {
	return cmp.Or(wantStrings(name, v), wantShape(name, v))
}

func stringsIn(c *Call, i int) []string { return valuesOf[string](c.In(i)) }

// perString is the type rule of an op that gives one element for each string of its first argument.
func perString(dtype tensor.DType) typeRule {
	return func(op *ir.Op) ([]ir.Type, error) {
		return []ir.Type{op.Args[0].Type.WithDType(dtype)}, wantStrings("the input", op.Args[0])
	}
}

// mapStrings sets each element of dst from a string of the first argument.
func mapStrings[T any](c *Call, dst []T, f func(string) (T, error)) (err error) {
	for i, s := range stringsIn(c, 0) {
		if dst[i], err = f(s); err == nil {
			err = c.tickText(s)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func wantStringFunction(op *ir.Op) error {
	name := op.Attrs.Text("function")
	return want(stringFunctions[name] != nil, "there is no function %q", name)
}

func evalStringMap(c *Call) error {
	if err := c.reserveText(0, 4); err != nil {
		return err
	}
	return mapStrings(c, valuesOf[string](c.Out(0)), stringFunctions[c.Op.Attrs.Text("function")])
}

func evalStringLength(c *Call) error {
	length := func(s string) int32 { return int32(len(s)) }
	if c.Op.Attrs.Bool("characters") {
		length = func(s string) int32 { return int32(text.Characters(s)) }
	}
	mapInto(valuesOf[int32](c.Out(0)), stringsIn(c, 0), length)
	return nil
}

func inferSubstring(op *ir.Op) ([]ir.Type, error) {
	positions, lengths := op.Args[1], op.Args[2]
	_, alike := positions.Type.Merge(lengths.Type)
	t, err := broadcastType(tensor.String, op.Args)
	return []ir.Type{t}, cmp.Or(
		wantStrings("the input", op.Args[0]), wantClass("the positions", positions, signedClass),
		want(alike, "the positions %v and the lengths %v must have one type", positions.Type, lengths.Type), err)
}

func evalSubstring(c *Call) error {
	cut := text.CutBytes
	if c.Op.Attrs.Bool("characters") {
		cut = text.CutCharacters
	}
	out := c.Out(0)
	viewOf(c.In(0)).broadcast(out.Shape()).writeTo(out)
	parts, positions, lengths := valuesOf[string](out), Int64sOf(c.In(1)), Int64sOf(c.In(2))
	ranges := spreadOf(c.In(1).Shape(), out.Shape())
	for i, s := range parts {
		at := ranges.source(i)
		part, ok := cut(s, platform.Int(positions[at]), platform.Int(lengths[at]))
		if !ok {
			return fault.Invalid("position %d is out of range for %s", positions[at], text.Excerpt(s))
		}
		parts[i] = part
		if err := c.tick(1 + len(s)); err != nil { // A long string may be broadcast.
			return err
		}
	}
	return nil
}

func wantPattern(op *ir.Op) error {
	return cmp.Or(wantString("the pattern", op.Args[1]), wantString("the rewrite", op.Args[len(op.Args)-1]))
}

func evalRegexMatch(c *Call) error {
	re, err := regex.Compile(stringsIn(c, 1)[0])
	if err != nil {
		return err
	}
	return mapStrings(c, valuesOf[bool](c.Out(0)), re.Matches)
}

func evalRegexReplace(c *Call) error {
	re, err := regex.Compile(stringsIn(c, 1)[0])
	if err != nil {
		return err
	}
	rewrite := regex.ParseRewrite(stringsIn(c, 2)[0], c.Op.Attrs.Bool("replace_global"))
	if err := c.reserve(re.MatchBytes(longestText(c.In(0)), rewrite)); err != nil {
		return err
	}
	return mapStrings(c, valuesOf[string](c.Out(0)), func(s string) (string, error) {
		if err := c.reserve(re.ResultBytes(s, rewrite)); err != nil {
			return "", err
		}
		return re.Replace(s, rewrite)
	})
}

// longestText returns the length of the longest of t's strings.
func longestText(t *tensor.Tensor) (length int) {
	for _, s := range valuesOf[string](t) {
		length = max(length, len(s))
	}
	return length
}
