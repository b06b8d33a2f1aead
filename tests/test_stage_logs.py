"""Each stage logs its decisions at debug level."""

import logging

from rendering import render_page
from test_structure import STAGES

from ocr_plugins import read


def test_every_stage_logs_at_debug_level(tmp_path, caplog):
    # The file has no resolution, so loading must decide on one.
    render_page("Ticket office").save(path := tmp_path / "page.png")
    with caplog.at_level(logging.DEBUG, "ocr_plugins"):
        assert read(path, lang="eng").text == "Ticket office\n"
    records = [record for record in caplog.records if record.name.startswith("ocr_plugins.")]
    packages = {record.name.split(".")[1] for record in records if record.levelno == logging.DEBUG}
    assert packages >= STAGES
    assert "1 blocks, 2 words" in caplog.text
