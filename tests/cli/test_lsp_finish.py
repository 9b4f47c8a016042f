"""The language server on `require` and `finish`."""

from tests.cli.test_lsp import editor, running  # noqa: F401

START = "graphs:\n  start: [log: a]\n"


def test_completion(editor):  # noqa: F811
    assert "require" in editor.labels(f"{START}requ¦")
    assert "outcome" in editor.labels(f"{START}require:\n  - ${{¦}}")
    assert "rows" in editor.labels(f"{START}require:\n  - ${{outcome.¦}}")
    assert editor.labels(f"{START}  end:\n    - finish: ¦") == ["ok", "any", "troubled"]
    assert "summary" in editor.labels(
        f"{START}  end:\n    - finish: ok\n    - notify: ${{outcome.¦}}"
    )
