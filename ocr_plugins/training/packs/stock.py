"""The stock packs, whose word lists supply training text."""

from pathlib import Path

from ocr_plugins.errors import MissingPackError
from ocr_plugins.tesseract.packs import find_installed_packs, format_install_hint


def find_stock_packs(*required: str) -> dict[str, Path]:
    """Return each stock pack's path. Raises `MissingPackError` if one of `required` is absent."""
    packs = find_installed_packs(stock=True)
    for name in required:
        if name not in packs:
            raise MissingPackError(f"training needs the pack {name}; {format_install_hint([name])}")
    return packs
