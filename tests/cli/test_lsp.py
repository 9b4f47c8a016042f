"""The language server, through pygls's client over a real process's stdio. `¦` is the cursor."""

import asyncio
import itertools
from collections import defaultdict

import pytest

from tests.support import SCRAPER, require

try:
    from lsprotocol import types as lsp
    from pygls.lsp.client import LanguageClient
except ImportError:
    lsp = None


class Editor:
    def __init__(self, folder, options=None):
        require(lsp, "pygls")
        self.folder, self.opened, self.numbers = folder, set(), itertools.count()
        self.published = defaultdict(asyncio.Queue)
        self.runner, self.client = asyncio.Runner(), LanguageClient("test", "1")

        @self.client.feature(lsp.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.published[params.uri].put_nowait(params.diagnostics)

        self.wait(self.client.start_io(*SCRAPER, "lsp"))
        hello = lsp.InitializeParams(lsp.ClientCapabilities(), initialization_options=options)
        self.wait(self.client.initialize_async(hello))

    def wait(self, awaitable):
        return self.runner.run(asyncio.wait_for(awaitable, 30))

    def notify(self, method, params):
        async def send():
            self.client.protocol.notify(method, params)

        self.wait(send())

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.wait(self.client.shutdown_async(None))
        self.notify(lsp.EXIT, None)
        self.wait(self.client.stop())
        self.runner.close()

    def uri(self, name):
        return (self.folder / name).as_uri()

    def type(self, name, text):
        uri, version = self.uri(name), next(self.numbers)
        if name in self.opened:
            changes = [lsp.TextDocumentContentChangeWholeDocument(text)]
            document = lsp.VersionedTextDocumentIdentifier(version, uri)
            params = lsp.DidChangeTextDocumentParams(document, changes)
            self.notify(lsp.TEXT_DOCUMENT_DID_CHANGE, params)
        else:
            self.opened.add(name)
            item = lsp.TextDocumentItem(uri, "yaml", version, text)
            self.notify(lsp.TEXT_DOCUMENT_DID_OPEN, lsp.DidOpenTextDocumentParams(item))

    def close(self, name):
        self.opened.remove(name)
        document = lsp.TextDocumentIdentifier(self.uri(name))
        self.notify(lsp.TEXT_DOCUMENT_DID_CLOSE, lsp.DidCloseTextDocumentParams(document))

    def diagnostics(self, name, *codes):
        """Waits until the file has just these."""
        while True:
            found = self.wait(self.published[self.uri(name)].get())
            if [each.code for each in found] == list(codes):
                return found

    def ask(self, what, text, name=None):
        name = name or ("ask.json" if text.startswith("{") else "ask.yaml")
        self.type(name, text.replace("¦", ""))
        lines = text.partition("¦")[0].split("\n")
        at = lsp.Position(len(lines) - 1, len(lines[-1].encode("utf-16-le")) // 2)
        params = getattr(lsp, f"{what.capitalize()}Params")(
            text_document=lsp.TextDocumentIdentifier(self.uri(name)), position=at
        )
        return self.wait(getattr(self.client, f"text_document_{what}_async")(params))

    def labels(self, text, name=None):
        return [item.label for item in self.ask("completion", text, name)]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    with Editor(tmp_path_factory.mktemp("my specs é")) as editor:
        yield editor


@pytest.fixture
def editor(running):
    yield running
    for name in list(running.opened):
        running.close(name)


FIELDS = "{title: h1, price: {css: b, as: float}, sizes: {css: li, all: true, fields: {cm: i}}}"


def shop(lines):
    return f"""\
args: {{url: "http://a.test/"}}
env: [TOKEN]
graphs:
  start:
    - fetch: ${{url}}
      label: again
    - extract: {FIELDS}
    {lines}
    - write: o.jsonl
  book:
    - log: hello
"""


def json_shop(line):
    return f"""\
{{"args": {{"url": "http://a.test/"}}, "graphs": {{"start": [
  {{"fetch": "${{url}}"}},
  {{"extract": {{"title": "h1"}}}},
  {line}
  {{"write": "o.jsonl"}}
], "book": [{{"log": "hello"}}]}}}}"""


def test_diagnostics_follow_the_typing_in_utf16(editor):
    editor.type("a.yaml", shop("- log: 😀😀 ${item.prcie}").replace("\n", "\r\n"))
    [found] = editor.diagnostics("a.yaml", "unknown-field")
    assert found.range == lsp.Range(lsp.Position(7, 23), lsp.Position(7, 28))
    assert "did you mean `price`?" in found.message
    editor.type("a.yaml", "graphs: {start: [log: fine]}")
    editor.diagnostics("a.yaml")


def test_other_yaml_is_left_alone(editor):
    assert editor.labels("services: {}\nna¦", "compose.yaml") == []
    assert editor.wait(editor.published[editor.uri("compose.yaml")].get()) in ([], ())


def test_imported_files(editor):
    library = "graphs:\n  show:\n    - log: ${book.%s}\n"
    (editor.folder / "lib.yaml").write_text(library % "titel")
    main = """\
imports: {lib: lib.yaml}
graphs:
  start:
    - let: {book: {title: T}}
    - call: lib.show"""
    editor.type("main.yaml", main)
    editor.diagnostics("lib.yaml", "unknown-field")
    assert editor.labels(library % "¦", "lib.yaml")[0] == "title"
    editor.type("lib.yaml", library % "title")
    editor.diagnostics("lib.yaml")
    for at, line in ((main + "¦", 1), (main.replace("lib.yaml", "li¦b.yaml"), 0)):
        [place] = editor.ask("definition", at, "main.yaml")
        assert (place.uri, place.range.start.line) == (editor.uri("lib.yaml"), line)
    assert "lib.show" in editor.labels(main.replace("lib.show", "lib.¦"), "main.yaml")


COMPLETIONS = [
    (shop("- fe¦"), "fetch", "title"),
    (shop("- ¦"), "follow", "put"),
    (shop("- fe¦\n      put: other"), "fetch", "put"),
    (shop("- fe¦tch: ${url}"), "fetch", "put"),
    (shop("- follow: a\n      ¦"), "to", "follow"),
    (shop("- follow: a\n      to: book\n      off¦"), "offsite", "to"),
    (shop("- follow: a\n      offsite: ¦"), "true", "book"),
    (shop("- follow: a\n      to: ¦"), "book", "fetch"),
    (shop("- goto: ag¦"), "again", "fetch"),
    (shop("- goto: start.¦"), "start.again", "fetch"),
    (shop("- if: ${true}\n      then: [go¦"), "goto", "book"),
    (shop("- if: ${true}\n      then:\n        - lo¦"), "log", "book"),
    (shop("- fork: [[let: {a: 1}], [let: {b: 1}]]\n      join: [a, ¦]"), "b", "page"),
    (shop("- extract:\n        a: {css: b, ¦"), "regex", "css"),
    (shop("- extract:\n        a: {css: b, as: fl¦}"), "float", "css"),
    (shop("- extract:\n        a: {css: b, as: m¦}"), "markdown", "css"),
    (shop("- extract:\n        a: {col¦}"), "column", "table"),
    (shop("- log: ${¦"), "page", "price"),
    (shop("- log: ${up¦}"), "upper", "price"),
    (shop("- log: ${now().¦"), "add_months", "upper"),
    (shop("- log: ${env.TOKEN.¦"), "sha256", "upper"),
    (shop("- extract:\n        a: {css: b, as: du¦}"), "duration", "css"),
    (shop("- log: ${item.¦"), "price", "upper"),
    (shop("- log: it's 😀 ${page.¦} now"), "status", "price"),
    (shop("- log: ${item.title.¦"), "upper", "round"),
    (shop("- log: ${item.title.up¦()}"), "upper", "round"),
    (shop("- log: ${round(item.pr¦"), "price", "item"),
    (shop("- log: ${1 if item.¦"), "price", "item"),
    (shop("- log: ${[size.¦ for size in item.sizes]}"), "cm", "price"),
    (shop("- log: ${first(item.sizes)?.¦"), "cm", "price"),
    (shop('- let: {a: "${item.¦'), "price", "item"),
    (shop('- let: {a: "${item.¦", b: 1}'), "price", "item"),
    (shop("- let: {a: ${item.¦}}"), "price", "item"),
    (shop("- log: |\n        ${1 +\n          item.¦}"), "price", "item"),
    (shop("- log: ${env.¦"), "TOKEN", "price"),
    (
        shop("- each: ${item.sizes}\n      do: [let: {n: 1}]\n      collect: ${item.¦"),
        "cm",
        "price",
    ),
    (shop("- log: ${item.¦\n    - log: 'open"), "price", "item"),
    (shop("- log: ${item.¦").replace("\n", "\r\n"), "price", "item"),
    ("gr¦", "graphs", "fetch"),
    (shop("- fetch: ${url}\n      steps:\n        - cl¦"), "click", "fetch"),
    (shop("- fetch: ${url}\n      steps: [{press: ¦}]"), "Enter", "click"),
    (shop("- extract: {x: {schema: Re¦}}"), "Recipe", "fetch"),
    (shop("- decode: a\n      format: ¦"), "yaml", "fetch"),
    ("zone: Eu¦\ngraphs: {start: [log: a]}", "Europe/Berlin", "fetch"),
    (shop("- every: 1h\n      zone: ¦"), "Asia/Tokyo", "fetch"),
    ("http:\n  ti¦\ngraphs: {start: [log: a]}", "timeout", "fetch"),
    (json_shop('{"fe¦'), "fetch", "title"),
    (json_shop('{"fe¦"}'), "fetch", "title"),
    (json_shop("{¦},"), "fetch", "title"),
    (json_shop('{"follow": "a", "¦"},'), "to", "follow"),
    (json_shop('{"follow": "a", "to": "¦'), "book", "fetch"),
    (json_shop('{"log": "${item.¦'), "title", "item"),
    (json_shop('{"log": "${\\"a\\" + item.¦}"},'), "title", "item"),
    ('{"args": {"n": 1}, "graphs": {"start": [\n{"log": "${¦', "n", "item"),
]


@pytest.mark.parametrize(("text", "wanted", "unwanted"), COMPLETIONS, ids=range(len(COMPLETIONS)))
def test_completion(editor, text, wanted, unwanted):
    labels = editor.labels(text)
    assert wanted in labels and unwanted not in labels


@pytest.mark.parametrize("line", ["- log: he¦", "- log: ${'it¦'}", "- log: $${it¦", "# - fe¦"])
def test_plain_text_has_no_completions(editor, line):
    assert editor.labels(shop(line)) == []


@pytest.mark.parametrize(
    ("text", "inserted", "columns"),
    [
        (shop("- fe¦"), "fetch: ", (6, 8)),
        (shop("- fe¦ch: ${url}"), "fetch", (6, 10)),
        (json_shop("{¦},"), '"fetch": ', (3, 3)),
        (json_shop('{"fe¦"},'), "fetch", (4, 6)),
    ],
)
def test_what_a_completion_inserts(editor, text, inserted, columns):
    [edit] = [item.text_edit for item in editor.ask("completion", text) if item.label == "fetch"]
    assert edit.new_text == inserted
    assert (edit.range.start.character, edit.range.end.character) == columns


@pytest.mark.parametrize(
    ("line", "shown"),
    [
        ("- log: ${it¦em.nope}", "item: {title: str, price: float, sizes: [{cm: str}]}"),
        ("- log: 😀 ${item.pri¦ce}", "price: float"),
        ("- log: ${[si¦ze.cm for size in item.sizes]}", "size: {cm: str}"),
        ("- log: ${item.title.upp¦er()}", "-> str"),
        ("- let: {hal¦f: '${item.price / 2}'}", "half: float"),
        ("- extract: {a¦t: {css: i, as: time, optional: true}}", "at: time?"),
        ("- extract: {at: {css: i, opt¦ional: true}}", "Give null"),
        ("- fet¦ch: ${url}", "Make a request"),
        ("- fetch: ${url}\n      pu¦t: other", "Default: `page`"),
    ],
)
def test_hover(editor, line, shown):
    assert shown in editor.ask("hover", shop(line)).contents.value


@pytest.mark.parametrize(
    ("line", "start"),
    [
        ("- call: bo¦ok", (9, 2)),
        ("- goto: aga¦in", (5, 13)),
        ("- log: ${u¦rl}", (0, 7)),
        ("- log: ${it¦em.price}", (6, 6)),
        ("- log: ${env.TO¦KEN}", (1, 6)),
    ],
)
def test_definition(editor, line, start):
    [place] = editor.ask("definition", shop(line))
    assert (place.uri, place.range.start) == (editor.uri("ask.yaml"), lsp.Position(*start))


PLUGIN = '''
import os, pathlib, sys
from scraper.api import function

pathlib.Path(__file__).with_name("ran").touch()
print("Content-Length: 3\\r\\n\\r\\nbad", flush=True)
os.write(1, b"Content-Length: 9999\\r\\n\\r\\n")
sys.stdin.read()

@function()
def shout(text: str) -> str:
    """Louder."""
    return text
'''
WITH_PLUGIN = "plugins: [loud.py]\ngraphs: {start: [log: '${sho¦ut(1)}']}"


def test_plugins_run_only_when_the_settings_say_so(tmp_path):
    (tmp_path / "loud.py").write_text(PLUGIN)
    with Editor(tmp_path) as editor:
        assert "shout" not in editor.labels(WITH_PLUGIN)
        editor.diagnostics("ask.yaml", "plugins-off")
        assert not (tmp_path / "ran").exists()
        settings = lsp.DidChangeConfigurationParams({"scraper": {"plugins": True}})
        editor.notify(lsp.WORKSPACE_DID_CHANGE_CONFIGURATION, settings)
        editor.diagnostics("ask.yaml", "type-mismatch")
    with Editor(tmp_path, {"plugins": True}) as editor:
        assert "Louder." in editor.ask("hover", WITH_PLUGIN).contents.value
