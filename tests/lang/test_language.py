import pickle

import pytest

from rewrite.lang.show import form_text
from rewrite.sources import load, load_text


def form(text):
    return load_text(text).rules[-1].forms[0]


def root_sizes(text):
    made = form(text)
    return sorted({sizing[made.pattern.size] for sizing in made.sizings})


@pytest.mark.parametrize(
    ("text", "sizes"),
    [
        ("iadd(a, 0) => a", [8, 16, 32, 64]),
        ("iand(a, a) => a", [1, 8, 16, 32, 64]),
        ("iand(a, a) => imin(a, a)", [8, 16, 32, 64]),
        ("iand(a, true) => a", [1]),
        ("iadd(a@1, b) => ixor(a, b)", [1]),
        ("iand(a, 0xffff) => a", [16, 32, 64]),
        ("iadd(a, -129) => a", [16, 32, 64]),
        ("literals wrap\niadd(a, 0xffff) => a", [8, 16, 32, 64]),
        ("fadd(a, 1e10) => a", [32, 64]),
        ("fadd(a, 1e-10) => a", [32, 64]),
        ("fadd(a, 5e-324) => a", [64]),
        ("fadd(a, 0.0e-400) => a", [16, 32, 64]),
        ("fadd(a, -inf) => a", [16, 32, 64]),
        ("fadd(a, 1e-400) => a", []),
        ("fadd(a, -1e400) => a", []),
        (f"fadd(a, 0.{'0' * 400}1) => a", []),
        ("fmul(a, 0.0) => 1e-400", []),
        ("fadd(a, #b) => a if flt(b, 1e400)", []),
        ("literals wrap\nfadd(a, 1e-400) => a", []),
        ("use f(r) = iand(-0.0, 0xff)\niadd(a, 1) as r => a if f(r)", [16, 32, 64]),
        ("use f(r: uint8) = u2f(r)\niadd(a, 1) as r => a if f(r)", [8]),
        ("fadd(a, 0x3f800000) => a", [32, 64]),
        ("fadd@16(a, b) => a", [16]),
        ("iadd(a, 5@8) => a", [8]),
        ("b2f(a) => b2f(a)", [16, 32, 64]),
        ("iadd(a, 0) => a if bits(a) >= 32", [32, 64]),
        ("iadd(a, 0) => a if not 32 <= bits(a)", [8, 16]),
    ],
)
def test_sizes(text, sizes):
    assert root_sizes(text) == sizes


@pytest.mark.parametrize(
    ("text", "guard"),
    [
        ("fadd(iand(a, b), fneg(c)) => a if nsz", "%0.nsz and %2.nsz"),
        ("fadd[nnan](fneg(a), b) => a", "%0.nnan"),
        ("fadd(fmul[contract](fneg(a), b), c) => a", "%1.contract and %2.contract"),
        ("iadd(a, #b) as r => a if not (ieq(b, 0) or r.nuw)", "inot(ieq(b, 0)) and not r.nuw"),
        ("layer vop3\nv_add_f32(a, b) => a", "not %0.omod and not %0.clamp"),
        ("layer vop3\nv_add_f32(a, b) => v_add_f32[omod=2.0](a, b)", "not %0.omod"),
        ("layer vop3\nv_not_b32(a) => a if not gfx < 10.3", "gfx >= 10.3"),
    ],
)
def test_guards_are_spelled_out(text, guard):
    assert form_text(form(text)).partition(" if ")[2] == guard


def test_loops_settings_and_names():
    rules = load_text(
        """
        layer nir, vop3
        pass late
        for op, n in (min, 16), (max, 32) {
            same_{op}: f{op}@n(a, a)
                => f{op}(a, a)
        }
        layer nir
        iadd(op, 0) => op
        """,
        "f.rw",
    ).rules
    assert [r.label for r in rules] == ["same_min[min,16]", "same_max[max,32]", "f.rw:9"]
    assert [f.pattern.op.name for f in rules[1].forms] == ["fmax", "v_max_f32"]
    assert {r.pass_name for r in rules} == {"late"}


def test_a_nir_opcode_stands_for_every_matching_hardware_opcode():
    (rule,) = load_text("layer vop3\nfsub@32(a, b) => fadd(a, fneg(b))").rules
    assert [form_text(f) for f in rule.forms] == [
        "v_sub_f32(a, b) => v_add_f32(a, -b)",
        "v_subrev_f32(b, a) => v_add_f32(a, -b)",
    ]


def test_one_rule_for_all_opcodes_of_a_kind():
    text = (
        "layer vop3\nfor op in ops(omod, float32) { v_mul_f32(op(...), 2.0) => op[omod=2.0](...) }"
    )
    made = {r.bindings[0]: form_text(r.forms[0]) for r in load_text(text).rules}
    assert made["v_fma_f32"].startswith("v_mul_f32(v_fma_f32(src0, src1, src2), 2.0) => v_fma_f32[")
    assert "v_add_f16" not in made


def test_a_file_may_declare_an_opcode_that_is_built_in():
    made = form("op imad(a, b, c) = isub(imul(a, b), c)\nimad(a, b, 0) => imul(a, b)")
    assert "isub" in pickle.loads(pickle.dumps(made)).pattern.op.text


def test_imports_bring_declarations_and_no_rules(tmp_path):
    (tmp_path / "shared.rw").write_text(
        "option fast\npred odd(#b) = ieq(iand(b, 1), 1)\nimul(a, 1) => a"
    )
    (tmp_path / "main.rw").write_text(
        'import "shared.rw"\nx: iadd(a, #b) => a if odd(b) or option.fast'
    )
    assert [r.label for r in load(tmp_path / "main.rw").rules] == ["x"]
    assert [r.label for r in load([tmp_path, tmp_path / "main.rw"]).rules] == ["x", "shared.rw:3"]


def test_a_file_as_windows_saves_it(tmp_path):
    text = "// naïve\nx: iadd(a,\t0)\n\t=> a\ny: imul(a, 1) => a"
    path = tmp_path / "règles d'été.rw"
    path.write_bytes(text.replace("\n", "\r\n").encode("utf-8-sig"))
    assert [(r.span.line, form_text(r.forms[0])) for r in load(path).rules] == [
        (2, "iadd(a, 0) => a"),
        (4, "imul(a, 1) => a"),
    ]


def test_a_folder_never_runs_python(tmp_path):
    (tmp_path / "table.py").write_text("raise SystemExit('ran')")
    (tmp_path / "a.rw").write_text("iadd(a, 0) => a")
    assert len(load(tmp_path).rules) == 1


def test_a_folder_leaves_out_hidden_files_and_environments(tmp_path):
    for name in ("a.rw", ".#a.rw", ".git/b.rw", "env/pyvenv.cfg", "env/lib/c.rw", "sub/d.rw"):
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text("iadd(a, 0) => a")
    assert [rule.label for rule in load(tmp_path).rules] == ["a.rw:1", "d.rw:1"]


@pytest.mark.parametrize(
    "words", [["fneg(1e-400)"], ["fneg(a)", "a=1e-400"], ["fneg@64(a)", "a=1.0,-1e400"]]
)
def test_eval_refuses_a_float_that_no_size_holds(cli, words):
    result = cli("eval", *words)
    assert (result.exit_code, "400` does not fit" in result.stderr) == (2, True)
