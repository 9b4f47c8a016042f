"""Saving a response as a file."""

import re
from dataclasses import KW_ONLY, dataclass, field
from pathlib import PurePath
from typing import Any, ClassVar

from scraper.api import (
    INT,
    STOP,
    STR,
    AtHome,
    Duration,
    Failure,
    Flow,
    Key,
    Page,
    Record,
    Scope,
    Size,
    Step,
    Template,
    node,
    option,
)
from scraper.nodes.files import reserve_path, writing
from scraper.nodes.requests import RequestMaker, RequestOptions
from scraper.nodes.terms import local_or_remote
from scraper.web.settings import Request

_HTML_START = re.compile(
    rb"(?is)(?:\xef\xbb\xbf)?(?:\s|<!--.*?-->)*+<(?:!doctype\s+html|html|head)\b"
)
# Not `.xls` or `.doc`, under which many sites export HTML, nor `.txt`.
_NEVER_HTML = """
    .pdf .epub .docx .xlsx .pptx .odt .ods .csv .tsv .json .jsonl .geojson .xml .ics .parquet
    .jpg .jpeg .png .gif .webp .avif .svg .tif .tiff .mp3 .mp4 .wav .ogg .webm .mov
    .zip .gz .tgz .bz2 .xz .zst .7z .tar
"""


@node(
    fails={"http", "network", "overrun", "convert", "io"},
    example="- download: ${url}\n  path: shop.html",
)
@dataclass(frozen=True)
class Download(RequestOptions):
    """Stream a response to a file, which is replaced only by a whole new one."""

    download: Template
    path: Template = option(help="The file. Its folders are made as needed.")
    put: Key | None = option(None, help="A key for `{path, url, status, size}`.")
    _: KW_ONLY
    max_size: Size | None = option(None, help="Of the file. Default: `4GB`.")
    timeout: Duration | None = option(None, help="How long the transfer may stall. Default: `30s`.")
    render: bool = field(default=False, init=False)
    cache: None = field(default=None, init=False)

    default_policy: ClassVar[dict[str, Any]] = {"max_size": 4_000_000_000}
    # Most files are compressed already, and a `.gz` should arrive as one.
    default_headers: ClassVar[dict[str, str]] = {"Accept-Encoding": "identity"}

    def check(self, scope: Scope) -> Step:
        maker, path_of = RequestMaker(scope, self, self.download), local_or_remote(scope, self.path)
        scope.note(AtHome)
        saved = Record({"path": STR, "url": STR, "status": INT, "size": INT})
        put = self.put and scope.bind(self.put, saved)
        this = scope.node

        async def save(flow: Flow, request: Request) -> Any:
            path = path_of(flow.map)
            request.follows_refresh = False
            with writing(flow, path) as file:
                request.sink = file
                if (page := await maker.send(flow, request)) is None:
                    return STOP
                # What comes with an allowed 404 is not the file.
                if is_file := page.status < 300:
                    _refuse_web_page(page, path)
                    asked = f"{request.url} {request.body!r}"
                    reserve_path(flow, this, path, asked, await file.digest())
                    await file.keep()
            if put:
                size = file.size if is_file else 0
                flow.map[put] = {"path": path, "url": page.url, "status": page.status, "size": size}
            return None

        return lambda flow: maker.in_turn(flow, maker.make(flow), save)


def is_web_page(page: Page) -> bool:
    """Sites send a captcha or a login page with status 200, in place of a file."""
    return bool(page.may_be_html and _HTML_START.match(page.body)) and not page.is_attachment


def _refuse_web_page(page: Page, path: str) -> None:
    suffix = PurePath(path).suffix.lower()
    if is_web_page(page) and suffix in _NEVER_HTML.split():
        cause = f"the answer is a web page, such as a captcha or a login, and not a {suffix} file"
        raise Failure("http", f"{page.url}: {cause}", cause=cause)
