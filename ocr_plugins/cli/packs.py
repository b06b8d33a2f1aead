"""`ocr-plugins packs`."""

import shlex
from functools import partial
from pathlib import Path

from cyclopts import App

from ocr_plugins.scripts import SCRIPTS
from ocr_plugins.tesseract.packs import (
    DOWNLOAD_URL,
    find_installed_packs,
    get_system_directory,
    get_user_directory,
)

app = App(name="packs")


@app.default
def packs(*, tessdata_dir: Path | None = None, stock_packs: bool = False) -> None:
    """Show each script with its installed and missing packs.

    Args:
        tessdata_dir: The only directory to search for packs.
        stock_packs: Omit the bundled packs.
    """
    installed = find_installed_packs(tessdata_dir, stock_packs)
    for script in SCRIPTS.values():
        script_packs = (script.script_pack, f"script/{script.script_pack}")
        vertical = (f"{pack}_vert" for pack in script.packs)
        present = [pack for pack in (*script.packs, *vertical, *script_packs) if pack in installed]
        missing = [pack for pack in script.packs if pack not in installed]
        status = f"installed: {' '.join(present) or '-'}; missing: {' '.join(missing) or '-'}"
        print(f"{script.code} {script.name:<20} {status}")
    print(f"\n`ocr-plugins packs install PACK...` downloads into {get_user_directory()}.")
    if system := get_system_directory():
        print("For the `tesseract` executable to have them too, add this (it may need `sudo`):")
        print(f"--tessdata-dir {shlex.quote(str(system))}")


@app.command
def install(
    names: list[str],
    /,
    *,
    tessdata_dir: Path | None = None,
    source: str = DOWNLOAD_URL,
    overwrite: bool = False,
) -> None:
    """Download packs of tessdata_fast 4.1.0, and check them against their pinned checksums.

    Args:
        names: Packs, as in `tam kan Devanagari`.
        tessdata_dir: The destination directory, instead of your data directory.
        source: The address of a mirror.
        overwrite: Replace a file of that name that is another pack, or a damaged one.
    """
    from rich.console import Console
    from rich.progress import DownloadColumn, Progress, TaskID

    from ocr_plugins.tesseract.download import download_pack, find_download

    def update_progress(task: TaskID, received: int, total: int | None) -> None:
        progress.update(task, completed=received, total=total)

    requested = [pack for name in names for pack in name.split("+") if find_download(pack)]
    console = Console(stderr=True)
    columns = (*Progress.get_default_columns(), DownloadColumn())
    with Progress(
        *columns, console=console, transient=True, disable=not console.is_terminal
    ) as progress:
        for pack in requested:
            report_progress = partial(update_progress, progress.add_task(pack, total=None))
            print(
                download_pack(
                    pack, tessdata_dir or get_user_directory(), source, overwrite, report_progress
                )
            )
