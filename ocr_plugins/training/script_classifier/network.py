"""The network of the script classifier. Its attribute names are keys in `scripts.npz`."""

import torch
from torch import Tensor, nn

from ocr_plugins.training.layers import create_conv_block
from ocr_plugins.training.synthesis.lines import LETTER_CLASS_COUNT


class StripNetwork(nn.Module):
    """Classifies every eighth column of a strip into `label_count` classes.

    An auxiliary head predicts the letters during training; without it, the network learns to
    distinguish scripts by their fonts.
    """

    def __init__(self, label_count: int) -> None:
        super().__init__()
        self.shapes = nn.Sequential(
            create_conv_block(1, 32, 4, 2),
            create_conv_block(32, 48, stride=2),
            create_conv_block(48, 48),
            create_conv_block(48, 96, stride=2),
            create_conv_block(96, 96),
            create_conv_block(96, 192, (4, 1), padding=0),
        )
        self.context = nn.ModuleList(
            create_conv_block(192, 192, (1, 3), padding=(0, dilation), dilation=dilation)
            for dilation in (1, 2, 3)
        )
        self.scores = nn.Conv2d(192, label_count, 1)
        self.letters = nn.Conv2d(192, LETTER_CLASS_COUNT, 1)

    def forward(self, strips: Tensor) -> Tensor:
        """Map `strips` (batch, 1, 32, width), 1 on text, to logits (batch, labels, width / 8).

        In training mode, `LETTER_CLASS_COUNT` letter logits follow the label logits.
        """
        features = self.shapes(strips)
        for layer in self.context:
            features = features + layer(features)
        logits = self.scores(features)
        if self.training:
            logits = torch.cat([logits, self.letters(features)], 1)
        return torch.flatten(logits, 2)
