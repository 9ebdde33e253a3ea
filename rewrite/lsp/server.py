"""The protocol's handlers.

The event loop only answers requests. Files are read on a thread, and rules are proved in worker
processes, which the next edit stops.
"""

from __future__ import annotations

import asyncio
import threading
from contextlib import suppress
from dataclasses import replace
from importlib.metadata import version
from pathlib import Path

from lsprotocol import types
from pygls.lsp.server import LanguageServer

from rewrite.check.config import find_config
from rewrite.check.dispatch import run_task
from rewrite.check.jobs import Cancelled
from rewrite.check.runner import Prove
from rewrite.core.table import builtins
from rewrite.errors import InputError
from rewrite.lang.format import format_text
from rewrite.lsp import completion, findings, names
from rewrite.lsp.document import Document, split_lines
from rewrite.prove.verdict import Verdict
from rewrite.repair.repair import DEFAULT_SEARCHES
from rewrite.repair.suggest import suggest_repairs
from rewrite.report.results import Result

_PAUSE_SECONDS = 0.25  # in typing before a proof starts, and between reports on its progress


class _Server(LanguageServer):
    def __init__(self) -> None:
        # Whole texts: pygls misplaces partial edits after a form feed.
        sync = types.TextDocumentSyncKind.Full
        super().__init__("rewrite", version("rewrite-shader-rules"), sync)
        self.documents: dict[str, asyncio.Task[Document]] = {}
        self._checks: dict[str, asyncio.Task[None]] = {}
        # One at a time, so that a burst of edits cancels those still waiting.
        self._reading, self._proving = asyncio.Lock(), asyncio.Lock()

    def refresh(self, uri: str) -> None:
        self.forget(uri)
        self.documents[uri] = asyncio.create_task(self._read(uri))
        self._checks[uri] = asyncio.create_task(self._check(uri))

    def forget(self, uri: str) -> None:
        if uri in self.documents:
            self.documents.pop(uri).cancel()
            self._checks.pop(uri).cancel()

    async def document(self, uri: str) -> Document:
        """The newest version, once it is read."""
        while reading := self.documents.get(uri):
            await asyncio.wait([reading])
            if reading is self.documents.get(uri):
                return reading.result()
        return await self._read(uri)

    async def _read(self, uri: str) -> Document:
        async with self._reading:
            opened = self.workspace.get_text_document(uri)
            codec = self.workspace.position_codec
            return await asyncio.to_thread(Document.read, opened.source, opened.path, codec)

    async def _check(self, uri: str) -> None:
        document = await self.document(uri)
        shown = self._publish(uri, document, None)
        await asyncio.sleep(_PAUSE_SECONDS)
        stop = threading.Event()
        async with self._proving:
            proof = asyncio.create_task(asyncio.to_thread(_prove, document, stop))
            try:
                while not proof.done():
                    await asyncio.wait([proof], timeout=_PAUSE_SECONDS)
                    shown = self._publish(uri, document, shown)
                proof.result()
            finally:
                stop.set()
        abilities = self.client_capabilities.workspace
        if abilities and abilities.inlay_hint and abilities.inlay_hint.refresh_support:
            self.workspace_inlay_hint_refresh(None)

    def _publish(
        self, uri: str, document: Document, shown: list[types.Diagnostic] | None
    ) -> list[types.Diagnostic]:
        current = findings.diagnostics(document)
        if current != shown:
            number = self.workspace.get_text_document(uri).version
            report = types.PublishDiagnosticsParams(uri, current, number)
            self.text_document_publish_diagnostics(report)
        return current


def _prove(document: Document, stop: threading.Event) -> None:
    """Fill in the document's verdicts as they arrive, and then its repairs."""

    def arrived(index: int, verdict: Verdict) -> None:
        document.results[document.rules[index]] = Result(document.rules[index], verdict)

    try:
        config = find_config(Path(document.file).parent)
        resources = replace(config.resources, cancelled=stop.is_set)
        verdicts = run_task(Prove(config.settings), document.rules, resources, arrived)
        if config.repairs is False:
            return
        refuted = [
            (r, v) for r, v in zip(document.rules, verdicts, strict=True) if v.counterexample
        ]
        scopes = {document.file: document.scope}
        repairs = suggest_repairs(refuted[:DEFAULT_SEARCHES], scopes, config.settings, resources)
        for rule, repair in repairs.items():
            document.results[rule].repair = repair
    except InputError as problem:
        document.problems += problem.diagnostics
    except Cancelled:
        pass


def serve() -> None:
    builtins()  # Before there are threads, so that it is built once.
    server = _Server()

    @server.feature(types.TEXT_DOCUMENT_DID_OPEN)
    def opened(params: types.DidOpenTextDocumentParams) -> None:
        server.refresh(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CHANGE)
    def changed(params: types.DidChangeTextDocumentParams) -> None:
        server.refresh(params.text_document.uri)

    @server.feature(types.TEXT_DOCUMENT_DID_SAVE)
    def saved(params: types.DidSaveTextDocumentParams) -> None:
        for uri in server.documents.keys() - {params.text_document.uri}:  # They may import it.
            server.refresh(uri)

    @server.feature(types.TEXT_DOCUMENT_DID_CLOSE)
    def closed(params: types.DidCloseTextDocumentParams) -> None:
        server.forget(params.text_document.uri)
        nothing = types.PublishDiagnosticsParams(params.text_document.uri, [])
        server.text_document_publish_diagnostics(nothing)

    @server.feature(types.TEXT_DOCUMENT_HOVER)
    async def hover(params: types.HoverParams) -> types.Hover | None:
        return names.hover(await server.document(params.text_document.uri), params.position)

    @server.feature(types.TEXT_DOCUMENT_DEFINITION)
    async def definition(params: types.DefinitionParams) -> types.Location | None:
        return names.definition(await server.document(params.text_document.uri), params.position)

    @server.feature(types.TEXT_DOCUMENT_COMPLETION, types.CompletionOptions([".", "["]))
    async def completions(params: types.CompletionParams) -> list[types.CompletionItem]:
        document = await server.document(params.text_document.uri)
        return completion.completions(document, params.position)

    @server.feature(types.TEXT_DOCUMENT_INLAY_HINT)
    async def hints(params: types.InlayHintParams) -> list[types.InlayHint]:
        return findings.verdict_hints(await server.document(params.text_document.uri), params.range)

    quick_fixes = types.CodeActionOptions([types.CodeActionKind.QuickFix])

    @server.feature(types.TEXT_DOCUMENT_CODE_ACTION, quick_fixes)
    async def actions(params: types.CodeActionParams) -> list[types.CodeAction]:
        uri = params.text_document.uri
        return findings.quick_fixes(await server.document(uri), uri, params.range)

    @server.feature(types.TEXT_DOCUMENT_FORMATTING)
    async def formatting(params: types.DocumentFormattingParams) -> list[types.TextEdit]:
        lines = split_lines(server.workspace.get_text_document(params.text_document.uri).source)
        old = "\n".join(lines)
        with suppress(InputError):  # The syntax errors are on the screen already.
            if (new := await asyncio.to_thread(format_text, old)) != old:
                width = server.workspace.position_codec.client_num_units(lines[-1])
                everything = types.Range(
                    types.Position(0, 0), types.Position(len(lines) - 1, width)
                )
                return [types.TextEdit(everything, new)]
        return []

    server.start_io()
