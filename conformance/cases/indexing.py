"""Gathers, scatters, segments and diagonals."""

from collections.abc import Iterator

import numpy as np
import tensorflow as tf

from dtypes import each_dtype, together
from harness import Case, array, const, floats, ints, op, sample


def cases() -> Iterator[Case]:
    yield from gathers()
    yield from scatters()
    yield from segments()
    yield from partitions()
    yield from main_diagonals()
    yield from bands()


def gathers() -> Iterator[Case]:
    yield each_dtype("Gather", lambda dtype: [sample(dtype, 3, 2), [2, 0, 2]])
    yield each_dtype("GatherV2", lambda dtype: [sample(dtype, 2, 3), [2, 0], const(1)])
    x = floats(3, 4, 3)
    for axis in (const(0), const(1), -1):
        yield together(op("GatherV2", x, indices, axis) for indices in (1, ints(0), ints(2, 2, low=0, high=3), array([2, 1], "int64")))
    yield op("GatherV2", x, array([1], "int16"), array(0, "int64"))
    for axis, batch_dims, shape in ((1, 1, (3,)), (2, 1, (3, 2)), (2, 2, (3, 4, 2)), (-1, -1, (3, 4, 5)), (1, 1, (3, 0))):
        yield op("GatherV2", x, ints(*shape, low=0, high=3), const(axis), batch_dims=batch_dims)
    yield op("GatherV2", const(floats(5, 2)), [4], const(0)).then([5]).rejected().then([-1]).rejected()
    yield op("GatherV2", floats(0, 2), [0], const(0)).rejected()
    yield op("GatherV2", x, [0], 3).rejected()
    yield op("GatherV2", x, [[0], [1]], const(1), batch_dims=1).rejected()
    yield op("GatherV2", floats(), 0, 0).rejected()

    yield each_dtype("GatherNd", lambda dtype: [sample(dtype, 2, 3), [[1, 2], [0, 0]]])
    yield together(op("GatherNd", x, ints(*shape, low=0, high=3)) for shape in ((3,), (1,), (2, 2), (2, 1, 3), (2, 0), (0, 2)))
    yield op("GatherNd", x, array([[2, 3]], "int64")).then(x, [[3, 0]]).rejected().then(x, [[0, -1]]).rejected()
    yield op("GatherNd", x, [[2, 3], [3, 0], [0, -1]], bad_indices_policy="IGNORE")
    yield op("GatherNd", floats(2), [[0, 0]]).rejected()


def scatters() -> Iterator[Case]:
    x, twice = floats(3, 4, 2), [[2], [0], [2]]
    for name in ("TensorScatterUpdate", "TensorScatterAdd", "TensorScatterSub", "TensorScatterMax", "TensorScatterMin"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 3, 2), twice, sample(dtype, 3, 2)])
        yield op(name, x, ints(2, 3, 3, low=0, high=2, dtype="int64"), floats(2, 3))
        yield op(name, x, ints(0, 2), floats(0, 2))
        yield op(name, floats(2, 130), [[1]], floats(1, 130))
        yield op(name, x, [[0, 4]], floats(1, 2)).rejected().then(x, [[-1, 0]], floats(1, 2)).rejected()
        yield op(name, x, [[0, 4], [1, 1], [-1, 0]], floats(3, 2), bad_indices_policy="IGNORE")
        yield op(name, x, [[0, 1]], floats(2, 2)).rejected()
    yield each_dtype("ScatterNd", lambda dtype: [twice, sample(dtype, 3, 2), const([4, 2])])
    yield op("ScatterNd", array([[[0, 1]], [[2, 2]]], "int64"), floats(2, 1), array([3, 3], "int64"))
    yield op("ScatterNd", ints(0, 1), floats(0, 2), [0, 2])
    yield op("ScatterNd", [[3]], [1.0], [3]).rejected()
    yield op("ScatterNd", [[3], [1]], [1.0, 2.0], [3], bad_indices_policy="IGNORE")


def compiled(case: Case) -> Case:
    """Have XLA answer for an op that has no other kernel on a CPU."""
    return case.answered_by(tf.function(case.function, jit_compile=True, autograph=False))


def segments() -> Iterator[Case]:
    with_gaps, infinite = [1, 1, 3, 4, 4], array([-np.inf, np.inf], "float32")
    for name in ("SegmentSum", "SegmentMean", "SegmentProd", "SegmentMax", "SegmentMin"):
        yield each_dtype(name, lambda dtype: [sample(dtype, 5, 2), with_gaps])
        yield together([op(name, floats(3), array([0, 0, 0], "int64")), op(name, floats(0, 2), ints(0)), op(name, infinite, [0, 2])])
        yield op(name, floats(2), [0, 5]).then(floats(2), [1, 0]).rejected().then(floats(2), [-1, 0]).rejected()
        yield op(name, floats(2), [0]).rejected()
    for name in ("Sum", "Prod", "Max", "Min"):
        counted, unsorted = f"Segment{name}V2", f"UnsortedSegment{name}"
        for x, ids in ((floats(5, 2), with_gaps), (ints(5, dtype="int64"), with_gaps), (floats(0, 2), ints(0))):
            yield compiled(op(counted, x, ids, const(6)))
        yield each_dtype(unsorted, lambda dtype: [sample(dtype, 5, 2), [3, 0, -1, 3, 1], const(5)])
        yield together(op(unsorted, floats(2, 3, 2), ints(*shape, low=0, high=3, dtype="int64"), 3) for shape in ((), (2, 3), (2, 3, 2)))
        yield together([op(unsorted, floats(0, 2), ints(0), 2), op(unsorted, infinite, [0, 2], 3)])
        yield op(unsorted, floats(2), [0, 2], 2).rejected().then(floats(2), [0, 0], -1).rejected()
        yield op(unsorted, floats(2, 2), [0], 2).rejected()


def partitions() -> Iterator[Case]:
    yield each_dtype("DynamicPartition", lambda dtype: [sample(dtype, 4, 2), [2, 0, 2, 0]], num_partitions=3)
    yield together(
        op("DynamicPartition", floats(2, 3, 2), ints(*shape, low=0, high=2), num_partitions=2) for shape in ((), (2, 3), (2, 3, 2))
    )
    yield op("DynamicPartition", floats(0, 2), ints(0), num_partitions=2)
    yield op("DynamicPartition", floats(2), [0, 2], num_partitions=2).rejected().then(floats(2), [-1, 0]).rejected()
    yield op("DynamicPartition", floats(3, 2), ints(2, 3, low=0, high=1), num_partitions=2).rejected()
    for name in ("DynamicStitch", "ParallelDynamicStitch"):
        yield each_dtype(name, lambda dtype: [[[2, 0], 1], [sample(dtype, 2, 2), sample(dtype, 2)]])
        yield op(name, [[[3, 1], [0, 4]], ints(0), const([2])], [floats(2, 2), floats(0), floats(1)])
        yield op(name, [ints(0)], [floats(0, 3)])
        yield op(name, [[0, -1]], [floats(2)]).rejected()
        yield op(name, [[0], [1]], [floats(1, 2), floats(1, 3)]).rejected()
    yield op("DynamicStitch", [[0, 1, 1], [0]], [floats(3), floats(1)])


def main_diagonals() -> Iterator[Case]:
    yield each_dtype("Diag", lambda dtype: [sample(dtype, 3)])
    yield together(op("Diag", floats(*shape)) for shape in ((2, 3), (0,)))
    yield each_dtype("DiagPart", lambda dtype: [sample(dtype, 3, 3)])
    yield op("DiagPart", floats(2, 3, 2, 3)).then(floats(2, 3, 3, 2)).rejected()
    yield op("DiagPart", floats(2, 2, 2)).rejected()
    yield each_dtype("MatrixDiag", lambda dtype: [sample(dtype, 2, 3)])
    yield together(op("MatrixDiag", floats(*shape)) for shape in ((2,), (2, 0)))
    yield op("MatrixDiag", floats()).rejected()
    yield each_dtype("MatrixDiagPart", lambda dtype: [sample(dtype, 2, 2, 3)])
    yield together(op("MatrixDiagPart", floats(*shape)) for shape in ((3, 2), (0, 2), (0, 2, 2)))
    yield op("MatrixDiagPart", floats(2)).rejected()
    yield each_dtype("MatrixSetDiag", lambda dtype: [sample(dtype, 2, 3, 2), sample(dtype, 2, 2)])
    yield op("MatrixSetDiag", floats(2, 3), floats(3)).rejected()


def packed(band: int | list[int], rows: int, columns: int) -> np.ndarray:
    """Diagonals for two matrices."""
    low, high = np.min(band), np.max(band)
    return floats(2, *([high - low + 1] if low < high else []), min(rows + min(high, 0), columns - max(low, 0)))


def bands() -> Iterator[Case]:
    yield each_dtype("MatrixBandPart", lambda dtype: [sample(dtype, 3, 3), const(0), const(1)])
    yield together(op("MatrixBandPart", floats(2, 3, 4), lower, upper) for lower, upper in ((-1, 0), (1, -1), (3, 4), (-1, -1)))
    yield op("MatrixBandPart", np.full((2, 2), np.nan, "float32"), array(0, "int64"), array(0, "int64"))
    yield op("MatrixBandPart", floats(2, 3), 3, 0).rejected()
    yield op("MatrixBandPart", floats(2), 0, 0).rejected()

    offsets: tuple[int | list[int], ...] = (1, [-2], [0, 0], [-2, 1], [1, 3], [-2, -1])
    alignments = [{"align": align} for align in ("LEFT_RIGHT", "RIGHT_LEFT", "LEFT_LEFT", "RIGHT_RIGHT")]
    for version, attributes in (("V2", {}), *(("V3", alignment) for alignment in alignments)):
        yield together(op(f"MatrixDiagPart{version}", floats(2, 3, 4), const(k), 9.0, **attributes) for k in offsets)
        yield together(op(f"MatrixSetDiag{version}", floats(2, 3, 4), packed(k, 3, 4), const(k), **attributes) for k in offsets)
        yield together(op(f"MatrixDiag{version}", packed(k, 3, 4), const(k), const(3), const(4), 9.0, **attributes) for k in offsets)
    for version in ("V2", "V3"):
        part, set_diag, diag = f"MatrixDiagPart{version}", f"MatrixSetDiag{version}", f"MatrixDiag{version}"
        yield each_dtype(part, lambda dtype: [sample(dtype, 3, 3), [-1, 1], sample(dtype)])
        yield each_dtype(set_diag, lambda dtype: [sample(dtype, 3, 3), sample(dtype, 2, 3), [0, 1]])
        yield each_dtype(diag, lambda dtype: [sample(dtype, 2), const(1), const(-1), const(-1), sample(dtype)])
        yield together(op(diag, floats(2, 3), k, *sides, 0.0) for k in (-1, [1, 2]) for sides in ((-1, -1), (4, -1), (-1, 4)))
        yield op(part, floats(3, 4), [0, 4], 0.0).rejected().then(floats(3, 4), [1, 0], 0.0).rejected()
        yield op(set_diag, floats(3, 4), floats(3), 2).rejected()
        yield op(diag, floats(3), 0, 2, 3, 0.0).rejected().then(floats(3), 0, 4, 4, 0.0).rejected()
