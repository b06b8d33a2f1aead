"""The loss function of the text detector."""

import torch
from torch import Tensor
from torch.nn import functional

from ocr_plugins.training.detector.dataset import TargetChannel

# All other terms have weight 1.
_CORE_LOSS_WEIGHT = 4
_ANGLE_LOSS_WEIGHT = 0.3
_POLARITY_LOSS_WEIGHT = 0.4


def compute_detector_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the scalar sum of the core, height, angle, polarity and small-text losses.

    Args:
        outputs: (batch, 9, height / 4, width / 4). The channels are 2 x 2 subpixel core logits,
            the small-text logit, log height, cosine, sine and the polarity logit.
        targets: (batch, 7, height / 2, width / 2), indexed by `TargetChannel`.
    """
    targets = targets.float()
    core, weight = targets[:, TargetChannel.CORE], targets[:, TargetChannel.WEIGHT]
    logits = functional.pixel_shuffle(outputs[:, :4], 2)[:, 0]
    predicted = torch.sigmoid(logits) * weight
    dice_coefficient = 2 * (predicted * core).sum() / (predicted.sum() + (core * weight).sum() + 1)
    core_loss = functional.binary_cross_entropy_with_logits(logits, core, weight)

    coarse_targets = targets[:, :, ::2, ::2]
    core_mask = coarse_targets[:, TargetChannel.CORE] * coarse_targets[:, TargetChannel.WEIGHT]
    geometry = coarse_targets[:, TargetChannel.LOG_HEIGHT : TargetChannel.SIN + 1]
    geometry_losses = functional.smooth_l1_loss(
        outputs[:, 5:8], geometry, reduction="none", beta=0.1
    )
    polarity_losses = functional.binary_cross_entropy_with_logits(
        outputs[:, 8], coarse_targets[:, TargetChannel.POLARITY], reduction="none"
    )
    attribute_losses = (
        geometry_losses[:, 0]
        + _ANGLE_LOSS_WEIGHT * geometry_losses[:, 1:].sum(1)
        + _POLARITY_LOSS_WEIGHT * polarity_losses
    ) * core_mask
    small_text_loss = functional.binary_cross_entropy_with_logits(
        outputs[:, 4], coarse_targets[:, TargetChannel.SMALL_TEXT]
    )
    attribute_loss = attribute_losses.sum() / (core_mask.sum() + 1)
    return _CORE_LOSS_WEIGHT * core_loss + (1 - dice_coefficient) + attribute_loss + small_text_loss
