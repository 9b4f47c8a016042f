"""Where `read` finds its files: at a path or a URL, and perhaps inside a zip archive there.

The spec and its args decide between a path and a URL. Data never does.
"""

import os
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, fields
from itertools import product
from os import urandom
from typing import TYPE_CHECKING, Any

from scraper.api import STR, Expr, Failure, Flow, Refused, Scope, Service, Template
from scraper.formats.reading.inputs import covers, matches, unreadable
from scraper.formats.reading.reader import STDIN
from scraper.lang import syntax
from scraper.nodes.download import is_web_page
from scraper.nodes.requests import RequestMaker, RequestOptions
from scraper.nodes.terms import local_or_remote
from scraper.remote.address import is_remote, parse, without_password
from scraper.runtime.facts import Destination
from scraper.values.types import SECRET
from scraper.values.urls import URL_START

if TYPE_CHECKING:
    from scraper.runtime.services.remote_files import Remote

Parts = list[str | syntax.Syntax]

_WEB = re.compile(r"(?i)https?://")
_QUERY = re.compile(r"\?[^/]*=")
_END_OF_ZIP = re.compile(r"(?i)(?<=\.zip)/")
_LAST_GLOB = re.compile(r"/(?=[^/?&=]*\*[^?&=]*\.[^?&=]+$)")


@dataclass(frozen=True)
class Location:
    """`find` gives what `FileWalk` takes as `opened`. `named` ends with the files' extension."""

    find: Callable[[Flow], dict[str, Any]]
    named: Template
    remote: "Remote | None" = None


def location_of(
    scope: Scope, term: Template, options: RequestOptions, is_page_wanted: bool
) -> Location:
    given = [
        each.name
        for each in fields(RequestOptions)
        if each.name != "render" and getattr(options, each.name) not in (None, ())
    ]
    parts: Parts = [*term.parts] if isinstance(term, syntax.Text) else [term]
    first = parts[0] if isinstance(parts[0], str) else scope.peek(parts[0])
    if isinstance(first, syntax.Constant):
        parts[0] = first = str(first.value)
    if isinstance(first, str):
        is_url = bool(_WEB.match(first))
        for name in given if syntax.literal_start(term) and not is_url else ():
            scope.error("bad-input", f"`{name}` is for a URL, not a path", scope.option_span(name))
        if is_remote(first):
            return _in_storage(scope, term)
    elif isinstance(first, syntax.Invalid):  # An arg whose value is not known yet.
        is_url = bool(given) or any(_QUERY.search(p) for p in parts if isinstance(p, str))
    else:
        is_link = isinstance(first, syntax.Name) and first.name == "url"
        is_url = bool(given) or is_link or scope.expr(first).type is SECRET
    return _at_url(scope, term, parts, options, is_page_wanted) if is_url else _at_path(scope, term)


def _at_path(scope: Scope, term: Template) -> Location:
    path = scope.path(term)
    if path.is_static:
        scope.note(_InputPath(path, scope.place.is_in_finish))
        scope.note(_OverwriteGuard)
    is_glob = _is_glob(path, term)

    def files(name: str) -> list[str]:
        return matches(name) if is_glob else ["./-" if name == STDIN else name]

    def find(flow: Flow) -> dict[str, Any]:
        name = path(flow.map)
        if URL_START.match(name):
            cause = "it is a URL, where a path is expected; to request it, set `method: GET`"
            raise unreadable(name, "io", cause)
        for slash in _END_OF_ZIP.finditer(name):
            with suppress(Failure):  # Folders may have such a name too.
                if not os.path.isdir((archives := files(name[: slash.start()]))[0]):
                    return {"files": archives, "inside": [name[slash.end() :], is_glob]}
        return {"files": files(name)}

    return Location(find, term)


def _at_url(
    scope: Scope, term: Template, parts: Parts, options: RequestOptions, is_page_wanted: bool
) -> Location:
    from scraper.runtime.services.remote_files import RemoteFiles

    path, query = _cut(parts, re.compile(r"(?=[?#])"))
    path, inside = _cut(path, _END_OF_ZIP)
    if not inside and isinstance(parts[-1], str) and (glob := _LAST_GLOB.search(parts[-1])):
        path, query, inside = (
            [*parts[:-1], parts[-1][: glob.start()]],
            [],
            [parts[-1][glob.end() :]],
        )
    maker = RequestMaker(scope, options, _template(term, path + query))
    member = scope.expr(syntax.Text(term.span, inside), STR) if inside else None
    is_glob = any({*"*["} & {*part} for part in inside if isinstance(part, str))
    scope.note(RemoteFiles)
    scope.place.fails.update(("http", "network"))

    def find(flow: Flow) -> dict[str, Any]:
        opened = {"copy": urandom(8).hex()}
        return opened | {"inside": [member(flow.map), is_glob]} if member else opened

    return Location(find, _template(term, inside or path), _Url(maker, is_page_wanted))


def _in_storage(scope: Scope, term: Template) -> Location:
    from scraper.runtime.services.remote_files import RemoteFiles

    path = local_or_remote(scope, term)
    is_glob = _is_glob(path, term)
    scope.note(RemoteFiles)

    def find(flow: Flow) -> dict[str, Any]:
        opened, (_, *member) = {"copy": urandom(8).hex()}, _split_at_zip(path(flow.map))
        return opened | {"inside": [*member, is_glob]} if member else opened

    return Location(find, term, _Stored(path, is_glob))


def _is_glob(path: Expr, term: Template) -> bool:
    """Data that happens to hold a `*` names a file like any other."""
    parts = term.parts if isinstance(term, syntax.Text) else []
    return path.is_static or any({*"*?["} & {*p} for p in parts if isinstance(p, str))


def _split_at_zip(url: str) -> list[str]:
    *start, path = url.split("/", 3)
    archive, *member = _END_OF_ZIP.split(path, 1)
    return ["/".join([*start, archive]), *member]


def _cut(parts: Parts, pattern: re.Pattern[str]) -> tuple[Parts, Parts]:
    """What comes before and after the first match in a template's literal text."""
    for at, part in enumerate(parts):
        if isinstance(part, str) and (found := pattern.search(part)):
            return [*parts[:at], part[: found.start()]], [part[found.end() :], *parts[at + 1 :]]
    return parts, []


def _template(whole: Template, parts: Parts) -> Template:
    parts = [part for part in parts if part]
    if len(texts := [part for part in parts if isinstance(part, str)]) == len(parts):
        return syntax.Constant(whole.span, "".join(texts))
    is_lone = len(parts) == 1
    return parts[0] if is_lone and not isinstance(parts[0], str) else syntax.Text(whole.span, parts)


@dataclass(frozen=True)
class _Url:
    maker: RequestMaker
    is_page_wanted: bool

    async def find(self, flow: Flow) -> list[str]:
        return [flow.run.vault.mask(str(self.maker.url(flow.map)))]

    async def copy(self, flow: Flow, name: str, path: str) -> bool:
        from scraper.web.downloads import Download

        request = self.maker.make(flow)
        request.follows_refresh = False
        with Download(path) as request.sink:
            page = await self.maker.send(flow, request)
            if page is None or page.status >= 300:
                return False
            if is_web_page(page) and not self.is_page_wanted:
                cause = "the answer is a web page, such as a captcha or a login, and not the file"
                raise unreadable(name, "http", cause)
            await request.sink.keep()
        return True


@dataclass(frozen=True)
class _Stored:
    """Objects in a bucket, or files on an SFTP server."""

    path: Expr
    is_glob: bool

    async def find(self, flow: Flow) -> list[str]:
        from scraper.remote import storage

        name = _split_at_zip(self.path(flow.map))[0]
        find = storage.matches if self.is_glob else lambda address: [address]
        if found := await _in_thread(name, lambda: find(parse(name))):
            return list(map(str, found))
        raise Failure("io", f"no file matches {name}", cause="no file matches")

    async def copy(self, flow: Flow, name: str, path: str) -> bool:
        from scraper.remote.storage import save

        await _in_thread(name, lambda: save(parse(name), path))
        return True


async def _in_thread(name: str, work: Callable[[], Any]) -> Any:
    import trio

    try:
        return await trio.to_thread.run_sync(work, abandon_on_cancel=True)
    except OSError as error:
        raise unreadable(without_password(name), "io", error.strerror or str(error)) from None


@dataclass(frozen=True)
class _InputPath:
    path: Expr
    is_in_finish: bool


class _OverwriteGuard(Service):
    """Refuses a run whose args already show that it would write to a file that it reads."""

    def __init__(self, run: Any) -> None:
        super().__init__(run)
        late = (place for first in run.program.finishes for place in first.downstream())
        written_late = {fact for place in late for fact in place.facts_of(Destination)}
        for read, target in product(run.program.facts(_InputPath), run.program.facts(Destination)):
            if read.is_in_finish and target not in written_late:
                continue  # That output is whole by then.
            with suppress(Failure):
                if target.path.is_static and covers(
                    read.path(run.args), name := target.path(run.args)
                ):
                    problem = f"cannot read {name}: this run writes it too, at {target.span}"
                    raise Refused(f"{read.path.term.span}: {problem}; write to another path")
