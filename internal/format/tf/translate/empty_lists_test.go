package translate_test

import (
	"cmp"
	"fmt"
	"testing"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/open"
	"github.com/skerry-ml/skerry/internal/format/tf/graph"
	"github.com/skerry-ml/skerry/internal/format/tf/pb"
	"github.com/skerry-ml/skerry/internal/format/tf/translate"
)

// TestEmptyListsMakeNoTranslationPanic gives each op as few inputs and list entries as a file can:
// the signatures do not say how many an op needs.
func TestEmptyListsMakeNoTranslationPanic(t *testing.T) {
	translated := 0
	for _, op := range translate.Ops() {
		for _, dtype := range []pb.DataType{pb.DataType_DT_FLOAT, pb.DataType_DT_INT64} {
			t.Run(op, func(t *testing.T) {
				source, err := open.Bytes([]byte(withEmptyLists(graph.SignatureOf(op), op, dtype)), open.Options{})
				if err != nil {
					t.Fatal(err)
				}
				defer source.Close()
				defer func() {
					if cause := recover(); cause != nil {
						t.Error(fault.Recovered(cause))
					}
				}()
				if _, err := source.ImportSubgraph(t.Context(), nil, []string{"^n"}); err == nil {
					translated++
				}
			})
		}
	}
	if translated < len(translate.Ops())/2 {
		t.Errorf("only %d nodes were translated, so the rest may not have reached their translations", translated)
	}
}

// withEmptyLists returns a text graph with one node of op, whose counts are 0 and whose lists are empty.
func withEmptyLists(signature *pb.Op, op string, dtype pb.DataType) string {
	placeholders, node := "", "node { name: 'n' op: '"+op+"'"
	for _, arg := range signature.GetInputArg() {
		if arg.NumberAttr == "" && arg.TypeListAttr == "" {
			placeholders += fmt.Sprintf("node { name: '%s_' op: 'Placeholder' attr { key: 'dtype' value { type: %v } } }\n", arg.Name, cmp.Or(arg.Type, dtype))
			node += " input: '" + arg.Name + "_'"
		}
	}
	values := map[string]string{"int": "i: 0", "float": "f: 0", "bool": "b: false", "type": "type: " + dtype.String(), "shape": "shape {}", "string": "s: ''"}
	for _, attr := range signature.GetAttr() {
		value := cmp.Or(values[attr.Type], "list {}")
		if allowed := attr.GetAllowedValues().GetList().GetS(); len(allowed) > 0 && attr.Type == "string" {
			value = fmt.Sprintf("s: %q", allowed[0])
		}
		if attr.DefaultValue == nil || value == "list {}" {
			node += " attr { key: '" + attr.Name + "' value { " + value + " } }"
		}
	}
	return placeholders + node + " }"
}
