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

from scraper.cli.lsp.completion import candidates, text_of
from scraper.cli.lsp.cursor import Cursor, find
from scraper.cli.lsp.documents import Documents
from scraper.cli.lsp.repair import repair
from scraper.cli.lsp.symbols import Symbol, symbol_at
from scraper.lang.diagnostics import Diagnostic
from scraper.lang.reader import read_text
from scraper.lang.source import SourceFile, Span
from scraper.tools.reports import full_text

_TYPING_PAUSE = 0.1
_LINE_END = re.compile(r"\r\n?|\n|\Z")


class Server(LanguageServer):
    def __init__(self) -> None:
        # pygls misplaces incremental changes, since it also ends lines at U+2028 and form feeds.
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
        """The editor's own spelling of the URI, if it has sent one for this path."""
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

    def locate(self, params: Any) -> tuple[str, str, int]:
        """The path, the text and the offset that a request is about."""
        path, at = self.path_of(params.text_document.uri), params.position
        text = self.documents.texts.get(path, "")
        ends = [end.end() for end in islice(_LINE_END.finditer(text), at.line)]
        offset, units = ends[-1] if ends else 0, at.character
        while units > 0 and text[offset : offset + 1] not in ("", "\r", "\n"):
            units -= self.workspace.position_codec.client_num_units(text[offset])
            offset += 1
        return path, text, offset

    def symbol(self, params: Any) -> Symbol | None:
        path, text, offset = self.locate(params)
        tree = read_text(text, path, [])
        if tree and (found := find(tree, offset)) and found[0]:
            return symbol_at(Cursor(*found, self.documents.programs(path, tree)), offset)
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
    if (symbol := server.symbol(params)) and symbol.about:
        return lsp.Hover(_markdown(symbol.about), server.range_of(symbol.word))
    return None


@server.feature(lsp.TEXT_DOCUMENT_DEFINITION)
def definition(params: lsp.DefinitionParams) -> list[lsp.Location]:
    symbol = server.symbol(params)
    return [
        lsp.Location(server.uri_of(span.source.name), server.range_of(span))
        for span in (symbol.definitions if symbol else ())
    ]


@server.feature(lsp.TEXT_DOCUMENT_COMPLETION, lsp.CompletionOptions([".", "{", '"']))
def completion(params: lsp.CompletionParams) -> list[lsp.CompletionItem]:
    path, text, offset = server.locate(params)
    if not (repaired := repair(text, path, offset)):
        return []
    cursor = Cursor(repaired.steps, repaired.is_key, server.documents.programs(path, repaired.tree))
    word = server.range_of(Span(SourceFile(path, text), *repaired.word))
    following = text[repaired.word[1] :]
    return [
        lsp.CompletionItem(
            candidate.label,
            kind=candidate.kind,
            detail=candidate.detail or None,
            documentation=_markdown(candidate.about) if candidate.about else None,
            sort_text=f"{rank:04}",
            text_edit=lsp.TextEdit(word, text_of(candidate, repaired, following)),
        )
        for rank, candidate in enumerate(candidates(repaired, cursor))
    ]


def _markdown(text: str) -> lsp.MarkupContent:
    return lsp.MarkupContent(lsp.MarkupKind.Markdown, text)
