"""Exporting corrected results through `convert`."""

import tempfile
import zipfile
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from shutil import copyfileobj
from typing import IO

from ocr_plugins.batch.conversion import ConvertJob
from ocr_plugins.batch.runner import Batch, Target
from ocr_plugins.errors import InputError
from ocr_plugins.formats import get_writer_class
from ocr_plugins.options import Options


def export_results(paths: Sequence[Path], directory: Path, format: str) -> tuple[IO[bytes], str]:
    """Convert the results at `paths` to `format`. Return a temporary file and its download name.

    Several outputs become a ZIP archive, with their paths relative to `directory`.
    """
    get_writer_class(format)
    paths_by_parent: dict[Path, list[Path]] = defaultdict(list)
    for path in paths:
        paths_by_parent[path.parent.relative_to(directory)].append(path)
    with tempfile.TemporaryDirectory(prefix="ocr-plugins-") as name:
        output_paths: list[Path] = []
        for parent, inputs in paths_by_parent.items():
            (output_directory := Path(name, parent)).mkdir(parents=True, exist_ok=True)
            with Batch(ConvertJob([format]), inputs, Options(), Target(output_directory)) as batch:
                for outcome in batch.run(None):
                    if outcome.error:
                        raise InputError(f"{outcome.path.name}: {outcome.error}")
                    output_paths += outcome.outputs.paths
        if not output_paths:
            raise InputError(f"there is nothing to export as {format}: no table was recognized")
        download = tempfile.TemporaryFile()  # noqa: SIM115 (the response closes it)
        if len(output_paths) == 1:
            with output_paths[0].open("rb") as output:
                copyfileobj(output, download)
            download_name = output_paths[0].name
        else:
            with zipfile.ZipFile(download, "w", zipfile.ZIP_DEFLATED) as archive:
                for path in output_paths:
                    archive.write(path, _to_valid_unicode(str(path.relative_to(name))))
            download_name = f"{paths[0].stem if len(paths) == 1 else directory.name}-{format}.zip"
    download.seek(0)
    return download, _to_valid_unicode(download_name)


def _to_valid_unicode(name: str) -> str:
    """Replace the undecodable bytes in the file name `name` by escapes such as `%FF`."""
    return "".join(f"%{ord(c) & 0xFF:02X}" if "\udc80" <= c <= "\udcff" else c for c in name)
