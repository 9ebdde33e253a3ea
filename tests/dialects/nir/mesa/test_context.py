"""`rewrite.rw` beside a table."""

import pytest

from rewrite.errors import InputError
from rewrite.sources import load, load_text

TWO_PASSES = """
    rules = [(('ishl', a, 32), a),
             (('ffma', a, b, c), ('fadd', ('fmul', a, b), c))]
    AlgebraicPass('early', rules[:1])
    AlgebraicPass('late', rules)
"""
UNFUSED = "op ffma(a: float, b: float, c: float): float = fadd(fmul(a, b), c)\n"


@pytest.fixture
def stated(table):
    def write(body, context):
        path = table(body)
        path.with_name("rewrite.rw").write_text(context)
        return path

    return write


def verdicts(entries):
    return [(entry["line"], entry["verdict"]) for entry in entries]


def test_a_helper_gets_its_meaning_and_findings_keep_their_lines(stated, check):
    body = """
        rules = [(('iand', 'a(is_small)', 15), a),
                 (('iand', 'a(is_small)', 7), a),
                 (('imul', a, 'b(is_one)'), a),
                 (('iand(low_byte_used)', a, 255), a),
                 (('iand', 'a(is_other)', 7), a)]
    """
    context = """
        fact is_small(a: uint) = u2u64(a) < 16
        pred is_one(#b: uint) = b == 1
        use low_byte_used(r: uint) = r & 255
    """
    expected = ["proved", "refuted", "proved", "proved", "unknown"]
    assert verdicts(check(stated(body, context))) == list(enumerate(expected, 4))


@pytest.mark.parametrize(
    ("context", "expected"),
    [
        ("", "refuted refuted refuted"),
        ("without sizes 64", "proved proved refuted"),
        ("pass early without sizes 64 pass late", "proved refuted refuted"),
        (f"pass late without sizes 64 {UNFUSED}", "refuted proved proved"),
        (f"pass other without sizes 64 {UNFUSED}", "refuted refuted refuted"),
    ],
)
def test_a_context_holds_for_its_own_pass(stated, check, context, expected):
    assert [entry["verdict"] for entry in check(stated(TWO_PASSES, context))] == expected.split()


def test_a_meaning_does_not_leak_into_another_pass(stated):
    with pytest.raises(InputError, match="declared for another pass"):
        load(stated(TWO_PASSES, f"pass early {UNFUSED}"))


def test_rules_that_the_context_rules_out_are_left_out_and_counted(stated, cli):
    body = """
        flush = 'nir_is_denorm_flush_to_zero(info->float_controls_execution_mode, 32)'
        rules = [(('ineg@64', a), a),
                 (('ineg', a), a, 'options->x && options->y'),
                 (('ineg', a), a, '!options->z'),
                 (('fmul@32', a, 1.0), a, f'options->x || !{flush}'),
                 (('iadd', a, 0), a, 'options->z && options->y')]
    """
    path = stated(body, 'without sizes 64 option x = "false" option z = "true"')
    result = cli("check", path, "--modes", "all", "--format", "json")
    assert "left out 3 rules" in result.stderr
    assert result.exit_code == 0
    assert "iadd(a, 0) => a if option.y" in result.stdout


def test_an_import_keeps_the_context(stated, check, cli, tmp_path):
    path = stated(TWO_PASSES, f"pass late without sizes 64 {UNFUSED}")
    assert cli("import", path, "-o", tmp_path / "out").exit_code == 0
    assert [e["verdict"] for e in check(tmp_path / "out")] == ["refuted", "proved", "proved"]


@pytest.mark.parametrize(
    ("context", "words"),
    [
        ("iadd(a, 0) => a", "does not belong"),
        ("modes ftz", "cannot set this"),
        ("option x", "must be fixed"),
        ("without sizes 0", "not a size"),
        ("fact f(a) = iadd(a)", "takes 2"),
        ("fact f(a", "ends too soon"),
    ],
)
def test_a_mistake_is_shown_in_that_file(stated, context, words):
    with pytest.raises(InputError, match=words) as caught:
        load(stated(TWO_PASSES, context))
    assert caught.value.diagnostics[0].span.file.endswith("rewrite.rw")


def test_gone_sizes_in_a_rule_file_end_at_the_next_pass():
    text = "without sizes 8..16, 64\nu2u(ineg(a)) => ineg(u2u(a))\npass b\niadd(a, 0) => a"
    first, second = (rule.forms[0].sizings for rule in load_text(text).rules)
    assert first == ((32, 32),)
    assert second == ((8,), (16,), (32,), (64,))


SHIFT = "rules = [(('ushr', 'a(is_small)', 10), 0)]"
SPLIT = "rules = [(('ffma%s', a, b, c), ('fadd', ('fmul', a, b), c))]"
NARROW = UNFUSED.replace("float", "float32")


@pytest.mark.parametrize(
    ("body", "context", "words"),
    [
        (SPLIT % "", NARROW, "at 16 or 64 bits, which the types of `ffma` leave out"),
        (SPLIT % "", f"without sizes 16 {NARROW}", "`without sizes 64`"),
        (SPLIT % "", f"without sizes 32 {NARROW}", "at 16 or 64 bits"),
        (SPLIT % "@16", NARROW, "at 16 bits"),
        ("rules = [(('fadd', ('fmul', a, b), c), ('ffma', a, b, c))]", NARROW, "at 16 or 64"),
        ("rules = [(('iand', 'a(is_small)', 2), 0)]", "fact is_small(a) = a < 2", "at 1 bit,"),
        ("rules = [(('ineg(low)', a), a)]", "use low(r: uint32) = r & 1", "types of `low`"),
        ("rules = [(('fdot2', a, b), ('fmul', a, b))]", "op fdot2(a, b) = fmul(a, b)", "x2"),
        (SHIFT, "fact is_small(a: uint32) = a < 1024", "at 1, 8, 16 or 64 bits"),
        (SHIFT, "fact is_small(a: uint) = a < 1024", "`1024` in `is_small` does not fit in 8"),
        (SHIFT, "fact is_small(a: uint) = a < 4", "`4` in `is_small` does not fit in 1 bit"),
        (SHIFT, "fact is_small(a: int) = ilt(a, 200)", "does not fit in 8 bits"),
        (SHIFT, "op low(a: uint) = a % 1024 fact is_small(a: uint) = low(a) == a", "in `low`"),
    ],
)
def test_a_declaration_does_not_narrow_the_proof(
    stated, check, cli, tmp_path, body, context, words
):
    path = stated(body, context)
    (entry,) = check(path)
    assert entry["verdict"] == "unknown"
    assert words in entry["reason"]
    cli("import", path, "-o", tmp_path / "out")
    assert [entry["verdict"] for entry in check(tmp_path / "out")] == ["unknown"]


@pytest.mark.parametrize(
    ("body", "context", "verdict"),
    [
        (SPLIT % "@32", NARROW, "proved"),
        (SPLIT % "", f"without sizes 16, 64 {NARROW}", "proved"),
        (SHIFT, "fact is_small(a: uint) = u2u64(a) < 1024", "refuted"),
        (SHIFT, "fact is_small(a: uint) = bits(a) == 32 and u2u64(a) < 1024", "proved"),
        (SHIFT.replace("'ushr'", "'ushr@32'"), "fact is_small(a) = a < 1024", "proved"),
    ],
)
def test_a_declaration_that_covers_the_rule(stated, check, body, context, verdict):
    assert verdicts(check(stated(body, context))) == [(4, verdict)]


@pytest.mark.parametrize(
    ("head", "expected"),
    [
        ("f2f16(a: float): float16", ["unknown", "refuted"]),
        ("f2f(a: float): float [convert]", ["refuted", "unknown"]),
    ],
)
def test_a_conversion_is_not_proved_under_its_other_name(
    stated, check, cli, tmp_path, head, expected
):
    body = "rules = [((op, 'a@32'), ('f2f16_rtne', a)) for op in ('f2f@16', 'f2f16')]"
    path = stated(body, f"op {head} = ieee_convert[rtz](a)")
    cli("import", path, "-o", tmp_path / "out")
    for source in (path, tmp_path / "out"):
        assert [entry["verdict"] for entry in check(source)] == expected


@pytest.mark.parametrize(
    ("context", "rule"),
    [
        (
            "op umin(a: int, b: int): int = bcsel(ult(a, b), a, b)",
            "('ilt', ('umin', a, '#b(is_pos_power_of_two)'), 0), False",
        ),
        ("op mov(a: float): float = a", "('mov@32(nsz)', a), ('fadd', a, 0.0)"),
    ],
)
def test_helpers_and_flags_go_by_mesas_types_of_a_declared_opcode(stated, check, context, rule):
    assert verdicts(check(stated(f"rules = [({rule})]", context))) == [(4, "refuted")]


def test_a_pass_cannot_build_a_size_that_is_gone(stated, check):
    body = """
        wide = ('u2u32', ('ushr', ('imul', ('u2u64', a), ('u2u64', b)), 32))
        rules = [(('umul_high@32', a, b), wide, 'options->wide'), (('ushr', a, 32), a)]
    """
    first, _ = check(stated(body, "without sizes 64"))
    assert (first["verdict"], "builds a value of 64 bits" in first["reason"]) == ("unknown", True)
    assert verdicts(check(stated(body, 'without sizes 64 option wide = "false"'))) == [
        (5, "proved")
    ]


def test_no_float_is_built_at_one_bit_once_bytes_are_gone(stated, check):
    body = "rules = [(('ixor', a, a), 0.0), (('b2i', ('ine', a, a)), 0.0)]"
    assert [e["verdict"] for e in check(stated(body, "without sizes 8"))] == ["unknown", "proved"]


@pytest.mark.parametrize("name", ["lower_x", "lower_x_2"])
def test_a_fixed_option_must_name_one_condition(stated, name):
    body = "rules = [(('ineg', a), a, 'lower_x'), (('iadd', a, 0), a, 'options->lower_x')]"
    with pytest.raises(InputError, match="may be `lower_x` or `options->lower_x`"):
        load(stated(body, f'option {name} = "false"'))


def test_two_spellings_of_a_condition_are_no_rivals(stated):
    body = (
        "rules = [(('ineg', a), a, x) for x in ('options->f & nir_x', '(options->f & nir_x) != 0')]"
    )
    assert len(load(stated(body, 'option nir_x = "false"')).rules) == 1


def test_a_pass_that_no_table_has_gets_a_note(stated):
    path = stated(TWO_PASSES, f"pass lat {UNFUSED} pass sibling without sizes 8")
    path.with_name("other.py").write_text("AlgebraicPass('sibling', [])")
    assert [note.split("`")[1] for note in load(path).notes] == ["lat"]
