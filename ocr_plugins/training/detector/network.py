"""The network of the text detector. Its attribute names are keys in `textmap.npz`."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ocr_plugins.training.layers import create_conv_block


def _create_encoder_stage(in_channels: int, out_channels: int) -> nn.Sequential:
    return nn.Sequential(
        create_conv_block(in_channels, out_channels, stride=2),
        create_conv_block(out_channels, out_channels),
        create_conv_block(out_channels, out_channels),
    )


class DetectorNetwork(nn.Module):
    """A feature pyramid network with `channel_count` output maps at stride 4."""

    def __init__(self, channel_count: int) -> None:
        super().__init__()
        self.down = nn.ModuleList(
            [
                nn.Sequential(
                    create_conv_block(3, 16, 4, 2),
                    create_conv_block(16, 32, 4, 2),
                    create_conv_block(32, 32),
                ),
                _create_encoder_stage(32, 48),
                _create_encoder_stage(48, 80),
                _create_encoder_stage(80, 112),
            ]
        )
        decoder_channels = ((112, 80), (80, 48), (48, 32))  # input and output of each stage
        self.narrow = nn.ModuleList(nn.Conv2d(*channels, 1) for channels in decoder_channels)
        self.up = nn.ModuleList(create_conv_block(count, count) for _, count in decoder_channels)
        self.planes = nn.Conv2d(32, channel_count, 1)

    def forward(self, images: Tensor) -> Tensor:
        """Map RGB `images` in [0, 1] to (batch, channels, height / 4, width / 4).

        `images` is (batch, 3, height, width); height and width must be multiples of 32.
        """
        levels = [images - 0.5]
        for stage in self.down:
            levels.append(stage(levels[-1]))
        features = levels.pop()
        for projection, block in zip(self.narrow, self.up, strict=True):
            upsampled = functional.interpolate(projection(features), scale_factor=2)
            features = block(levels.pop() + upsampled)
        return torch.as_tensor(self.planes(features))
