"""The CTC loss of a pack's network, and the growth of its unicharset."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn import functional

from ocr_plugins.training.loop import (
    LossGenerator,
    TrainingSchedule,
    create_autocast_context,
    fit_network,
)
from ocr_plugins.training.packs.network import LineNetwork
from ocr_plugins.training.packs.traineddata import Pack

_TYPICAL_COLUMNS_PER_CODE = 10  # scales the loss to about that of one character


def add_missing_characters(pack: Pack, texts: Iterable[str]) -> Pack:
    """Return `pack` extended to encode all `texts`. Its network is modified in place."""
    missing = pack.unicharset.find_missing(texts)
    # An accented letter is initialized from the weights of its base letter.
    bases = [unicodedata.normalize("NFKD", character)[0] for character in missing]
    base_codes = map(pack.unicharset.characters.get, bases)
    pack.network.add_outputs([codes[0] if codes else None for codes in base_codes])
    return replace(pack, unicharset=pack.unicharset.add_characters(missing))


def fit_without_denormals(
    network: LineNetwork,
    optimizer: torch.optim.Optimizer,
    losses: LossGenerator,
    schedule: TrainingSchedule,
) -> None:
    """Call `fit` with these arguments. Saturated gates give denormal gradients, which are slow."""
    torch.set_flush_denormal(True)
    try:
        fit_network(network, optimizer, losses, schedule)
    finally:
        torch.set_flush_denormal(False)


def compute_ctc_loss(
    network: LineNetwork, images: Tensor, codes: Tensor, lengths: Tensor, dropout: float
) -> Tensor:
    """Return the mean CTC loss for about one character's width of `images`.

    Args:
        network: The network to run.
        images: float32 (batch, height, columns); foreground -1, background 1.
        codes: The target codes, concatenated or padded to (batch, max length).
        lengths: The number of target codes of each image.
        dropout: The dropout probability after each horizontal LSTM.
    """
    with torch.autocast("cuda", torch.bfloat16) if images.is_cuda else create_autocast_context():
        logits = network(images, dropout)
    loss = functional.ctc_loss(
        logits.float().log_softmax(2),
        codes.long(),
        torch.full((len(images),), len(logits)),
        lengths,
        network.blank_code,
        reduction="sum",
        zero_infinity=True,
    )
    return loss * _TYPICAL_COLUMNS_PER_CODE / (len(images) * images.shape[2])
