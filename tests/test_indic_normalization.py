"""Recognized Indian text has the code points that a keyboard produces."""

import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st
from rendering import ELEVEN, render_page

from ocr_plugins import read
from ocr_plugins.recognition.unicode_normalization import normalize_word


@pytest.mark.parametrize(
    ("recognized", "expected"),
    [
        ("അവര\u0d4d\u200d", "അവർ"),
        ("ഏതൊരാള\u0d4d\u200dക്കും", "ഏതൊരാൾക്കും"),
        ("ക\u0d46\u0d46", "ക\u0d48"),
        ("தந்\u200c\u0bc8த", "தந்தை"),
        ("தந்\u0bc8தை", "தந்தை"),
        ("\u0bc6க\u0bbeடு", "க\u0bcaடு"),
        ("\u093fस्थति", "स्थिति"),
        ("अ\u093eज", "आज"),
        ("ह\u0902\u0948", "हैं"),
        ("ज\u093f\u093cला", "ज\u093c\u093fला"),
        ("क\u0947\u0947", "के"),
        ("হঠাত\u09cd\u200d", "হঠাৎ"),
        ("ੲ\u0a3fਹ", "ਇਹ"),
    ],
)
def test_equivalent_sequence_gets_its_standard_encoding(recognized, expected):
    assert normalize_word(recognized) == expected


@pytest.mark.parametrize(
    "text",
    [
        *(line for _, line in ELEVEN.values()),
        "ಬ್ಲೇಡ್\u200cಗಳು র\u200d্যাব पढ़िए বাড়িতে কৰিব ଓଡ଼ିଆ ପ୍ରୟୋଗ ୟେଉଁ கைதி ਇਹ അവന്",
    ],
)
def test_standard_text_is_unchanged(text):
    words = unicodedata.normalize("NFC", text).split()
    assert [normalize_word(word) for word in words] == words


@given(st.text(st.characters(min_codepoint=0x900, max_codepoint=0xD7F), max_size=8))
def test_result_is_in_nfc(text):
    assert unicodedata.is_normalized("NFC", normalize_word(text))


@pytest.mark.parametrize(("pack", "text"), [("mal", "അവർ വീട്ടിൽ പോയി"), ("tam", "என் தந்தை வந்தார்")])
def test_output_of_a_stock_pack_matches_typed_text(pack, text):
    assert read(render_page(text), lang=pack, stock_packs=True).text == text + "\n"
