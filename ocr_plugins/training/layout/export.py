"""Export of the layout networks, which stay in floating point."""

import io
import warnings
from collections.abc import Sequence

import onnx
import torch
from torch import nn

from ocr_plugins.layout.block_features import BlockFeatures
from ocr_plugins.layout.features import GraphFeatures
from ocr_plugins.training.export import serialize_model


def export_model(
    network: nn.Module,
    example: GraphFeatures | BlockFeatures,
    dynamic_axes: dict[str, dict[int, str]],
    output_names: Sequence[str],
    labels: Sequence[str] = (),
) -> bytes:
    """Return the ONNX file of `network`, traced on `example`, whose fields name the inputs.

    `dynamic_axes` and `output_names` are as for `torch.onnx.export`; `labels` are the class names.
    """
    file = io.BytesIO()
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            network.eval(),
            tuple(map(torch.from_numpy, example)),
            file,  # type: ignore[arg-type]
            input_names=list(example._fields),
            output_names=list(output_names),
            dynamic_axes=dynamic_axes,
            dynamo=False,
        )
    return serialize_model(onnx.load_from_string(file.getvalue()), labels)
