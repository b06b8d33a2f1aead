"""Tesseract's serialized network: a tree of layers with weight matrices."""

from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.training.packs.binary import (
    BinaryReader,
    encode_array,
    encode_numbers,
    encode_string,
)

_CONTAINER_KINDS = ("Series", "RTLReversed", "XYTranspose")
# For every other layer kind, the number of int32 sizes and of matrices that follow its name.
_FIELD_COUNTS = {
    "Input": (5, 0),  # batch, height, width, depth, loss type
    "Convolve": (2, 0),  # half width and half height of the kernel
    "Maxpool": (2, 0),
    "Reconfig": (2, 0),
    "Tanh": (0, 1),
    "Relu": (0, 1),
    "Softmax": (0, 1),
    "LSTM": (1, 4),  # input count plus output count; one matrix for each gate
    "SummLSTM": (1, 4),
}
_LEARNING_RATES_FLAG = 64  # of a container: learning rates follow its layers
_INTEGER_FLAG, _DOUBLE_FLAG = 1, 128  # of a matrix: int8 weights; float64 values
_INT8_MAX = 127


@dataclass
class Layer:
    """One layer. A matrix has a row for each output, and the bias as its last column."""

    kind: str
    name: str
    flags: int
    input_count: int
    output_count: int
    sizes: tuple[int, ...] = ()
    matrices: list[Floats] = field(default_factory=list)
    layers: list[Layer] = field(default_factory=list)

    def walk(self) -> Iterator[Layer]:
        """Yield this layer and its descendants in execution order."""
        yield self
        for layer in self.layers:
            yield from layer.walk()


def read_layer(reader: BinaryReader) -> Layer:
    """Read one layer from `reader`. An unsupported kind raises `NotImplementedError`."""
    reader.read_numbers("b")
    kind = reader.read_string()
    _training, _needs_backprop, flags, input_count, output_count, _ = reader.read_numbers("2b4i")
    layer = Layer(kind, reader.read_string(), flags, input_count, output_count)
    if kind in _CONTAINER_KINDS:
        layer.layers = [read_layer(reader) for _ in range(*reader.read_numbers("I"))]
        if flags & _LEARNING_RATES_FLAG:
            reader.read_array("f4")
    elif kind in _FIELD_COUNTS:
        size_count, matrix_count = _FIELD_COUNTS[kind]
        layer.sizes = reader.read_numbers(f"{size_count}i")
        layer.matrices = [_read_matrix(reader) for _ in range(matrix_count)]
    else:
        raise NotImplementedError(f"its network has a layer of the unsupported type {kind}")
    return layer


def encode_layer(layer: Layer, quantize: bool) -> bytes:
    """Serialize `layer`, with int8 weights if `quantize` is true."""
    weight_count = sum(matrix.size for inner in layer.walk() for matrix in inner.matrices)
    flags = layer.flags & ~_LEARNING_RATES_FLAG
    counts = (layer.input_count, layer.output_count, weight_count)
    return b"".join(
        [
            encode_numbers("b", 0),
            encode_string(layer.kind),
            encode_numbers("2b4i", False, True, flags, *counts),
            encode_string(layer.name),
            encode_numbers("I", len(layer.layers)) if layer.kind in _CONTAINER_KINDS else b"",
            *(encode_layer(inner, quantize) for inner in layer.layers),
            encode_numbers(f"{len(layer.sizes)}i", *layer.sizes),
            *(_encode_matrix(matrix, quantize) for matrix in layer.matrices),
        ]
    )


def _read_matrix(reader: BinaryReader) -> Floats:
    mode, row_count, column_count = reader.read_numbers("B2I")
    if not mode & _DOUBLE_FLAG:
        raise NotImplementedError("its weights are in the format of Tesseract 4 prereleases")
    is_integer = mode & _INTEGER_FLAG
    # One unused element precedes the weights.
    weights = reader.read_array("i1" if is_integer else "f8", 1 + row_count * column_count)[1:]
    scales = reader.read_array("f8")[:row_count, None] if is_integer else 1.0
    return np.asarray(weights.reshape(row_count, column_count) * scales, np.float64)


def _encode_matrix(matrix: Floats, quantize: bool) -> bytes:
    header = encode_numbers("B2I", _DOUBLE_FLAG | quantize * _INTEGER_FLAG, *matrix.shape)
    if not quantize:
        return header + np.append(0, matrix).astype("<f8").tobytes()
    scales = np.abs(matrix).max(axis=1).astype(np.float64) / _INT8_MAX
    weights = np.rint(matrix / np.where(scales, scales, 1)[:, None])
    return header + np.append(0, weights).astype(np.int8).tobytes() + encode_array("f8", scales)
