#!/usr/bin/env python3
"""Write the .tflite files that the reader's own tests open: those with metadata, and those that it must refuse."""

import io
import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import Any

import oracle  # noqa: F401

# isort: split
import flatbuffers
import numpy as np
from ai_edge_litert import schema_py_generated as schema
from flatbuffers import flexbuffers

from lite.tensors import Tensor, fixed, given, result
from lite.writer import Operator, Subgraph, pack, table, write

OUT = Path(__file__).parent.parent / "internal/format/tflite/testdata"
X = given([1.0, -2.0, 3.0])
WEIGHTS = np.arange(19, dtype="<f4")


def chain(*names: str, **fields: Any) -> Subgraph:
    """Apply ops of one input in turn."""
    tensors = [X, *(result("float32") for _ in names)]
    return Subgraph([X], [Operator(name, [tensors[i]], [tensors[i + 1]], **fields) for i, name in enumerate(names)], [tensors[-1]])


def edited(subgraph: Subgraph, edit: Callable[[Any], object]) -> bytes:
    model = schema.ModelT.InitFromPackedBuf(write([subgraph]))
    edit(model)
    return pack(model)


def plus(constant: Tensor) -> Subgraph:
    y = result("float32")
    return Subgraph([X], [Operator("ADD", [X, constant], [y])], [y])


def card() -> bytes:
    """Write metadata with a name, a license, and a normalization of the first input."""
    builder = flatbuffers.Builder()

    def finished(fields: dict[int, int], tag: int = 0) -> int:
        builder.StartObject(7)
        builder.PrependUint8Slot(0, tag, 0)
        for slot, offset in fields.items():
            builder.PrependUOffsetTRelativeSlot(slot, offset, 0)
        return int(builder.EndObject())

    def listed(offset: int) -> int:
        builder.StartVector(4, 1, 4)
        builder.PrependUOffsetTRelative(offset)
        return int(builder.EndVector())

    normalization = finished({i: builder.CreateNumpyVector(np.array([value], np.float32)) for i, value in enumerate((127.5, 64))})
    subgraph = finished({2: listed(finished({4: listed(finished({1: normalization}, tag=1))}))})
    builder.Finish(finished({0: builder.CreateString("Seabirds"), 3: listed(subgraph), 5: builder.CreateString("CC0")}), b"M001")
    return bytes(builder.Output())


def described() -> bytes:
    def describe(model: Any) -> None:
        model.description, model.metadata = "A sample.", []
        for name, data in {"min_runtime_version": b"1.5.0\0\0\0", "TFLITE_METADATA": card(), "CONVERSION_METADATA": b"\1\2\3"}.items():
            model.metadata.append(table("Metadata", name=name, buffer=len(model.buffers)))
            model.buffers.append(table("Buffer", data=list(data)))

    file = io.BytesIO(edited(chain("ABS", "NEG", "SQUARE"), describe))
    with zipfile.ZipFile(file, "a") as archive:
        archive.writestr(zipfile.ZipInfo("labels.txt"), "tern\npuffin\n")
    return file.getvalue()


def external(file: str, packing: str = "unpacked") -> bytes:
    """Add the last three numbers of WEIGHTS, which lie in a file of that name."""

    def move_out(model: Any) -> None:
        vars(model.subgraphs[0].tensors[2]).update(buffer=0, externalBuffer=7)
        model.externalBufferGroups = [table("ExternalBufferGroup", name=name) for name in ("", file)]
        model.externalBuffers = [table("ExternalBuffer", id=7, group=1, offset=64, length=12, packing=packing)]

    return edited(plus(fixed([0.0, 0.0, 0.0])), move_out)


def samples() -> dict[str, bytes]:
    composite = {"name": "again", "decomposition_subgraph_index": 1}
    ones = fixed([1.0, 1.0, 1.0])
    return {
        "described": described(),
        "custom": write([chain("Gain", custom_options=bytes(flexbuffers.Dumps({"by": 2.5, "axes": [1, 300], "mode": "up", "on": True})))]),
        "unsupported": write([chain("STABLEHLO_CBRT", "ABS", "Mystery", "FlexPyFunc", "STABLEHLO_CBRT", custom_options=flex("PyFunc"))]),
        "accelerated": write([chain("edgetpu-custom-op")]),
        "newer_version": write([chain("TANH", version=9)]),
        "newer_op": edited(chain("TANH"), lambda model: setattr(model.operatorCodes[0], "builtinCode", 999)),
        "newer_type": edited(chain("TANH"), lambda model: setattr(model.subgraphs[0].tensors[0], "type", 99)),
        "newer_format": edited(chain("TANH"), lambda model: setattr(model, "version", 4)),
        "external": external("external.bin"),
        "external_outside": external("../external.bin"),
        "external_packed": external("external.bin", packing="tiled"),
        "external_unlisted": edited(plus(ones), lambda model: setattr(model.subgraphs[0].tensors[2], "externalBuffer", 1)),
        "short_buffer": edited(plus(ones), lambda model: setattr(model.buffers[1], "data", [0] * 8)),
        "bad_index": edited(chain("TANH"), lambda model: setattr(model.subgraphs[0], "outputs", [7])),
        "out_of_order": edited(chain("ABS", "NEG"), lambda model: model.subgraphs[0].operators.reverse()),
        "recursive": write([chain("STABLEHLO_COMPOSITE", options=composite)] * 2),
        "huge_state": edited(plus(ones.variable()), lambda model: vars(model.subgraphs[0].tensors[2]).update(shape=[2**15] * 2, buffer=0)),
    }


def flex(op: str) -> bytes:
    return bytes(flexbuffers.Dumps([op, ""]))


if __name__ == "__main__":
    OUT.mkdir(exist_ok=True)
    (OUT / "external.bin").write_bytes(WEIGHTS.tobytes())
    for sample_name, content in samples().items():
        (OUT / f"{sample_name}.tflite").write_bytes(content)
