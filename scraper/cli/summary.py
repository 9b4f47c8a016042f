"""The closing summary of a run, and the list of its failures."""

from collections.abc import Iterable, Iterator

from scraper.cli.terminal import counted
from scraper.runtime.report import FailureGroup, FailureRecord, Summary

_SHOWN = 5
_AMISS = {"missing": "missing", "unreadable": "unreadable", "default": "left at its default"}
_LINKS = {
    "offsite": "to other sites",
    "redirected_offsite": "that redirect to other sites",
    "too_deep": "past `depth`",
    "invalid": "with no valid URL",
}


def describe_run(summary: Summary, spec_words: str) -> str:
    verb = "Finished" if summary.status == "finished" else "Stopped"
    counts = [counted(summary.rows, "row"), f"{summary.failed:,} failed"]
    if summary.requests or summary.pages:
        counts.insert(0, counted(summary.pages, "page"))
    lines = [f"{verb} after {summary.seconds:,.1f} s: {', '.join(counts)}."]
    lines += [f"  {line}" for line in _details(summary)]
    if summary.failures:
        lines += ["", *describe_failures(summary.failures[:_SHOWN], examples=1), ""]
        lines.append(f"`scraper failures {spec_words}` lists them.")
        if any((group.node, group.kind) == ("extract", "missing") for group in summary.failures):
            lines.append(
                f"If the site has changed, `scraper mend {spec_words}` proposes selectors."
            )
        if any(group.kind == "late" for group in summary.failures):
            lines.append("For the late events, allow more with `late` and begin a new run.")
        else:
            lines.append(
                f"`scraper retry {spec_words}` continues each from its last effect, such as a "
                "`write`. An edit above that point needs a new run."
            )
    if summary.troubles:
        lines += ["", *(f"Troubled: {trouble}." for trouble in summary.troubles[:_SHOWN])]
    if summary.held_back:
        lines += ["", *_held_back(summary)]
    if summary.status == "finished" and (summary.held_back or summary.troubles):
        lines.append(f"If this run is right as it is, `scraper accept {spec_words}` accepts it.")
    if summary.unavailable:
        lines += ["", *_unavailable(summary)]
    if summary.status != "finished":
        why = " at --max-requests" if summary.status == "limited" else ""
        lines.append(f"{summary.waiting:,} waiting{why}. Run the same command to resume.")
    return "\n".join(lines)


def _unavailable(summary: Summary) -> Iterator[str]:
    for origin, why in list(summary.unavailable.items())[:_SHOWN]:
        yield f"{origin} failed even on pages that had worked: {why}."
    if len(summary.unavailable) > _SHOWN:
        yield f"So did {counted(len(summary.unavailable) - _SHOWN, 'more host')}."
    yield "`patience` under `http` sets how long to wait. With `0s`, such pages fail instead."


def _held_back(summary: Summary) -> Iterator[str]:
    is_finished = summary.status == "finished"
    why = ", since this run has under half its rows" if is_finished else " until this run finishes"
    if is_finished and summary.is_unmet:
        why = ", since a `require` is not met"
    for path, new in list(summary.held_back.items())[:_SHOWN]:
        where = f" The new rows are in {new}." if new else ""
        yield f"{path} stays as an earlier run left it{why}.{where}"
    if len(summary.held_back) > _SHOWN:
        yield f"The same holds for {counted(len(summary.held_back) - _SHOWN, 'more file')}."


def _details(summary: Summary) -> Iterator[str]:
    for path, rows in list(summary.outputs.items())[:_SHOWN]:
        yield f"{'standard output' if path == '-' else path}: {counted(rows, 'row')}"
    if len(summary.outputs) > _SHOWN:
        yield f"and {counted(len(summary.outputs) - _SHOWN, 'more file')}"
    for path, rows in summary.rejected_rows.items():
        yield f"{path}: {counted(rows, 'row')} broke a constraint, see the table _scraper_rejected"
    if summary.skipped:
        everything = "" if summary.pages else ", which is all there were"
        yield f"{counted(summary.skipped, 'URL')} skipped as robots.txt asks{everything}"
    if summary.duplicates:
        yield f"{counted(summary.duplicates, 'URL')} redirected to a page that was sent already"
    if summary.links_left:
        left = ", ".join(f"{count:,} {_LINKS[why]}" for why, count in summary.links_left.items())
        yield f"links not followed: {left}"
    for selector in summary.fruitless_follows[:_SHOWN]:
        yield f"`follow: {selector}` found no link on any page"
    yield from _doubtful_fields(summary.fields)
    for count, noun, what in (
        (summary.cached, "answer", "from the cache"),
        (summary.retries, "request", "repeated"),
        (summary.caught, "failure", "caught"),
        (summary.carried, "flow", "went on from an earlier round or run"),
        (summary.failed_earlier, "flow", "failed in earlier rounds"),
        (summary.unmatched, "event", "found no partner in a `pair`"),
    ):
        if count:
            yield f"{counted(count, noun)} {what}"
    if summary.replaced:
        more = f", with {len(summary.replaced) - 1:,} more" if len(summary.replaced) > 1 else ""
        yield f"the earlier output is kept at {summary.replaced[0]}{more}"


def _doubtful_fields(fields: dict[str, dict[str, int]]) -> Iterator[str]:
    """Fields that failed, or matched less than half the time: the site may have changed."""
    share_found = {name: each.get("found", 0) / sum(each.values()) for name, each in fields.items()}
    doubtful = [
        name
        for name in sorted(fields, key=share_found.__getitem__)
        if share_found[name] < 0.5 or fields[name].keys() & {"missing", "unreadable"}
    ]
    for name in doubtful[:_SHOWN]:
        counts = fields[name]
        amiss = ", ".join(
            f"{counts[key]:,} {word}" for key, word in _AMISS.items() if key in counts
        )
        found = f"{counts.get('found', 0):,} of {counted(sum(counts.values()), 'time')}"
        yield f"field `{name}` was found {found}: {amiss}"
    if len(doubtful) > _SHOWN:
        yield f"and {counted(len(doubtful) - _SHOWN, 'more such field')}, which --stats lists"


def describe_failures(groups: list[FailureGroup], examples: int) -> Iterator[str]:
    for group in groups:
        yield from describe_group(group, group.examples[:examples])


def describe_group(group: FailureGroup, examples: Iterable[FailureRecord]) -> Iterator[str]:
    yield (
        f"{group.place}: `{group.node}` failed {counted(group.count, 'time')} "
        f"[{group.kind}]: {group.cause}"
    )
    for example in examples:
        if example.message != group.cause:
            yield f"    {example.located_message}"
        elif example.url:
            yield f"    {example.url}"
