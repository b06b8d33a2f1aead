"""The order model: a network with a state for each pair of blocks."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ocr_plugins.layout.block_features import BlockFeatures
from ocr_plugins.training.layers import create_perceptron
from ocr_plugins.training.layout.export import export_model


class _Layer(nn.Module):
    """Updates each block from its pairs, then each pair from its blocks, reverse and two-step paths."""

    def __init__(self, block_width: int, pair_width: int) -> None:
        super().__init__()
        path_width = pair_width // 4
        self.block_norm, self.pair_norm = nn.LayerNorm(block_width), nn.LayerNorm(pair_width)
        self.block_to_pairs = nn.Linear(block_width, 2 * pair_width)
        self.pair_input, self.pair_output = (nn.Linear(pair_width, pair_width) for _ in range(2))
        self.path_input = nn.Linear(pair_width, 2 * path_width)
        self.path_output = nn.Linear(path_width, pair_width, bias=False)
        self.reverse_input = nn.Linear(pair_width, pair_width, bias=False)
        self.block_input = nn.Linear(block_width + pair_width, block_width)
        self.block_output = nn.Linear(block_width, block_width)

    def forward(self, blocks: Tensor, pairs: Tensor, mask: Tensor) -> tuple[Tensor, Tensor]:
        """`mask` is (pages, blocks, blocks, 1), 0 where either block is padding."""
        pair_states = self.pair_norm(pairs)
        messages = (pair_states.relu() * mask).max(2).values
        update = self.block_input(torch.cat([self.block_norm(blocks), messages], 2)).relu()
        blocks = blocks + self.block_output(update)
        first, second = self.block_to_pairs(blocks).chunk(2, 2)
        legs = (self.path_input(pair_states).relu() * mask).permute(0, 3, 1, 2).chunk(2, 1)
        paths = (legs[0] @ legs[1]).log1p().permute(0, 2, 3, 1)
        hidden = self.pair_input(pair_states) + self.reverse_input(pair_states).transpose(1, 2)
        hidden = (hidden + self.path_output(paths) + first[:, :, None] + second[:, None]).relu()
        return blocks, pairs + self.pair_output(hidden)


class OrderNetwork(nn.Module):
    """Maps batches of `BlockFeatures` to the logits that one block is read before another."""

    def __init__(
        self,
        example: BlockFeatures,
        block_width: int = 48,
        pair_width: int = 32,
        layer_count: int = 4,
    ) -> None:
        super().__init__()
        self.block_encoder = nn.Linear(example.block_features.shape[1], block_width)
        self.pair_encoder = create_perceptron(
            example.pair_features.shape[2], pair_width, pair_width
        )
        self.layers = nn.ModuleList(_Layer(block_width, pair_width) for _ in range(layer_count))
        self.head = nn.Sequential(nn.LayerNorm(pair_width), nn.Linear(pair_width, 1, bias=False))

    def forward(self, block_features: Tensor, pair_features: Tensor, is_block: Tensor) -> Tensor:
        """Return (pages, blocks, blocks) logits; `is_block` is (pages, blocks), 0 for padding."""
        mask = (is_block[:, :, None] * is_block[:, None])[..., None]
        blocks, pairs = self.block_encoder(block_features), self.pair_encoder(pair_features)
        for layer in self.layers:
            blocks, pairs = layer(blocks, pairs, mask)
        scores: Tensor = self.head(pairs)[..., 0]
        return scores - scores.transpose(1, 2)


def compute_order_loss(logits: Tensor, ranks: Tensor, weights: Tensor) -> Tensor:
    """Return the cross-entropy of `logits` against the (pages, blocks) true `ranks`.

    A pair weighs the less of its blocks' `weights`, since moving that block corrects the pair. It
    also weighs less if its blocks are far apart in the order, so that a page's weight is almost
    linear in its blocks.
    """
    distances = ranks[:, None] - ranks[:, :, None]
    pair_weights = torch.minimum(weights[:, None], weights[:, :, None]) * (distances > 0)
    pair_weights = pair_weights / distances.clamp(min=1).sqrt()
    return (functional.softplus(-logits) * pair_weights).sum() / len(ranks)


class _ForOnePage(nn.Module):
    def __init__(self, network: OrderNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, block_features: Tensor, pair_features: Tensor) -> Tensor:
        is_block = torch.ones_like(block_features[None, :, 0])
        logits: Tensor = self.network(block_features[None], pair_features[None], is_block)
        return logits[0].sigmoid()


def export_order_network(network: OrderNetwork, example: BlockFeatures) -> bytes:
    """Return the ONNX file of `network`, traced on `example`. It gives probabilities for one page."""
    axes = {"block_features": {0: "block"}, "pair_features": {0: "block", 1: "block"}}
    return export_model(_ForOnePage(network), example, axes, ["precedence"])
