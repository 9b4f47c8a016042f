"""A row that fails is one failure, and a retry gives just the rows that had failed."""

import json
import subprocess
import time

import pytest

from tests.support import SCRAPER, cli, read_jsonl, run, save, until

pytestmark = pytest.mark.usefixtures("folder")

STRICT, MENDED = "{css: b, as: int}", "{css: b, regex: '\\d+', as: int}"


def listing(*prices, more=""):
    rows = "".join(f"<li><p><b>{price}</b></p></li>" for price in prices)
    return f"<html lang=en><ul>{rows}</ul>{more}"


def numbers(path="out.jsonl"):
    return [row["n"] for row in read_jsonl(path)]


def retry(spec):
    return run(spec.replace(STRICT, MENDED), mode="retry")


@pytest.fixture
def fetch(site):
    site.pages["/"] = listing(1, "2 or 20", 3, "4 or 40")
    return f"- fetch: {site.url}/\n"


EXTRACT = f"- {{extract: {{n: {STRICT}}}, rows: li}}\n"
WRITE = "- {write: out.jsonl, from: '${items}'}\n"
NOTE = "- {write: notes.jsonl, from: {n: 0}}\n"


def indented(nodes):
    return "".join(f"    {line}\n" for line in nodes.splitlines())


def test_the_other_rows_go_on(fetch, site):
    outcome = run(spec := fetch + EXTRACT + WRITE)
    assert (numbers(), outcome.summary.failed, outcome.ok) == ([1, 3], 2, False)
    examples = [each for group in outcome.failures for each in group.examples]
    assert [(each.url, each.message[:21]) for each in examples] == [
        (f"{site.url}/", f"row {n} of 4: field `n`") for n in (2, 4)
    ]
    assert (run(spec, mode="retry").summary.failed, numbers()) == (2, [1, 3])
    site.pages["/"] = listing(0, 1, 2, 3, 4)
    half = spec.replace(STRICT, "{css: b, regex: '^[123]', as: int}")
    assert (run(half, mode="retry").summary.failed, numbers()) == (1, [1, 3, 2])
    assert (retry(spec).ok, numbers(), site.paths) == (True, [1, 3, 2, 4], ["/"])


@pytest.mark.parametrize("rows", ["li:not(:first-child)", "li p", "ul, li"])
def test_a_retry_with_another_selector_repeats_no_row(fetch, rows):
    run(spec := fetch + EXTRACT + WRITE)
    assert retry(spec.replace("rows: li", f"rows: '{rows}'")).ok
    assert numbers() == [1, 3, 2, 4]


@pytest.mark.parametrize(
    "after",
    [
        NOTE + WRITE,
        WRITE + NOTE,
        "- once: ${page.url}\n- let: {rows: '${items}'}\n" + NOTE + WRITE.replace("items", "rows"),
        NOTE + "- each: ${items}\n- write: out.jsonl\n",
        "- {each: '${items}', do: [write: out.jsonl]}\n" + NOTE,
        "- {each: '${items}', do: [let: {x: 1}], collect: '${item}'}\n" + NOTE + WRITE,
        f"- each: [1]\n  do:\n{indented(NOTE)}" + WRITE,
        f"- dispatch:\n{indented(NOTE)}- dispatch:\n{indented(WRITE)}",
        f"- fork:\n  -\n{indented(NOTE)}  -\n{indented(WRITE)}",
        f"- try:\n{indented(NOTE + WRITE)}  retries: 1\n",
        f"- if: ${{len(items) > 0}}\n  then:\n{indented(NOTE + WRITE)}",
        "- {extract: {n: {css: b, regex: '^3', as: int}}, rows: 'li:nth-child(3)', put: more}\n"
        "- {write: notes.jsonl, from: '${more}'}\n" + WRITE,
    ],
)
def test_a_retry_repeats_nothing_that_was_done_for_the_page(fetch, after):
    run(spec := fetch + EXTRACT + after)
    assert retry(spec).ok
    assert (numbers(), len(numbers("notes.jsonl"))) == ([1, 3, 2, 4], 1)


@pytest.mark.parametrize("way", ["goto", "dispatch"])
def test_a_retry_does_not_go_on_to_the_next_page(site, way):
    site.pages = {"/0": listing("1 or 10", 2), "/2": listing(3), "/1": listing(9), "/3": ""}
    spec = f"""graphs:
  start: [let: {{last: 0}}, goto: page]
  page:
    - fetch: {site.url}/${{last}}
    - keep: ${{page.text != ''}}
{indented(EXTRACT + WRITE)}    - let: {{last: "${{items[-1].n}}"}}
    - {way}: page
"""
    run(spec)
    assert (retry(spec).ok, numbers(), site.paths) == (True, [2, 3, 1], ["/0", "/2", "/3"])


def test_a_page_whose_rows_all_fail_is_one_failure_and_is_fetched_again(fetch, site):
    site.pages["/"] = listing("none", "none")
    assert run(spec := fetch + EXTRACT + WRITE).summary.failed == 1
    site.pages["/"] = listing(1, 2)
    assert (run(spec, mode="retry").ok, numbers()) == (True, [1, 2])


@pytest.mark.parametrize(
    "options, written, failed, requests",
    [
        ("catch: [{write: out.jsonl, from: {n: 0}}]", [0], 0, 1),
        ("catch: [{write: out.jsonl, from: {n: 0}}]\n  kinds: [http]", [1, 3], 2, 1),
        ("retries: 2", [1, 3], 2, 3),
    ],
)
def test_a_try_that_takes_the_failure_gets_it_for_the_page(
    fetch, site, options, written, failed, requests
):
    outcome = run(spec := f"- try:\n{indented(fetch + EXTRACT + WRITE)}  {options}\n")
    assert (numbers(), outcome.summary.failed, len(site.paths)) == (written, failed, requests)
    if failed:
        assert (retry(spec).ok, numbers()) == (True, [1, 3, 2, 4])


def test_a_flow_whose_result_is_awaited_fails_as_a_whole(fetch):
    spec = f"- fork:\n  -\n{indented(fetch + EXTRACT)}  - [let: {{x: 1}}]\n  join: [items]\n"
    assert run(spec + WRITE).summary.failed == 1
    assert (retry(spec + WRITE).ok, numbers()) == (True, [1, 2, 3, 4])


def test_rows_of_texts_in_a_stream():
    texts = [listing(1, "2 or 20"), listing("3 or 30", 4)]
    spec = (
        f"- each: {texts}\n- {{extract: {{n: {STRICT}}}, rows: li, from: '${{item}}', put: item}}"
    )
    spec += "\n- write: out.jsonl"
    assert (run(spec).summary.failed, numbers()) == (2, [1, 4])
    assert (retry(spec).ok, sorted(numbers())) == (True, [1, 2, 3, 4])


@pytest.mark.parametrize("workers", [1, 2])
def test_each_row_and_each_failure_once_through_kills(site, workers):
    def page(request):
        time.sleep(0.05)
        n = 3 * int(request.path.partition("?")[2])
        return listing(n, f"{n + 1} or 0", f"{n + 2} or 0")

    site.pages = {"/": "".join(f"<a href=/p?{n}></a>" for n in range(60)), "/p": page}
    site.pages["/slow"] = lambda request: time.sleep(0.05) or ""
    nodes = f"- fetch: ${{url}}\n{EXTRACT}{NOTE}- fetch: {site.url}/slow\n{WRITE}{NOTE}"
    spec = f"- fetch: {site.url}/\n- follow: a\n  to:\n{indented(nodes)}"

    def killed_and_resumed(command):
        words = [command, "spec.yaml", "--workers", str(workers), "--stats", "stats.json"]
        enough = len(site.requests) + 45
        with subprocess.Popen([*SCRAPER, *words], stderr=subprocess.DEVNULL) as process:
            until(lambda: len(site.requests) > enough or process.poll() is not None)
            process.kill()
        cli("run" if process.returncode < 0 else command, *words[1:])
        with open("stats.json") as stats:
            return json.load(stats)["failed"], sorted(numbers()), len(numbers("notes.jsonl"))

    save(spec)
    assert killed_and_resumed("run") == (120, list(range(0, 180, 3)), 120)
    save(spec.replace(STRICT, MENDED))
    assert killed_and_resumed("retry") == (0, list(range(180)), 120)
