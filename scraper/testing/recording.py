"""Saving the pages of a live run."""

import hashlib
import re
from dataclasses import replace
from functools import partial
from math import inf
from pathlib import Path
from typing import Any

import trio

from scraper.runtime.config import Inputs, Observer
from scraper.testing.experiment import Experiment
from scraper.testing.notation import rewrite
from scraper.testing.pages import TYPES, Answer, masked, masked_text, request_line
from scraper.testing.trial import run_trial
from scraper.values.failures import Refused
from scraper.values.page import Page
from scraper.values.page_memory import page_memory
from scraper.values.secrets import Vault
from scraper.web import replay
from scraper.web.encodings import decoded
from scraper.web.wire import Exchange, Reply

_DIGEST = 10
# Any other header is saved only if the spec mentions it, and a cookie never.
_NEEDED_HEADERS = {
    "content-type",
    "content-language",
    "location",
    "link",
    "refresh",
    "retry-after",
    *replay.HEADERS,
}


def record(experiment: Experiment, path: Path, max_requests: int | None) -> int:
    """Run in real time and with the real environment, and give the number of pages saved."""
    recorder = _Recorder(experiment)
    run = partial(run_trial, observer=recorder, max_requests=max_requests)
    summary = trio.run(run, experiment, recorder.drive)
    if not recorder.answers and summary.failures:
        cause = summary.failures[0].examples[0].located_message
        raise Refused(f"no page came, so `{path}` is left as it was: {cause}")
    folder = path.with_suffix(".pages")
    pages = {
        line: [_save(answer, line, folder) for answer in answers]
        for line, answers in recorder.without_secrets().items()
    }
    entries: dict[str, Any] = {
        "pages": {line: saved if len(saved) > 1 else saved[0] for line, saved in pages.items()}
    }
    if summary.status == "limited":
        entries["unsaved"] = "skip"
    rewrite(path, entries)
    in_use = {entry.get("file") for saved in pages.values() for entry in saved}
    for file in folder.glob("*-" + "[0-9a-f]" * _DIGEST + ".*"):  # of earlier recordings
        if f"{folder.name}/{file.name}" not in in_use:
            file.unlink()
    return len(pages)


class _Recorder(Observer):
    def __init__(self, experiment: Experiment) -> None:
        self.answers: dict[tuple[str, str], list[tuple[bytes, Answer]]] = {}
        self._experiment = experiment
        self._vault = Vault({})

    async def drive(self, inputs: Inputs, input_over: trio.Event) -> None:
        """Deliver the input in real time, so that the delays between requests are real too."""
        self._vault = inputs.vault
        arrivals, until = self._experiment.arrivals, self._experiment.until
        zero = trio.current_time() - (arrivals[0].milliseconds / 1000 if arrivals else 0)
        for arrival in arrivals:
            await trio.sleep_until(zero + arrival.milliseconds / 1000)
            inputs.push(arrival.inlet, arrival.events)
        input_over.set()
        await trio.sleep_until(inf if until is None else zero + until / 1000)

    def answered(self, exchange: Exchange, reply: Reply) -> None:
        if reply.status == 404 and exchange.url.endswith("/robots.txt"):
            return  # A test assumes that there is no robots.txt unless one is saved.
        if exchange.sink:
            reply = replace(reply, body=page_memory().buffer(exchange.sink.received()))
        answer = Answer(reply.status, dict(reply.headers), decoded(reply, exchange.max_size))
        self.answers.setdefault((exchange.method, exchange.url), []).append(
            (exchange.body or b"", answer)
        )

    def rendered(self, url: str, page: Page) -> None:
        if ("GET", page.url) not in self.answers:  # A script navigated there.
            self.answers["GET", url] = [(b"", Answer(302, {"location": page.url}, b""))]
        built = b"", Answer(page.status, dict(page.headers), page.body)
        self.answers.setdefault(("GET", page.url), [])[-1:] = [built]

    def browsed(self, method: str, url: str, answers: dict[bytes, Page]) -> None:
        saved = self.answers.setdefault((method, url), [])
        # They go before the page's source, which `rendered` expects to find last.
        at = sum(replay.URL in answer.headers for _, answer in saved)
        saved[at:at] = [
            (sent, Answer(page.status, dict(page.headers), page.body))
            for sent, page in answers.items()
        ]

    def without_secrets(self) -> dict[str, list[Answer]]:
        """Mask after the run: a token is known to be secret only after its page has come."""
        vault, units = self._vault, self._experiment.spec.program.unit.with_imports()
        spec_text = "\n".join(source.text for unit in units for source in unit.sources).lower()
        pages: dict[str, list[Answer]] = {}
        for (method, url), exchanges in sorted(self.answers.items(), key=lambda each: each[0]):
            saved = pages.setdefault(request_line(method, vault.mask(url)) or vault.mask(url), [])
            bodies_differ = len({sent for sent, _ in exchanges}) > 1
            for sent, (status, headers, body, _) in exchanges:
                kept = {
                    name: vault.mask(value)
                    for name, value in headers.items()
                    if name in _NEEDED_HEADERS
                    or (status in (403, 429) and re.search("^date$|rate-?limit", name))
                    or (name != "set-cookie" and re.search(_mention(name), spec_text))
                }
                asked = masked_text(sent, vault) if bodies_differ else None
                saved.append(Answer(status, kept, masked(body, vault), asked))
            while len(saved) > 1 and saved[-1] == saved[-2]:
                saved.pop()
        return pages


def _mention(header: str) -> str:
    return rf"headers\??(\.|\[\W+){re.escape(header)}\b"


def _save(answer: Answer, line: str, folder: Path) -> Any:
    """Write the body to a file, and give what `pages` is to say of the answer."""
    entry: dict[str, Any] = {} if answer.sent is None else {"sent": answer.sent}
    headers = dict(answer.headers)
    if answer.body:
        extension = TYPES.guess_extension(headers.get("content-type", "").partition(";")[0])
        words = re.sub(r"[^a-z0-9]+", "-", line.partition("://")[2].lower()).strip("-")[-60:]
        digest = hashlib.sha256(answer.body).hexdigest()[:_DIGEST]
        name = f"{words}-{digest}{extension or '.bin'}"
        try:
            folder.mkdir(exist_ok=True)
            (folder / name).write_bytes(answer.body)
        except OSError as error:
            raise Refused(f"cannot save a page in `{folder}`: {error.strerror}") from None
        entry["file"] = f"{folder.name}/{name}"
    if answer.status != 200:
        entry["status"] = answer.status
    return entry | {"headers": headers} if headers else entry
