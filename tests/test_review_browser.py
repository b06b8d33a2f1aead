"""`ocr-plugins review` in headless Chromium."""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from playwright.sync_api import expect, sync_playwright
from rendering import BILL, ENGLISH, HINDI, URDU
from review_results import create_page, list_line_texts, load_first_page, write_result

TIMEOUT_MILLISECONDS = 240_000  # includes fine-tuning on a busy machine
CHROMIUM_ARGUMENTS = """--disable-gpu --disable-quic --no-first-run --disable-background-networking
--disable-component-update --disable-sync""".split()
ERRORS = {"morning": "rnorning", "coast": "c0ast", "window": "vvindow"}
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser():
    executable_path = shutil.which("chromium")
    assert executable_path, "these tests need `chromium` on PATH"
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=executable_path, args=CHROMIUM_ARGUMENTS)


@pytest.fixture
def open_tab(browser):
    """Return a function that opens a URL. Script errors and requests to other hosts fail the test."""
    context, errors, urls = browser.new_context(), [], []
    context.on("weberror", lambda event: errors.append(event.error))
    context.on("request", lambda request: urls.append(request.url))

    def open_url(url):
        tab = context.new_page()
        tab.on("dialog", lambda dialog: dialog.accept())
        tab.goto(url)
        expect(tab.locator(".editor:focus")).to_be_visible()
        return tab

    yield open_url
    context.close()
    assert errors == []
    assert all(re.match(r"(blob:)?http://127\.0\.0\.1:", url) for url in urls)


@pytest.fixture
def start_server(tmp_path):
    """Return a function that serves `tmp_path`, and returns the process and its URL."""
    processes = []

    def start_process():
        command = [sys.executable, "-m", "ocr_plugins", "review", tmp_path, "--no-browser"]
        process = subprocess.Popen(
            [*command, "--effort", "0.03"], stdout=subprocess.PIPE, text=True
        )
        processes.append(process)
        return process, process.stdout.readline().split()[1]

    yield start_process
    for process in processes:
        process.terminate()
        process.communicate()


def press_keys(tab, *keys):
    for key in keys:
        tab.keyboard.press(key)


def wait_until_saved(tab):
    expect(tab.locator("#save-status")).to_have_text("Saved")


def test_keyboard_corrects_accepts_adds_deletes_and_undoes(tmp_path, start_server, open_tab):
    path = write_result(tmp_path / "worst.json", *create_page(ENGLISH, errors=ERRORS))
    table_path = write_result(tmp_path / "best.json", *create_page([], table=BILL[:2]))
    tab = open_tab(start_server()[1])
    editors = tab.locator(".editor")
    expect(tab.locator("#page-list .name")).to_have_text(["worst", "best"])
    expect(tab.locator("#viewport .low-confidence")).to_have_count(3)
    assert tab.evaluate("[...CSS.highlights.get('low-confidence')].map(String)") == [
        *ERRORS.values()
    ]
    for word in ERRORS:
        press_keys(tab, "Tab")
        tab.keyboard.insert_text(word)
        press_keys(tab, "Enter")
    expect(tab.locator("#total")).to_have_text("3 of 6 lines accepted")
    assert list_line_texts(path) == ENGLISH

    press_keys(tab, "Control+Enter", "ArrowDown", "ArrowDown", "Enter")
    expect(editors.nth(4)).to_be_focused()
    tab.keyboard.insert_text("An added line")
    press_keys(tab, "ArrowUp", "Control+d")
    expect(editors).to_have_text([*ENGLISH[:3], "An added line"])
    assert list_line_texts(path) == [*ENGLISH[:3], "An added line"]
    tab.reload()
    expect(editors.nth(3)).to_be_focused()
    press_keys(tab, "Control+z", "Control+z", "Control+z")
    expect(editors).to_have_text(ENGLISH)
    press_keys(tab, "Control+Shift+z")
    expect(editors).to_have_count(5)

    press_keys(tab, "Alt+ArrowDown")
    expect(editors).to_have_text([*BILL[0], *BILL[1]])
    press_keys(tab, "ArrowDown", "End", "ArrowRight", "Delete")
    tab.keyboard.insert_text("1 00")
    wait_until_saved(tab)
    assert load_first_page(table_path).blocks[0].cells[1] == ["Garden twine", "1 002", "23.40"]


def test_input_methods_right_to_left_text_markup_and_narrow_window(
    tmp_path, start_server, open_tab
):
    hindi_path = write_result(tmp_path / "1.json", *create_page([HINDI], "Deva"))
    urdu_path = write_result(tmp_path / "2.json", *create_page([URDU], "Arab"))
    markup = "<b>bold &amp; text"
    write_result(tmp_path / f"{markup}.json", *create_page([markup])).with_suffix(".tif").unlink()
    tab = open_tab(start_server()[1])
    tab.set_viewport_size({"width": 380, "height": 700})

    def open_page(name):
        tab.click("#toggle-pages")
        tab.get_by_title(name, exact=True).click()
        expect(tab.locator("h1")).to_have_text(name)
        expect(tab.locator(".editor")).to_be_focused()

    open_page("1")
    devtools = tab.context.new_cdp_session(tab)
    press_keys(tab, "End", "Space")
    devtools.send(
        "Input.imeSetComposition", {"text": "ksh", "selectionStart": 3, "selectionEnd": 3}
    )
    press_keys(tab, "Enter")  # belongs to the input method
    devtools.send("Input.insertText", {"text": "क्षमा"})
    wait_until_saved(tab)
    line = load_first_page(hindi_path).lines[0]
    assert (line.text, line.accepted) == (f"{HINDI} क्षमा", False)

    open_page("2")
    expect(tab.locator(".editor")).to_have_css("direction", "rtl")
    expect(tab.locator("#viewport image")).to_be_visible()
    old_width = tab.locator("#viewport svg").bounding_box()["width"]
    tab.click("#zoom-in")
    assert tab.locator("#viewport svg").bounding_box()["width"] > old_width
    tab.locator("#viewport .word-box").nth(1).click()
    tab.keyboard.insert_text("آج")
    wait_until_saved(tab)
    assert list_line_texts(urdu_path) == [URDU.replace("ہر", "آج")]
    assert tab.evaluate("document.documentElement.scrollWidth") == 380

    open_page(markup)
    expect(tab.locator(".editor")).to_have_text(markup)
    expect(tab.locator("#image-error")).to_contain_text(f"{markup}.tif is missing")


def test_second_tab_reload_and_killed_server_lose_nothing(tmp_path, start_server, open_tab):
    path = write_result(tmp_path / "a.json", *create_page(ENGLISH))
    process, url = start_server()
    stale_tab, tab = open_tab(url), open_tab(url)
    tab.locator(".editor").nth(0).fill("First tab")
    tab.reload()
    expect(tab.locator(".editor").nth(0)).to_have_text("First tab")
    wait_until_saved(tab)

    stale_tab.locator(".editor").nth(0).fill("Stale tab")
    stale_tab.locator(".editor").nth(1).fill("Another line")
    expect(stale_tab.locator("#conflicts dd")).to_have_text(["Stale tab", "First tab"])
    assert list_line_texts(path)[0] == "First tab"
    stale_tab.get_by_text("Keep mine").click()
    wait_until_saved(stale_tab)
    assert list_line_texts(path)[:2] == ["Stale tab", "Another line"]

    process.kill()
    process.wait()
    tab.locator(".editor").nth(2).fill("Typed without a server")
    expect(tab.locator("#connection-error")).to_contain_text("does not respond")
    tab.close()
    wait_until_saved(open_tab(start_server()[1]))
    assert list_line_texts(path) == [
        "Stale tab",
        "Another line",
        "Typed without a server",
        ENGLISH[3],
    ]


def test_learning_rereads_other_lines_and_export_has_them(tmp_path, start_server, open_tab):
    write_result(tmp_path / "first.json", *create_page(ENGLISH * 3, errors=ERRORS))
    path = write_result(tmp_path / "second.json", *create_page(ENGLISH, errors=ERRORS))
    tab = open_tab(start_server()[1])
    editors = tab.locator(".editor")
    tab.get_by_title("second").click()
    expect(editors).to_have_count(4)
    editors.nth(0).fill("A correction that differs from the image")
    tab.get_by_title("first").click()
    expect(editors).to_have_count(12)
    for index, text in enumerate(ENGLISH * 3):
        editors.nth(index).fill(text)
        press_keys(tab, "Enter")

    tab.click("#open-learning")
    tab.click("#start-learning")
    expect(tab.locator("#learning-progress")).to_be_visible()
    expect(tab.locator("#start-learning")).to_be_visible(timeout=TIMEOUT_MILLISECONDS)
    expect(tab.locator("#learning-results td")).to_have_text(
        ["Latin", "12", "0.0%", "0.0%", str(tmp_path / "packs/reviewed_latn.traineddata")]
    )
    expect(tab.locator("#learning-message")).to_have_text("Pages re-read: 1. Lines changed: 2.")
    assert {word.lang for word in load_first_page(path).lines[1].words} == {"reviewed_latn"}

    press_keys(tab, "Escape")
    tab.get_by_title("second").click()
    tab.click("#open-export")
    tab.select_option("#export-scope", "file")
    with tab.expect_download() as download:
        tab.click("#start-export")
    assert download.value.suggested_filename == "second.txt"
    assert Path(download.value.path()).read_text().splitlines() == [
        "A correction that differs from the image",
        *ENGLISH[1:],
    ]
