"""Export of a trained network to the quantized ONNX model that inference runs."""

import logging
import tempfile
import warnings
from collections.abc import Iterable, Sequence
from pathlib import Path

import onnx
import torch
from onnxruntime import quantization
from torch import Tensor, nn

from ocr_plugins.execution.inference import MODEL_FORMAT_VERSION
from ocr_plugins.imaging.arrays import Pixels
from ocr_plugins.training.graph_optimization import fold_first_convolution, replace_resize_with_tile
from ocr_plugins.training.loop import normalize_pixels


class _Uint8InputWrapper(nn.Module):
    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.network = network

    def forward(self, pixels: Tensor) -> Tensor:
        return torch.as_tensor(self.network(normalize_pixels(pixels)))


class _CalibrationReader(quantization.CalibrationDataReader):  # type: ignore[misc]
    def __init__(self, batches: Iterable[Pixels]) -> None:
        self._batches = iter(batches)

    def get_next(self) -> dict[str, Pixels] | None:
        return next(({"pixels": batch} for batch in self._batches), None)


def export_onnx(
    network: nn.Module, calibration_batches: Sequence[Pixels], labels: Sequence[str] = ()
) -> bytes:
    """Return `network` as a serialized ONNX model, quantized to 8 bits.

    Args:
        network: Takes float32 NCHW in [0, 1]. The model's input `pixels` is uint8 NHWC.
        calibration_batches: uint8 NHWC inputs that determine the activation ranges.
        labels: The class names, stored in the model's metadata.
    """
    with tempfile.TemporaryDirectory() as directory, warnings.catch_warnings():
        warnings.simplefilter("ignore")
        float_path, quantized_path = (
            Path(directory, "float.onnx"),
            Path(directory, "quantized.onnx"),
        )
        torch.onnx.export(
            _Uint8InputWrapper(network).eval(),
            (torch.from_numpy(calibration_batches[0]),),
            float_path,
            input_names=["pixels"],
            dynamic_axes={"pixels": {0: "batch", 1: "rows", 2: "columns"}},
            dynamo=False,
        )
        logging.disable(logging.WARNING)
        try:
            quantization.quantize_static(
                float_path,
                quantized_path,
                _CalibrationReader(calibration_batches),
                per_channel=True,
                reduce_range=True,  # CPUs without VNNI overflow on full-range weights
                activation_type=quantization.QuantType.QUInt8,
                extra_options={"CalibMovingAverage": True, "CalibMovingAverageConstant": 0.1},
            )
        finally:
            logging.disable(logging.NOTSET)
        model = onnx.load(quantized_path)
    fold_first_convolution(model.graph)
    replace_resize_with_tile(model.graph)
    return serialize_model(model, labels)


def serialize_model(model: onnx.ModelProto, labels: Sequence[str]) -> bytes:
    """Return the file of `model`, with the format version and the class names `labels`."""
    onnx.helper.set_model_props(
        model, {"format_version": MODEL_FORMAT_VERSION, "labels": " ".join(labels)}
    )
    return bytes(model.SerializeToString())
