"""The protocol's requests and positions, translated to and from paths and offsets."""

import asyncio
import re
from importlib.metadata import version
from itertools import islice
from pathlib import Path
from typing import Any

from lsprotocol import types as lsp
from pygls.lsp.server import LanguageServer
from pygls.uris import to_fs_path

from scraper.cli.lsp.completion import offers, text_of
from scraper.cli.lsp.documents import Documents
from scraper.cli.lsp.meanings import Meaning, meaning_at
from scraper.cli.lsp.mending import mend
from scraper.cli.lsp.spots import Spot, find
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.reader import read_text
from scraper.lang.source import SourceFile, Span
from scraper.tools.reports import full_text

_TYPING_PAUSE = 0.1
_LINE_END = re.compile(r"\r\n?|\n|\Z")


class Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts: pygls would apply a change by lines that also end at U+2028 and form feeds.
        whole = lsp.TextDocumentSyncKind.Full
        super().__init__("scraper", version("scraper"), text_document_sync_kind=whole)
        self.documents = Documents()
        self._uris: dict[str, str] = {}
        self._published: set[str] = set()
        self._next_check: asyncio.TimerHandle | None = None

    def path_of(self, uri: str) -> str:
        path = to_fs_path(uri) or uri
        self._uris[path] = uri
        return path

    def uri_of(self, path: str) -> str:
        """Spelt as the editor spells it, if it has."""
        return self._uris.get(path) or Path(path).absolute().as_uri()

    def configure(self, settings: Any) -> None:
        if isinstance(settings, dict) and "plugins" in settings:
            self.documents.runs_plugins = settings["plugins"] is True

    def check_soon(self) -> None:
        if self._next_check:
            self._next_check.cancel()
        self._next_check = asyncio.get_running_loop().call_later(_TYPING_PAUSE, self._publish)

    def _publish(self) -> None:
        found = self.documents.diagnostics()
        for path in self._published | found.keys() | self.documents.texts.keys():
            diagnostics = [self._diagnostic(each) for each in found.get(path, ())]
            message = lsp.PublishDiagnosticsParams(self.uri_of(path), diagnostics)
            self.text_document_publish_diagnostics(message)
        self._published = set(found)

    def _diagnostic(self, found: Diagnostic) -> lsp.Diagnostic:
        severity = lsp.DiagnosticSeverity[found.severity.capitalize()]
        at = self.range_of(found.span)
        return lsp.Diagnostic(at, full_text(found), severity, found.code, source="scraper")

    def range_of(self, span: Span) -> lsp.Range:
        def position(offset: int) -> lsp.Position:
            line, column = span.source.position(offset)
            before = span.source.text[offset - column + 1 : offset]
            return lsp.Position(line - 1, self.workspace.position_codec.client_num_units(before))

        return lsp.Range(position(span.start), position(span.end))

    def cursor(self, params: Any) -> tuple[str, str, int]:
        """The path, the text and the offset that a request is about."""
        path, at = self.path_of(params.text_document.uri), params.position
        text = self.documents.texts.get(path, "")
        ends = [end.end() for end in islice(_LINE_END.finditer(text), at.line)]
        offset, units = ends[-1] if ends else 0, at.character
        while units > 0 and text[offset : offset + 1] not in ("", "\r", "\n"):
            units -= self.workspace.position_codec.client_num_units(text[offset])
            offset += 1
        return path, text, offset

    def meaning(self, params: Any) -> Meaning | None:
        path, text, offset = self.cursor(params)
        tree = read_text(text, path, [])
        if tree and (found := find(tree, offset)) and found[0]:
            return meaning_at(Spot(*found, self.documents.programs(path, tree)), offset)
        return None


server = Server()


@server.feature(lsp.INITIALIZE)
def initialize(params: lsp.InitializeParams) -> None:
    server.configure(params.initialization_options)


@server.feature(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION)
def configured(params: lsp.DidChangeConfigurationParams) -> None:
    if isinstance(params.settings, dict):
        server.configure(params.settings.get("scraper"))
    server.check_soon()


@server.feature(lsp.TEXT_DOCUMENT_DID_OPEN)
@server.feature(lsp.TEXT_DOCUMENT_DID_CHANGE)
@server.feature(lsp.TEXT_DOCUMENT_DID_SAVE)
def edited(params: Any) -> None:
    uri = params.text_document.uri
    text = server.workspace.get_text_document(uri).source
    server.documents.texts[server.path_of(uri)] = text.removeprefix("\ufeff")
    server.check_soon()


@server.feature(lsp.TEXT_DOCUMENT_DID_CLOSE)
def closed(params: lsp.DidCloseTextDocumentParams) -> None:
    server.documents.texts.pop(server.path_of(params.text_document.uri), None)
    server.check_soon()


@server.feature(lsp.TEXT_DOCUMENT_HOVER)
def hover(params: lsp.HoverParams) -> lsp.Hover | None:
    if (meaning := server.meaning(params)) and meaning.about:
        return lsp.Hover(_markdown(meaning.about), server.range_of(meaning.word))
    return None


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(params: lsp.DefinitionParams) -> list[lsp.Location]:
    meaning = server.meaning(params)
    return [
        lsp.Location(server.uri_of(span.source.name), server.range_of(span))
        for span in (meaning.definitions if meaning else ())
    ]


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions([".", "{", '"']))
def completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    path, text, offset = server.cursor(params)
    if not (mended := mend(text, path, offset)):
        return []
    spot = Spot(mended.steps, mended.is_key, server.documents.programs(path, mended.tree))
    word, following = (
        server.range_of(Span(SourceFile(path, text), *mended.word)),
        text[mended.word[1] :],
    )
    return [
        lsp.CompletionItem(
            offer.label,
            kind=offer.sort,
            detail=offer.detail or None,
            documentation=_markdown(offer.about) if offer.about else None,
            sort_text=f"{rank:04}",
            text_edit=lsp.TextEdit(word, text_of(offer, mended, following)),
        )
        for rank, offer in enumerate(offers(mended, spot))
    ]


def _markdown(text: str) -> lsp.MarkupContent:
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, text)
