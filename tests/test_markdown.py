"""Markdown and CSV from constructed results."""

import csv
import io
from dataclasses import replace

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from ocr_plugins import Block, Box, Document, Line, OutputError, Page, Word
from ocr_plugins.formats import from_json, render

BOX = Box(0, 0, 100, 10)
PARSER = MarkdownIt("commonmark").enable(["table", "strikethrough"])


def create_line(text, size=10, script="Latn", width=100):
    words = tuple(Word(word, BOX, 90, script, "eng") for word in text.split())
    return Line(text, Box(0, 0, width, 10), 0, words, size=size)


def create_block(*texts, role="paragraph", **line_options):
    return Block(BOX, tuple(create_line(text, **line_options) for text in texts), role=role)


def create_table(*rows, header_row_count=0):
    """A cell is its text, or (text, row span, column span); `None` is covered by another."""
    lines = []
    for row, cells in enumerate(rows):
        spans = [(cell, 1, 1) if isinstance(cell, str) else cell for cell in cells]
        words = tuple(
            Word(text, BOX, 90, "Latn", "eng", row, column, *cell[1:])
            for column, cell in enumerate(spans)
            if cell
            for text in cell[0].split()
        )
        lines.append(Line(" ".join(word.text for word in words), BOX, 0, words))
    return Block(BOX, tuple(lines), role="table", header_row_count=header_row_count)


def create_document(*blocks):
    return Document((Page(1, 100, 100, (300, 300), 0, blocks),))


def render_markdown(*blocks):
    return render(create_document(*blocks), "md").decode()


def test_heading_levels_follow_the_text_size():
    body = create_block("one two three four five six seven eight nine")
    headings = [create_block("A", "Title", role="heading", size=size) for size in (20, 13, 10)]
    assert render_markdown(*headings, body).split("\n\n")[:3] == [
        "# A Title",
        "## A Title",
        "### A Title",
    ]


@pytest.mark.parametrize(
    ("lines", "expected"),
    [
        (["the hyphen-", "ation is gone"], "the hyphenation is gone"),
        (["THE HYPHEN-", "ATION IS"], "THE HYPHENATION IS"),
        (["an Anglo-", "Saxon king"], "an Anglo-Saxon king"),
        (["well-known and well-", "known again"], "well-known and well-known again"),
        (["a state-of-", "the-art tool"], "a state-of-the-art tool"),
        (["both pre-", "and postwar"], "both pre- and postwar"),
        (["it fell by -", "then rose"], "it fell by - then rose"),
        (["in the years 1990-", "1995 it rose"], "in the years 1990-1995 it rose"),
        (["यह एक विद्या-", "लय है"], "यह एक विद्यालय है"),
    ],
)
def test_paragraph_is_reflowed(lines, expected):
    assert render_markdown(create_block(*lines)) == f"{expected}\n"


def test_unspaced_script_is_joined_without_a_space():
    assert render_markdown(create_block("今日は", "晴れです", script="Jpan")) == "今日は晴れです\n"


def test_short_line_keeps_its_break():
    lines = (create_line("Dear Sir,", width=20), create_line("thank you for it"))
    assert render_markdown(Block(BOX, lines)) == "Dear Sir,\nthank you for it\n"


def test_lists_keep_their_markers_and_numbers():
    texts = ["• one", "●two", "(a) three", "1. four", "2. five", "7. six"]
    markdown = render_markdown(*(create_block(text, role="list_item") for text in texts))
    assert markdown == "- one\n- two\n- (a) three\n\n1. four\n2. five\n\n<!-- -->\n\n7. six\n"
    assert '<ol start="7">' in PARSER.render(markdown)


@pytest.mark.parametrize(
    "text",
    ["-0.7% in 2016. Place", "a < b & c > d", "2 * 3 * 4", "snake_case_name", "[12] $5 or $6 #1*"],
)
def test_harmless_characters_are_not_escaped(text):
    assert render_markdown(create_block(text)) == f"{text}\n"
    assert f"| {text} | 16. Place |" in render_markdown(create_table([text, "16. Place"]))


@settings(max_examples=600)
@given(
    st.lists(
        st.text("\\`*_[]()<>|~&#+-=:!1.a; @$", min_size=1, max_size=8), min_size=1, max_size=3
    ),
    st.sampled_from(["paragraph", "heading", "table"]),
)
def test_rendered_markdown_shows_the_recognized_text(texts, role):
    texts = [" ".join(text.split()) or "a" for text in texts]
    lines = tuple(replace(create_line(text), box=Box(0, 0, 0, 0)) for text in texts)
    block = create_table(texts) if role == "table" else Block(BOX, lines, role=role)
    tokens = PARSER.parse(render_markdown(block))
    inline = [child for token in tokens for child in token.children or ()]
    assert {child.type for child in inline} <= {"text", "softbreak"}
    actual, expected = "".join(child.content for child in inline), "".join(texts)
    assert actual.replace(" ", "").replace("a-", "a") == expected.replace(" ", "").replace(
        "a-", "a"
    )


def test_table_with_spans_is_html():
    table = create_table(
        [("Year", 2, 1), ("Sales <t>", 1, 2), None],
        [None, "North", "South"],
        ["2020", "1", ""],
        header_row_count=2,
    )
    assert render_markdown(table).splitlines() == [
        "<table>",
        '<tr><th rowspan="2">Year</th><th colspan="2">Sales &lt;t&gt;</th></tr>',
        "<tr><th>North</th><th>South</th></tr>",
        "<tr><td>2020</td><td>1</td><td></td></tr>",
        "</table>",
    ]
    document = create_document(table)
    assert from_json(render(document, "json")) == document
    assert render(document, "csv") == b"Year,Sales <t>,\r\n,North,South\r\n2020,1,\r\n"


def test_span_over_another_cell_loses_no_text():
    assert "| a | b |" in render_markdown(create_table([("a", 1, 2), "b"], ["c", "d"]))


@pytest.mark.parametrize(
    ("text", "is_formula"),
    [
        *((text, True) for text in ("=1+1", "+91 98765", "@SUM(A1)", "-2+3", "-cmd|x", "＝A1")),
        *((text, False) for text in ("-0.7%", "-1,234.50", "+5", "-$8.25", "-", 'a, "b"', "कुल")),
    ],
)
def test_csv_keeps_text_as_text_and_numbers_as_numbers(text, is_formula):
    data = render(create_document(create_block("Title"), create_table([text, "x"])), "csv")
    assert data.startswith(b"\xef\xbb\xbf") != text.isascii()
    rows = list(csv.reader(io.StringIO(data.decode("utf-8-sig"))))
    assert rows == [["'" * is_formula + text, "x"]]


def test_csv_of_several_tables_needs_a_directory():
    with pytest.raises(OutputError, match="several tables"):
        render(create_document(create_table(["a"]), create_table(["b"])), "csv")
