"""The loss function of the script classifier."""

from torch import Tensor
from torch.nn import functional

from ocr_plugins.training.synthesis.lines import (
    IGNORE_INDEX,
    LETTER_CLASS_COUNT,
    LETTER_CLASS_STRIDE,
)

_LETTER_LOSS_WEIGHT = 0.8  # relative to the label loss


def compute_strip_loss(outputs: Tensor, targets: Tensor) -> Tensor:
    """Return the cross entropy of the labels plus that of the letters, where those are known.

    Args:
        outputs: Logits (batch, labels + `LETTER_CLASS_COUNT`, steps).
        targets: int64 (batch, steps), encoded as in `LabeledLine.labels`.
    """
    is_labeled = targets != IGNORE_INDEX
    logits, expected = outputs.mT[is_labeled], targets[is_labeled]
    label_loss = functional.cross_entropy(
        logits[:, :-LETTER_CLASS_COUNT], expected % LETTER_CLASS_STRIDE, label_smoothing=0.01
    )
    letter_loss = functional.cross_entropy(
        logits[:, -LETTER_CLASS_COUNT:],
        expected // LETTER_CLASS_STRIDE,
        ignore_index=0,
        reduction="sum",
    )
    return label_loss + _LETTER_LOSS_WEIGHT * letter_loss / len(expected)
