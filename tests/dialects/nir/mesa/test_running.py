"""Running a table: lines, passes, failures, and what it leaves behind."""

import pytest

from rewrite.dialects.nir.mesa import script
from rewrite.errors import InputError
from rewrite.sources import load


def lines(path):
    return [rule.span.line for rule in load(path).rules]


def test_a_rule_has_the_line_where_its_tuple_starts(table):
    path = table("""
        rules = [
            (('iadd', 'a', 0), 'a'),
            (('iadd', 'a', 0), 'a'),
            (
                ('imul', a, 1),
                a),
            [('ior', a, 0), a],
        ]
    """)
    assert lines(path) == [5, 6, 7, 10]


def test_rules_made_in_loops_and_helpers_keep_their_lines(table):
    path = table("""
        def identity(op, unit):
            return ((op, a, unit), a)
        def at_sizes(rule):
            return [tuple([tuple([f'{rule[0][0]}@{n}', *rule[0][1:]]), rule[1]]) for n in (8, 16)]
        rules = [identity('iadd', 0), identity('imul', 1)]
        for op in 'iand', 'ior':
            rules.append(((op, a, a), a))
        rules += [((op, a, a), 0) for op in ('isub', 'ixor')]
        rules += at_sizes(
            (('ishl', a, 0), a))
        plain = (('ushr', a, 0), a)
        rules += [plain + ('options->x',)]
        search = ('ishr', a, 0)
        rules += [(search, a)]
    """)
    assert lines(path) == [5, 5, 10, 10, 11, 11, 13, 13, 14, 17]


def test_passes_keep_their_names_order_and_parameters(table):
    path = table("""
        import argparse
        def main():
            parser = argparse.ArgumentParser()
            parser.add_argument('-p', '--import-path', required=True)
            parser.add_argument('output')
            with open(parser.parse_args().output, 'w') as out:
                out.write(AlgebraicPass('second', [(('imul', a, 1), a)], [('int', 'gen')]).render())
                out.write(AlgebraicPass('first', [(('iadd', a, 0), a)]).render())
        if __name__ == '__main__':
            main()
    """)
    loaded = load(path)
    assert [rule.pass_name for rule in loaded.rules] == ["second", "first"]
    assert loaded.pass_params == {"second": (("int", "gen"),)}


def test_marks(table):
    path = table("rules = [(('iadd', a, 0), a, 'true', status) for status in TestStatus]")
    assert [rule.marks for rule in load(path).rules] == [set(), {"XFAIL"}, {"UNSUPPORTED"}]


def test_mesa_expects_a_rule_to_pass_only_where_it_tests_it(table, cli):
    path = table("""
        import argparse
        parser = argparse.ArgumentParser()
        parser.add_argument('--out-tests')
        wanted = parser.parse_args().out_tests is not None
        AlgebraicPass('untested', [(('iadd', a, 1), a)])
        AlgebraicPass('tested', [(('iadd', a, 2), a)], build_tests=wanted)
    """)
    untested, tested, _ = cli("check", path).output.split("\n\n")
    assert "Mesa expects" not in untested
    assert "Mesa expects this rule to pass" in tested


def test_nothing_is_written_beside_the_table(table, tmp_path, monkeypatch):
    (tmp_path / "units.py").write_text("ZERO = 0\n")
    path = table("import units\nopen('out.c', 'w').close()\nrules = [(('iadd', a, units.ZERO), a)]")
    monkeypatch.chdir(tmp_path)
    assert lines(path) == [6]
    assert sorted(p.name for p in tmp_path.iterdir()) == ["table.py", "units.py"]


def test_a_folder_scan_runs_no_table(table, tmp_path):
    ran = tmp_path / "ran"
    path = table(f"open({str(ran)!r}, 'w').close()\nrules = []")
    (tmp_path / "one.rw").write_text("iadd(a, 0) => a\n")
    assert len(load(tmp_path).rules) == 1
    assert not ran.exists()
    load(path)
    assert ran.exists()


def test_a_table_saved_on_windows(table):
    path = table("rules = [\n\t'é' and (('iadd', a, 0), a)]", "my règles/t é.py")
    path.write_bytes(b"\xef\xbb\xbf" + path.read_bytes().rstrip().replace(b"\n", b"\r\n"))
    (rule,) = load(path).rules
    assert rule.span[1:] == (5, 10, 5, 29)
    assert rule.source_line == "\t'é' and (('iadd', a, 0), a)]"


@pytest.mark.parametrize(
    ("body", "message", "line"),
    [
        ("rules = [(", "SyntaxError", 4),
        ("rules = []\nrules += missing", "NameError: name 'missing' is not defined", 5),
        ("raise SystemExit('no')", "SystemExit: no", 4),
        ("import os; os._exit(3)", "exit status 3", 0),
        ("'AlgebraicPass'", "builds no pass", 0),
        ("rules = [(('iadd', a), a)]", "`iadd` takes 2 operands, not 1", 4),
        ("rules = [(('iadd', a, None), a)]", "an operand must be", 4),
        ("rules = [(('iadd', a, 'a b'), a)]", "cannot read the variable 'a b'", 4),
        ("rules = [(('iadd', a, 'b(x y)'), a)]", "cannot read the predicate 'x y'", 4),
        ("rules = [(('i add', a, 0), a)]", "cannot read the opcode", 4),
        ("rules = [(a, a)]", "pattern must be a tuple", 4),
        ("rules = [(('iadd', a, 0), a, 5)]", "condition must be a string", 4),
        ("rules = [7]", "a rule is (search, replace)", 5),
        ("t = a\nfor _ in range(150): t = ('ineg', t)\nrules = [(t, a)]", "nested more than", 6),
        ("AlgebraicPass('a b', [])", "not a C name", 0),
    ],
)
def test_a_broken_table_gets_one_error(table, body, message, line):
    with pytest.raises(InputError) as raised:
        load(table(body))
    (problem,) = raised.value.diagnostics
    assert message in problem.message
    assert problem.span.line == line


def test_a_table_that_never_ends_is_stopped(table, monkeypatch):
    monkeypatch.setattr(script, "TIME_LIMIT", 0.3)
    with pytest.raises(InputError, match="still running"):
        load(table("import time; time.sleep(60)"))


def test_a_table_may_have_its_suffix_in_capitals(table, check):
    (entry,) = check(table("rules = [(('iadd', a, 0), a)]", "TABLE.PY"))
    assert entry["verdict"] == "proved"
