"""The examples in the documentation run as written, and the license table is complete."""

import configparser
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from packaging.requirements import Requirement
from PIL import Image
from rendering import BILL, ENGLISH, HINDI, ROOT, draw_table, render_page

# Code blocks marked `sh` or `py` require a network, hours of CPU time or data sets, and are not run.
INTERPRETERS = {"python": [sys.executable, "-c"], "bash": ["bash", "-ec"]}


def collect_examples(*paths):
    return [
        pytest.param(language, code, id=f"{path.name}-{index}")
        for path in paths
        for index, (language, code) in enumerate(
            re.findall(r"```(python|bash)\n(.*?)```", path.read_text(), re.DOTALL)
        )
    ]


def run_example(language, code, working_directory):
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    process = subprocess.run(
        [*INTERPRETERS[language], code],
        cwd=working_directory,
        env=os.environ | {"PATH": search_path},
        capture_output=True,
        text=True,
        check=False,
    )
    assert process.returncode == 0, process.stderr


@pytest.mark.parametrize(("language", "code"), collect_examples(ROOT / "README.md"))
def test_readme_example_runs_with_repository_files_only(language, code, tmp_path):
    shutil.copytree(ROOT / "examples", tmp_path / "examples")
    run_example(language, code, tmp_path)


@pytest.mark.parametrize(("language", "code"), collect_examples(*sorted(ROOT.glob("docs/*.md"))))
def test_manual_example_runs(language, code, tmp_path):
    shutil.copy(ROOT / "examples/sample.jpg", tmp_path / "sign.jpg")
    (tmp_path / "scans").mkdir()
    for name in ("scan.pdf", "scans/1.png", "scans/2.png"):
        render_page(ENGLISH[0], HINDI).save(tmp_path / name, dpi=(200, 200))
    render_page("40517").save(tmp_path / "field.png")
    draw_table(invoice := Image.new("RGB", (920, 320), "white"), BILL, 60)
    invoice.save(tmp_path / "invoice.png")
    run_example(language, code, tmp_path)


def test_license_table_lists_every_runtime_dependency():
    config = configparser.ConfigParser()
    config.read(ROOT / "setup.cfg")
    requirements = config["options"]["install_requires"].strip().splitlines()
    section = (ROOT / "docs/licenses.md").read_text().split("\n## Runtime dependencies")[1]
    listed = re.findall(r"^\| (\S+) \|", section.split("\n## ")[0], re.MULTILINE)[2:]
    assert sorted(listed) == sorted(Requirement(line).name for line in requirements)
