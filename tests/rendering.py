"""Rendering of test pages, and shared helpers for text extraction and the command line."""

import subprocess
import sys
import unicodedata
from functools import cache
from pathlib import Path

import pypdfium2
from PIL import Image, ImageDraw, ImageFont
from rapidfuzz.distance import Levenshtein

ROOT = Path(__file__).parents[1]
FONTS = Path("/usr/share/fonts/truetype/noto")
COMMAND = str(Path(sys.executable).with_name("ocr-plugins"))
ENGLISH = [
    "The morning train leaves from the north platform",
    "and reaches the coast a little before noon.",
    "Tickets are sold at the window by the gate,",
    "which opens one hour before the first service.",
]
# Script code -> (pack, sample line), for the paper's eleven scripts.
ELEVEN = {
    "Latn": ("eng", "The children walk to school every morning"),
    "Deva": ("hin", "बच्चे हर सुबह अपने घर से विद्यालय जाते हैं"),
    "Knda": ("kan", "ಮಕ್ಕಳು ಪ್ರತಿದಿನ ಬೆಳಿಗ್ಗೆ ಶಾಲೆಗೆ ಹೋಗುತ್ತಾರೆ"),
    "Taml": ("tam", "குழந்தைகள் தினமும் காலையில் பள்ளிக்கு செல்வது வழக்கம்"),
    "Telu": ("tel", "పిల్లలు ప్రతి రోజు ఉదయం బడికి వెళతారు"),
    "Beng": ("ben", "শিশুরা প্রতিদিন সকালে বাড়ি থেকে স্কুলে আসে"),
    "Gujr": ("guj", "બાળકો દરરોજ સવારે ઘરેથી શાળાએ જાય છે"),
    "Guru": ("pan", "ਬੱਚੇ ਹਰ ਸਵੇਰ ਆਪਣੇ ਘਰ ਤੋਂ ਸਕੂਲ ਜਾਂਦੇ ਹਨ"),
    "Orya": ("ori", "ପିଲାମାନେ ପ୍ରତିଦିନ ସକାଳେ ଘରୁ ବାହାରକୁ ଆସନ୍ତି"),
    "Arab": ("urd", "بچے ہر صبح اپنے گھر سے اسکول جاتے ہیں"),
    "Mlym": ("mal", "കുട്ടികളും അധ്യാപകരും ദിവസവും രാവിലെ വരുന്നു"),
}
BILL = [
    ["Item", "Count", "Amount"],
    ["Garden twine", "12", "23.40"],
    ["Paint brush", "3", "18.75"],
    ["Wood screws in a box", "40", "152.00"],
    ["Total", "55", "194.15"],
]
HINDI, KANNADA, URDU = (ELEVEN[script][1] for script in ("Deva", "Knda", "Arab"))


@cache
def load_font(word, size):
    names = (unicodedata.name(character) for character in word if not character.isascii())
    script = next(names, "LATIN").split()[0].title()
    family_overrides = {"Arabic": "NaskhArabic", "Ol": "SansOlChiki"} | dict.fromkeys(
        ("Latin", "Cyrillic", "Greek"), "Sans"
    )
    return ImageFont.truetype(
        FONTS / f"Noto{family_overrides.get(script, 'Sans' + script)}-Regular.ttf", size
    )


def draw_line(image, origin, line, size=32, fill="black"):
    """Draw `line` from the baseline point `origin`, and return the word boxes from left to right.

    The word order is reversed if `line` starts with a right-to-left character.
    """
    draw, (x, y), boxes = ImageDraw.Draw(image), origin, []
    words = line.split()
    for word in words[::-1] if unicodedata.bidirectional(line[0]) in ("AL", "R") else words:
        draw.text((x, y), word, fill, load_font(word, size), "ls")
        boxes.append(draw.textbbox((x, y), word, load_font(word, size), "ls"))
        x += load_font(word, size).getlength(word) + size * 0.35
    return boxes


def render_page(*lines, size=32, ink="black", paper="white"):
    """Return an RGB page of `lines` at a font `size` in pixels. An empty string is a blank line."""
    image = Image.new("RGB", (size * 40, round(size * (2 * len(lines) + 1.5))), paper)
    right = size
    for row, line in enumerate(lines):
        if line:
            right = max(
                right, draw_line(image, (size, size * (2 * row + 2)), line, size, ink)[-1][2]
            )
    return image.crop((0, 0, round(right) + size, image.height))


def draw_table(page, rows, top, columns=(40, 520, 760), pitch=48):
    for index, row in enumerate(rows):
        for x, cell in zip(columns, row, strict=False):
            if cell:
                draw_line(page, (x, top + pitch * index), cell, 26)


def extract_with_pdftotext(pdf):
    text = subprocess.run(
        ["pdftotext", "-", "-"], input=pdf, capture_output=True, check=True
    ).stdout.decode()
    return "".join(character for character in text if not "\u202a" <= character <= "\u202e")


def extract_with_pdfium(pdf):
    return "\n".join(page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(pdf))


def compute_error_rate(text, *lines):
    """Return the character error rate of `text` against the ground truth `lines`."""
    actual, expected = (
        " ".join(unicodedata.normalize("NFC", t).replace("\u200c", "").split())
        for t in (text, " ".join(lines))
    )
    return Levenshtein.distance(actual, expected) / len(expected)


def run_command(*arguments, **kwargs):
    return subprocess.run(
        [COMMAND, *map(str, arguments)], capture_output=True, check=False, **{"text": True} | kwargs
    )
