"""`ocr-plugins review`."""

from importlib.util import find_spec
from pathlib import Path

from ocr_plugins.errors import OptionError


def review(
    results: Path,
    /,
    *,
    port: int | None = None,
    no_browser: bool = False,
    min_confidence: float = 80,
    effort: float = 1.0,
) -> None:
    """Proofread JSON results in a local web page, and fine-tune packs on the corrections.

    Args:
        results: A directory of JSON files from `read -f json`, or one such file.
        port: The port on 127.0.0.1; 0 for any free one. The default depends on the directory.
        no_browser: Only print the address.
        min_confidence: Mark words whose confidence is below this, from 0 to 100.
        effort: Scales the number of fine-tuning steps, as for `train pack`.
    """
    if not all(map(find_spec, ("flask", "msgspec", "waitress"))):
        raise OptionError(
            "`review` needs Flask, msgspec and waitress; install ocr-plugins with the extra `review`"
        )
    if not 0 <= min_confidence <= 100:
        raise OptionError(f"--min-confidence must be between 0 and 100, got {min_confidence:g}")
    if not effort > 0:
        raise OptionError(f"--effort must be positive, got {effort:g}")
    from ocr_plugins.review.server import serve_results

    serve_results(results, port, not no_browser, min_confidence, effort)
