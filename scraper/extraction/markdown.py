"""An element as Markdown: CommonMark, with GitHub's tables and strikethrough.

html-to-markdown does the writing. It is given a copy of the element that has only what a reader
sees, with absolute links and with each code block's language.
"""

from __future__ import annotations

import re
from functools import cache
from itertools import islice
from typing import TYPE_CHECKING

import html_to_markdown

from scraper.extraction.dropping import copy_without
from scraper.extraction.element_text import hidden_parts, is_preformatted
from scraper.extraction.elements import outwards
from scraper.extraction.table_grid import Grids
from scraper.values.failures import Failure

if TYPE_CHECKING:
    from selectolax.lexbor import LexborNode

    from scraper.values.page import Page

MAX_DEPTH = 200
_NOT_CONTENT = "svg, canvas, object, embed, input, select, source, meta, link, base, head"
_LINE_NUMBERS = "pre :is(.linenos, .lineno), td:is(.linenos, .gutter, .rouge-gutter):has(pre)"
_ANCHOR_SIGNS = ("¶", "#", "§", "🔗", "\N{ZERO WIDTH SPACE}")
_SAFE_SCHEMES = ("http:", "https:", "mailto:", "tel:", "ftp:")
_LANGUAGE = re.compile(r"(?:^|\s)(?:language|lang|highlight(?:-source)?)-([\w+#.-]+)")
_NO_LANGUAGES = ("default", "none", "text", "plaintext")
# It is put after each backslash of the site's, to tell those from the ones that escape.
_SITES_OWN = "\U0010fffd"
_PRE_TAG = re.compile(r"(</?pre(?=[ >])|<!--.*?-->)", re.DOTALL)
_LETTER = re.compile(r"[^\W\d_]")
_ESCAPE_IN_NUMBER = re.compile(r"\\(?=[-+.]\d)")
_NEEDLESS_ESCAPE = re.compile(
    r"\\(?:(?=[-+=>.)])|(?=#\w)|(?=[&<] )|(?=!(?!\[))|(?<=[^\W_].)(?=_[^\W_]))"
)


@cache
def _options() -> html_to_markdown.ConversionOptions:
    return html_to_markdown.ConversionOptions(
        escape_asterisks=True,
        escape_underscores=True,
        escape_misc=True,
        bullets="-",
        sup_symbol="<sup>",
        sub_symbol="<sub>",
        autolinks=False,
        compact_tables=True,
        expand_abbreviations=False,
        include_blockquote_citations=False,
        highlight_style="none",
        extract_metadata=False,
        hidden_content="all",
        max_depth=MAX_DEPTH,
        preprocessing=html_to_markdown.PreprocessingOptions(enabled=False),
    )


def markdown(element: LexborNode, page: Page) -> str:
    unseen = [*hidden_parts(element, page), *element.css(f"{_NOT_CONTENT}, {_LINE_NUMBERS}")]
    copy = copy_without(element, unseen, page)
    if copy.tag == "img":  # It may have to be replaced, which needs an element around it.
        copy = _inside_div(copy, page)
    _resolve_links(copy, page)
    _name_languages(copy, element)
    if copy.tag == "table":  # It may have to be taken apart, which needs an element around it.
        copy = _inside_div(copy, page)
    _free_code_blocks(copy, page)
    grids = Grids(page)
    for table in copy.css("table:has([colspan], [rowspan])"):
        grids.rows_of(table)  # Refuses spans that would make the output huge.
    html = copy.html or ""
    if copy.tag != "pre" and is_preformatted(copy, page):
        html = f"<pre>{html}</pre>"
    elif copy.tag in ("td", "th", "li", "dd", "dt", "html", "body") or page.is_xml:
        html = copy.inner_html or ""
    elif copy.tag in ("tr", "thead", "tbody", "tfoot"):
        html = f"<table>{html}</table>"
    html = _unwrapped(html).replace(_SITES_OWN, "").replace("\N{SOFT HYPHEN}", "")
    try:
        result = html_to_markdown.convert(html.replace("\\", f"\\{_SITES_OWN}"), _options())
    except html_to_markdown.ConversionError as error:
        raise Failure("convert", f"it cannot be written as Markdown: {error}") from None
    if any("depth" in str(warning.kind).lower() for warning in result.warnings):
        raise Failure("overrun", f"for Markdown, elements may nest at most {MAX_DEPTH} deep")
    lines = (result.content or "").strip("\n").split("\n")
    return "\n".join(map(_with_fewer_escapes, lines)).replace(_SITES_OWN, "")


def _resolve_links(copy: LexborNode, page: Page) -> None:
    """A link that would run a script keeps only its text, and a heading's own anchor goes."""
    urls: dict[str, str | None] = {}
    for element in reversed(copy.css("a[href], img")):
        name = "href" if element.tag == "a" else "src"
        attributes = element.attributes
        written = attributes.get(name) or ""
        if name == "src" and (not written or written.startswith("data:")):
            written = attributes.get("data-src") or attributes.get("data-lazy-src") or "data:"
        if written not in urls:
            urls[written] = page.resolve(written)
        url = urls[written]
        if written.startswith("#") and element.text().strip() in _ANCHOR_SIGNS:
            element.remove()
        elif url and url.startswith(_SAFE_SCHEMES):
            element.attrs[name] = url.replace("(", "%28").replace(")", "%29")
            if "title" in attributes:
                del element.attrs["title"]
        elif name == "href":
            del element.attrs[name]
        else:
            element.replace_with(attributes.get("alt") or "")


def _name_languages(copy: LexborNode, original: LexborNode) -> None:
    """Sphinx and GitHub name a block's language on an element around it."""
    for block in copy.css("pre"):
        holders = [block, block.css_first("code")]
        around = original.parent if block.mem_id == copy.mem_id else block.parent
        holders += around, around and around.parent
        classes = " ".join(each.attributes.get("class") or "" for each in holders if each)
        names = islice(_LANGUAGE.findall(classes), 1)
        for each in filter(None, holders[:2]):
            each.attrs["class"] = ""
        for name in (name for name in names if name not in _NO_LANGUAGES):
            block.attrs["class"] = f"language-{name}"


def _inside_div(element: LexborNode, page: Page) -> LexborNode:
    block: LexborNode = page.tree.create_node("div")
    block.insert_child(element)
    return block


def _free_code_blocks(copy: LexborNode, page: Page) -> None:
    """A cell in Markdown has one line, so a table with longer code gives way to its contents."""
    blocks = (block for block in copy.css("table pre") if "\n" in block.text().strip())
    around = {each for block in blocks for each in outwards(block)}
    tables = [each for each in copy.css("table") if each.mem_id in around]
    groups = [group for table in tables for group in table.iter()]
    rows = [row for group in groups for row in group.iter() if row.tag == "tr"]
    cells = [cell for row in rows for cell in row.iter() if cell.is_element_node]
    for cell in cells:
        cell.insert_after(page.tree.create_node("p"))  # keeps the cells' words apart
    for part in (*cells, *rows, *groups, *tables):
        part.unwrap(delete_empty=True)


def _unwrapped(html: str) -> str:
    """Outside code blocks, a line break of the source is a space. The library would keep it."""
    parts, depth = _PRE_TAG.split(html), 0
    for index, part in enumerate(parts):
        if index % 2:
            depth += part.startswith("<p") - part.startswith("</")
        elif not depth:
            parts[index] = part.replace("\n", " ")
    return "".join(parts)


def _with_fewer_escapes(line: str) -> str:
    """The library escapes every `-` and `=`, though they mean something only before any word."""
    if "\\" not in line:
        return line
    line = _ESCAPE_IN_NUMBER.sub("", line)
    if not (word := _LETTER.search(line)):
        return line
    return line[: word.start()] + _NEEDLESS_ESCAPE.sub("", line[word.start() :])
