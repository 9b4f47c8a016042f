"""Redirects by `<meta http-equiv="refresh">`, and by the Refresh header."""

import re

from scraper.values import urls
from scraper.values.failures import Failure
from scraper.values.page import Page
from scraper.web.headers import Headers
from scraper.web.settings import Request

# How far into a page each spelling is looked for. Capitals are for old pages with short heads.
_SPELLINGS = ((b"http-equiv", 8192), (b"HTTP-EQUIV", 1024))
_mentions_refresh = re.compile(rb"""http-equiv\s*=\s*["']?\s*refresh""", re.IGNORECASE).search
_IMMEDIATE = re.compile(
    r"""\s*(?:0+(?:\.[\d.]*)?|\.[\d.]*)[\s;,]+(?:url\s*=\s*)?(?:'([^']*)|"([^"]*)|(.*))""",
    re.IGNORECASE | re.DOTALL,
)


def refresh_target(request: Request, page: Page, headers: Headers) -> str | None:
    """Where a page sends a browser at once, if that is another page on the web."""
    if request.is_subresource or not request.follows_refresh or page.status >= 300:
        return None
    if header := headers.raw(b"refresh"):
        found = _IMMEDIATE.match(header[0].decode(errors="replace"))
        target = found and urls.absolute(found[found.lastindex or 0], page.url)
    elif _may_have_meta(page.body) and page.may_be_html:
        found = _IMMEDIATE.match(_meta_content(page))
        target = found and page.resolve(found[found.lastindex or 0])
    else:
        return None
    if not (found and found[found.lastindex or 0].strip() and target and urls.is_web(target)):
        return None
    return None if urls.without_fragment(target) == urls.without_fragment(page.url) else target


def _may_have_meta(body: bytes) -> bool:
    """This runs on every page, so it uses `rfind`: twice as quick as `find`. A regex is slow."""
    if len(body) < 2048:
        return b"refresh" in body.lower()
    for word, end in _SPELLINGS:
        while (end := body.rfind(word, 0, end)) >= 0:
            if _mentions_refresh(body, end, end + 40):
                return True
    return False


def _meta_content(page: Page) -> str:
    try:
        elements = page.root.css("meta[http-equiv=refresh i][content]:not(noscript *)")
    except Failure:
        return ""  # Whichever node reads the page will say what is wrong with it.
    return (elements[0].attrs["content"] or "") if elements else ""
