"""The network architecture of a pack that is trained from random weights.

Tesseract's run time is proportional to a network's positions and activations, and depends little
on its multiplications. The stock backbone runs a convolution at every pixel and an LSTM down every
column; four strided convolutions replace both at a fraction of the cost.
"""

import math
from collections.abc import Iterable, Iterator

import numpy as np
import torch

from ocr_plugins.imaging.arrays import Floats
from ocr_plugins.training.packs.layers import Layer
from ocr_plugins.training.packs.network import Convolution
from ocr_plugins.training.packs.traineddata import Pack
from ocr_plugins.training.packs.unicharset import Unicharset

_FIRST_LAYER_ROWS, _FIRST_LAYER_CHANNELS = 12, 64
# With their output channels. Tesseract pads with noise, so they have no vertical radius.
_LATER_CONVOLUTIONS = (
    (Convolution(stride=(1, 2), radius=(1, 0)), 96),
    (Convolution(stride=(1, 2)), 128),
    (Convolution(stride=(1, 3), radius=(1, 0), activation="Tanh"), 192),
)
_LSTMS = (("f", 128), ("r", 128), ("f", 192))  # direction (forward or reversed), units
_LSTM_INPUT_GAIN = 2.0  # the gates attenuate the signal; this keeps its scale across layers
_FORGET_GATE = 2  # index among Tesseract's gate matrices
_RELU_BIAS = 0.3  # starts each unit between its saturation points 0 and 1
_ADAM_FLAG = 128  # the layer flags of every published pack


def create_pack(characters: Iterable[str], height: int, stride: int) -> Pack:
    """Create a pack with random weights that outputs `characters`.

    `height` is the input height in pixels, a multiple of 12. `stride` is the number of input
    columns for each time step.
    """
    unicharset = Unicharset.create(characters)
    first = Convolution(stride=(stride, height // _FIRST_LAYER_ROWS), radius=(1, 1))
    convolutions = ((first, _FIRST_LAYER_CHANNELS), *_LATER_CONVOLUTIONS)
    layers = [_create_layer("Input", height, 1, sizes=(1, height, 0, 1, 0))]
    spec = [f"1,{height},0,1"]
    for convolution, channels in convolutions:
        layers += _create_convolution(convolution, layers[-1].output_count, channels)
        (x, y), (width, rows) = convolution.stride, (2 * r + 1 for r in convolution.radius)
        spec.append(f"S{y},{x} C{convolution.activation[0].lower()}{rows},{width},{channels}")
    for direction, units in _LSTMS:
        lstm = _create_lstm(layers[-1].output_count, units)
        layers.append(lstm if direction == "f" else _create_container("RTLReversed", [lstm]))
        spec.append(f"L{direction}x{units}")
    layers.append(_create_dense("Softmax", layers[-1].output_count, unicharset.output_count))
    spec.append(f"O1c{unicharset.output_count}")
    return Pack.create(_create_container("Series", layers), f"[{' '.join(spec)}]", unicharset)


def _create_convolution(convolution: Convolution, depth: int, channels: int) -> Iterator[Layer]:
    block_depth = depth * math.prod(convolution.stride)
    patch_depth = block_depth * math.prod(2 * radius + 1 for radius in convolution.radius)
    yield _create_layer("Reconfig", depth, block_depth, convolution.stride)
    patches = _create_layer("Convolve", block_depth, patch_depth, convolution.radius)
    dense = _create_dense(convolution.activation, patch_depth, channels)
    yield _create_container("Series", [patches, dense])


def _create_dense(kind: str, input_count: int, output_count: int) -> Layer:
    layer = _create_layer(kind, input_count, output_count)
    matrix = _sample_weights(output_count, input_count)
    matrix -= matrix.mean(axis=1, keepdims=True)  # no response to the uniform background
    bias = np.full((output_count, 1), _RELU_BIAS if kind == "Relu" else 0)
    layer.matrices = [np.hstack([matrix, bias])]
    return layer


def _create_lstm(input_count: int, units: int) -> Layer:
    layer = _create_layer("LSTM", input_count, units, (input_count + units,))
    for gate in range(4):
        input_weights = _LSTM_INPUT_GAIN * _sample_weights(units, input_count)
        bias = np.full((units, 1), float(gate == _FORGET_GATE))
        layer.matrices.append(np.hstack([input_weights, _sample_weights(units, units) / 2, bias]))
    return layer


def _create_container(kind: str, layers: list[Layer]) -> Layer:
    container = _create_layer(kind, layers[0].input_count, layers[-1].output_count)
    container.layers = layers
    return container


def _create_layer(
    kind: str, input_count: int, output_count: int, sizes: tuple[int, ...] = ()
) -> Layer:
    return Layer(kind, kind, _ADAM_FLAG, input_count, output_count, sizes)


def _sample_weights(output_count: int, input_count: int) -> Floats:
    return np.asarray(torch.randn(output_count, input_count).numpy() / input_count**0.5, np.float64)
