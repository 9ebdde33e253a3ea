"""The real tables of each release."""

import ast
import re

import pytest

from rewrite.dialects.nir.mesa import digests
from rewrite.dialects.nir.mesa.derive.reader import poisoned
from rewrite.dialects.nir.mesa.derive.record import Release
from rewrite.dialects.nir.mesa.releases import NEWEST
from rewrite.lang.printer import expr_text
from rewrite.lang.show import form_text
from rewrite.sources import load

pytestmark = pytest.mark.mesa

MAIN = "src/compiler/nir/nir_opt_algebraic.py"
COUNTS = {
    "26.1.6": (3371, 789),
    "25.2.6": (3125, 629),
    "25.0.7": (2912, 592),
    "22.3.6": (2260, 287),
}


def driver_tables(tree):
    files = sorted((tree / "src").rglob("*nir*.py"))
    calls = [f for f in files if "nir_algebraic.AlgebraicPass(" in f.read_text()]
    return [path for path in calls if path != tree / MAIN]


def meaning(rule):
    """All that a verdict depends on, but for the declarations."""
    forms = [(form_text(form), form.sizings) for form in rule.forms]
    return rule.pass_name, rule.modes, forms


@pytest.mark.parametrize("version", COUNTS)
def test_every_rule_has_a_meaning_and_a_line(release, version):
    tree = release(version)
    before = sorted((tree / "src/compiler/nir").rglob("*"))
    main, drivers = load(tree / MAIN).rules, load(driver_tables(tree)).rules
    assert (len(main), len(drivers)) == COUNTS[version]
    assert [(rule.label, rule.problem) for rule in main + drivers if rule.problem] == []
    assert sorted((tree / "src/compiler/nir").rglob("*")) == before

    nodes = ast.walk(ast.parse((tree / MAIN).read_text()))
    starts = {(n.lineno, n.col_offset + 1) for n in nodes if isinstance(n, ast.Tuple)}
    assert [rule.label for rule in main if rule.span[1:3] not in starts] == []
    for rule in main + drivers:
        if written := re.match(r"\(\('[~!]?(\w+)['@(]", rule.source_line[rule.span.column - 1 :]):
            assert expr_text(rule.decl.pattern).startswith(written[1])


@pytest.mark.parametrize("version", COUNTS)
def test_the_digests_are_the_releases(release, version):
    tree, recorded = Release(release(version)), digests.dependencies()
    own = tree.own()
    assert own.items() <= digests.known()[version].items()
    for name, digest in tree.deep().items():
        assert recorded.releases[digest] == digests.release_of(name, own[name])
    for kind, files in recorded.files.items():
        assert tree.files(kind) == files[version]
    assert {*tree.summaries()} <= recorded.summaries
    assert {*digests.unread_code(tree.folder).values()} <= recorded.unread
    if version == NEWEST:
        assert {*poisoned(tree.opcodes)} == recorded.poisoned
        assert {
            each for name in tree.opcodes for each in tree.instances(name)
        } <= recorded.instances


def test_import_keeps_every_rule(release, cli, tmp_path):
    table = release("26.1.6") / MAIN
    assert cli("import", table, "-o", tmp_path).exit_code == 0
    rules = load(table).rules
    assert list(map(meaning, load(tmp_path).rules)) == list(map(meaning, rules))
    assert len({rule.pass_name for rule in rules}) == 7
    assert [sum(mark in r.marks for r in rules) for mark in ("XFAIL", "UNSUPPORTED")] == [56, 107]
