package tflite

import (
	"fmt"
	"strings"

	"github.com/skerry-ml/skerry/internal/fault"
	"github.com/skerry-ml/skerry/internal/format/tflite/builtin"
	"github.com/skerry-ml/skerry/internal/format/tflite/schema"
)

// flexPrefix marks a custom op that is one of TensorFlow's.
const flexPrefix = "Flex"

// accelerators names what the ops that hold compiled code were compiled for.
var accelerators = map[string]string{
	"DELEGATE":          "an accelerator",
	"DISPATCH_OP":       "an NPU",
	"edgetpu-custom-op": "a Coral Edge TPU",
	"ethos-u":           "an Arm Ethos-U NPU",
	"NeutronGraph":      "an NXP Neutron NPU",
	"vsi-npu":           "a VeriSilicon NPU",
}

func isCustom(code schema.OpCode) bool {
	return code.Code < len(schema.Builtins) && schema.Builtins[code.Code].Name == schema.Custom
}

func nameOf(code schema.OpCode) string {
	switch {
	case code.Code >= len(schema.Builtins):
		return fmt.Sprint("builtin ", code.Code)
	case isCustom(code):
		return code.Custom
	}
	return schema.Builtins[code.Code].Name
}

// translationOf returns the translation of an op, or says why it has none.
func (s *source) translationOf(code schema.OpCode) (none builtin.Translation, err error) {
	const remedy = "update Skerry, or convert the model with an older release"
	name := nameOf(code)
	translation, known := builtin.Lookup(name)
	switch {
	case code.Code >= len(schema.Builtins):
		return none, fault.Unsupported("it is newer than this release of Skerry; %s", remedy)
	case accelerators[name] != "":
		return none, fault.Unsupported("it holds code that was compiled for %s; use the model as it was before that step", accelerators[name])
	case !isCustom(code) && code.Version > schema.Builtins[code.Code].Version:
		return none, fault.Unsupported("its version %d is newer than the %d that Skerry knows; %s", code.Version, schema.Builtins[code.Code].Version, remedy)
	case isCustom(code) && s.custom[name] != nil:
		return builtin.Supplied, nil
	case known:
		return translation, nil
	case isCustom(code) && strings.HasPrefix(name, flexPrefix):
		return builtin.Flex, nil
	case isCustom(code):
		return none, fault.Unsupported("it is a custom op, which the program that opens the model must supply")
	}
	return none, fault.Unsupported("")
}
