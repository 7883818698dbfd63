package harm

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"slices"

	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
)

// changeLite changes fields of a .tflite file, or returns nil if no file can hold the change.
func changeLite(random *rand.Rand, data []byte) (damaged []byte, what string) {
	model, err := schema.Decode(data)
	if err != nil || len(model.Subgraphs) == 0 {
		return nil, ""
	}
	if operators := oneOf(random, model.Subgraphs...).Operators; len(operators) > 0 && random.IntN(4) == 0 {
		what = replaceBuiltin(random, &operators[random.IntN(len(operators))])
	} else {
		what = changeFields(random, model)
	}
	var file bytes.Buffer
	if slices.ContainsFunc(model.Subgraphs, hasUnknownCode) || schema.Encode(&file, model) != nil {
		return nil, ""
	}
	return file.Bytes(), what
}

func hasUnknownCode(g schema.Subgraph) bool {
	return slices.ContainsFunc(g.Operators, func(op schema.Operator) bool { return op.Code < 0 || op.Code >= len(schema.Builtins) })
}

// replaceBuiltin gives op another builtin with its default options, and perhaps more inputs or outputs.
func replaceBuiltin(random *rand.Rand, op *schema.Operator) (what string) {
	code := random.IntN(len(schema.Builtins))
	builtin := schema.Builtins[code]
	what = fmt.Sprintf("an operator's code from %d to that of %s", op.Code, builtin.Name)
	op.OpCode, op.OptionTable, op.Options = schema.OpCode{Code: code, Version: 1}, builtin.Options, schema.DefaultOptions(builtin.Name)
	for more := oneOf(random, 0, 0, 1, 2, random.IntN(24)); more > 0 && len(op.Inputs) > 0; more-- {
		op.Inputs = append(op.Inputs, oneOf(random, op.Inputs...))
	}
	if random.IntN(4) == 0 {
		op.Outputs = append(op.Outputs, op.Outputs...)
	}
	if random.IntN(2) == 0 {
		what += "; " + changeFields(random, op)
	}
	return what
}
