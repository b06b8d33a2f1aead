"""The Docling plugin. It imports nothing until Docling asks for its OCR engines."""


def ocr_engines() -> dict[str, list[type]]:
    """Return the engine classes. Docling fixes this function's name."""
    from ocr_plugins.integrations.docling import OcrPluginsModel

    return {"ocr_engines": [OcrPluginsModel]}
