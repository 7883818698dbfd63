"""The custom op that ends the models of TensorFlow's Object Detection API."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from flatbuffers import flexbuffers

from harness import floats, rng
from lite.case import LiteCase, network
from lite.tensors import Tensor, fixed, given, values
from lite.writer import Operator, Subgraph

BOXES = 30
DEFAULTS = {
    "max_detections": 5,
    "max_classes_per_detection": 1,
    "num_classes": 3,
    "nms_score_threshold": 0.2,
    "nms_iou_threshold": 0.3,
    "y_scale": 10.0,
    "x_scale": 8.0,
    "h_scale": 5.0,
    "w_scale": 4.0,
}


def scores(columns: int = 4) -> Tensor:
    """No two are equal."""
    return given(rng.permutation(BOXES * columns).reshape(1, BOXES, columns) / (BOXES * columns), "float32")


def post_process(merits: Tensor, offsets: Tensor | None = None, anchors: Tensor | None = None, kept: int = 0, **options: Any) -> LiteCase:
    """The case has the outputs from number `kept` on."""
    inputs = [offsets or values("float32", 1, BOXES, 4), merits, anchors or fixed(floats(BOXES, 4, low=0.2, high=0.7))]
    packed = bytes(flexbuffers.Dumps(DEFAULTS | options))
    operator = Operator("TFLite_Detection_PostProcess", [*inputs], [Tensor("float32") for _ in range(4)], custom_options=packed)
    return network(operator.name, Subgraph(inputs[:2], [operator], operator.outputs[kept:]), summary=f"{merits.dtype}, {options}")


def cases() -> Iterator[LiteCase]:
    for regular in (False, True):
        mode = {"use_regular_nms": regular}
        yield post_process(scores(), **mode)
        yield post_process(scores(3), values("float32", 1, BOXES, 8), **mode)
        yield post_process(given(np.round(scores().value, 1)), nms_score_threshold=1.0, max_detections=1, **mode)
        bytes_ = values("uint8", 1, BOXES, 4, low=0, high=1), values("uint8", 1, BOXES, 4), values("uint8", BOXES, 4, low=0, high=1)
        yield post_process(bytes_[0], bytes_[1], bytes_[2].constant(), **mode)
        yield post_process(scores(5), **mode).rejected()
    yield post_process(scores(), max_classes_per_detection=2)
    yield post_process(scores(), use_regular_nms=True, detections_per_class=2, max_detections=9)
    yield post_process(scores(), use_regular_nms=True, nms_score_threshold=0.96)
    yield post_process(scores(), nms_score_threshold=0.96, kept=3)  # Without regular NMS, LiteRT leaves the spare places unset.
