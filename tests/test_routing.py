"""Script identification and pack selection."""

import logging
from dataclasses import replace

import pytest
from rendering import ELEVEN, ENGLISH, HINDI, KANNADA, URDU, compute_error_rate, render_page

import ocr_plugins
from ocr_plugins import MissingPackError, OptionError, Run, read
from ocr_plugins.recognition.language_model import select_candidate_packs
from ocr_plugins.recognition.unicode_normalization import normalize_word
from ocr_plugins.routing.pack_selection import PackSelector
from ocr_plugins.scripts import LABELS, SCRIPTS

GERMAN = [
    "Die Züge fahren täglich über die große Brücke,",
    "während die Fähre nur im Sommer verkehrt.",
]
FRENCH = [
    "Les élèves déjeunent à la cantine après la leçon,",
    "puis ils retournent très vite à leurs études.",
]


def get_word_packs(document):
    return [word.lang for word in document.words]


def test_each_of_eleven_scripts_gets_its_pack():
    [page] = read(render_page(*(line for _, line in ELEVEN.values()))).pages
    assert len(page.lines) == len(ELEVEN)
    for line, (script, (pack, text)) in zip(page.lines, ELEVEN.items(), strict=True):
        assert {(word.script, word.lang) for word in line.words} == {(script, pack)}
        assert compute_error_rate(line.text, text) < 0.1


def test_english_word_and_date_in_hindi_line():
    line = "उनका passport नंबर 4718 है और तारीख 15/08/1947 है"
    document = read(render_page(line))
    assert document.text == line + "\n"
    assert get_word_packs(document) == [
        "hin",
        "eng",
        "hin",
        "eng",
        "hin",
        "hin",
        "hin",
        "eng",
        "hin",
    ]
    assert document.words[3].script == "Zyyy"


@pytest.mark.parametrize("line", ["भारत सन १९४७ में आजाद हुआ", "ಭಾರತವು ೧೯೪೭ ರಲ್ಲಿ ಸ್ವತಂತ್ರವಾಯಿತು"])
def test_native_digits_are_preserved(line):
    assert line.split()[-4 if "भ" in line else 1] in read(render_page(line)).text


def test_right_to_left_words_are_not_merged():
    assert len(read(render_page(URDU)).words) == len(URDU.split())


def test_latin_name_in_urdu_is_in_logical_order():
    # `draw_line` places all words right to left, so the two Latin words are passed in reverse
    # order.
    text = read(render_page("میرے دوست کا نام Smith Peter ہے اور وہ استاد ہیں", URDU)).text
    assert compute_error_rate(text, "میرے دوست کا نام Peter Smith ہے اور وہ استاد ہیں", URDU) < 0.06
    assert "Peter Smith" in text


@pytest.mark.parametrize(
    ("pack", "lines"),
    [
        ("deu", GERMAN),
        (
            "rus",
            ["Каждое утро дети идут в школу через этот", "старый парк, который был открыт весной."],
        ),
        ("ukr", ["Щоранку діти йдуть до школи через цей", "старий парк, який відкрили навесні."]),
        ("mar", ["मुले दररोज सकाळी आपल्या घरातून शाळेत जातात", "आणि संध्याकाळी मैदानावर खेळायला येतात"]),
        ("ara", ["يذهب الأطفال إلى المدرسة في كل صباح", "ثم يعودون إلى البيت في المساء"]),
        ("fas", ["کودکان هر روز صبح به مدرسه میروند", "و پس از چند ساعت به خانه برمیگردند"]),
        (
            "ell",
            ["Τα παιδιά πηγαίνουν κάθε μέρα στο σχολείο", "και επιστρέφουν στο σπίτι το μεσημέρι"],
        ),
        ("heb", ["הילדים הולכים לבית הספר בכל בוקר"]),
        ("tha", ["เด็กทุกคนเดินไปโรงเรียนในตอนเช้า"]),
    ],
)
def test_language_is_selected_within_script(pack, lines):
    document = read(render_page(*lines))
    assert set(get_word_packs(document)) == {pack}
    assert compute_error_rate(document.text, *lines) < 0.07
    assert ocr_plugins.identify(render_page(*lines)).lang == pack


def test_language_is_selected_per_block():
    [page] = read(render_page(*GERMAN, "", "", *FRENCH, "", "", *ENGLISH)).pages
    assert [
        {word.lang for line in block.lines for word in line.words} for block in page.blocks
    ] == [{"deu"}, {"fra"}, {"eng"}]


def test_short_english_sign_keeps_english_pack(only_packs):
    directory = only_packs("eng", "deu", "fra")
    assert set(get_word_packs(read(render_page("HOTEL RESTAURANT"), tessdata_dir=directory))) == {
        "eng"
    }
    assert set(get_word_packs(read(render_page(*GERMAN), tessdata_dir=directory))) == {"deu"}


def test_lang_restricts_packs_and_first_pack_is_fallback():
    [page] = read(render_page(ENGLISH[0], HINDI, KANNADA), lang="mar+eng").pages
    assert [line.words[0].lang for line in page.lines] == ["eng", "mar", "mar"]


def test_custom_pack_is_used_for_its_script(mixed, only_packs):
    directory = only_packs("eng", "hin")
    (directory / "hin.traineddata").rename(directory / "my_hin.traineddata")
    for options in ({"pack": {"Deva": "my_hin"}}, {"lang": "eng+my_hin"}):
        assert get_word_packs(read(mixed, tessdata_dir=directory, **options))[-1] == "my_hin"


def test_missing_pack_error_includes_partial_result(mixed, only_packs):
    with pytest.raises(
        MissingPackError, match=r"Devanagari .* `ocr-plugins packs install hin`"
    ) as raised:
        read(mixed, tessdata_dir=only_packs("eng"))
    partial = raised.value.partial
    assert partial.text.splitlines() == ENGLISH[:2]
    assert (partial.words[-1].script, partial.words[-1].text, partial.words[-1].lang) == (
        "Deva",
        "",
        None,
    )


def test_skipped_missing_pack_is_logged_once(only_packs, caplog):
    page, directory = render_page(ENGLISH[0], ELEVEN["Gujr"][1]), only_packs("eng")
    with caplog.at_level(logging.WARNING):
        assert [read(page, tessdata_dir=directory, skip_missing=True).text for _ in range(2)] == [
            ENGLISH[0] + "\n"
        ] * 2
    assert caplog.text.count("packs install guj") == 1


def test_lang_must_name_installed_packs(mixed):
    with pytest.raises(MissingPackError, match="xyz"):
        read(mixed, lang="xyz+eng")
    with pytest.raises(OptionError, match="hin\\+eng"):
        read(mixed, lang="eng+")


def test_script_pack_is_used_without_language_packs(mixed, only_packs):
    document = read(mixed, tessdata_dir=only_packs("Devanagari"))
    assert set(get_word_packs(document)) == {"Devanagari"}
    assert compute_error_rate(document.text, *ENGLISH[:2], HINDI) < 0.03


def test_unknown_script_is_reported_with_boxes():
    page = render_page(ENGLISH[0], "ᱥᱟᱱᱛᱟᱲᱤ ᱯᱟᱹᱨᱥᱤ ᱚᱞ ᱪᱤᱠᱤ ᱛᱮ ᱚᱞᱚᱜᱼᱟ")
    document = read(page)
    assert document.text == ENGLISH[0] + "\n"
    assert document.words[-1].script == "Zzzz"
    assert document.words[-1].box.top > page.height / 2


def test_identify_sorts_scripts_by_fraction_and_excludes_digits(only_packs):
    identification = ocr_plugins.identify(
        render_page(KANNADA, KANNADA, "Chapter 1234 5678"), tessdata_dir=only_packs()
    )
    assert (identification.lang, list(identification.scripts)) == ("kan+eng", ["Knda", "Latn"])
    assert sum(identification.scripts.values()) == pytest.approx(1, abs=0.001)


@pytest.mark.parametrize("script", ELEVEN)
def test_identify_tightly_cropped_word(script):
    word = render_page(max(ELEVEN[script][1].split(), key=len), size=40)
    crop = word.crop(word.convert("L").point(lambda intensity: intensity < 128).getbbox())
    assert next(iter(ocr_plugins.identify(crop).scripts)) == script


@pytest.mark.parametrize(
    ("recognized", "expected"),
    [
        ("δικαίω\u00b5α", "δικαίω\u03bcα"),
        ("5\u00b5m", "5\u00b5m"),
        ("ท\u0e4d\u0e32", "ท\u0e33"),
        ("न\u094d\u094dयाय", "न्याय"),
        ("你好,世界", "你好，世界"),
        ("共1,200元", "共1,200元"),
        ("ಉ೦ಟು", "ಉಂಟು"),
        ("ರೂ.೧೦೦", "ರೂ.೧೦೦"),
        ("అ౦దరు", "అందరు"),
    ],
)
def test_homoglyphs_are_normalized(recognized, expected):
    assert normalize_word(recognized) == expected


def test_identify_adds_eng_for_western_digits():
    assert ocr_plugins.identify(render_page("भारत सन 1947 में आजाद हुआ", HINDI)).lang == "hin+eng"


def test_missing_arabic_script_pack_lists_three_languages(only_packs):
    with pytest.raises(MissingPackError, match="install ara fas urd"):
        read(render_page(ENGLISH[0], URDU), tessdata_dir=only_packs("eng"))


def test_single_hindi_word_in_english_page_is_recognized_or_reported(only_packs):
    page = render_page(*ENGLISH, "He said विद्यालय to me")
    assert "विद्यालय" in read(page).text
    with pytest.raises(MissingPackError, match="hin"):
        read(page, tessdata_dir=only_packs("eng"))


def test_latin_and_cyrillic_homoglyphs_are_distinguished():
    lines = [
        "Книга XVIII века лежит рядом, глава IX",
        "Файл PDF прислали из США для ООО",
        "На крыше оса, а рядом сахар за 25 000 рублей",
    ]
    assert read(render_page(*lines)).text.splitlines() == lines


@pytest.mark.parametrize(
    ("pack", "script"),
    [("yid", "Hebr"), ("tir", "Ethi"), ("snd", "Arab"), ("uzb_cyrl", "Cyrl"), ("frk", "Latn")],
)
def test_stock_pack_is_selected_for_its_script(pack, script, tmp_path):
    (tmp_path / f"{pack}.traineddata").touch()
    assert PackSelector(ocr_plugins.Options(tessdata_dir=tmp_path), LABELS).get_packs(script) == (
        pack,
    )


def test_fraktur_is_candidate_only_for_low_confidence_german():
    packs, text = SCRIPTS["Latn"].packs, " ".join(GERMAN)
    assert {*select_candidate_packs(text, 95, packs, is_first_pass=True)} == {"deu"}
    assert {*select_candidate_packs(text, 60, packs, is_first_pass=True)} == {"deu", "frk"}


def test_low_confidence_minority_script_falls_back_to_latin():
    class MisroutingPlugin:
        @ocr_plugins.hookimpl(wrapper=True)
        def route(self):
            first, *rest = (routing := (yield)).lines
            tamil = Run(0, 150, "Taml", ("tam",))
            runs = [tamil, replace(first.runs[0], start=tamil.stop)]
            return replace(routing, lines=[replace(first, runs=runs), *rest])

    document = read(render_page(*ENGLISH * 2), plugins=[MisroutingPlugin()])
    assert {word.script for word in document.words} == {"Latn"}


def test_round_digits_in_russian_are_not_letters():
    lines = ["Мы заплатили за книгу 900 рублей", "а за билет всего 600 рублей"]
    assert read(render_page(*lines)).text.splitlines() == lines


def test_word_misrouted_to_similar_script_uses_page_script():
    word = "धर्मक्षेत्र"
    [page] = ocr_plugins.Reader().route(render_page(*[HINDI] * 4, word))
    last = max(page.routing.lines, key=lambda line: line.strip.track.origin[1])
    last.runs[:] = [Run(last.runs[0].start, last.runs[-1].stop, "Beng", ("ben",))]
    assert page.read().text.split()[-1] == word


@pytest.mark.parametrize(
    ("word", "routed_script", "pack", "expected_script"),
    [("পরিবার", "Deva", "hin", "Beng"), ("LIC", "Zyyy", "eng", "Latn")],
)
def test_identify_matches_read_on_misrouted_word(word, routed_script, pack, expected_script):
    [page] = ocr_plugins.Reader().route(render_page(word))
    [line] = page.routing.lines
    bangla = Run(0, line.runs[-1].stop, "Beng", ("ben",))
    alternatives = replace(bangla, script="Guru", packs=("pan",), rival=bangla)
    line.runs[:] = [replace(bangla, script=routed_script, packs=(pack,), rival=alternatives)]
    assert [name for name, _ in page.tally()] == [expected_script]
    assert [(result.text, result.script) for result in page.read().words] == [
        (word, expected_script)
    ]
