"""Accuracy of the text from each integration and from each PDF text layer, compared with `read`."""

import sys
import tempfile
from pathlib import Path

import pypdfium2
from evaluation_sets import Sample, create_parser, load_samples
from timing import run_command

from ocr_plugins import pytesseract, read
from ocr_plugins.evaluation.metrics import compute_cer, count_words
from ocr_plugins.formats import render

_BIDI_CONTROL_CODE_POINTS = range(0x202A, 0x202F)


def extract_with_pdfium(pdf_path: Path) -> str:
    pages = pypdfium2.PdfDocument(pdf_path)
    return "\n".join(page.get_textpage().get_text_range() for page in pages)


def extract_with_pdftotext(pdf_path: Path) -> str:
    text = run_command("pdftotext", pdf_path, "-")
    return text.translate(dict.fromkeys(_BIDI_CONTROL_CODE_POINTS))


def evaluate_integrations(sample: Sample, pdf_path: Path) -> str:
    """Return a report of the CER of `sample` through each integration. Overwrites `pdf_path`."""
    texts = {"read": read(sample.path).text, "drop-in": pytesseract.image_to_string(sample.path)}
    pdf_path.write_bytes(pytesseract.image_to_pdf_or_hocr(sample.path))
    texts["our PDF"] = extract_with_pdfium(pdf_path)
    run_command(
        sys.executable, "-m", "ocrmypdf", "-l", "auto", "--image-dpi", 200, sample.path, pdf_path
    )
    texts["OCRmyPDF's PDF"] = extract_with_pdfium(pdf_path)
    expected = sample.load_ground_truth()
    return ", ".join(
        f"{name} {compute_cer([(expected, text)]):.2f}" for name, text in texts.items()
    )


def evaluate_text_layer(sample: Sample, pdf_path: Path) -> str:
    """Return a report of each extractor's recall of the words read from `sample`. Overwrites `pdf_path`."""
    document = read(sample.path)
    pdf_path.write_bytes(render(document, "pdf"))
    words = count_words(document.text)
    recalls = (
        (words & count_words(extract_text(pdf_path))).total() / words.total()
        for extract_text in (extract_with_pdftotext, extract_with_pdfium)
    )
    return "pdftotext {:.1%}, pdfium {:.1%}".format(*recalls)


def main() -> None:
    data_directory = create_parser(__doc__).parse_args().data_directory
    samples = load_samples(data_directory / "rendered") + load_samples(data_directory / "awkward")
    with tempfile.TemporaryDirectory() as temporary_directory:
        pdf_path = Path(temporary_directory, "output.pdf")
        for sample in samples:
            if sample.path.name in ("tri-ben-photo.jpg", "three-sheets.pdf"):
                print(f"{sample.path.name}, CER: {evaluate_integrations(sample, pdf_path)}")
            elif sample.group == "mono-scan":
                print(f"{sample.languages}, word recall: {evaluate_text_layer(sample, pdf_path)}")


if __name__ == "__main__":
    main()
