"""Little-endian serialization of the numbers, strings and arrays in Tesseract's files."""

import struct
from typing import Any

import numpy as np
from numpy.typing import NDArray


class BinaryReader:
    """Sequential reader of `data`. Reading past the end raises `struct.error` or `ValueError`."""

    def __init__(self, data: bytes) -> None:
        self._data, self._offset = data, 0

    def read_numbers(self, layout: str) -> tuple[Any, ...]:
        """Read the values of the `struct` format string `layout`."""
        values = struct.unpack_from(f"<{layout}", self._data, self._offset)
        self._offset += struct.calcsize(f"<{layout}")
        return values

    def read_array(self, dtype: str, count: int | None = None) -> NDArray[Any]:
        """Read `count` values of `dtype`; if `count` is None, a uint32 prefix gives it."""
        if count is None:
            (count,) = self.read_numbers("I")
        values = np.frombuffer(self._data, f"<{dtype}", count, self._offset)
        self._offset += values.nbytes
        return values

    def read_string(self) -> str:
        """Read a length-prefixed UTF-8 string."""
        return self.read_array("u1").tobytes().decode()


def encode_numbers(layout: str, *values: float) -> bytes:
    """Serialize `values` with the `struct` format string `layout`."""
    return struct.pack(f"<{layout}", *values)


def encode_array(dtype: str, values: NDArray[Any]) -> bytes:
    """Serialize the one-dimensional `values` as `dtype`, with a length prefix."""
    return encode_numbers("I", len(values)) + values.astype(f"<{dtype}").tobytes()


def encode_string(text: str) -> bytes:
    """Serialize `text` as length-prefixed UTF-8."""
    return encode_array("u1", np.frombuffer(text.encode(), np.uint8))
