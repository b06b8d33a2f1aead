"""Output-preserving rewrites of the quantized ONNX operators that are slow in onnxruntime."""

from collections.abc import Callable

import numpy as np
import onnx
from onnx import helper, numpy_helper

from ocr_plugins.imaging.arrays import Ints

_FOLD_WIDTH_PIXELS = 4
_STRIDE_PIXELS = 2
_OUTPUTS_PER_FOLD = _FOLD_WIDTH_PIXELS // _STRIDE_PIXELS
_NHWC_TO_NCHW = (0, 3, 1, 2)
_NCHW_TO_NHWC = (0, 2, 3, 1)


def fold_first_convolution(graph: onnx.GraphProto) -> None:
    """Rewrite `graph` in place if it starts with a 4 x 4 convolution, assumed to have stride 2.

    Convolutions over few channels are slow. Four adjacent pixels are therefore reshaped into the
    channels of one, which copies no data, and the convolution computes both of their outputs.
    """
    producers = {node.output[0]: node for node in graph.node}
    initializers = {tensor.name: tensor for tensor in graph.initializer}
    convolution = next(node for node in graph.node if node.op_type == "Conv")
    pixels, kernels, biases = (producers[name] for name in convolution.input)  # DequantizeLinear
    filter_count, channel_count, *kernel_shape = initializers[kernels.input[0]].dims
    if kernel_shape != [2 * _STRIDE_PIXELS] * 2:
        return

    def update_initializer(name: str, transform: Callable[[Ints], Ints]) -> None:
        values = transform(numpy_helper.to_array(initializers[name]))
        initializers[name].CopyFrom(numpy_helper.from_array(values, name))

    def create_reshape_node(source: str, result: str, depth: int) -> onnx.NodeProto:
        shape = _add_constant(graph, f"{result} shape", (0, 0, -1, depth))
        return helper.make_node("Reshape", [source, shape], [result])

    update_initializer(kernels.input[0], _fold_kernels)
    for name in (*kernels.input[1:], *biases.input):
        update_initializer(name, lambda values: np.tile(values, _OUTPUTS_PER_FOLD))
    del convolution.attribute[:], graph.value_info[:]
    convolution.attribute.extend(
        [
            helper.make_attribute("strides", [_STRIDE_PIXELS, 1]),
            helper.make_attribute("pads", [1] * 4),
        ]
    )
    quantize = next(node for node in graph.node if convolution.output[0] in node.input)
    folding_nodes = [
        create_reshape_node("pixels", "input_nhwc", _FOLD_WIDTH_PIXELS * channel_count),
        helper.make_node("Transpose", ["input_nhwc"], ["input_nchw"], perm=_NHWC_TO_NCHW),
    ]
    unfolding_nodes = [
        helper.make_node("Transpose", ["folded_nchw"], ["folded_nhwc"], perm=_NCHW_TO_NHWC),
        create_reshape_node("folded_nhwc", "unfolded_nhwc", filter_count),
        helper.make_node("Transpose", ["unfolded_nhwc"], quantize.output, perm=_NHWC_TO_NCHW),
    ]
    # The input is already uint8, so its conversion to float and its quantization are redundant.
    redundant_names, nodes = [pixels.input[0]], list(graph.node)
    while redundant_names:
        if producer := producers.get(redundant_names.pop()):
            nodes.remove(producer)
            redundant_names += producer.input
    pixels.input[0], quantize.output[0] = "input_nchw", "folded_nchw"
    index = nodes.index(quantize) + 1
    _set_nodes(graph, [*folding_nodes, *nodes[:index], *unfolding_nodes, *nodes[index:]])


def replace_resize_with_tile(graph: onnx.GraphProto) -> None:
    """Replace each `Resize` in `graph`, assumed to be 2x nearest-neighbor, in place.

    `Resize` copies single bytes, whereas `Tile` copies whole rows.
    """
    for resize in [node for node in graph.node if node.op_type == "Resize"]:
        nodes = list(graph.node)
        producers = {node.output[0]: node for node in nodes}
        dequantize, scales = producers[resize.input[0]], producers[resize.input[-1]]
        quantize = next(node for node in nodes if resize.output[0] in node.input)
        index = nodes.index(quantize)
        nodes[index : index + 1] = _create_upsampling_nodes(
            graph, dequantize.input[0], quantize.output[0]
        )
        _set_nodes(graph, [node for node in nodes if node not in (dequantize, scales, resize)])


def _create_upsampling_nodes(
    graph: onnx.GraphProto, source: str, result: str
) -> list[onnx.NodeProto]:
    """Return nodes that upsample the NCHW tensor `source` 2x into `result`.

    In NHWC layout, tiling the channels duplicates each pixel, and tiling the columns each row.
    """
    nhwc, wide, tall, shape, new_shape, upsampled = (f"{result} {index}" for index in range(6))

    def add_factors(name: str, factors: tuple[int, ...]) -> str:
        return _add_constant(graph, f"{name} factors", factors)

    return [
        helper.make_node("Transpose", [source], [nhwc], perm=_NCHW_TO_NHWC),
        helper.make_node("Tile", [nhwc, add_factors(wide, (1, 1, 1, 2))], [wide]),
        helper.make_node("Tile", [wide, add_factors(tall, (1, 1, 2, 1))], [tall]),
        helper.make_node("Shape", [nhwc], [shape]),
        helper.make_node("Mul", [shape, add_factors(shape, (1, 2, 2, 1))], [new_shape]),
        helper.make_node("Reshape", [tall, new_shape], [upsampled]),
        helper.make_node("Transpose", [upsampled], [result], perm=_NHWC_TO_NCHW),
    ]


def _add_constant(graph: onnx.GraphProto, name: str, values: tuple[int, ...]) -> str:
    graph.initializer.append(numpy_helper.from_array(np.array(values, np.int64), name))
    return name


def _set_nodes(graph: onnx.GraphProto, nodes: list[onnx.NodeProto]) -> None:
    graph_copy = onnx.GraphProto(node=nodes)
    del graph.node[:]
    graph.node.extend(graph_copy.node)


def _fold_kernels(kernels: Ints) -> Ints:
    """Rearrange `kernels` from (filters, channels, 4, 4) to (2 x filters, 4 x channels, 4, 3)."""
    _, channel_count, rows, columns = kernels.shape
    padded = np.zeros(
        (_OUTPUTS_PER_FOLD, *kernels.shape[:3], 3 * _FOLD_WIDTH_PIXELS), kernels.dtype
    )
    for output_index in range(_OUTPUTS_PER_FOLD):
        left = _FOLD_WIDTH_PIXELS - 1 + _STRIDE_PIXELS * output_index
        padded[output_index, ..., left : left + columns] = kernels
    by_pixel = padded.reshape(-1, channel_count, rows, 3, _FOLD_WIDTH_PIXELS).transpose(
        0, 4, 1, 2, 3
    )
    return by_pixel.reshape(-1, _FOLD_WIDTH_PIXELS * channel_count, rows, 3)
