"""The block classification network of Mallappa et al."""

from torch import nn

from ocr_plugins.training.layers import create_conv_block


class BlockNetwork(nn.Sequential):
    """Maps grayscale blocks (batch, 1, 227, 227) in [0, 1] to logits (batch, `label_count`).

    The paper specifies neither the positions nor the sizes of its two pooling layers. A wide
    final one prevents the linear layer from memorizing word positions in the training blocks.
    """

    def __init__(self, label_count: int) -> None:
        super().__init__(
            create_conv_block(1, 2),
            nn.MaxPool2d(3),
            create_conv_block(2, 4),
            create_conv_block(4, 8),
            create_conv_block(8, 16),
            create_conv_block(16, 32),
            nn.MaxPool2d(37),
            nn.Flatten(),
            nn.Linear(32 * 2 * 2, label_count),
        )
