"""Reading and writing a `.traineddata` file."""

import struct
from dataclasses import dataclass
from pathlib import Path

from ocr_plugins.errors import InputError
from ocr_plugins.training.packs.binary import BinaryReader, encode_numbers, encode_string
from ocr_plugins.training.packs.layers import Layer, encode_layer, read_layer
from ocr_plugins.training.packs.network import LineNetwork
from ocr_plugins.training.packs.unicharset import BLANK_CODE, Unicharset

_COMPONENT_COUNT = 24  # entries in the offset table
_ABSENT_OFFSET = -1
_NETWORK, _UNICHARSET, _RECODER, _VERSION = 17, 21, 22, 23  # component indices
_INTEGER_MODE_FLAG, _RECODER_FLAG = 1, 64  # among the training flags
# After the layers and the spec string: training flags, two iteration counts, the CTC blank, and
# three optimizer settings that only Tesseract's own trainer reads.
_TRAILER_LAYOUT = "4i3f"
_DEFAULT_TRAILER = (_INTEGER_MODE_FLAG | _RECODER_FLAG, 0, 0, BLANK_CODE, 0.999, 0.001, 0.5)


@dataclass(frozen=True)
class Pack:
    """A traineddata file with a trainable network. `components` holds its parts as bytes."""

    network: LineNetwork
    unicharset: Unicharset
    components: dict[int, bytes]

    @classmethod
    def create(cls, root: Layer, spec: str, unicharset: Unicharset) -> Pack:
        """Create an integer pack from the layers `root`, which the VGSL string `spec` describes."""
        network = encode_layer(root, quantize=True) + encode_string(spec)
        network += encode_numbers(_TRAILER_LAYOUT, *_DEFAULT_TRAILER)
        components = {_NETWORK: network, _VERSION: b"ocr-plugins"}
        return cls(LineNetwork(root, BLANK_CODE), unicharset, components)

    @classmethod
    def load(cls, path: Path) -> Pack:
        """Load the pack at `path`. Raises `InputError` if it is damaged or unsupported."""
        try:
            components = _split_components(path.read_bytes())
            if not {_NETWORK, _UNICHARSET, _RECODER} <= components.keys():
                raise NotImplementedError("it has no LSTM network with a unicharset and a recoder")
            root, _, (_, _, _, blank_code, *_) = _parse_network(components[_NETWORK])
            unicharset = Unicharset.from_bytes(components[_UNICHARSET], components[_RECODER])
            return cls(LineNetwork(root, blank_code), unicharset, components)
        except NotImplementedError as error:
            raise InputError(f"the pack {path} cannot be fine-tuned: {error}") from error
        except (struct.error, ValueError, RuntimeError) as error:
            raise InputError(f"the pack {path} is damaged; install it again") from error

    def to_bytes(self) -> bytes:
        """Serialize the pack, keeping its integer or float weight format."""
        _, spec, (flags, *trailer) = _parse_network(self.components[_NETWORK])
        if any(layer.activation == "Relu" for layer in self.network.convolutions):
            flags |= _INTEGER_MODE_FLAG  # only then does Relu saturate at 1, as in training
        network = encode_layer(self.network.export_layers(), bool(flags & _INTEGER_MODE_FLAG))
        network += encode_string(spec) + encode_numbers(_TRAILER_LAYOUT, flags, *trailer)
        unicharset, recoder = self.unicharset.to_bytes()
        return _join_components(
            self.components | {_NETWORK: network, _UNICHARSET: unicharset, _RECODER: recoder}
        )


def _parse_network(component: bytes) -> tuple[Layer, str, tuple[int, ...]]:
    reader = BinaryReader(component)
    return read_layer(reader), reader.read_string(), reader.read_numbers(_TRAILER_LAYOUT)


def _split_components(data: bytes) -> dict[int, bytes]:
    offsets = BinaryReader(data).read_array("i8").tolist()
    starts = {index: start for index, start in enumerate(offsets) if start != _ABSENT_OFFSET}
    bounds = [*starts.values(), len(data)]
    if not starts or bounds != sorted(bounds):
        raise ValueError("the offset table points past the end of the file")
    stops = dict(zip(starts, bounds[1:], strict=True))
    return {index: data[start : stops[index]] for index, start in starts.items()}


def _join_components(components: dict[int, bytes]) -> bytes:
    layout = f"I{_COMPONENT_COUNT}q"
    offsets, offset = [_ABSENT_OFFSET] * _COMPONENT_COUNT, struct.calcsize(f"<{layout}")
    for index in sorted(components):
        offsets[index], offset = offset, offset + len(components[index])
    table = encode_numbers(layout, _COMPONENT_COUNT, *offsets)
    return table + b"".join(components[index] for index in sorted(components))
