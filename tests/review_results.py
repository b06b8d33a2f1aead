"""JSON results with known words and boxes, for the tests of `review`."""

from dataclasses import replace

from PIL import Image
from rendering import draw_line

from ocr_plugins.formats import from_json, render
from ocr_plugins.results import Block, Box, Document, Line, Page, Word

LOW_CONFIDENCE = 40.0
PACKS = {"Latn": "eng", "Deva": "hin", "Arab": "urd"}
LINE_PITCH_PIXELS = 56


def draw_words(image, position, text, script="Latn", errors=None, **cell):
    """Draw `text`, and return its words. `errors` maps a word to its low-confidence misreading."""
    boxes, errors = draw_line(image, position, text, 28), errors or {}
    return tuple(
        Word(
            errors.get(token, token),
            Box(*map(round, box)),
            LOW_CONFIDENCE if token in errors else 96.0,
            script,
            PACKS[script],
            **cell,
        )
        for token, box in zip(text.split(), boxes[:: -1 if script == "Arab" else 1], strict=True)
    )


def create_line(words, separator=" "):
    text = separator.join(word.text for word in words)
    return Line(text, Box.union(word.box for word in words), 0.0, tuple(words))


def create_page(texts, script="Latn", errors=None, table=()):
    """Return an image and a page, with a paragraph of `texts` and then the rows of `table`."""
    image = Image.new("L", (900, LINE_PITCH_PIXELS * (len(texts) + len(table) + 2)), "white")
    baselines = iter(range(LINE_PITCH_PIXELS, image.height, LINE_PITCH_PIXELS))
    lines = [draw_words(image, (40, next(baselines)), text, script, errors) for text in texts]
    rows = [
        [
            word
            for column, text in enumerate(cells)
            if text
            for word in draw_words(image, (40 + 300 * column, y), text, row=row, column=column)
        ]
        for (row, cells), y in zip(enumerate(table), baselines, strict=False)
    ]
    blocks = [
        Block(Box.union(line.box for line in block_lines), block_lines, role=role)
        for role, word_lists in (("paragraph", lines), ("table", rows))
        if (block_lines := tuple(map(create_line, word_lists)))
    ]
    return image, Page(1, *image.size, (200.0, 200.0), 0.0, tuple(blocks))


def write_result(path, image, page, page_count=1):
    """Write `page` to the JSON file `path`, `page_count` times, and `image` beside it."""
    path.parent.mkdir(parents=True, exist_ok=True)
    source_path = path.with_suffix(".tif")
    image.save(source_path, dpi=page.dpi, save_all=True, append_images=[image] * (page_count - 1))
    pages = tuple(replace(page, number=index + 1) for index in range(page_count))
    path.write_bytes(render(Document(pages), "json", source_path.name))
    return path


def load_first_page(path):
    return from_json(path.read_bytes()).pages[0]


def list_line_texts(path):
    return [line.text for line in load_first_page(path).lines]
