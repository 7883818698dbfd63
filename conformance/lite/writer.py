"""Write .tflite files that no converter would: one op at a time, in any form."""

import re
from dataclasses import dataclass, field
from typing import Any

import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema

from lite.tensors import Tensor, fixed

# The tables of options that are not named after their ops.
OPTIONS = {
    r".*_POOL_2D": "Pool2D",
    r"MEAN|SUM|REDUCE_(PROD|MAX|MIN|ANY|ALL)": "Reducer",
    r"RANDOM_.*|MULTINOMIAL": "Random",
    r"CONV_3D_TRANSPOSE": "Conv3D",
    r"L2_NORMALIZATION": "L2Norm",
    r"UNIDIRECTIONAL_SEQUENCE_RNN": "SequenceRNN",
}


@dataclass
class Operator:
    name: str  # A builtin's, or else a custom op's.
    inputs: list[Tensor | None]
    outputs: list[Tensor]
    options: dict[str, Any] = field(default_factory=dict)
    intermediates: list[Tensor] = field(default_factory=list)
    custom_options: bytes = b""
    version: int = 1


@dataclass
class Subgraph:
    inputs: list[Tensor]
    operators: list[Operator]
    outputs: list[Tensor]


def table(name: str, /, **fields: Any) -> Any:
    """Make one of the schema's tables from fields that are named as the schema names them."""
    made = getattr(schema, name + "T")()
    for key, value in fields.items():
        attribute = re.sub(r"_(.)", lambda match: match[1].upper(), key)
        getattr(made, attribute)  # A misspelt one would be ignored.
        setattr(made, attribute, value)
    return made


def write(subgraphs: list[Subgraph], free: bool = False) -> bytes:
    """With free, no input of the first subgraph states its sizes."""
    model = table("Model", version=3, buffers=[table("Buffer")], operator_codes=[], subgraphs=[])
    for subgraph in subgraphs:
        model.subgraphs.append(SubgraphWriter(model, subgraph, free and not model.subgraphs).written)
    return pack(model)


def pack(model: Any) -> bytes:
    builder = flatbuffers.Builder()
    builder.Finish(model.Pack(builder), b"TFL3")
    return bytes(builder.Output())


class SubgraphWriter:
    def __init__(self, model: Any, subgraph: Subgraph, free: bool) -> None:
        self.model = model
        self.indices: dict[int, int] = {}
        self.written = table("SubGraph", tensors=[])
        self.written.inputs = [self.index(tensor) for tensor in subgraph.inputs]
        self.written.outputs = [self.index(tensor) for tensor in subgraph.outputs]
        self.written.operators = [self.operator(operator) for operator in subgraph.operators]
        for i in self.written.inputs if free else []:
            self.written.tensors[i].shapeSignature = [-1] * len(self.written.tensors[i].shape)

    def index(self, tensor: Tensor | None) -> int:
        if tensor is None:
            return -1
        if id(tensor) not in self.indices:
            self.indices[id(tensor)] = self.add(tensor)
        return self.indices[id(tensor)]

    def add(self, tensor: Tensor) -> int:
        written = table("Tensor", type=getattr(schema.TensorType, tensor.dtype.upper()), is_variable=tensor.is_variable)
        written.shape = list(np.asarray(tensor.value).shape)
        if tensor.block_scales is not None:
            size = np.asarray(tensor.value).size // tensor.block_scales.size
            blocks = table("BlockwiseQuantization", scales=self.add(fixed(tensor.block_scales)), zero_points=-1, block_size=size)
            kind = schema.QuantizationDetails.BlockwiseQuantization
            written.quantization = table("QuantizationParameters", details_type=kind, details=blocks)
        elif tensor.scales:
            encoding = {"scale": tensor.scales, "zero_point": tensor.zero_points, "quantized_dimension": tensor.axis}
            written.quantization = table("QuantizationParameters", **encoding)
        if tensor.is_constant:
            written.buffer = len(self.model.buffers)
            self.model.buffers.append(table("Buffer", data=np.frombuffer(stored_bytes(tensor), np.uint8)))
        written.name = f"t{len(self.written.tensors)}"
        self.written.tensors.append(written)
        return len(self.written.tensors) - 1

    def operator(self, operator: Operator) -> Any:
        number = getattr(schema.BuiltinOperator, operator.name, schema.BuiltinOperator.CUSTOM)
        code = table("OperatorCode", builtin_code=number, deprecated_builtin_code=min(number, 127), version=operator.version)
        written = table("Operator", opcode_index=len(self.model.operatorCodes))
        self.model.operatorCodes.append(code)
        written.inputs = [self.index(tensor) for tensor in operator.inputs]
        written.outputs = [self.index(tensor) for tensor in operator.outputs]
        written.intermediates = [self.index(tensor) for tensor in operator.intermediates]
        if number == schema.BuiltinOperator.CUSTOM:
            code.customCode, written.customOptions = operator.name, list(operator.custom_options)
        else:
            add_options(written, operator)
        return written


def add_options(written: Any, operator: Operator) -> None:
    stem = next((name for ops, name in OPTIONS.items() if re.fullmatch(ops, operator.name)), operator.name.replace("_", ""))
    for union, attribute in ((schema.BuiltinOptions, "builtinOptions"), (schema.BuiltinOptions2, "builtinOptions2")):
        for name, tag in vars(union).items():
            if name.lower() == stem.lower() + "options":
                setattr(written, attribute + "Type", tag)
                setattr(written, attribute, table(name, **operator.options))


def stored_bytes(tensor: Tensor) -> bytes:
    flat = np.ravel(np.asarray(tensor.value))
    if tensor.dtype == "string":
        offsets = np.cumsum([4 * (len(flat) + 2), *map(len, flat)])
        return np.array([len(flat), *offsets], np.int32).tobytes() + b"".join(flat)
    if bits := {"int4": 4, "int2": 2}.get(tensor.dtype):
        digits = np.unpackbits(flat.view(np.uint8)[:, None], axis=1, count=bits, bitorder="little")
        return np.packbits(digits, bitorder="little").tobytes()
    return flat.tobytes()
