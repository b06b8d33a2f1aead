"""Installing packs without root privileges. This is the only module that uses the network."""

import hashlib
from collections.abc import Callable
from http.client import HTTPException, IncompleteRead
from importlib.resources import files
from pathlib import Path
from urllib.error import HTTPError, URLError
from urllib.request import urlopen

import tenacity

from ocr_plugins.errors import OcrError, OptionError, OutputError
from ocr_plugins.files import AtomicFile
from ocr_plugins.tesseract.packs import PACK_SUFFIX

_MAX_PACK_BYTES = 100_000_000  # the largest pack, `script/Latin`, has 89 MB
_CHUNK_BYTES = 1 << 16
_SOCKET_TIMEOUT_SECONDS = 60
_MAX_ATTEMPTS = 4  # with delays of 1, 2 and 4 seconds
_TRANSIENT_HTTP_STATUSES = (408, 429, 500, 502, 503, 504)
ProgressCallback = Callable[[int, int | None], None]


def find_download(pack: str) -> tuple[str, str]:
    """Return the path of `pack` in tessdata_fast, and its SHA-256. `script/` may be omitted."""
    for row in files(__package__).joinpath("checksums.txt").read_text().splitlines():
        digest, path = row.split()
        if pack + PACK_SUFFIX in (path, Path(path).name):
            return path, digest
    raise OptionError(
        f"no pack that can be downloaded is named {pack}; `ocr-plugins packs` lists them"
    )


def download_pack(
    pack: str, directory: Path, source: str, overwrite: bool, report_progress: ProgressCallback
) -> Path:
    """Download `pack` from the base URL `source` into `directory`, and return its path.

    `overwrite` replaces a different file of that name. `report_progress` receives the bytes
    received and the bytes expected.
    """
    (remote, digest), path = find_download(pack), directory / (pack + PACK_SUFFIX)
    if path.exists():
        if hashlib.sha256(path.read_bytes()).hexdigest() == digest:
            return path
        if not overwrite:
            raise OutputError(
                f"{path} is another pack, or a damaged one; `--overwrite` replaces it"
            )
    url = f"{source.rstrip('/')}/{remote}"
    try:
        _fetch_file(url, digest, path, report_progress)
    except IncompleteRead as error:
        raise OcrError(
            f"the transfer of {url} was truncated, {_MAX_ATTEMPTS} times; nothing was installed"
        ) from error
    except (OSError, ValueError, HTTPException) as error:
        raise OcrError(f"cannot download {url} into {directory}: {error}") from error
    return path


def _is_transient(error: BaseException) -> bool:
    if isinstance(error, HTTPError):
        return error.code in _TRANSIENT_HTTP_STATUSES
    return isinstance(error, URLError | ConnectionError | TimeoutError | IncompleteRead)


@tenacity.retry(
    retry=tenacity.retry_if_exception(_is_transient),
    stop=tenacity.stop_after_attempt(_MAX_ATTEMPTS),
    wait=tenacity.wait_exponential(),
    reraise=True,
)
def _fetch_file(
    url: str, expected_digest: str, path: Path, report_progress: ProgressCallback
) -> None:
    digest, received = hashlib.sha256(), 0
    with (
        urlopen(url, timeout=_SOCKET_TIMEOUT_SECONDS) as response,
        AtomicFile(path) as temporary_file,
    ):
        size = int(response.headers.get("Content-Length", 0))
        while received < _MAX_PACK_BYTES and (chunk := response.read(_CHUNK_BYTES)):
            digest.update(chunk)
            received += temporary_file.file.write(chunk)
            report_progress(received, size or None)
        # when reading in chunks, urllib reports truncation as the end
        if received < size <= _MAX_PACK_BYTES:
            raise IncompleteRead(b"", size - received)
        if digest.hexdigest() != expected_digest:
            raise OcrError(f"{url} does not have the expected checksum; nothing was installed")
        temporary_file.commit()
