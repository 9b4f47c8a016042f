from scraper.lang.diagnostics import Diagnostic
from scraper.lang.render import render
from scraper.lang.source import SourceFile, Span


def lines(text, marked, **more):
    start = text.rindex(marked)
    span = Span(SourceFile("a.yaml", text), start, start + len(marked))
    return render(Diagnostic("code", "message", span, **more)).split("\n")


def test_layout():
    text = "\n" * 15 + "    - keep: ${item.prcie < 20}\r\n"
    assert lines(text, "prcie", hint="did you mean `price`?", notes=("one", "two")) == [
        "a.yaml:16:20: error[code]: message",
        "   16 |     - keep: ${item.prcie < 20}",
        "      |                    ^^^^^ did you mean `price`?",
        "      = one",
        "      = two",
    ]


def test_carets_line_up_after_tabs_and_wide_combining_and_control_characters():
    assert lines("\t漢e\u0301\x1b 字x", "字x")[1:] == [
        "    1 |     漢e\u0301\\x1b 字x",
        "      |             ^^^",
    ]


def test_a_span_over_several_lines_marks_its_first():
    assert lines("a: [b,\n  c]", "[b,\n  c]")[1:] == ["    1 | a: [b,", "      |    ^^^"]


def test_an_empty_span_at_the_end_has_a_caret():
    assert lines("a:", "")[1:] == ["    1 | a:", "      |   ^"]


def test_a_long_line_shows_a_window():
    heading, excerpt, carets = lines("x" * 5000 + "HERE" + "y" * 5000, "HERE")
    assert heading.startswith("a.yaml:1:5001:")
    assert excerpt == "    1 | …" + "x" * 40 + "HERE" + "y" * 76 + "…"
    assert carets.index("^^^^") == excerpt.index("HERE")


def test_an_empty_source_has_no_position():
    assert lines("", "", severity="warning") == ["a.yaml: warning[code]: message"]
