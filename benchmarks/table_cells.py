"""Exact-match accuracy on rendered crops of single table cells, 14 to 40 pixels high."""

import random
from pathlib import Path

from PIL import Image, ImageDraw, ImageFont

from ocr_plugins import Reader

_FONT_DIRECTORY = Path("/usr/share/fonts/truetype/noto")
_FONT_NAMES = ("Sans-Regular", "Sans-Bold", "Serif-Regular", "Serif-Bold", "SansDisplay-Regular")
_TEMPLATES = "# # # # ## -# #.# -#.## #,### ##% +## (##) $#.## - 0.##".split()  # "#" is a digit
_CELL_COUNT = 600


def render_cell(rng: random.Random) -> tuple[Image.Image, str]:
    """Return a black-on-white grayscale image of a number sampled with `rng`, and its text."""
    text = "".join(
        str(rng.randrange(10)) if character == "#" else character
        for character in rng.choice(_TEMPLATES)
    )
    height = rng.randint(14, 40)
    font_size, margin = round(height * rng.uniform(0.65, 0.9)), rng.randint(2, height)
    font = ImageFont.truetype(_FONT_DIRECTORY / f"Noto{rng.choice(_FONT_NAMES)}.ttf", font_size)
    image = Image.new("L", (round(font.getlength(text)) + 2 * margin, height), 255)
    ImageDraw.Draw(image).text((margin, (height + 0.7 * font_size) / 2), text, 0, font, "ls")
    return image, text


def main() -> None:
    rng, reader, mismatches = random.Random(0), Reader(layout="line"), []
    for _ in range(_CELL_COUNT):
        image, expected = render_cell(rng)
        if (actual := reader.read(image).text.strip()) != expected:
            mismatches.append((expected, actual))
    accuracy = 1 - len(mismatches) / _CELL_COUNT
    print(f"{accuracy:.1%} of {_CELL_COUNT}; mismatches (expected, actual): {mismatches}")


if __name__ == "__main__":
    main()
