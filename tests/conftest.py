import os
from types import SimpleNamespace

import numpy as np
import pytest
from hypothesis import settings
from rendering import ENGLISH, HINDI, render_page

from ocr_plugins.recognition import rescoring
from ocr_plugins.recognition.variants import Variant
from ocr_plugins.tesseract.packs import find_installed_packs

# Without OMP_THREAD_LIMIT, the `tesseract` executable stalls on busy cores. With it, torch stalls
# unless OMP_NUM_THREADS is set too.
os.environ.update(OMP_THREAD_LIMIT="1", OMP_NUM_THREADS="1")
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")


@pytest.fixture
def only_packs(tmp_path_factory):
    """Return a factory for a tessdata directory that contains only the given stock `packs`."""

    def create_tessdata_directory(*packs):
        directory = tmp_path_factory.mktemp("tessdata")
        for pack in packs:
            (directory / f"{pack}.traineddata").symlink_to(find_installed_packs(stock=True)[pack])
        return directory

    return create_tessdata_directory


@pytest.fixture(scope="session")
def mixed():
    """A page with two English lines and one Hindi line."""
    return render_page(*ENGLISH[:2], HINDI)


@pytest.fixture
def mixed_file(mixed, tmp_path):
    mixed.save(tmp_path / "mixed.png", dpi=(200, 200))
    return tmp_path / "mixed.png"


@pytest.fixture
def mock_word_model(monkeypatch):
    """Replace the rescoring model with one that trusts Tesseract and tries the variants in order."""

    def compute_features(self, first, candidates, variants):
        return np.array([[candidate.word.confidence / 100] for candidate in candidates])

    def predict_outputs(features):
        return np.hstack([*[features] * rescoring.GAINS.start, *[1 - features] * len(Variant)])

    model = SimpleNamespace(predict_outputs=predict_outputs)
    monkeypatch.setattr(rescoring.FeatureExtractor, "compute_features", compute_features)
    monkeypatch.setattr(rescoring, "load_word_model", lambda: model)
