"""Sending plain text to people, through Apprise."""

import logging
import re
from urllib.parse import quote, unquote

import trio
from apprise import Apprise, AppriseAsset, NotifyBase, NotifyFormat, OverflowMode

from scraper.values.failures import Failure
from scraper.values.secrets import MASK

SECONDS_PER_ATTEMPT = 60
_SHORTEST_MASKED = 4
_LONGEST_REASON = 500
# Apprise logs the cause of a failure only among its debugging lines, which begin so.
_CAUSES = ("Socket Exception", "Response Details")
# These servers read even what Apprise sends as plain text as Markdown, or act on a mention in it.
_READ_AS_MARKDOWN = {"Discord", "Guilded", "Mattermost", "Stoat", "Fluxer", "Ryver", "Zulip"}
_READ_MENTIONS = {*_READ_AS_MARKDOWN, "Rocket.Chat"}
# A plain URL is matched too, so that it is left as it is and stays a link.
_MARKUP = re.compile(r"https?://[\w.~:/?#!$&+,;=%-]+|([\\`*_~|\[\]<>#])")
_MENTION = re.compile(r"(?<![\w/])@(?=\S)")

# Python would else print Apprise's warnings, which may quote a URL. A failure tells them, masked.
_log = logging.getLogger("apprise")
_log.addHandler(logging.NullHandler())
_log.setLevel(logging.DEBUG)
_log.propagate = False


class Recipient:
    """The service at one Apprise URL. It is sent one message at a time."""

    def __init__(self, url: str) -> None:
        # A redirect would turn the POST into a GET, whose success would pass for a delivery.
        asset = AppriseAsset(app_id="Scraper", app_desc="Scraper", http_redirects=False)
        service: NotifyBase | None = Apprise.instantiate(url, asset=asset)
        if service is None or not service.enabled:
            raise Failure("convert", "this is no URL that Apprise can send to, as `mailto://…` is")
        if "overflow=" not in url:
            service.overflow_mode = OverflowMode.SPLIT  # A service refuses what is too long for it.
        self._name, self._apprise = str(service.service_name), Apprise(service, asset=asset)
        is_text = service.resolve_format(NotifyFormat.TEXT) == NotifyFormat.TEXT
        self._needs_escapes = is_text and self._name in _READ_AS_MARKDOWN
        # Passwords and tokens stand in any part of such a URL, and an answer may repeat one.
        parts = re.split(r"[:/@?&]", url.partition("://")[2])
        values = {each for part in parts for each in (part, part.partition("=")[2])}
        values |= {*map(unquote, values), *(quote(unquote(each), safe="") for each in values)}
        hidden = (each for each in values if len(each) >= _SHORTEST_MASKED)
        self._hidden = sorted(hidden, key=len, reverse=True)
        self._one_at_a_time = trio.Lock()

    async def send(self, title: str, text: str) -> None:
        async with self._one_at_a_time:
            await trio.to_thread.run_sync(self._send, title, text, abandon_on_cancel=True)

    def _send(self, title: str, text: str) -> None:
        with self._apprise.notify(
            self._as_text(text),
            self._as_text(title),
            body_format=NotifyFormat.TEXT,
            interpret_escapes=False,
            timeout=SECONDS_PER_ATTEMPT,
            log_level=logging.DEBUG,
        ) as result:
            if result:
                return
            reason = " ".join(
                " ".join(each.message.split())
                for each in result.logs()
                if each.level in ("WARNING", "ERROR") or each.message.startswith(_CAUSES)
            )
        for part in self._hidden:
            reason = reason.replace(part, MASK)
        cause = f"the notification by {self._name} was not delivered"
        raise Failure("network", f"{cause}: {reason[:_LONGEST_REASON] or 'no answer'}", cause=cause)

    def _as_text(self, text: str) -> str:
        if self._name in _READ_MENTIONS:
            text = _MENTION.sub("@\N{ZERO WIDTH SPACE}", text)
        if self._needs_escapes:
            text = _MARKUP.sub(lambda found: f"\\{found[0]}" if found[1] else found[0], text)
        return text


def recipients_at(urls: str) -> list[Recipient]:
    """White space separates the URLs."""
    return [Recipient(url) for url in re.split(r",?\s+(?=\w+://)", urls.strip())]
