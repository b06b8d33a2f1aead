"""Layout of short lines and of text in a second direction."""

import numpy as np
import pytest
from PIL import Image
from rendering import BILL, ENGLISH, draw_table

from ocr_plugins import Track, read
from ocr_plugins.layout import Dewarper


@pytest.mark.parametrize("seed", range(5))
def test_touching_cells_do_not_rotate_the_page(seed):
    rng = np.random.default_rng(seed)
    tracks = [
        Track((x, y + rng.normal(0, 0.7)), 0.01, 41, np.zeros(2), np.full(2, 16.0))
        for y in range(40, 240, 40)
        for x in range(40, 400, 40)
    ]
    assert abs(Dewarper(tracks).angle) < 0.01


def test_sideways_labels_beside_a_paragraph_are_not_a_table():
    labels = Image.new("RGB", (520, 260), "white")
    draw_table(labels, BILL, 50, (20, 260, 400))
    page = Image.new("RGB", (1250, 560), "white")
    draw_table(page, [[line] for line in ENGLISH * 2], 60, [330], 42)
    page.paste(labels.rotate(90, expand=True), (20, 20))
    document = read(page)
    assert "152.00" in document.text
    assert not any(block.is_table for block in document.pages[0].blocks)
