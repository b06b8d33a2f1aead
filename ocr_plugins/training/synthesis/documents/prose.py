"""Components of running text. Each fills a column of `width`, to about `max_height` at most."""

import math
from collections.abc import Sequence

from ocr_plugins.results import Role
from ocr_plugins.training.synthesis.documents.composer import (
    Composer,
    Fragment,
    format_color,
    format_fonts,
    format_string,
)
from ocr_plugins.training.synthesis.documents.resources import LANGUAGE_SCRIPTS
from ocr_plugins.training.synthesis.documents.style import (
    Typeface,
    is_light,
    mix_colors,
    sample_color,
)

_HIRAGANA = "あいうえおかきくけこさしすせそたちつてとなにのはひふほまみむもやゆよらりるれろわん"
_INLINE_EFFECTS = "bold italic italic color underline strike highlight reverse superscript".split()
_BULLETS = "••••••◦▪■●○◆►–-*"
_CODE_PATTERNS = (
    "def @_@(@, @):|return @.@[#]|@ = @(@, #)|if @ != #:|for @ in @_@:|} else {|}|// @ @ @"
    '|import @.@|__@__ = "@"|$ @ --@ /@/@|<@ @="@">|@->@ += #;|{"@": #, "@": [#]},'
).split("|")


def format_block(markup: str, above: float, below: float, options: str = "") -> str:
    """Return `markup` as a ragged block with space `above` and `below`, and further `options`."""
    return (
        f"#block(width:100%,above:{above:.2f}pt,below:{below:.2f}pt,{options})"
        f"[#set par(justify:false,first-line-indent:0pt);#set text(hyphenate:false);{markup}]"
    )


def get_paragraph_gap(composer: Composer) -> float:
    """Return the vertical space between the line boxes of two paragraphs."""
    return composer.line_pitch + (composer.style.paragraph_spacing - 1) * composer.style.size


def sample_ruby(composer: Composer, word: str) -> str:
    """Return kana to print beside `word`, or the empty string if it gets none."""
    rng = composer.rng
    if composer.style.has_ruby and "一" <= word[0] <= "鿿" and rng.bernoulli(0.5):
        return "".join(rng.choices(_HIRAGANA, k=rng.randint(len(word), 2 * len(word))))
    return ""


def add_running_text(
    composer: Composer, width_ems: float, lead_words: Sequence[str] = (), scale: float = 1
) -> str:
    """Add a span of about `width_ems` with inline styles, after `lead_words` in bold."""
    rng, style = composer.rng, composer.style
    first_index, foreground = len(composer.record.words), format_color(style.foreground)
    stroke = f"stroke:{rng.uniform(0.04, 0.09):.3f}em+{foreground}"

    def add_in_typeface(word: str, typeface: Typeface) -> str:
        return f"#text(font:{format_fonts(typeface)})[{composer.add_word(word, typeface)}]"

    separator = " " if composer.script.uses_spaces else ""
    parts = [add_in_typeface(word, style.bold) + " " for word in lead_words]
    words = composer.sample_sentences(width_ems / scale)
    emphasis_probability = rng.choice([0, 0, 0.05, 0.25])
    while words:
        count = rng.randint(1, 6)
        phrase, words = words[:count], words[count:]
        effect = rng.choice(_INLINE_EFFECTS) if rng.bernoulli(emphasis_probability) else ""
        typeface = {"bold": style.bold, "italic": style.italic}.get(effect, style.body)
        if rng.bernoulli(style.guest_fraction):
            typeface, phrase = style.guest, composer.sample_words(min(count, 3), style.guest)
        elif rng.bernoulli(0.04):
            phrase.append(composer.sample_number())
        markups = []
        for word in filter(typeface.has_characters, phrase):
            markup = composer.add_word(
                word, typeface, style.accent if effect == "color" else None, effect == "reverse"
            )
            if ruby := sample_ruby(composer, word):
                annotation = f"text(size:0.5em,fill:{foreground},{format_string(ruby)})"
                markup = f"#box[#place(top+center,dy:-0.62em,box(width:9em,{annotation})){markup}]"
            markups.append(markup)
        markup = (" " if LANGUAGE_SCRIPTS[typeface.language].uses_spaces else "").join(markups)
        if typeface is not style.body:
            markup = f"#text(font:{format_fonts(typeface)})[{markup}]"
        if effect in ("underline", "strike"):
            markup = f"#{effect}({stroke})[{markup}]"
        elif effect == "highlight":
            tint = format_color(mix_colors(style.background, (255, 230, 0), 0.4))
            markup = f"#highlight(fill:{tint})[{markup}]"
        elif effect == "reverse":
            markup = f"#highlight(fill:{foreground},extent:0.15em)[{markup}]"
        elif effect == "superscript" and markups:
            mark = composer.add_word(composer.sample_number("digit"), style.body)
            markup += f"#text(size:0.65em,baseline:-0.5em)[{mark}]"
        parts.append(markup + separator)
    return composer.end_span(first_index, "".join(parts), style.body, scale * style.size)


def compose_paragraph(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return a paragraph of body text, at times with a bold run-in heading."""
    rng, style = composer.rng, composer.style
    width_ems = width / style.size
    length_ems = min(rng.log_uniform(45, 450), (max_height / composer.line_pitch + 1) * width_ems)
    lead_words = (
        composer.sample_label(rng.uniform(3, 12), style.bold) if rng.bernoulli(0.06) else []
    )
    composer.start_block("paragraph")
    markup = add_running_text(composer, length_ems, lead_words)
    height = math.ceil(length_ems / width_ems) * composer.line_pitch
    return Fragment(f"\n\n{markup}\n\n", height + style.paragraph_spacing * style.size)


def _capitalize(words: Sequence[str], typeface: Typeface) -> list[str]:
    return [word.upper() if typeface.has_characters(word.upper()) else word for word in words]


def compose_heading(composer: Composer, width: float, _max_height: float) -> Fragment:
    """Return a section heading of a random level in the page's heading style."""
    rng, style = composer.rng, composer.style
    name, level = style.heading_style, rng.choice([0, 1, 1])
    scale = {"large": (1.7, 1.3), "color": (1.5, 1.15), "capitals": (1.15, 1)}.get(name, (1.3, 1))[
        level
    ] * rng.uniform(1, 1.08)
    typeface = style.italic if name == "italic" and level else style.display
    width_ems = width / style.size / scale
    words = composer.sample_label(min(rng.log_uniform(5, 40), 2.2 * width_ems), typeface)
    if name == "capitals":
        words = _capitalize(words, typeface)
    if style.has_numbered_headings:
        number = ".".join(str(rng.randint(1, 9)) for _ in range(level + rng.randint(1, 2)))
        words.insert(0, number + rng.choice(["", "."]))
    options = "sticky:true,"
    if name == "bar" and not level:
        options += f"fill:{format_color(style.accent)},inset:0.4em"
        composer = composer.with_background(style.accent)
    elif name == "rule":
        options += f"stroke:(bottom:0.7pt+{format_color(style.accent)}),inset:(bottom:0.4em)"
    color = style.accent if name in ("color", "rule") else None
    markup = composer.add_block("heading", words, typeface, scale, color)
    gap = get_paragraph_gap(composer)
    above = gap + style.size * rng.uniform(0.4, 1.3)
    below = max(gap * rng.uniform(0.5, 1), composer.line_pitch - style.size) + 0.1 * style.size
    markup = format_block(f"#align({style.heading_alignment})[{markup}]", above, below, options)
    return Fragment(markup, composer.estimate_height(words, width, typeface, scale) + above)


def compose_title(composer: Composer, width: float, max_scale: float) -> Fragment:
    """Return a title of up to `max_scale` times the body size, at times outlined or reversed."""
    rng, style = composer.rng, composer.style
    scale = min(rng.log_uniform(1.4, max_scale), max(width / style.size / 7, 1.2))
    size, typeface = scale * style.size, style.display
    words = composer.sample_label(min(width / size * rng.uniform(0.4, 1.8), 45), typeface)
    if rng.bernoulli(0.25):
        words = _capitalize(words, typeface)
    options, settings = "", f"#set par(leading:{(typeface.min_line_pitch - 0.95) * size:.2f}pt);"
    color = rng.choice([style.foreground, style.accent])
    if rng.bernoulli(0.15):
        background = sample_color(rng)
        options = f"fill:{format_color(background)},inset:{0.4 * size:.1f}pt"
        composer = composer.with_background(background)
        color = composer.style.foreground
    lettering = None
    if scale > 2.5 and rng.bernoulli(0.35):
        settings += f"#set text(stroke:{rng.uniform(0.02, 0.05) * size:.2f}pt+"
        settings += f"{format_color(composer.style.foreground)});"
        outline = composer.style.foreground
        luma_range = (0, 130) if is_light(outline) else (125, 255)
        color = rng.choice([composer.style.background, sample_color(rng, *luma_range)])
        lettering = composer.with_style(background=outline)  # the fill determines the polarity
    elif composer.script.code == "Latn" and rng.bernoulli(0.12):
        settings += f"#set text(tracking:{rng.uniform(0.05, 0.35) * size:.2f}pt);"
    markup = (lettering or composer).add_block("heading", words, typeface, scale, color)
    height = composer.estimate_height(words, width, typeface, scale)
    if rng.bernoulli(0.35):  # a subtitle or byline
        scale, typeface = rng.uniform(0.9, 1.4), rng.choice([style.italic, style.secondary])
        words = composer.sample_label(rng.log_uniform(8, 70), typeface)
        subtitle = composer.add_block("paragraph", words, typeface, scale)
        markup += format_block(
            f"#set text(stroke:none,tracking:0pt);#set par(leading:0.5em);{subtitle}",
            0.3 * size + style.size * rng.uniform(0.3, 1),
            0,
        )
        height += composer.estimate_height(words, width, typeface, scale) + style.size
    alignment = rng.choice([style.heading_alignment, "center", "start"])
    below = style.size * rng.uniform(0.7, 2.2) + 0.15 * size
    markup = format_block(f"{settings}#align({alignment})[{markup}]", style.size, below, options)
    return Fragment(markup, height + below)


def _sample_markers(composer: Composer, count: int) -> list[str]:
    rng = composer.rng
    if rng.bernoulli(0.55):
        return [rng.choice([*filter(composer.style.body.has_characters, _BULLETS), "-"])] * count
    pattern = rng.choice(["{}.", "{}.", "{})", "({})", "[{}]"])
    first = rng.choice([1, 1, rng.randint(2, 40)])
    labels = rng.choice([range(first, first + count)] * 3 + ["abcdefghijklmnopqrstuvwxyz" * count])
    return [pattern.format(label) for label in labels[:count]]


def _compose_items(
    composer: Composer,
    role: Role,
    markers: Sequence[str],
    width: float,
    max_height: float,
    scale: float,
) -> Fragment:
    """Return one block for each of `markers`, with a hanging indent."""
    rng, style = composer.rng, composer.style
    size, typical_ems = scale * style.size, rng.log_uniform(10, 90)
    hang = size * (0.55 * max(map(len, markers)) + rng.uniform(0.4, 1.6))
    margin = size * rng.choice([0, rng.uniform(0.5, 3)]) if role == "list_item" else 0
    leading = (composer.line_pitch - style.size) * scale
    gap = leading + size * rng.choice([0, rng.uniform(0.1, 0.9)])
    nesting_probability, markup, height = rng.choice([0, 0, 0.4]), "", 0.0
    sample_item = rng.choice([composer.sample_sentences, composer.sample_label])
    for index, marker in enumerate(markers):
        is_nested = index > 0 and role == "list_item" and rng.bernoulli(nesting_probability)
        length_ems = typical_ems * rng.log_uniform(0.5, 2)
        composer.start_block(role)
        first_index = len(composer.record.words)
        words = sample_item(length_ems)
        label = composer.add_word("-" if is_nested else marker, style.body)
        text = (" " if composer.script.uses_spaces else "").join(
            composer.add_word(word, style.body) for word in words
        )
        item = composer.end_span(
            first_index, f"#box(width:{hang:.1f}pt)[{label}]{text}", style.body, size
        )
        side = "right" if composer.script.right_to_left else "left"
        markup += (
            f"#block(above:{gap:.2f}pt,below:0pt,inset:({side}:{margin + hang * is_nested:.1f}pt),"
            f"par(hanging-indent:{hang:.1f}pt,first-line-indent:0pt,leading:{leading:.2f}pt)[{item}])"
        )
        height += composer.estimate_height(words, width - hang, scale=scale) + gap - leading
        if height > max_height:
            break
    outer_gap = max(get_paragraph_gap(composer), gap)
    return Fragment(
        f"#block(width:100%,above:{outer_gap:.1f}pt,below:{outer_gap:.1f}pt)[{markup}]", height
    )


def compose_list(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return a bulleted or numbered list."""
    markers = _sample_markers(composer, composer.rng.randint(2, 9))
    return _compose_items(composer, "list_item", markers, width, max_height, 1)


def compose_footnotes(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return numbered notes in small type, most often under a short ruling line."""
    rng = composer.rng
    first = rng.randint(1, 60)
    markers = [str(first + index) for index in range(rng.randint(1, 5))]
    notes = _compose_items(composer, "footnote", markers, width, max_height, rng.uniform(0.7, 0.88))
    stroke = f"0.5pt+{format_color(composer.style.foreground)}"
    separator = f"#line(length:{rng.choice([25, 35, 100])}%,stroke:{stroke})" * rng.bernoulli(0.7)
    return Fragment(separator + notes.markup, notes.height + composer.line_pitch)


def compose_entries(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return dictionary or bibliography entries: a bold headword and a hanging indent."""
    rng, style = composer.rng, composer.style
    typical_ems, hang, markup, height = rng.log_uniform(15, 90), rng.uniform(0.7, 2.5), "", 0.0
    for _ in range(rng.randint(6, 30)):
        length_ems = typical_ems * rng.log_uniform(0.4, 2.5)
        composer.start_block("paragraph")
        entry = add_running_text(composer, length_ems, composer.sample_label(5, style.bold))
        markup += f"#par(hanging-indent:{hang:.1f}em,first-line-indent:0pt)[{entry}]"
        height += math.ceil(length_ems * style.size / width) * composer.line_pitch
        if height > max_height:
            break
    return Fragment(markup, height)


def compose_quotation(composer: Composer, width: float, _max_height: float) -> Fragment:
    """Return an indented quotation, a pull quote or centered verse."""
    rng, style = composer.rng, composer.style
    scale, typeface = (
        rng.choice([0.9, 1, rng.uniform(1.2, 1.8)]),
        rng.choice([style.italic, style.body]),
    )
    words = composer.sample_text(rng.uniform(25, 90), typeface)
    if rng.bernoulli(0.3):
        line_ems = min(0.7 * width / style.size / scale, 22)
        words = join_lines([composer.sample_text(line_ems, typeface) for _ in range(4)])
    stroke = f"{rng.uniform(0.5, 3):.1f}pt+{format_color(style.accent)}"
    options = rng.choice(
        ["inset:(x:8%)", f"inset:0.7em,stroke:({rng.choice(['y', 'left'])}:{stroke})"]
    )
    markup = composer.add_block("paragraph", words, typeface, scale)
    markup = f"#align({rng.choice(['start', 'center'])})[{markup}]"
    gap = get_paragraph_gap(composer) + 0.6 * style.size
    height = composer.estimate_height(words, 0.85 * width, typeface, scale)
    return Fragment(format_block(markup, gap, gap, options), height + 2 * gap)


def compose_code(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return a program listing, on a light or dark background."""
    rng, typeface = composer.rng, composer.style.monospaced
    background = rng.choice([composer.style.background, (240, 240, 240), (30, 32, 40)])
    composer = composer.with_background(background)
    luma_range = (0, 120) if is_light(background) else (150, 255)
    colors = [composer.style.foreground] * 3 + [sample_color(rng, *luma_range) for _ in range(3)]
    line_count = max(min(rng.randint(3, 25), int(max_height / composer.line_pitch)), 1)
    composer.start_block("paragraph")
    first_index, depth, markup = len(composer.record.words), 0, ""
    for _ in range(line_count):
        depth = min(max(depth + rng.choice([-1, 0, 0, 1]), 0), int(width / 100))
        tokens = {"@": lambda: composer.sample_label(4, typeface)[0].lower()}
        tokens["#"] = lambda: composer.sample_number("integer")
        line = "".join(tokens[c]() if c in tokens else c for c in rng.choice(_CODE_PATTERNS))
        words = filter(typeface.has_characters, line.split())
        markup += f"#h({2 * depth}em)"
        markup += " ".join(composer.add_word(word, typeface, rng.choice(colors)) for word in words)
        markup += "#linebreak()"
    markup = composer.end_span(first_index, markup, typeface, 0.9 * composer.style.size)
    options = f"fill:{format_color(background)},inset:0.6em"
    gap = composer.line_pitch * 0.8
    markup = format_block(f"#set text(dir:ltr);#align(left)[{markup}]", gap, gap, options)
    return Fragment(markup, (line_count + 2) * composer.line_pitch)


def compose_contents(composer: Composer, width: float, max_height: float) -> Fragment:
    """Return a table of contents: list items with a page number, most often after dot leaders."""
    rng, style = composer.rng, composer.style
    dots = f'repeat(gap:{rng.uniform(0.05, 0.4):.2f}em,text(fill:{format_color(style.foreground)},"."))'
    leader = f"#box(width:1fr,inset:(x:0.4em),{dots})" if rng.bernoulli(0.7) else "#h(1fr)"
    gap = composer.line_pitch - style.size + rng.uniform(0, 0.8) * style.size
    count = max(min(rng.randint(5, 30), int(max_height / (style.size + gap))), 1)
    page_number, markup = 1, ""
    for _ in range(count):
        page_number += rng.randint(0, 14)
        composer.start_block("list_item")
        first_index = len(composer.record.words)
        words = composer.sample_label(width / style.size * rng.uniform(0.15, 0.65))
        title = " ".join(composer.add_word(word, style.body) for word in words)
        entry = title + leader + composer.add_word(str(page_number), style.body)
        markup += format_block(
            composer.end_span(first_index, entry, style.body, style.size), gap, gap
        )
    return Fragment(markup, count * (style.size + gap))


def compose_caption(composer: Composer, width: float, label: str) -> Fragment:
    """Return a caption. In English it starts with `label` and a number."""
    rng, style = composer.rng, composer.style
    typeface = rng.choice([style.secondary, style.secondary, style.italic, style.bold])
    words, scale = composer.sample_label(rng.log_uniform(8, 80), typeface), rng.uniform(0.78, 1)
    if rng.bernoulli(0.75):
        label = label if typeface.language == "eng" else composer.sample_label(4, typeface)[0]
        number = rng.choice(["{}.", "{}:", "{}", "2.{}"]).format(rng.randint(1, 12))
        words = [label, number, *words]
    markup = composer.add_block("caption", words, typeface, scale)
    markup = f"#align({rng.choice(['start', 'start', 'center'])})[{markup}]"
    gap = style.size * rng.uniform(0.4, 1)
    height = composer.estimate_height(words, width, typeface, scale)
    return Fragment(format_block(markup, gap, gap), height + gap)


def join_lines(lines: Sequence[Sequence[str]]) -> list[str]:
    """Return the words of `lines` with a forced line break between each two lines."""
    return [word for line in lines for word in ("\n", *line)][1:]
