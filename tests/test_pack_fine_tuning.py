"""Loading packs into torch, writing them back, and fine-tuning them."""

import subprocess
import textwrap
from dataclasses import replace

import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from rendering import ELEVEN, ENGLISH, compute_error_rate, render_page

import ocr_plugins
from ocr_plugins.cli import train
from ocr_plugins.errors import InputError, MissingPackError, OcrError, OptionError, OutputError
from ocr_plugins.tesseract.engines import recognize_line
from ocr_plugins.training.packs import fine_tuning
from ocr_plugins.training.packs.alignment import align_lines
from ocr_plugins.training.packs.binary import BinaryReader, encode_numbers, encode_string
from ocr_plugins.training.packs.dawg import replace_dawgs
from ocr_plugins.training.packs.evaluation import recognize_lines, write_temporary_pack
from ocr_plugins.training.packs.layers import encode_layer, read_layer
from ocr_plugins.training.packs.lines import Cropping, crop_line
from ocr_plugins.training.packs.network import preprocess_line
from ocr_plugins.training.packs.stock import find_stock_packs
from ocr_plugins.training.packs.traineddata import Pack
from ocr_plugins.training.packs.transcriptions import (
    find_transcriptions,
    load_single_line,
    load_transcribed_images,
)
from ocr_plugins.training.synthesis.rng import Rng

STOCK = find_stock_packs()
LINES = {pack: text for pack, text in ELEVEN.values() if pack in ("eng", "hin", "kan")}
LINES["heb"] = "הילדים הולכים 25 דקות לבית הספר"


def render_strip(text, directory):
    render_page(text).save(directory / "line.png")
    return load_single_line(directory / "line.png", text)


@pytest.mark.parametrize("name", LINES)
def test_a_round_trip_does_not_change_recognition(name, tmp_path):
    pixels = crop_line(render_strip(LINES[name], tmp_path), Cropping())
    with write_temporary_pack(Pack.load(STOCK[name])) as copy:
        before, after = (recognize_line(pixels, pack, {}) for pack in (STOCK[name], copy))
    assert compute_error_rate(" ".join(word.text for word in after), LINES[name]) < 0.1
    assert [word[:3] for word in after] == [word[:3] for word in before]
    assert [word[3] for word in after] == pytest.approx([word[3] for word in before], abs=0.01)


@pytest.mark.parametrize("name", LINES)
def test_torch_and_tesseract_agree_on_a_line(name, tmp_path):
    line, pack = render_strip(LINES[name], tmp_path), Pack.load(STOCK[name])
    pixels, height = crop_line(line, Cropping()), pack.network.height
    scaled = preprocess_line(pixels, height, round(pixels.shape[1] * height / len(pixels)))
    torch.manual_seed(0)
    best = pack.network(torch.from_numpy(scaled)[None]).argmax(2).unique_consecutive().tolist()
    [text] = recognize_lines([line], STOCK[name])
    assert compute_error_rate(text, LINES[name]) < 0.1
    assert [
        code for code in best if code != pack.network.blank_code
    ] == pack.unicharset.encode_text(text)


@pytest.mark.parametrize(
    ("name", "word", "other"), [("eng", "harbour", "meadow"), ("ara", "المكتبة", "الطالب")]
)
def test_tesseract_finds_a_word_in_a_new_dawg(name, word, other, tmp_path):
    pixels, confidences = crop_line(render_strip(word, tmp_path), Cropping()), []
    for listed in (word, other):
        with write_temporary_pack(replace_dawgs(Pack.load(STOCK[name]), [listed])) as path:
            [read] = recognize_line(pixels, path, {})
        assert read.text == word
        confidences.append(read.confidence)
    assert confidences[0] > confidences[1]


def test_a_float_pack_keeps_its_format_and_output(tmp_path):
    pack = Pack.load(STOCK["eng"])
    reader = BinaryReader(pack.components[17])
    layers, spec, (flags, *rest) = (
        read_layer(reader),
        reader.read_string(),
        reader.read_numbers("7i"),
    )
    trailer = encode_string(spec) + encode_numbers("7i", flags & ~1, *rest)
    with write_temporary_pack(
        replace(pack, components=pack.components | {17: encode_layer(layers, False) + trailer})
    ) as path:
        assert recognize_lines([render_strip(ENGLISH[0], tmp_path)], path) == ENGLISH[:1]
        reloaded = Pack.load(path)
        assert reloaded.to_bytes() == path.read_bytes()
    assert len(reloaded.components[17]) > 7 * len(pack.components[17])
    assert all(map(torch.equal, reloaded.network.weights, pack.network.weights, strict=True))


@pytest.mark.parametrize("length", [0, 3, 100, 5000, 300_000, -500])
def test_a_truncated_pack_is_reported_as_damaged(length, tmp_path):
    (path := tmp_path / "cut.traineddata").write_bytes(STOCK["eng"].read_bytes()[:length])
    with pytest.raises(InputError, match=r"cut\.traineddata is damaged"):
        Pack.load(path)


def test_a_pack_with_an_unsupported_architecture_is_rejected(tmp_path):
    other = STOCK["eng"].read_bytes().replace(b"\4\0\0\0Tanh", b"\4\0\0\0Relu")
    (tmp_path / "relu.traineddata").write_bytes(other)
    with pytest.raises(InputError, match=r"cannot be fine-tuned: .* Relu"):
        Pack.load(tmp_path / "relu.traineddata")
    with pytest.raises(InputError, match="cannot be fine-tuned: it has no LSTM"):
        Pack.load(STOCK["osd"])


@given(st.text("abc कष्ि₹ñ\u200c", max_size=12))
def test_an_extended_unicharset_encodes_any_text(unicharset, text):
    extended = unicharset.add_characters(unicharset.find_missing([text]))
    assert not extended.find_missing([text])
    assert len(extended.encode_text(text)) >= len(text.replace("\u200c", ""))
    assert type(unicharset).from_bytes(*extended.to_bytes()) == extended


@pytest.fixture(scope="module")
def unicharset():
    return Pack.load(STOCK["hin"]).unicharset


@given(st.integers(8, 200), st.permutations(range(4)), st.integers(0, 1000))
def test_noisy_hypotheses_align_at_any_wrap_width(width, order, seed):
    rng, lines = Rng(seed), [ENGLISH[index] for index in order]
    hypotheses = [
        "".join(
            "#" if 3 < i < len(line) - 3 and rng.bernoulli(0.15) else c for i, c in enumerate(line)
        )
        for line in lines
    ]
    assert (
        align_lines(hypotheses, textwrap.fill(" ".join(ENGLISH), width, break_long_words=False))
        == lines
    )


def test_a_word_joined_in_the_transcription_is_hyphenated_again():
    text = "we waited on the northern platform until the train came"
    hypotheses = ["we wa1ted on the north-", "ern platform unt1l the train came"]
    assert align_lines(hypotheses, text) == [
        "we waited on the north-",
        "ern platform until the train came",
    ]


def test_a_hypothesis_with_many_deletions_aligns_with_its_whole_line():
    assert align_lines(["The mrng trn lves frm the nrth pltfrm"], "\n".join(ENGLISH)) == ENGLISH[:1]


def test_hypotheses_absent_from_the_transcription_are_not_aligned():
    hypotheses = ["Something else altogether, far away", "17", "", ENGLISH[1], ENGLISH[1]]
    assert align_lines(hypotheses, "12\n" + ENGLISH[1]) == [None, None, None, ENGLISH[1], None]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-be"])
def test_transcriptions_load_in_common_encodings(encoding, tmp_path):
    render_page(*ENGLISH).save(tmp_path / "page.png")
    (tmp_path / "page.txt").write_bytes((" ".join(ENGLISH) + "\r\n\r\n").encode(encoding))
    [page] = load_transcribed_images(find_transcriptions(tmp_path))
    assert sorted(line.text for line in page.label_lines(STOCK["eng"])) == sorted(ENGLISH)


def test_a_cropped_word_keeps_its_label_without_alignment(tmp_path):
    render_page("ᱥᱟᱱᱛᱟᱲᱤ").save(tmp_path / "word.bin.png")
    (tmp_path / "word.gt.txt").write_text("ᱥᱟᱱᱛᱟᱲᱤ\n")
    [word] = load_transcribed_images(find_transcriptions(tmp_path))
    assert [line.text for line in word.label_lines(STOCK["eng"])] == ["ᱥᱟᱱᱛᱟᱲᱤ"]


def create_book(directory, words, seed=0):
    """Write a transcribed page of twelve lines to `directory`; return a thirteenth line."""
    rng = Rng(seed)
    lines = [" ".join(rng.sample(words, 4)) for _ in range(13)]
    directory.mkdir()
    render_page(*lines[1:]).save(directory / "page.png")
    (directory / "page.gt.txt").write_text(
        "\n".join([*lines[1:], "a line that the page does not show"])
    )
    return lines[0]


@pytest.mark.parametrize(
    ("script", "words", "new"),
    [
        ("Latn", "mañana señor niño the small town waits año", "ñ"),
        ("Hebr", "הילדים הולכים לבית הספר ראש־העיר בית־ספר תל־אביב", "־"),
    ],
)
def test_a_fine_tuned_pack_learns_a_new_character_and_runs_in_tesseract(
    script, words, new, tmp_path, monkeypatch, capsys, caplog, only_packs
):
    unseen, packs = create_book(tmp_path / "book", words.split()), tmp_path / "packs"
    assert new in unseen
    own = packs / "own.traineddata"
    train.pack(tmp_path / "book", output=own, tessdata_dir=only_packs("eng", "heb"), held_out=0.2)
    assert f"Trained on 10 lines\nAdded characters: {new}\n" in capsys.readouterr().out
    assert "no line matches 'a line that the page does not show'" in caplog.text
    render_page(unseen).save(path := tmp_path / "unseen.png")
    monkeypatch.setenv("TESSDATA_PREFIX", str(packs))
    assert ocr_plugins.read(path, lang="own").text.strip() == unseen
    assert ocr_plugins.read(path, pack={script: "own"}).text.strip() == unseen
    stock = subprocess.run(["tesseract", path, "-", "-l", "own"], capture_output=True, check=True)
    assert stock.stdout.decode().strip() == unseen


def test_a_pack_with_a_higher_error_rate_is_not_written(tmp_path, monkeypatch):
    create_book(tmp_path / "book", " ".join(ENGLISH).split())
    monkeypatch.setattr(fine_tuning, "_RELATIVE_LEARNING_RATE", 2)
    with pytest.raises(OcrError, match="got worse"):
        train.pack(tmp_path / "book", output=tmp_path / "own.traineddata", start="eng", effort=0.05)
    assert not (tmp_path / "own.traineddata").exists()


def test_each_invalid_input_has_its_own_error(tmp_path):
    def run_fine_tuning(name="own.traineddata", **options):
        train.pack(tmp_path, output=tmp_path / name, **options)

    render_page(*ENGLISH).save(tmp_path / "page.png")
    with pytest.raises(InputError, match="contains no image with a transcription"):
        run_fine_tuning()
    (tmp_path / "page.txt").write_bytes("déjà vu".encode("cp1252"))
    with pytest.raises(InputError, match=r"page\.txt is neither UTF-8 nor UTF-16"):
        run_fine_tuning()
    (tmp_path / "page.txt").write_text("Quite another page\nwith other words")
    with pytest.raises(InputError, match="fewer than two lines"):
        run_fine_tuning(start="eng")
    with pytest.raises(MissingPackError, match="nope is not installed"):
        run_fine_tuning(start="nope")
    with pytest.raises(OptionError, match=r"ends in \.traineddata"):
        run_fine_tuning("own.onnx")
    (tmp_path / "own.traineddata").write_text("mine")
    with pytest.raises(OutputError, match="--overwrite"):
        run_fine_tuning()


def test_right_to_left_brackets_are_encoded_unmirrored():
    unicharset = Pack.load(STOCK["ara"]).unicharset
    assert unicharset.encode_text("(لا)")[0] == unicharset.encode_text(")")[0]
