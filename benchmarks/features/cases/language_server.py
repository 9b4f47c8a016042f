"""The least that a language server can do: find YAML's syntax errors."""

import yaml
from lsprotocol import types
from pygls.lsp.server import LanguageServer

server = LanguageServer("yaml", "1")


@server.feature(types.TEXT_DOCUMENT_DID_OPEN)
@server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
def check(params):
    uri, found = params.text_document.uri, []
    try:
        yaml.safe_load(server.workspace.get_text_document(uri).source)
    except yaml.MarkedYAMLError as error:
        at = types.Position(error.problem_mark.line, error.problem_mark.column)
        found = [types.Diagnostic(types.Range(at, at), error.problem)]
    server.text_document_publish_diagnostics(types.PublishDiagnosticsParams(uri, found))


server.start_io()
