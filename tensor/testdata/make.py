"""Write the files with which the tests check that Skerry reads what NumPy writes. Run it in this folder."""

import ml_dtypes
import numpy as np

grid = np.arange(6).reshape(2, 3)
plain = ["bool", "int8", "int16", "int32", "int64", "uint8", "uint16", "uint32", "uint64", "float16", "float32", "float64", "complex64"]
arrays = {dtype: grid.astype(dtype) for dtype in plain} | {
    "bfloat16": grid.astype(ml_dtypes.bfloat16),
    "big-endian": grid.astype(">f4"),
    "big-endian complex": np.array([1 + 2j], ">c16"),
    "big-endian unicode": np.array(["två"], ">U3"),
    "fortran": np.asfortranarray(np.arange(12, dtype="int16").reshape(2, 3, 2)),
    "fortran strings": np.asfortranarray(np.array([["a", "bb"], ["ccc", ""]], "S")),
    "bytes": np.array([b"a\0b", b"", b"\xff"]),
    "unicode": np.array(["島", "skär", "😀"]),
    "scalar": np.array(2.5, "float32"),
    "scalar string": np.array("isle"),
    "empty": np.zeros((0, 3), "float32"),
    "empty strings": np.zeros(0, "S"),
    "/dense/BiasAdd:0;x": np.array([7], "int32"),
}
np.savez("plain.npz", **arrays)
np.savez_compressed("compressed.npz", **arrays)
np.save("float32.npy", arrays["float32"])
np.save("bytes.npy", arrays["bytes"])
np.save("scalar.npy", arrays["scalar"])
np.save("objects.npy", np.array(["a", 1], object))
np.save("fields.npy", np.zeros(2, [("x", "f4")]))
np.save("dates.npy", np.array(["2020-01-01"], "datetime64[D]"))
with open("version3.npy", "wb") as file:
    np.lib.format.write_array(file, arrays["float32"], version=(3, 0))
