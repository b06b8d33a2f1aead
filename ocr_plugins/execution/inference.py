"""Loading trained models: networks from ONNX files, and smaller models from NumPy arrays."""

from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np
import onnxruntime
from numpy.typing import NDArray

from ocr_plugins.errors import OptionError
from ocr_plugins.files import cache_by_file_signature

MODEL_DIRECTORY = Path(__file__).parents[1] / "models"
MODEL_FORMAT_VERSION = "1"

# For a program that loaded onnxruntime before us, and for builds that ignore the variable.
onnxruntime.disable_telemetry_events()


@dataclass(frozen=True, eq=False)
class ArrayModel:
    """A model whose fields are arrays. Their names are the keys of its `.npz` file."""

    @classmethod
    def load(cls, path: Path) -> Self:
        """Load the model that `save` wrote to `path`."""
        with np.load(path) as stored:
            return cls(**{name: stored[name] for name in stored if name != "format_version"})

    def save(self, path: Path) -> None:
        """Write the fields to `path`, as float32."""
        arrays = {name: np.asarray(value, np.float32) for name, value in asdict(self).items()}
        np.savez_compressed(path, allow_pickle=False, format_version=MODEL_FORMAT_VERSION, **arrays)


class Network:
    """The ONNX model at `path`, as `ocr-plugins train` writes it. `labels` names its outputs."""

    def __init__(self, path: Path) -> None:
        session_options = onnxruntime.SessionOptions()
        # One thread keeps results the same on any machine, and lets the session outlive a fork.
        session_options.intra_op_num_threads = session_options.inter_op_num_threads = 1
        session_options.enable_cpu_mem_arena = session_options.enable_mem_pattern = False
        try:
            self._session = onnxruntime.InferenceSession(
                path, session_options, ["CPUExecutionProvider"]
            )
        except Exception as error:  # onnxruntime's errors share no narrower base
            raise OptionError(f"{path} cannot be loaded as a model: {error}") from error
        metadata = self._session.get_modelmeta().custom_metadata_map
        if metadata.get("format_version") != MODEL_FORMAT_VERSION:
            raise OptionError(
                f"{path} was not made by `ocr-plugins train` of this or an earlier release"
            )
        self.labels: tuple[str, ...] = tuple(metadata["labels"].split())

    def __call__(self, pixels: NDArray[np.uint8]) -> NDArray[np.float32]:
        """Return the first output for uint8 `pixels` of shape (batch, rows, columns, channels)."""
        return self.run({"pixels": np.ascontiguousarray(pixels)})[0]

    def run(self, inputs: dict[str, NDArray[Any]]) -> list[NDArray[np.float32]]:
        """Return all outputs for the named `inputs`."""
        return [np.asarray(output) for output in self._session.run(None, inputs)]


@cache_by_file_signature(max_entry_count=16)
def load_network(path: Path) -> Network:
    """Return the network in the ONNX file at `path`, which is loaded again if the file changes."""
    return Network(path)
