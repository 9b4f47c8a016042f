"""The top-level keys that count only in the spec that is run, when an imported file has them."""

from collections.abc import Iterable, Iterator

from scraper.lang.diagnostics import Diagnostic
from scraper.lang.source import Span
from scraper.lang.tree import Mapping, Sequence, Tree


def dropped_keys(imported: Mapping, main: Mapping, sections: Iterable[str]) -> Iterator[Diagnostic]:
    """What an imported file says and the main spec does not say too.

    A lost setting would change requests unseen, so it is an error. A lost arg is only a warning,
    since the checker refuses any use of a key that no caller sets.
    """
    hint = f"write the same in `{main.span.source.name}`"
    for section in sections:
        for name, span in _differences(imported.values.get(section), main.values.get(section)):
            message = f"`{section}` counts only in the spec that is run, so `{name}` would be lost"
            yield Diagnostic("bad-import", message, span, hint)
    for name, span in _differences(imported.values.get("args"), main.values.get("args")):
        message = f"`args` counts only in the spec that is run, so `{name}` is up to the caller"
        yield Diagnostic("ignored-in-import", message, span, hint, severity="warning")
    for name, span in _differences(imported, main):
        if name == "name":
            message = "`name` counts only in the spec that is run"
            yield Diagnostic("ignored-in-import", message, span, severity="warning")


def _differences(theirs: Tree | None, ours: Tree | None) -> Iterator[tuple[str, Span]]:
    if isinstance(theirs, Sequence):
        listed = ours.plain() if isinstance(ours, Sequence) else []
        yield from (
            (each.span.text, each.span) for each in theirs.items if each.plain() not in listed
        )
    elif isinstance(theirs, Mapping):
        kept = ours.values if isinstance(ours, Mapping) else {}
        for name, value in theirs.values.items():
            if name not in kept or kept[name].plain() != value.plain():
                yield name, theirs.key_spans[name]
