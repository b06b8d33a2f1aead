"""The HTTP interface of `review`, and the protection of its corrections from `read`."""

import io
import json
import os
import sys
import time
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
from PIL import Image
from rendering import BILL, ENGLISH, extract_with_pdfium
from review_results import create_page, list_line_texts, load_first_page, write_result

from ocr_plugins.batch.inputs import Input
from ocr_plugins.batch.output_directory import Provenance, open_output_directory
from ocr_plugins.batch.settings import RunSettings
from ocr_plugins.cli import app
from ocr_plugins.errors import InputError, OptionError, OutputError
from ocr_plugins.files import get_portable_signature
from ocr_plugins.formats import WRITERS, from_json
from ocr_plugins.options import Options
from ocr_plugins.review.application import ReviewApplication
from ocr_plugins.review.result_index import ResultIndex

IMAGE, PAGE = create_page(ENGLISH, table=BILL[:3])


class Client:
    """A new application on `directory`. Page methods use page `page_number` of the first file."""

    def __init__(self, directory, page_number=1):
        self.application = ReviewApplication(ResultIndex(directory), 80, 0.01)
        self.listing = self.request("api/files").json
        self.page_url = f"api/files/{self.listing['files'][0]['id']}/pages/{page_number}"

    def request(self, url, method="GET", **arguments):
        url = url if url.startswith("/") else f"/{self.application.token}/{url}"
        return self.application.test_client().open(url, method=method, buffered=True, **arguments)

    def edit_line(self, index, type="set", text=None, **fields):
        blocks = self.request(self.page_url).json["blocks"]
        line = [line for block in blocks for line in block["lines"]][index]
        cells = line["cells"] if text is None else {"": text}
        edit = {"type": type, "line_id": line["id"], "expected": [line["cells"]], "cells": cells}
        return self.request(self.page_url, "POST", json=edit | fields)

    def wait_for_learning(self):
        while (status := self.request("api/learning").json)["state"] == "running":
            time.sleep(0.02)
        return status


@pytest.fixture
def result_path(tmp_path):
    return write_result(tmp_path / "results/a.json", IMAGE, PAGE)


@pytest.fixture
def client(result_path):
    return Client(result_path.parent)


def test_every_route_requires_the_token_and_a_loopback_host(client):
    rules = list(client.application.url_map.iter_rules())
    values = {"file_id": "0", "page_number": 1, "format": "txt", "filename": "main.js"}
    assert len(rules) > 10
    for rule in rules:
        [method] = rule.methods - {"HEAD", "OPTIONS"}
        assert (
            client.request(rule.build(values | {"token": "wrong"}, False)[1], method).status_code
            == 403
        )
        url = rule.build(values | {"token": client.application.token}, False)[1]
        response = client.request(url, method, headers={"Host": "other.invalid"})
        assert (response.status_code, "not trusted" in response.text) == (400, True)


def test_launch_token_works_once(client):
    url = f"/{client.application.launch_token}/"
    assert client.request(url).location == f"/{client.application.token}/"
    assert client.request(url).status_code == 403


def test_only_results_in_the_directory_are_served(result_path):
    outside_path = write_result(result_path.parents[1] / "outside.json", IMAGE, PAGE)
    result_path.with_name("link.json").symlink_to(outside_path)
    result_path.with_name("other.json").write_text("[1]")
    client = Client(result_path.parent)
    assert [file["name"] for file in client.listing["files"]] == ["a"]
    assert [error.split(":")[0] for error in client.listing["errors"]] == [
        "link.json",
        "other.json",
    ]
    for url in (
        "static/../server.py",
        "api/files/a.json/pages/1",
        "api/export/txt?file=../outside.json",
    ):
        assert client.request(url).status_code in (400, 404)


@pytest.mark.parametrize("body", [b"", b"[]", b'{"type": "add", "box": [1]}', b'{"type": "set"}'])
def test_invalid_edit_changes_nothing(client, result_path, body):
    original = result_path.read_bytes()
    assert client.request(client.page_url, "POST", data=body).status_code == 400
    assert result_path.read_bytes() == original


def test_edit_keeps_other_pages_and_the_file_mode(result_path):
    write_result(result_path, IMAGE, PAGE, page_count=3).chmod(0o600)
    old_pages = from_json(result_path.read_bytes()).pages
    Client(result_path.parent, page_number=2).edit_line(0, text="Second page")
    pages = from_json(result_path.read_bytes()).pages
    assert (pages[1].lines[0].text, pages[::2]) == ("Second page", old_pages[::2])
    assert result_path.stat().st_mode & 0o777 == 0o600


def test_concurrent_servers_lose_no_edit(result_path):
    def edit_line(index):
        Client(result_path.parent).edit_line(index, text=f"Line {index}")

    with ThreadPoolExecutor(4) as executor:
        list(executor.map(edit_line, range(4)))
    assert list_line_texts(result_path)[:4] == [f"Line {index}" for index in range(4)]


def test_failed_save_keeps_the_file(client, result_path, monkeypatch):
    def fail_sync(descriptor):
        raise OSError(28, "No space left on device")

    original = result_path.read_bytes()
    monkeypatch.setattr(os, "fsync", fail_sync)
    response = client.edit_line(0, text="New text")
    assert (response.status_code, "No space left" in response.text) == (500, True)
    assert result_path.read_bytes() == original


def test_undo_restores_the_page_but_never_reverts_a_later_edit(client, result_path):
    def undo_edit(response):
        edit = {"type": "undo", "edit_id": response.json["edit_id"]}
        return client.request(client.page_url, "POST", json=edit).status_code

    first, second = client.edit_line(0, "delete"), client.edit_line(0, text="Later edit")
    assert [undo_edit(first), undo_edit(second), undo_edit(first)] == [409, 200, 200]
    assert load_first_page(result_path) == PAGE


@pytest.mark.parametrize("name", ["results-1.json", "fixtures/release-2/page.json"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_results_of_earlier_releases_are_editable(tmp_path, name, encoding):
    text = (Path(__file__).parent / name).read_text()
    (path := tmp_path / "old.json").write_text(text, encoding)
    Client(tmp_path).edit_line(0, accepted=True)
    page = load_first_page(path)
    assert (page.lines[0].accepted, page.words) == (True, from_json(text).pages[0].words)


def test_undecodable_file_name_is_kept(tmp_path):
    path = write_result(tmp_path / "caf\udce9.json", IMAGE, PAGE)
    client = Client(tmp_path)
    assert client.edit_line(0, text="New text").status_code == 200
    assert json.loads(path.read_bytes())["file"] == "caf\udce9.tif"
    assert client.request("api/export/txt").text.startswith("New text")


def test_changed_source_image_is_reported(client, result_path):
    image_data = client.request(f"{client.page_url}/image").data
    assert Image.open(io.BytesIO(image_data)).size == IMAGE.size
    IMAGE.resize((300, 300)).save(result_path.with_suffix(".tif"))
    assert "has changed" in client.request(f"{client.page_url}/image").text
    assert "has changed" in client.request("api/export/pdf").text


@pytest.mark.parametrize("format", WRITERS)
def test_export_has_the_corrections(client, format):
    client.edit_line(len(ENGLISH), cells={"0": "Corrected", "1": "Count", "2": "Amount"})
    data = client.request(f"api/export/{format}").data
    assert "Corrected" in (extract_with_pdfium(data) if format == "pdf" else data.decode())


def test_export_of_several_files_is_an_archive(result_path):
    write_result(result_path.parent / "volume.pdf/a.json", IMAGE, PAGE)
    archive = zipfile.ZipFile(io.BytesIO(Client(result_path.parent).request("api/export/txt").data))
    assert archive.namelist() == ["a.txt", "volume.pdf/a.txt"]


def test_learning_reports_too_few_lines(client):
    client.edit_line(0, accepted=True)
    client.request("api/learning", "POST")
    assert (
        "at least 10 accepted lines in one script, got 1" in client.wait_for_learning()["message"]
    )


@pytest.mark.parametrize(
    ("site_code", "cancels", "expected"),
    [
        ("import sys; sys.modules['torch'] = None", False, "with the extra `train`"),
        ("import time; time.sleep(600)", True, "Cancelled"),
    ],
)
def test_learning_without_a_pack_changes_nothing(
    client, result_path, tmp_path, monkeypatch, site_code, cancels, expected
):
    (tmp_path / "sitecustomize.py").write_text(site_code)
    monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)
    for index in range(len(PAGE.lines)):
        client.edit_line(index, accepted=True)
    original = result_path.read_bytes()
    client.request("api/learning", "POST")
    if cancels:
        while not client.request("api/learning").json["message"].startswith("Preparing"):
            time.sleep(0.02)
        client.request("api/learning", "DELETE")
    assert expected in str(client.wait_for_learning())
    assert result_path.read_bytes() == original
    assert not result_path.with_name("packs").exists()


def test_command_names_the_cause_of_an_error(tmp_path, monkeypatch):
    with pytest.raises(InputError, match="no JSON results"):
        app(["review", str(tmp_path)], exit_on_error=False)
    monkeypatch.setitem(sys.modules, "flask", None)
    with pytest.raises(OptionError, match="extra `review`"):
        app(["review", str(tmp_path)], exit_on_error=False)


@pytest.mark.parametrize("overwrite", [False, True])
@pytest.mark.parametrize("edit", [{"accepted": True}, {"text": "New text"}, {"type": "delete"}])
def test_batch_never_replaces_a_proofread_result(result_path, tmp_path, edit, overwrite):
    item = Input(result_path.with_suffix(".tif"), Path("a.tif"))
    settings = RunSettings({"command": "read", "formats": ("json",)}, Options())
    arguments = tmp_path / "out", [item], settings, overwrite

    def write_output(directory):
        with directory.create_temporary_file(item, ".json") as output:
            output.file.write(result_path.read_bytes())
            provenance = Provenance(item, get_portable_signature(item.path))
            return directory.commit(provenance, {".json": output}).paths[0]

    with open_output_directory(*arguments) as directory:
        path = write_output(directory)
    Client(path).edit_line(0, **edit)
    corrected = path.read_bytes()
    with open_output_directory(*arguments) as directory:
        assert directory.has_finished(item)
        assert write_output(directory).name == "a.tif.json"
        with pytest.raises(OutputError, match="has corrections"):
            directory.check_replaceable(path.name)
    assert path.read_bytes() == corrected
