"""The language server, as a process, through pygls's client."""

import asyncio
import sys
from pathlib import Path

import psutil
import pytest

from tests.check.test_command import HARD
from tests.conftest import ROOT

pytest.importorskip("pygls")
from lsprotocol import types
from pygls.lsp.client import LanguageClient
from pygls.uris import to_fs_path

EVERYTHING = types.Range(types.Position(0, 0), types.Position(99, 0))


class Editor:
    """A blocking face for the client. It has one file open."""

    def __init__(self, folder):
        self.folder, self.uri = folder, (folder / "mes règles.rw").as_uri()
        self.version, self.text, self.reports = 0, "", {}
        self.runner = asyncio.Runner()
        self.client = LanguageClient("test", "1")

        @self.client.feature(types.TEXT_DOCUMENT_PUBLISH_DIAGNOSTICS)
        def published(params):
            self.reports[params.version] = list(params.diagnostics)

        self.runner.run(self.client.start_io(sys.executable, "-m", "rewrite", "lsp", "--stdio"))
        self.ask("initialize", types.InitializeParams(types.ClientCapabilities()))
        self.client.initialized(types.InitializedParams())
        item = types.TextDocumentItem(self.uri, "rewrite", 0, "")
        self.client.text_document_did_open(types.DidOpenTextDocumentParams(item))
        self.id = types.TextDocumentIdentifier(self.uri)
        self.process = psutil.Process(self.client._server.pid)

    def ask(self, method, params):
        request = getattr(self.client, f"{method}_async")(params)
        return self.runner.run(asyncio.wait_for(request, 60))

    def type(self, text):
        self.version, self.text = self.version + 1, text
        self.client.text_document_did_change(
            types.DidChangeTextDocumentParams(
                types.VersionedTextDocumentIdentifier(self.version, self.uri),
                [types.TextDocumentContentChangeWholeDocument(text)],
            )
        )

    def until(self, look):
        for _ in range(1200):
            if found := look():
                return found
            self.runner.run(asyncio.sleep(0.05))
        raise TimeoutError(self.reports)

    def diagnostics(self):
        return self.reports.get(self.version)

    def at(self, method, params, marked):
        """Asks about the place of `$` in a piece of the text."""
        before = self.text[: self.text.index(marked.replace("$", "")) + marked.index("$")]
        position = types.Position(before.count("\n"), len(before.rpartition("\n")[2]))
        return self.ask(f"text_document_{method}", params(self.id, position))

    def hints(self):
        return self.ask("text_document_inlay_hint", types.InlayHintParams(self.id, EVERYTHING))

    def apply(self, edit):
        lines = self.text.splitlines(keepends=True)
        start, end = (
            len("".join(lines[: p.line])) + p.character for p in (edit.range.start, edit.range.end)
        )
        self.type(self.text[:start] + edit.new_text + self.text[end:])

    def solvers(self):
        return [c for c in self.process.children() if "resource_tracker" not in str(c.cmdline())]

    def quit(self):
        self.ask("shutdown", None)
        self.client.exit(None)
        self.runner.run(asyncio.wait_for(self.client.stop(), 30))
        self.runner.close()


@pytest.fixture(scope="module")
def editor(tmp_path_factory):
    editor = Editor(tmp_path_factory.mktemp("project"))
    (editor.folder / "pyproject.toml").write_text("[tool.rewrite]\ntimeout = 600\njobs = 1")
    (editor.folder / "names.rw").write_text("\n// Twice a.\nop twice(a) = iadd(a, a)\noption fast")
    yield editor
    editor.quit()


def test_errors_come_and_go_with_typing(editor):
    editor.type('import "😀.rw" fmul(a, b) => bb\r\n')
    missing, unknown = editor.until(editor.diagnostics)
    assert "cannot find" in missing.message
    assert unknown.message == "`bb` is not bound by the pattern\ndid you mean `b`?"
    assert unknown.range.start == types.Position(0, 29)  # The emoji is two UTF-16 units.
    editor.type("")
    editor.until(lambda: editor.diagnostics() == [])


def test_likely_mistakes_are_warnings(editor):
    editor.type("isub(_, _) => 0\nlayer vop3\nlds_address(a, 0) => a")
    editor.until(lambda: len(editor.hints()) == 2)
    found = [(each.code, each.range.start.line, each.severity) for each in editor.diagnostics()]
    warning = types.DiagnosticSeverity.Warning
    assert found == [("wildcard", 0, warning), ("dead", 2, warning)]


def test_an_approximate_rule_shows_its_bound(editor):
    rule = "modes ieee\nfdiv(a@16, 3.0) ~> fmul(a, 0.3333)"
    editor.type("modes ieee\nfdiv(a@16, b) ~> fmul(a, frcp(b))")
    editor.until(editor.diagnostics)
    assert editor.until(editor.hints)[0].label == "proved over the reals only"
    editor.type(f"{rule} within 0.667 ulp")
    editor.until(lambda: editor.diagnostics() == [])
    assert editor.until(editor.hints)[0].label.startswith("proved within 0.66")


def test_a_refuted_rule_is_repaired_by_a_quick_fix(editor):
    editor.type("// Shifts.\nshift: ishl(a, -32) // masked\n    => a // gone\n")
    (finding,) = editor.until(editor.diagnostics)
    assert (finding.code, finding.range.start.line) == ("value", 1)
    assert "nir, 64 bits" in finding.message
    assert "refuted" in editor.at("hover", types.HoverParams, "sh$ift:").contents.value
    assert not editor.hints()

    params = types.CodeActionParams(editor.id, finding.range, types.CodeActionContext([finding]))
    (action,) = editor.until(lambda: editor.ask("text_document_code_action", params))
    editor.apply(*action.edit.changes[editor.uri])
    repaired = "shift: ishl(a, -32) => a  if bits(a) <= 32"
    assert editor.text == f"// Shifts.\n// masked\n{repaired} // gone\n"
    (hint,) = editor.until(editor.hints)
    assert (hint.label, hint.position) == ("proved", types.Position(2, len(repaired)))
    assert editor.diagnostics() == []


def test_a_slow_proof_blocks_nothing_and_ends_with_the_next_edit(editor):
    editor.type("wrong: iadd(a, 2) => a\n" + HARD)
    assert "refuted: wrong" in editor.until(editor.diagnostics)[0].message
    assert "op iadd(" in editor.at("hover", types.HoverParams, "ia$dd").contents.value
    assert editor.solvers()
    editor.type("")
    editor.until(lambda: not editor.solvers())


def test_hover_and_definition_in_a_file_with_errors(editor):
    editor.type('import "names.rw"\ntwice(a) as m => imul(a, 2) if option.fast\nbroken(\n')
    hovered = editor.at("hover", types.HoverParams, "tw$ice").contents.value
    assert "op twice(a) = iadd(a, a)" in hovered
    assert "Twice a." in hovered

    def place(marked):
        found = editor.at("definition", types.DefinitionParams, marked)
        return found and (Path(to_fs_path(found.uri)), found.range.start.line)

    names = editor.folder / "names.rw"
    assert [place(m) for m in ("tw$ice", "fa$st", "na$mes")] == [(names, n) for n in (2, 3, 0)]
    assert place("imul($a") == (editor.folder / "mes règles.rw", 1)
    file, line = place("im$ul")
    assert file.read_text().split("\n")[line].startswith("op imul(")
    assert place("bro$ken") is None


def test_completion(editor):
    editor.type('import "names.rw"\nfadd[n](tw, 1.) => a if option.\n// co')

    def labels(marked):
        return {item.label for item in editor.at("completion", types.CompletionParams, marked)}

    assert {"twice", "ffma", "v_add_f32", "used_once"} <= labels("tw$")
    assert labels("option.$") == {"fast"}
    assert "nsz" in labels("[n$")
    assert labels("1.$") == labels("// co$") == set()


def test_formatting(editor):
    params = types.DocumentFormattingParams(editor.id, types.FormattingOptions(4, True))
    editor.type("option  x//kept\r\n\r\n\r\noption y")
    editor.apply(*editor.ask("text_document_formatting", params))
    assert editor.text == "option x  //kept\n\noption y\n"
    editor.type("broken(")
    assert not editor.ask("text_document_formatting", params)


def test_quitting_during_a_proof_leaves_no_solver(tmp_path):
    editor = Editor(tmp_path)
    (tmp_path / "pyproject.toml").write_text("[tool.rewrite]\ntimeout = 600")
    editor.type(HARD)
    (solver,) = editor.until(editor.solvers)
    editor.quit()
    assert editor.client._server.returncode == 0
    assert not solver.is_running()


def test_a_layer_of_ones_own(editor):
    machine = ROOT / "tests" / "layers" / "machine.rw"
    editor.type(f"""import "{machine}"
layer machine
udiv(add[nsw](a, b) as m, 1) => m
    if m.nuw and udiv(4, 2) == 2
cmp(below, addc(a, b).carry, lea[scale=x2](a, b)) => false
op own(a: int): int [cost=2] = ilt(a, 0)
    poison if a.poison
layer nir
udiv(c, 1) => c""")

    def hovered(marked):
        return editor.at("hover", types.HoverParams, marked).contents.value

    def declaration(marked):
        found = editor.at("definition", types.DefinitionParams, marked)
        return Path(to_fs_path(found.uri)).read_text().split("\n")[found.range.start.line]

    def labels(marked):
        return {item.label for item in editor.at("completion", types.CompletionParams, marked)}

    assert "\n    invalid if b == 0" in hovered("ud$iv(add")
    assert "[primitive]" in hovered("ud$iv(4") == hovered("ud$iv(c")
    assert "flag nsw promises" in hovered("ns$w") == hovered("m.n$uw")
    assert "carry: bool" in hovered("ad$dc") == hovered("car$ry")
    assert "1, 7, 8, 16 or 32 bits, poison" in hovered("layer mach$ine")
    assert declaration("bel$ow").startswith("enum cond")
    assert declaration("sca$le") == declaration("x$2") == "modifier scale = x1, x2, x4"
    assert declaration("ad$d[").startswith("op add(")
    assert declaration("layer mach$ine").startswith("layer machine sizes")

    assert labels("add[$") == labels("m.$") == {"nsw", "nuw"}
    assert labels("b).$carry") == {"sum", "carry"}
    assert labels("scale=$") == {"x1", "x2", "x4"}
    assert labels("if a.$") == {"poison"}
    assert {"nonstrict", "scale"} <= labels("[$cost")
    assert {"eq", "not_below"} <= labels("cmp($")
    assert labels("udiv($add") & {"addc", "freeze", "ffma", "eq"} == {"addc", "freeze"}
    assert {"ilt", "iadd_wraps"} <= labels("= $ilt")
    assert labels("udiv($c") & {"addc", "machine.add", "ffma"} == {"ffma"}
