"""Plugin discovery, hook results, error attribution and the built wheel."""

import os
import pickle
import re
import shutil
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image, ImageOps
from rendering import ENGLISH, HINDI, ROOT, draw_line, render_page, run_command

from ocr_plugins import (
    PluginError,
    Reader,
    RoutedLine,
    Routing,
    Run,
    Segmentation,
    cut_strips,
    hookimpl,
)
from ocr_plugins.formats import PdfImage


def install_project(project, directory, *ignore_patterns):
    """Install a copy of `project` under `directory`, so that the checkout gets no build files."""
    shutil.copytree(
        project,
        directory / "source",
        ignore=shutil.ignore_patterns(".*", "*.egg-info", "build", *ignore_patterns),
    )
    install = [
        "install",
        "--quiet",
        "--no-deps",
        "--target",
        directory / "site",
        directory / "source",
    ]
    subprocess.run([sys.executable, "-m", "pip", *install], check=True)
    return directory / "site"


def test_example_plugin_wraps_one_hook_and_replaces_another(tmp_path):
    page = Image.new("RGB", (900, 700), "white")
    for y, line in ((45, "Running header"), (300, ENGLISH[0]), (370, HINDI)):
        draw_line(page, (40, y), line)
    page.save(tmp_path / "page.png")
    env = os.environ | {
        "PYTHONPATH": str(install_project(ROOT / "examples/english_body", tmp_path))
    }
    assert "english_body" in run_command("plugins", env=env).stdout
    text = run_command("read", tmp_path / "page.png", env=env).stdout
    assert text.startswith(ENGLISH[0])
    assert "विद्यालय" not in text
    text = run_command("read", tmp_path / "page.png", "--disable", "english_body", env=env).stdout
    assert text.startswith("Running header")
    assert "विद्यालय" in text


def test_plugin_import_error_names_plugin(tmp_path, mixed_file):
    (tmp_path / "bad-1.dist-info").mkdir()
    (tmp_path / "bad-1.dist-info/METADATA").write_text("Name: bad\nVersion: 1\n")
    (tmp_path / "bad-1.dist-info/entry_points.txt").write_text(
        "[ocr_plugins]\nfaulty = no_such_module\n"
    )
    env = os.environ | {"PYTHONPATH": str(tmp_path)}
    process = run_command("read", mixed_file, env=env)
    assert process.returncode == 4
    assert "--disable faulty" in process.stderr
    assert run_command("read", mixed_file, "--disable", "faulty", env=env).returncode == 0


def test_plugin_instance_is_scoped_to_its_reader(mixed):
    class EmptyRouter:
        @hookimpl
        def route(self):
            return Routing([])

    assert Reader(plugins=[EmptyRouter()]).read(mixed).text == ""
    assert next(Reader(plugins=[EmptyRouter()]).read_many([mixed])).text == ""
    assert Reader().read(mixed).text


def test_builtin_plugins_can_be_disabled(mixed):
    with pytest.raises(PluginError, match="router"):
        Reader(disable=["script_cnn"]).read(mixed)


def test_wheel_works_without_torch_home_or_writable_cache(tmp_path, mixed_file):
    site = install_project(ROOT, tmp_path, "tests")
    assert {path.name.split("-")[0] for path in site.iterdir()} == {"bin", "ocr_plugins"}
    wheel = shutil.make_archive(tmp_path / "wheel", "zip", site)
    assert os.path.getsize(wheel) < 50_000_000
    assert (site / "ocr_plugins/py.typed").exists()
    # A regular file in place of each cache directory blocks writes, even for root.
    for cache in site.rglob("__pycache__"):
        shutil.rmtree(cache)
        cache.touch()
    script = (
        "import sys; sys.modules.update(torch=None, sklearn=None); import ocr_plugins; "
        "print(ocr_plugins.__file__, ocr_plugins.read(sys.argv[1]).text)"
    )
    env = {"PYTHONPATH": str(site), "PATH": os.environ["PATH"], "HOME": os.devnull}
    process = subprocess.run(
        [sys.executable, "-c", script, mixed_file],
        env=env,
        cwd=site,
        capture_output=True,
        text=True,
        check=True,
    )
    assert process.stdout.startswith(f"{site}/ocr_plugins/__init__.py {ENGLISH[0]}")
    assert "compiling" in process.stderr


def create_preprocess_plugin(implementation):
    class Plugin:
        @hookimpl
        def preprocess(self, image):
            return implementation(image)

    return Plugin()


def create_route_plugin(implementation):
    class Plugin:
        @hookimpl
        def route(self, segmentation):
            return implementation(segmentation.strips[0])

    return Plugin()


def test_returned_image_is_passed_to_remaining_plugins():
    mirrored, dtypes = ImageOps.mirror(render_page(ENGLISH[0])), []
    plugins = [  # called in reverse order
        create_preprocess_plugin(lambda image: dtypes.append(image.pixels.dtype)),
        create_preprocess_plugin(lambda image: image.pixels[:, ::-1] / 255),
    ]
    assert Reader(plugins=plugins).read(mirrored).text == ENGLISH[0] + "\n"
    assert dtypes == [np.uint8]


@pytest.mark.parametrize("size", [(2000, 300), (500, 90)])
def test_resizing_plugin_keeps_input_coordinates_and_pdf_image(size):
    page = render_page(ENGLISH[0])
    resize = create_preprocess_plugin(lambda image: Image.fromarray(image.pixels).resize(size))
    resized, original = (next(Reader(plugins=plugins).route(page)) for plugins in ([resize], []))
    assert resized.segmentation.image.size == size
    assert (resized.read().text, resized.read().width) == (ENGLISH[0], page.width)
    boxes = [np.array([word.box for word in routed.read().words]) for routed in (resized, original)]
    assert np.abs(boxes[0] - boxes[1]).max() <= 3
    assert PdfImage.from_page_image(resized.image) == PdfImage.from_page_image(original.image)
    assert resized.clean().size == page.size


@pytest.mark.parametrize(("foreground", "background"), [("black", "white"), ("yellow", "navy")])
@pytest.mark.parametrize("padding", [0, 10])
def test_cut_strips_accepts_external_detector_boxes(foreground, background, padding):
    page = Image.new("RGB", (900, 300), background)
    words = [
        draw_line(page, (40, y), line, fill=foreground)
        for y, line in ((60, HINDI), (150, ENGLISH[0]), (240, ENGLISH[1]))
    ]
    corners = [np.reshape(boxes, (-1, 2)) for boxes in words[:2]]
    boxes = [(*points.min(axis=0) - padding, *points.max(axis=0) + padding) for points in corners]
    left, top, right, bottom = boxes[1]
    boxes[1] = [(left, top), (right, top), (right, bottom), (left, bottom)]
    detector = create_preprocess_plugin(
        lambda image: cut_strips(image, [*boxes, (5, 5, 5, 9), (800, 5, 890, 25)])
    )
    assert Reader(plugins=[detector]).read(page).text.split() == f"{HINDI} {ENGLISH[0]}".split()


@pytest.mark.parametrize(
    ("plugin", "expected_message"),
    [
        (
            create_preprocess_plugin(lambda image: "text"),
            r"Plugin.preprocess returned a str, not an image",
        ),
        (create_preprocess_plugin(lambda image: np.zeros(5)), "returned an invalid image"),
        (
            create_preprocess_plugin(lambda image: Segmentation(image, [(0, 0, 9, 9)])),
            "list of `Strip`s",
        ),
        (
            create_preprocess_plugin(lambda image: cut_strips(image, [(1, 2, 3)])),
            "Plugin.preprocess failed: .*a box is",
        ),
        (create_route_plugin(lambda strip: [strip]), "returned a list, not a `Routing`"),
        (create_route_plugin(lambda strip: Routing([strip])), "RoutedLine"),
        (create_route_plugin(lambda strip: Run(0, 9, "Latn", "eng")), r'tuple, as in \("eng",\)'),
        (
            create_route_plugin(
                lambda strip: Routing([RoutedLine(strip, [Run(0, 9999, "Latn", ())])])
            ),
            "outside",
        ),
        (object(), "has no hook"),
        (type(create_route_plugin(None)), "pass an instance"),
    ],
)
def test_invalid_plugin_raises_specific_error(plugin, expected_message):
    with pytest.raises(PluginError, match=expected_message):
        Reader(plugins=[plugin]).read(render_page(ENGLISH[0]))


def test_reader_loads_plugins_once_and_is_picklable(monkeypatch):
    reader, page = Reader(), render_page(ENGLISH[0])
    assert pickle.loads(pickle.dumps(reader)).read(page) == reader.read(page)
    monkeypatch.setattr("ocr_plugins.plugins.create_plugin_manager", None)
    assert reader.read(page).text == ENGLISH[0] + "\n"


class FailingWrapper:
    @hookimpl(wrapper=True)
    def route(self):
        yield
        raise ZeroDivisionError("division by zero")


class TransparentWrapper:
    @hookimpl(wrapper=True)
    def preprocess(self):
        return (yield)


@pytest.mark.parametrize(
    ("plugin", "expected_name"),
    [
        (create_preprocess_plugin(lambda image: 1 / 0), "Plugin.preprocess"),
        (create_route_plugin(lambda strip: 1 / 0), "Plugin.route"),
        (FailingWrapper(), "FailingWrapper.route"),
    ],
)
def test_an_exception_names_the_plugin_that_raised_it(plugin, expected_name):
    expected_message = f"{expected_name} raised ZeroDivisionError: division by zero"
    with pytest.raises(PluginError, match=expected_message) as raised:
        Reader(plugins=[plugin, TransparentWrapper()]).read(render_page("Ticket"))
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_an_invalid_result_is_not_attributed_to_a_wrapper():
    with pytest.raises(PluginError, match=r"^the plugin \S+Plugin.preprocess returned a str"):
        Reader(plugins=[create_preprocess_plugin(lambda image: ""), TransparentWrapper()]).read(
            render_page("Ticket")
        )


def test_a_plugin_exception_fails_only_its_input():
    plugin = create_preprocess_plugin(lambda image: image.pixels[:, :, 0])
    images = [render_page("Ticket").convert("L"), render_page("Ticket", ink="navy")]
    error, document = Reader(plugins=[plugin], jobs=1).read_many(images)
    assert "Plugin.preprocess raised IndexError" in str(error)
    assert document.text == "Ticket\n"


@pytest.mark.parametrize("index", range(3))
@pytest.mark.parametrize("colors", [{}, {"ink": "navy", "paper": "lightyellow"}])
def test_the_plugins_of_the_manual_accept_gray_and_color(index, colors, tmp_path, monkeypatch):
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/plugins.md").read_text(), re.DOTALL)
    monkeypatch.chdir(tmp_path)
    render_page("40517", **colors).save("field.png")
    exec(examples[index], {})  # each example asserts its result
