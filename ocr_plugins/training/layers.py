"""Layers shared by the networks."""

from torch import nn

Size2d = int | tuple[int, int]


def create_conv_block(
    in_channels: int,
    out_channels: int,
    kernel_size: Size2d = 3,
    stride: Size2d = 1,
    padding: Size2d = 1,
    dilation: int = 1,
) -> nn.Sequential:
    """Return convolution, batch normalization and ReLU; the parameters are those of `nn.Conv2d`."""
    convolution = nn.Conv2d(
        in_channels, out_channels, kernel_size, stride, padding, dilation, bias=False
    )
    return nn.Sequential(convolution, nn.BatchNorm2d(out_channels), nn.ReLU(inplace=True))


def create_perceptron(input_width: int, hidden_width: int, output_width: int) -> nn.Sequential:
    """Return two linear layers of these widths, with a ReLU between them."""
    return nn.Sequential(
        nn.Linear(input_width, hidden_width), nn.ReLU(), nn.Linear(hidden_width, output_width)
    )
