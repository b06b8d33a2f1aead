"""The relation model: a message-passing network with states on nodes and on edges."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from ocr_plugins.layout.features import SIDE_COUNT, GraphFeatures
from ocr_plugins.layout.relations import Attribute, Relation
from ocr_plugins.results import ROLES
from ocr_plugins.training.layers import create_perceptron
from ocr_plugins.training.layout.export import export_model


class _Layer(nn.Module):
    """Updates each edge from its two nodes, and then each node from its four sides and its page."""

    def __init__(self, node_width: int, edge_width: int) -> None:
        super().__init__()
        self.node_norm, self.edge_norm = nn.LayerNorm(node_width), nn.LayerNorm(edge_width)
        self.node_to_sides = nn.Linear(node_width, SIDE_COUNT * edge_width, bias=False)
        self.edge_input, self.edge_output = (nn.Linear(edge_width, edge_width) for _ in range(2))
        self.node_input = nn.Linear(node_width + SIDE_COUNT * edge_width, node_width)
        self.page_input = nn.Linear(node_width, node_width, bias=False)
        self.node_output = nn.Linear(node_width, node_width)

    def forward(
        self, nodes: Tensor, edges: Tensor, sides: Tensor, side_weights: Tensor, pages: Tensor
    ) -> tuple[Tensor, Tensor]:
        """`pages` is (pages, nodes), 1 where a node belongs to a page."""
        normalized, width = self.node_norm(nodes), edges.shape[1]
        ends = self.node_to_sides(normalized).reshape(-1, width)
        hidden = self.edge_input(self.edge_norm(edges))
        hidden = (hidden + ends.index_select(0, sides[0]) + ends.index_select(0, sides[1])).relu()
        sums = _sum_by_index(
            _sum_by_index(torch.zeros_like(ends), sides[0], hidden), sides[1], hidden
        )
        messages = (sums * side_weights).reshape(-1, SIDE_COUNT * width)
        context = pages.T @ self.page_input(pages @ normalized / pages.sum(1, keepdim=True))
        update = (self.node_input(torch.cat([normalized, messages], 1)) + context).relu()
        return nodes + self.node_output(update), edges + self.edge_output(hidden)


class RelationNetwork(nn.Module):
    """Maps the fields of `GraphFeatures` to the logits of the fields of `Predictions`."""

    def __init__(
        self,
        example: GraphFeatures,
        node_width: int = 64,
        edge_width: int = 32,
        layer_count: int = 6,
    ) -> None:
        super().__init__()
        self.node_encoder = create_perceptron(
            example.node_features.shape[1], node_width, node_width
        )
        self.edge_encoder = create_perceptron(
            example.edge_features.shape[1], node_width, edge_width
        )
        self.layers = nn.ModuleList(_Layer(node_width, edge_width) for _ in range(layer_count))
        self.node_norm, self.edge_norm = nn.LayerNorm(node_width), nn.LayerNorm(edge_width)
        self.node_head = create_perceptron(node_width, node_width, len(ROLES) + len(Attribute))
        self.edge_head = create_perceptron(edge_width, edge_width, len(Relation))

    def forward(
        self,
        node_features: Tensor,
        edge_features: Tensor,
        edge_sides: Tensor,
        pages: Tensor | None = None,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """`pages` is (pages, nodes), 1 where a node belongs to a page; by default there is one page."""
        nodes, edges = self.node_encoder(node_features), self.edge_encoder(edge_features)
        pages = torch.ones_like(node_features[:, :1]).T if pages is None else pages
        sides = edge_sides.T.contiguous()
        degrees = torch.zeros_like(node_features[:, :SIDE_COUNT]).reshape(-1, 1)
        degrees = _sum_by_index(
            degrees, sides.reshape(-1), torch.ones_like(sides).reshape(-1, 1).float()
        )
        side_weights = (1 / degrees.clamp(min=1)).to(nodes.dtype)
        for layer in self.layers:
            nodes, edges = layer(nodes, edges, sides, side_weights, pages)
        outputs = self.node_head(self.node_norm(nodes))
        return (
            self.edge_head(self.edge_norm(edges)),
            outputs[:, : len(ROLES)],
            outputs[:, len(ROLES) :],
        )


def compute_loss(
    logits: tuple[Tensor, ...],
    targets: tuple[Tensor, ...],
    node_weights: Tensor,
    edge_weights: Tensor,
) -> Tensor:
    """Return the weighted cross-entropy of the network's `logits` against the fields of `Targets`."""
    relations, roles, attributes = (values.float() for values in logits)
    valid_roles = roles.masked_fill(targets[1] == 0, -1e4)
    node_losses = (
        roles.logsumexp(1) - valid_roles.logsumexp(1) + _sum_binary_losses(attributes, targets[2])
    )
    edge_losses = _sum_binary_losses(relations, targets[0])
    return (node_losses @ node_weights + edge_losses @ edge_weights) / node_weights.sum()


class _WithProbabilities(nn.Module):
    def __init__(self, network: RelationNetwork) -> None:
        super().__init__()
        self.network = network

    def forward(self, *features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        relations, roles, attributes = self.network(*features)
        return relations.sigmoid(), roles.softmax(1), attributes.sigmoid()


def export_relation_network(network: RelationNetwork, example: GraphFeatures) -> bytes:
    """Return the ONNX file of `network`, traced on `example`."""
    axes = {name: {0: name.partition("_")[0]} for name in GraphFeatures._fields}
    outputs = ["relations", "roles", "attributes"]
    return export_model(_WithProbabilities(network), example, axes, outputs, ROLES)


def _sum_by_index(totals: Tensor, indices: Tensor, rows: Tensor) -> Tensor:
    if torch.onnx.is_in_onnx_export():  # the exporter's `index_add` loses duplicate indices
        return totals.scatter_add(0, indices[:, None].expand_as(rows), rows)
    return totals.index_add(0, indices, rows)


def _sum_binary_losses(logits: Tensor, targets: Tensor) -> Tensor:
    losses = functional.binary_cross_entropy_with_logits(logits, targets.float(), reduction="none")
    return (losses * (targets >= 0)).sum(1)
