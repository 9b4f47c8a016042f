"""`scraper jobs`."""

import argparse
import codecs
import json
import os
import shlex
import sys
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from scraper.cli.args import args_of, declare_file
from scraper.cli.summary import describe_failures
from scraper.cli.terminal import counted, harmless, say
from scraper.daemon.client import Client
from scraper.lang.diagnostics import did_you_mean
from scraper.lang.reader import read_file
from scraper.lang.render import render
from scraper.runtime.report import MAX_EXAMPLES, FailureGroup, FailureRecord
from scraper.values import lazy
from scraper.values.conversions import parse_json, well_formed
from scraper.values.failures import Failure, Refused

TOKEN_VARIABLE = "SCRAPER_TOKEN"
HISTORY_LINES = 20

# Each is a method of `_Actions`. Words in brackets are optional.
_ACTIONS = {
    "list": ("[STATUS…]", "the jobs (the default)"),
    "show": ("JOB", "a job's counts, workers and problems"),
    "submit": ("FILE [key=value…]", "make or change the job that is named after a spec's file"),
    "start": ("JOB [key=value…]", "resume a job, or run a finished one again"),
    "resume": ("JOB", "resume a job, and never begin a new run"),
    "apply": ("JOB", "offer an edit again to the run that refused it"),
    "stop": ("JOB", "stop a job until it is started"),
    "retry": ("JOB", "continue its failed flows"),
    "accept": ("JOB", "publish what its troubled run has held back"),
    "remove": ("JOB", "stop it and set its spec aside"),
    "history": ("JOB", "its last runs, rounds and crashes"),
    "outputs": ("JOB", "its files and tables"),
    "download": ("JOB PATH [TABLE]", "write an output's file to standard output"),
    "graph": ("JOB", "the flows at each node"),
    "failures": ("JOB", "its failed flows, by node and cause"),
    "logs": ("JOB", "its last log lines"),
    "streams": ("JOB", "its streams and their shapes"),
    "push": ("JOB STREAM [EVENT…]", "send JSON events, or else the lines of standard input"),
    "follow": ("JOB NAME", "print a stream's events or an output's rows as they come"),
    "link": ("", "the link that opens the dashboard"),
}
# What each choice for a pending edit does, and its action.
_CHOICES = {
    "retry": ("continue the failed flows with it", "retry"),
    "run": ("begin a new run with it", "start"),
    "resume": ("go on with it", "resume"),
    "apply": ("offer it to the run again", "apply"),
    "fresh": ("start afresh with it", "start --fresh"),
}


def declare(parser: argparse.ArgumentParser) -> None:
    parser.formatter_class = argparse.RawDescriptionHelpFormatter
    lines = (f"  {f'{name} {words}':28}{about}" for name, (words, about) in _ACTIONS.items())
    parser.epilog = "\n".join(["actions:", *lines])
    add = parser.add_argument
    add("action", nargs="?", default="list", metavar="ACTION")
    add("words", nargs="*", metavar="…")
    add("--folder", default=".", help="the daemon's folder (default: this one)")
    add("--url", help=f"a daemon elsewhere, whose token is in ${TOKEN_VARIABLE}")
    add("--json", action="store_true", help="print the API's answer")
    add("--attention", action="store_true", help="list: only the troubled and the overdue")
    add("--fresh", action="store_true", help="start: give up an unfinished run")
    add("--workers", type=int, metavar="N", help="submit, start: run in N processes")
    add("--state", metavar="DIR|URL", help="submit, start: where the journal is")
    declare_file(parser)
    add("--new", action="store_true", help="download: the rows that are held back")
    add("--last", type=int, metavar="N", help="history, logs, follow: begin with the last N")
    add("-f", "--follow", action="store_true", help="logs: go on printing new lines")


def perform(options: argparse.Namespace) -> int:
    action, words = options.action, options.words
    if action not in _ACTIONS:
        hint = did_you_mean(action, _ACTIONS) or f"the actions are {', '.join(_ACTIONS)}"
        raise Refused(f"there is no action `{action}`; {hint}")
    usage = _ACTIONS[action][0]
    needed = len(usage.partition("[")[0].split())
    if len(words) < needed or (len(words) > needed and "[" not in usage):
        raise Refused(f"write it as `scraper jobs {f'{action} {usage}'.strip()}`")
    token = os.environ.get(TOKEN_VARIABLE, "")
    with Client(options.folder, url=options.url, token=token) as client:
        getattr(_Actions(client, options), action)(*words)
    return 0


class _Actions:
    def __init__(self, client: Client, options: argparse.Namespace) -> None:
        self._client, self._options = client, options

    def _print(self, answer: Any, lines: Iterator[str]) -> None:
        for line in [json.dumps(answer, indent=2)] if self._options.json else lines:
            print(harmless(line), flush=True)

    def _print_job(self, job: Any) -> None:
        self._print(job, _describe(job))

    def _settings(self, words: tuple[str, ...]) -> dict[str, Any]:
        options = self._options
        args = args_of(words, options.arg_files)
        return {"args": args or None, "workers": options.workers, "state": options.state}

    def list(self, *statuses: str) -> None:
        jobs = self._client.jobs(*statuses, attention=self._options.attention)
        heads = "JOB STATUS PAGES ROWS FAILED WAITING WORKERS LAST NEXT NOTE"
        self._print(jobs, _table(heads, map(_row, jobs)))

    def history(self, job: str) -> None:
        entries = self._client.get(job, "history", last=self._options.last or HISTORY_LINES)
        heads = "BEGAN KIND OUTCOME TOOK PAGES ROWS FAILED NOTE"
        self._print(entries, _table(heads, map(_history_row, reversed(entries))))

    def show(self, job: str) -> None:
        self._print_job(self._client.job(job))

    def submit(self, file: str, *words: str) -> None:
        found: Any = []
        if (tree := read_file(file, found)) is None:
            raise Refused("\n".join([f"`{file}` cannot be submitted", *map(render, found)]))
        text = tree.span.source.text
        self._print_job(self._client.submit(Path(file).stem, text, **self._settings(words)))

    def start(self, job: str, *words: str) -> None:
        self._print_job(self._client.start(job, fresh=self._options.fresh, **self._settings(words)))

    def resume(self, job: str) -> None:
        self._print_job(self._client.resume(job))

    def apply(self, job: str) -> None:
        self._print_job(self._client.apply(job))

    def stop(self, job: str) -> None:
        self._print_job(self._client.stop(job))

    def retry(self, job: str) -> None:
        self._print_job(self._client.retry(job))

    def accept(self, job: str) -> None:
        self._print_job(self._client.accept(job))

    def _outputs(self, job: str) -> Iterator[Any]:
        start = 0
        while page := self._client.get(job, "outputs", start=start, count=1_000)["outputs"]:
            yield from page
            start += len(page)

    def outputs(self, job: str) -> None:
        outputs = [*self._outputs(job)]
        self._print(outputs, _table("PATH TABLE ROWS NOTE", map(_output_row, outputs)))

    def download(self, job: str, path: str, *table: str) -> None:
        found = [
            output["id"]
            for output in self._outputs(job)
            if output["path"] == path and table in ((), (output["table"],))
        ]
        if len(found) != 1:
            how = "several tables in" if found else "no such output as"
            raise Refused(f"`{job}` has {how} `{path}`; `scraper jobs outputs` lists them")
        sys.stdout.buffer.writelines(self._client.download(job, *found, new=self._options.new))

    def remove(self, job: str) -> None:
        self._client.remove(job)
        say(f"Removed `{job}`. Its journal and outputs stay.")

    def graph(self, job: str) -> None:
        graph = self._client.get(job, "graph")
        keys = "graph", "text", "arrived", "present", "failed", "place"
        rows = ([node[key] for key in keys] for node in graph["nodes"] if node["role"] != "join")
        self._print(graph, _table("GRAPH NODE ARRIVED PRESENT FAILED PLACE", rows))

    def failures(self, job: str) -> None:
        answer = self._client.get(job, "failures")
        groups = [
            FailureGroup(**group | {"examples": [FailureRecord(**e) for e in group["examples"]]})
            for group in answer
        ]
        self._print(answer, describe_failures(groups, MAX_EXAMPLES))

    def logs(self, job: str) -> None:
        lines, after = self._client.get(job, "logs", last=self._options.last), 0
        while True:
            for line in lines:
                when = _when(line["time"])
                text = json.dumps(line) if self._options.json else f"{when} {line['message']}"
                print(harmless(text), flush=True)
                after = line["number"]
            if not self._options.follow:
                return
            time.sleep(0.5)
            lines = self._client.get(job, "logs", after=after)

    def streams(self, job: str) -> None:
        streams = self._client.get(job, "streams")
        rows = (
            [each["name"], "yes" if each["is_open"] else "no", each["shape"]] for each in streams
        )
        self._print(streams, _table("STREAM OPEN SHAPE", rows))

    def push(self, job: str, stream: str, *texts: str) -> None:
        stored = 0
        try:
            for events in [[*map(_event, texts)]] if texts else _batches_of_input():
                self._client.push(job, stream, events)
                stored += len(events)
        except Failure as failure:
            raise Refused(f"an event is not JSON: {failure.message}") from None
        finally:
            say(f"{counted(stored, 'event')} stored.")

    def follow(self, job: str, name: str) -> None:
        is_stream = any(each["name"] == name for each in self._client.get(job, "streams"))
        topic: dict[str, Any] = {"stream" if is_stream else "output": name}
        for row in self._client.follow(job, last=self._options.last or 0, **topic):
            print(harmless(json.dumps(row, ensure_ascii=False)), flush=True)

    def link(self) -> None:
        print(f"{self._client.url}/?token={self._client.token}")


def _event(text: str | bytes) -> Any:
    """Check that an event is JSON, but send its text as it is, so numbers keep their digits."""
    parse_json(text)
    return lazy.orjson.Fragment(well_formed(text).removeprefix(codecs.BOM_UTF8))


def _batches_of_input() -> Iterator[list[Any]]:
    """The complete lines of each read from stdin, so a slow pipe's events are sent at once."""
    begun = b""
    while data := os.read(sys.stdin.fileno(), 1 << 20):
        *lines, begun = (begun + data).split(b"\n")
        yield [_event(line) for line in lines if line.strip()]
    if begun.strip():
        yield [_event(begun)]


def _when(moment: float | None, layout: str = "%Y-%m-%d %H:%M:%S") -> str:
    return time.strftime(layout, time.localtime(moment)) if moment else ""


def _output_row(output: Any) -> list[Any]:
    note = "its new rows are beside an earlier file" if output["new_file"] else ""
    return [output["path"], output["table"] or "", output["rows"], note]


def _row(job: Any) -> list[Any]:
    summary = job["summary"] or {}
    notes = ["overdue"] if job["is_overdue"] else []
    notes += [f"troubled: {first.splitlines()[0]}" for first in job["troubles"][:1]]
    notes += ["an edit waits"] if job["pending_edit"] else []
    workers = len(summary.get("workers") or [0]) if job["pid"] else 0
    counts = (summary.get(key, 0) for key in ("pages", "rows", "failed", "waiting"))
    moments = (job["last"] or {}).get("ended"), job["next_due"]
    times = (_when(each, "%Y-%m-%d %H:%M") for each in moments)
    return [job["name"], job["status"], *counts, workers, *times, "; ".join(notes)]


def _history_row(entry: Any) -> list[Any]:
    has_length = entry["ended"] and entry["kind"] != "crash"
    took = f"{entry['ended'] - entry['began']:,.1f} s" if has_length else ""
    notes = [trouble.splitlines()[0] for trouble in entry["troubles"]]
    for name, outcomes in entry["fields"].items():
        if (found := outcomes.get("found", 0)) < (total := sum(outcomes.values())):
            notes.append(f"{name} found {found:,} of {total:,}")
    counts = (entry[key] for key in ("pages", "rows", "failed"))
    outcome = entry["outcome"].replace("_", " ")
    return [_when(entry["began"]), entry["kind"], outcome, took, *counts, "; ".join(notes)]


def _describe(job: Any) -> Iterator[str]:
    yield f"{job['name']} is {job['status']}."
    if job["error"]:
        pause = max(0, (job["restart_at"] or 0) - time.time())
        yield f"  {job['error']}; it restarts in {pause:.0f} s"
    if last := job["last"]:
        yield f"  last {last['kind']}: {last['outcome']}, ended {_when(last['ended'])}"
    if job["next_due"]:
        yield f"  next round: {_when(job['next_due'])}{', overdue' if job['is_overdue'] else ''}"
    # The error and the problems are told in full.
    told = (*filter(None, [job["error"]]), *(each["message"] for each in job["problems"]))
    yield from (f"  troubled: {each}" for each in job["troubles"] if not each.endswith(told))
    if args := job["settings"]["args"]:
        yield f"  args: {' '.join(f'{key}={value}' for key, value in args.items())}"
    if summary := job["summary"]:
        counts = counted(summary["pages"], "page"), counted(summary["rows"], "row")
        yield f"  {', '.join(counts)}, {summary['failed']:,} failed, {summary['waiting']:,} waiting"
        for path, rows in summary["outputs"].items():
            yield f"  {path}: {counted(rows, 'row')}"
        for path in summary.get("held_back", ()):
            yield f"  {path} still has the rows of an earlier run"
        for worker in summary["workers"] if job["pid"] else ():
            shares = "".join(
                f", {count} at once on {host}" for host, count in worker["hosts"].items()
            )
            holds = f"holds {counted(worker['flows'], 'flow')}, has done {worker['done']:,}"
            yield f"  worker {worker['name']} {holds}{shares}"
    yield from (problem["text"] for problem in job["problems"])
    if edit := job["pending_edit"]:
        yield f"An edit waits. {edit['reason']}"
        for does, action in (_CHOICES[choice] for choice in edit["choices"]):
            verb, *flags = action.split()
            yield f"  To {does}: {shlex.join(['scraper', 'jobs', verb, job['name'], *flags])}"
    if job["status"] == "finished" and job["replaces"]:
        yield f"A new run replaces {', '.join(job['replaces'])}."


def _table(heads: str, rows: Iterator[list[Any]]) -> Iterator[str]:
    body = list(rows)
    cells = [heads.split(), *([f"{c:,}" if isinstance(c, int) else c for c in row] for row in body)]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    aligns = [str.rjust if isinstance(c, int) else str.ljust for c in (body or cells)[0]]
    for row in cells:
        yield "  ".join(a(c, w) for a, c, w in zip(aligns, row, widths, strict=True)).rstrip()
