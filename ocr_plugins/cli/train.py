"""`ocr-plugins train`."""

import logging
from importlib.util import find_spec
from pathlib import Path
from typing import Annotated, Literal, get_args

from cyclopts import App, Parameter, validators

from ocr_plugins.errors import OcrError, OptionError

Output = Annotated[Path, Parameter(alias="-o")]
Model = Literal[
    "textmap",
    "scripts",
    "blocks",
    "characters",
    "sifter",
    "rescoring",
    "layout",
    "eng",
    "hin",
    "san",
    "ben",
    "guj",
    "pan",
    "ori",
    "tam",
    "tel",
    "kan",
    "mal",
    "urd",
    "ara",
]

app = App(name="train")


@app.default
def train(
    directory: Path,
    /,
    *,
    output: Output,
    steps: int = 600,
    held_out: float = 0.2,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Fine-tune the script classifier on your own images of words or lines.

    Args:
        directory: Has a subdirectory of images for each script, named by script, code or pack.
        output: The model to write, for use with `--model`.
        steps: Batches of 64 to train on.
        held_out: The fraction of the images that is held out for validation.
        seed: Seeds every random choice.
        overwrite: Replace the output if it exists.
    """
    _prepare_training()
    from ocr_plugins.training.output import check_output_path, write_atomically
    from ocr_plugins.training.script_classifier.fine_tuning import fine_tune_classifier

    check_output_path(output, overwrite)
    model, report = fine_tune_classifier(directory, steps, held_out, seed)
    write_atomically(output, model)
    print(report)


@app.command
def pack(
    directory: Path,
    /,
    *,
    output: Output,
    start: Annotated[str | None, Parameter(name="--from")] = None,
    tessdata_dir: Path | None = None,
    stock_packs: bool = False,
    held_out: float = 0.1,
    effort: float = 1.0,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Fine-tune a pack on a few corrected pages of your own print.

    Args:
        directory: Has images of pages, lines or words, each with `NAME.gt.txt` or `NAME.txt`.
        output: The pack to write, as in `my_tam.traineddata`.
        start: The name or file of the pack to start from; by default that of the texts' language.
        tessdata_dir: The only directory to search for that pack.
        stock_packs: Start from the stock pack instead of the bundled one.
        held_out: The fraction of the lines that is held out for validation.
        effort: Scales the number of steps.
        seed: Seeds every random choice.
        overwrite: Replace the output if it exists.
    """
    _prepare_training()
    from ocr_plugins.tesseract.packs import PACK_SUFFIX, find_installed_packs
    from ocr_plugins.training.output import check_output_path, write_atomically
    from ocr_plugins.training.packs.fine_tuning import fine_tune_pack

    if output.suffix != PACK_SUFFIX:
        raise OptionError(f"Tesseract finds a pack only if its name ends in {PACK_SUFFIX}")
    check_output_path(output, overwrite)
    result = fine_tune_pack(
        directory, start, find_installed_packs(tessdata_dir, stock_packs), held_out, effort, seed
    )
    print(f"Trained on {result.training_line_count} lines")
    if result.added_characters:
        print("Added characters:", *result.added_characters)
    print(
        f"Character errors on {result.held_out_line_count} other lines: "
        f"{result.initial_error_rate:.1%} before, {result.final_error_rate:.1%} after"
    )
    if result.final_error_rate > result.initial_error_rate:
        raise OcrError("the pack got worse, so it is not written; check the texts, or add pages")
    write_atomically(output, result.pack_bytes)


@app.command
def shipped(
    *,
    fonts: list[Path],
    output: Output,
    backgrounds: Path | None = None,
    masks: Path | None = None,
    prose: Path | None = None,
    words: Path | None = None,
    pages: tuple[Path, ...] = (),
    layouts: Path | None = None,
    models: tuple[Model, ...] = get_args(Model),
    effort: float = 1.0,
    further: bool = False,
    hold_out_fonts: bool = False,
    jobs: Annotated[int, Parameter(validator=validators.Number(gte=1))] = 1,
    device: Literal["cpu", "cuda"] = "cpu",
    time_limit: Annotated[float | None, Parameter(validator=validators.Number(gt=0))] = None,
    seed: int = 0,
    overwrite: bool = False,
) -> None:
    """Train the bundled models and packs. An interrupted run resumes from its checkpoints.

    Args:
        fonts: Directories of fonts, such as the one that `bin/fonts` fills.
        output: The directory for the models, the rendered words and the checkpoints.
        backgrounds: A directory of photos without text.
        masks: A directory of photos with ICDAR 2013's character masks.
        prose: A directory with running text in a file for each pack, such as `eng.txt`.
        words: Images of words, in a directory for each script; `eng` needs their `file` and `text`
            in `index.tsv`.
        pages: Directories of real print for the packs: images with their texts, as for
            `train pack`, or scanned words with their `file` and `text` in `index.tsv`.
        layouts: For `layout`, one-page PDFs with a text layer, each with a `NAME.layout.json`.
        models: The models to train.
        further: Continue from the bundled weights, or from the stock pack if none is bundled.
        hold_out_fonts: Exclude the font families that `benchmarks/protocol.py` tests on.
        jobs: The number of processes that render training data.
        device: Where `textmap`, `scripts` and the packs are trained.
        time_limit: Seconds of training for each network or pack, which reduce its number of steps.
        effort: Scales the amount of data and the number of steps.
        seed: Seeds every random choice.
        overwrite: Replace models in the output directory that came from other data or settings.
    """
    _prepare_training()
    from ocr_plugins.training.recipes import Trainer, TrainingSources

    sources = TrainingSources(fonts, backgrounds, masks, prose, words, pages, layouts)
    trainer = Trainer(
        output, sources, effort, seed, hold_out_fonts, further, jobs, device, time_limit
    )
    for path in trainer.train_models(models, overwrite):
        print(path)


def _prepare_training() -> None:
    if not all(map(find_spec, ("torch", "onnx", "sklearn", "fontTools"))):
        raise OptionError(
            "training needs torch and scikit-learn; install ocr-plugins with the extra `train`"
        )
    logging.getLogger("ocr_plugins").setLevel(logging.INFO)
    logging.getLogger("fontTools").setLevel(logging.ERROR)  # it remarks on harmless flaws in fonts
