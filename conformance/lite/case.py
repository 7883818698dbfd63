"""A .tflite case, and how LiteRT answers it.

yield builtin("ADD", [values("int8", 2, 3), values("int8", 3)], result("int8", -4, 4))
yield builtin("RNN", ...).repeated(3)
yield converted(function, floats(1, 8), form="int8")
"""

import json
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np
import tensorflow as tf
from ai_edge_litert import schema_py_generated as schema

from archive import Files, encode_run
from lite.tensors import Tensor
from lite.writer import Operator, Subgraph, write
from record import CaseError

warnings.filterwarnings("ignore", r"\s*Warning: tf.lite.Interpreter is deprecated")

VERSION_SLOT = 8  # Within the vtable of an OperatorCode.
REJECTIONS = (RuntimeError, ValueError)
BUILTIN_NAMES = {number: name for name, number in vars(schema.BuiltinOperator).items() if name.isupper()}
TYPE_NAMES = {number: name.lower() for name, number in vars(schema.TensorType).items() if name.isupper()}


@dataclass
class LiteCase:
    """Files that must all give the answers of the first, and the feeds of the runs that one loaded copy gets."""

    name: str
    summary: str
    models: dict[str, bytes]
    runs: list[list[np.ndarray]]
    signatures: dict[int, str] = field(default_factory=dict)  # By run, where that is not the default.
    oracle: Callable[..., Any] | None = None
    is_rejected: bool = False
    needs_newer: bool = False
    needs_default_kernels: bool = False
    expectation: dict[str, object] = field(default_factory=dict)

    def then(self, *feeds: np.ndarray, signature: str = "") -> Self:
        self.signatures[len(self.runs)] = signature
        self.runs.append(list(feeds))
        return self

    def repeated(self, count: int) -> Self:
        """Make that many runs, on the same values in other places."""
        self.runs += [[np.roll(feed, 7 * i) for feed in self.runs[0]] for i in range(1, count)]
        return self

    def rejected(self) -> Self:
        """LiteRT fails, and so must Skerry."""
        self.is_rejected = True
        return self

    def newer(self) -> Self:
        """TensorFlow 2.19.1 lacks this, so a later LiteRT answers."""
        self.needs_newer = True
        return self

    def by_default_kernels(self, reason: str = "") -> Self:
        """LiteRT's reference kernel lacks this, or else is at fault for a reason that the page of builtins gives."""
        self.needs_default_kernels = True
        self.expectation["reason"] = reason
        return self

    def answered_by(self, function: Callable[..., Any]) -> Self:
        """PyPI's LiteRT has no Flex ops, so TensorFlow runs the function that was converted."""
        self.oracle = function
        return self

    def differs(self, by: float, reason: str) -> Self:
        self.expectation |= {"differs_by": by, "reason": reason}
        return self

    def unsupported(self, reason: str) -> Self:
        self.expectation |= {"unsupported": True, "reason": reason}
        return self

    def random(self) -> Self:
        self.expectation["random"] = True
        return self

    def record(self, list_builtins: bool = True) -> Files:
        model = next(iter(self.models.values()))
        facts = {"summary": self.summary, "builtins": builtins_used(model) if list_builtins else {}, **self.expectation}
        return {"case.json": json.dumps({**facts, "models": list(self.models), "runs": self.answers(model)}).encode(), **self.models}

    def answers(self, model: bytes) -> list[dict[str, object]]:
        try:
            interpreter = load(model, self.needs_newer, self.needs_default_kernels)
            if self.oracle:
                return [answer_as(interpreter, feeds, self.oracle) for feeds in self.runs]
            runs = [answer(interpreter, feeds, self.signatures.get(i, "")) for i, feeds in enumerate(self.runs)]
        except REJECTIONS as error:
            if not self.is_rejected:
                raise CaseError(f"LiteRT rejects it: {error}") from error
            graph = schema.ModelT.InitFromPackedBuf(model).subgraphs[0]
            return [encode_run({graph.tensors[i].name.decode(): feed for i, feed in zip(graph.inputs, self.runs[0], strict=True)}, None)]
        if self.is_rejected:
            raise CaseError("LiteRT does not reject it")
        return runs


def load(model: bytes, newer: bool = False, default_kernels: bool = False) -> Any:
    """Use the reference kernels, or the default ones for a model with an op that those lack."""
    interpreter, kinds = tf.lite.Interpreter, tf.lite.experimental.OpResolverType
    if newer:
        from ai_edge_litert.interpreter import Interpreter, OpResolverType

        interpreter, kinds = Interpreter, OpResolverType
    try:
        if not default_kernels:
            return interpreter(model_content=model, experimental_op_resolver_type=kinds.BUILTIN_REF)
    except ValueError as error:
        if not (missing := re.search(r"Didn't find op for builtin opcode '(\w+)' version '(\d+)'", str(error))):
            raise
        if missing[2] != "1":  # The reference kernel runs later versions than it is registered for.
            return load(with_first_version(model, missing[1]), newer)
    return interpreter(model_content=model, experimental_op_resolver_type=kinds.BUILTIN_WITHOUT_DEFAULT_DELEGATES)


def with_first_version(model: bytes, name: str) -> bytes:
    changed = bytearray(model)
    root = schema.Model.GetRootAs(changed)
    for code in map(root.OperatorCodes, range(root.OperatorCodesLength())):
        if BUILTIN_NAMES[max(code.BuiltinCode(), code.DeprecatedBuiltinCode())] == name and code.Version() != 1:
            changed[code._tab.Pos + code._tab.Offset(VERSION_SLOT)] = 1
    return bytes(changed)


def answer(interpreter: Any, feeds: list[np.ndarray], signature: str = "") -> dict[str, object]:
    if signature:  # Its inputs go by their keys, and its outputs by their tensors' names.
        runner = interpreter.get_signature_runner(signature)
        inputs = dict(zip(sorted(runner.get_input_details()), feeds, strict=True))
        outputs = {runner.get_output_details()[key]["name"]: value for key, value in runner(**inputs).items()}
        return encode_run(inputs, outputs) | {"signature": signature}
    return encode_run(*invoke(interpreter, feeds))


def answer_as(interpreter: Any, feeds: list[np.ndarray], function: Callable[..., Any]) -> dict[str, object]:
    results = [result.numpy() for result in tf.nest.flatten(function(*map(tf.constant, feeds)))]
    inputs, outputs = ([port["name"] for port in ports] for ports in (interpreter.get_input_details(), interpreter.get_output_details()))
    return encode_run(dict(zip(inputs, feeds, strict=True)), dict(zip(outputs, results, strict=True)))


def invoke(interpreter: Any, feeds: list[np.ndarray]) -> tuple[dict[str, np.ndarray], dict[str, np.ndarray]]:
    """Return the inputs and the outputs of a run of the first subgraph, by name."""
    ports = list(zip(interpreter.get_input_details(), feeds, strict=True))
    for port, feed in ports:
        if tuple(port["shape"]) != feed.shape:
            interpreter.resize_tensor_input(port["index"], feed.shape)
    interpreter.allocate_tensors()  # It resets the state only after a resize.
    for port, feed in ports:
        interpreter.set_tensor(port["index"], feed)
    interpreter.invoke()
    outputs = {port["name"]: output(interpreter, port) for port in interpreter.get_output_details()}
    return {port["name"]: feed for port, feed in ports}, outputs


def output(interpreter: Any, port: dict[str, Any]) -> np.ndarray:
    if 0 in port["shape"]:  # LiteRT does not hand over an empty tensor.
        return np.zeros(port["shape"], object if port["dtype"] is np.bytes_ else port["dtype"])
    return interpreter.get_tensor(port["index"])


def builtins_used(packed: bytes) -> dict[str, list[str]]:
    """Return a model's ops, each with the forms that it takes."""
    model = schema.ModelT.InitFromPackedBuf(packed)
    used: dict[str, set[str]] = {}
    for graph in model.subgraphs:
        for operator in graph.operators or []:
            code = model.operatorCodes[operator.opcodeIndex]
            name = code.customCode.decode() if code.customCode else BUILTIN_NAMES[max(code.builtinCode, code.deprecatedBuiltinCode)]
            tensors = [graph.tensors[i] for ports in (operator.inputs, operator.outputs) if ports is not None for i in ports if i >= 0]
            used.setdefault(name, set()).update(forms_of(name, tensors))
    return {name: sorted(forms) for name, forms in sorted(used.items())}


def forms_of(name: str, tensors: list[Any]) -> list[str]:
    dtypes = [TYPE_NAMES[tensor.type] for tensor in tensors]
    quantized = [dtype for dtype, tensor in zip(dtypes, tensors, strict=True) if is_quantized(tensor) and dtype not in ("int32", "int64")]
    if not quantized:
        data = [dtype for dtype in dtypes if dtype not in ("int32", "resource", "variant")]
        return (data or [dtype for dtype in dtypes if dtype == "int32"])[:1]
    narrow = [f"{dtype} weights" for dtype in quantized if dtype in ("int4", "int2")]
    return ["dynamic-range" if "float32" in dtypes and "QUANTIZE" not in name else f"q{quantized[0]}", *narrow]


def is_quantized(tensor: Any) -> bool:
    return bool(tensor.quantization) and (tensor.quantization.scale is not None or tensor.quantization.details is not None)


def network(name: str, *subgraphs: Subgraph, summary: str = "") -> LiteCase:
    """A case of subgraphs. It comes with its inputs' sizes stated, and with all of them free."""
    models = {"static.tflite": write(list(subgraphs)), "free.tflite": write(list(subgraphs), free=True)}
    return LiteCase(name, summary or name, models, [[np.asarray(tensor.value) for tensor in subgraphs[0].inputs]])


def single(operator: Operator) -> LiteCase:
    present = [tensor for tensor in operator.inputs if tensor is not None]
    fed = list({id(tensor): tensor for tensor in present if not tensor.is_constant and not tensor.is_variable}.values())
    summary = [f"{tensor.dtype}{list(np.asarray(tensor.value).shape)}" for tensor in present[:4]] + [
        f"{k}={v}" for k, v in operator.options.items()
    ]
    return network(operator.name, Subgraph(fed, [operator], operator.outputs), summary=", ".join(summary))


def builtin(name: str, inputs: list[Any], *outputs: Tensor, version: int = 1, **options: Any) -> LiteCase:
    """A case of one op. With no output, it has one that is encoded as the first input is."""
    made = [Tensor(output.dtype, None, output.scales, output.zero_points, output.axis) for output in outputs or inputs[:1]]
    return single(Operator(name, inputs, made, options, version=version))
