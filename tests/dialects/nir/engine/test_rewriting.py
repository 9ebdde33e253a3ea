"""Rules, folding, copies and dead code, run to a fixed point."""

import pytest

from rewrite.apply import Optimiser
from rewrite.dialects.nir.engine.builder import Builder
from rewrite.errors import InputError
from rewrite.optimise.problems import RulesLoop
from tests.dialects.nir.engine.shaders import BLUR, RULES, code, function, optimiser, run, shader


def test_swizzles_compose_through_the_pattern():
    text = shader("32x3 %4 = fmul %3.wzy, %0.xxx; 32x2 %5 = fadd %3.xx, %4.zx")
    assert code(run(RULES, text)) == ["32x2 %5 = ffma %3.yw, %0.xx, %3.xx", "@sink (%5)"]


def test_a_swizzled_replacement_becomes_a_move_only_where_one_is_needed():
    text = shader("32 %4 = load_const (0x0); 32 %5 = iadd %3.z, %4; 32 %6 = inot %5", "%5 %6")
    assert code(run(RULES, text))[:2] == ["32 %5 = mov %3.z", "32 %6 = inot %3.z"]


def test_constants_folded_into_a_select_of_floats_are_shown_as_floats():
    rules = "fmul(b2f(c), #k) => bcsel(c, fadd(k, k), fneg(k))"
    body = """1 %4 = ieq %0, %1; 32 %5 = b2f32 %4; 32 %6 = load_const (0x3f800000)
              32 %7 = fmul %5, %6"""
    text = optimiser(rules).apply(shader(body)).text
    assert "(0x40000000 = 2.000000)" in text and "(0xbf800000 = -1.000000)" in text


def test_opcodes_with_sizes_and_lanes_of_their_own():
    rules = """
        dot: fdot2(a, b) => fadd(fmul(a.y, b.y), fmul(a.x, b.x))
        there_and_back: u2u32(u2u64(a@32)) => a
        halves: pack_64_2x32_split(unpack_64_2x32(a).x, unpack_64_2x32(a).y) => a
    """
    body = """64 %4 = u2u64 %0; 32x2 %5 = unpack_64_2x32 %4; 64 %6 = pack_64_2x32_split %5.x, %5.y
              32 %7 = u2u32 %6; 32 %8 = fdot2 %3.wz, %7.xx"""
    assert code(run(rules, shader(body))) == [
        "32 %9 = fmul %3.z, %0",
        "32 %10 = fmul %3.w, %0",
        "32 %8 = fadd %9, %10",
        "@sink (%8)",
    ]


def test_new_instructions_inherit_the_float_flags_that_they_can_carry():
    rules = "fneg(fsub(a, b)) => bcsel(flt(a, a), b, fneg[preserve_sz](fadd(a, fneg(b))))"
    body = "32 %4 = fsub %0, %1 // preserve:nan; 32 %5 = fneg %4 // exact"
    lines = code(optimiser(rules).apply(shader(body)))
    assert [line.partition("// ")[2] for line in lines[:5]] == [
        "preserve:nan",
        "exact, preserve:nan",
        "exact, preserve:nan",
        "exact, preserve:sz,nan",
        "",
    ]


@pytest.mark.parametrize("replacement", ["m", "ineg(ineg(m))"])
def test_a_replacement_never_reads_its_own_root(replacement):
    assert not run(f"isub(a, b) as m => {replacement}", shader("32 %4 = isub %0, %1")).fired


def test_no_wrap_flags_are_not_inherited():
    result = run("isub(a, b) => iadd(a, ineg(b))", shader("32 %4 = isub.nuw %0, %1"))
    assert code(result)[1] == "32 %4 = iadd %0, %5"


@pytest.mark.parametrize(
    ("comment", "fires"), [("exact", 0), ("no-contract", 0), ("no-reassoc", 1), ("preserve:sz", 1)]
)
def test_flags_withhold_licences(comment, fires):
    text = shader(f"32 %4 = fmul %0, %1 // {comment}; 32 %5 = fadd %4, %2")
    assert run(RULES, text).fired["fuse"] == fires


def test_uses_are_counted_after_dead_code_is_gone():
    body = "32 %4 = fmul %0, %1; 32 %5 = fadd %4, %2; 32 %6 = fneg %4"
    assert run(RULES, shader(body, "%5")).fired
    assert not run(RULES, shader(body, "%5 %6")).fired


def test_folding_feeds_rules_and_rules_feed_folding():
    rules = RULES + "iadd(iadd(a, #b), #c) => iadd(a, iadd(b, c))"
    body = "32 %4 = load_const (0x7); 32 %5 = ineg %4; 32 %6 = iadd %0, %4; 32 %7 = iadd %5, %6"
    assert code(run(rules, shader(body))) == ["@sink (%0)"]


def test_folding_follows_the_mode():
    text = shader("32x2 %4 = load_const (0x00000001, 0x3f800000); 32x2 %5 = fadd %4, %4")
    assert "(0x00000002, 0x40000000) = (0.000000, 2.000000)" in run("", text).text
    assert "(0x00000000, 0x40000000)" in run("", text, mode="ftz").text


def test_an_undefined_result_is_not_folded():
    text = shader("32 %4 = load_const (0x7f800000); 32 %5 = f2i32 %4")
    assert "f2i32" in run("", text).text


def test_copies_are_propagated():
    body = """32x4 %4 = vec4 %3.x, %3.y, %3.z, %3.w; 32x3 %5 = vec3 %0, %4.w, %4.x
              32x2 %6 = ineg %5.zy; 32x2 %7 = mov %5.yx"""
    lines = code(run("", shader(body, "%4 %6 %7")))
    assert lines[:3] == ["32x2 %6 = ineg %3.xw", "32x2 %7 = vec2 %3.w, %0", "@sink (%3)"]


def test_phis_that_only_feed_each_other_are_dead():
    text = run("", BLUR.read_text().replace("vec4 %6, %6, %6", "vec4 %0, %0, %0")).text
    assert text.count("phi") == 1
    assert "fadd %6" not in text
    assert "fweird" in text  # It is not understood, so it might have an effect.


def test_main_runs_before_late_and_other_passes_only_if_named():
    rules = """pass late  late: iadd(a, ineg(b)) => isub(a, b)
               pass main  early: isub(a, b) => iadd(a, ineg(b))
               pass extra  extra: isub(a, b) => inot(iadd(inot(a), b))"""
    text = shader("32 %4 = isub %0, %1")
    assert list(run(rules, text).fired) == ["early", "late"]
    assert list(run(rules, text, passes=["extra"]).fired) == ["extra"]


def test_a_declared_opcode_is_written_read_and_folded():
    rules = "op imad(a, b, c) = iadd(imul(a, b), c)\niadd(imul(a, b), c) => imad(a, b, c)"
    assert "imad %0, %1, %2" in run(rules, shader("32 %4 = imul %0, %1; 32 %5 = iadd %4, %2")).text
    text = shader("32 %4 = load_const (0x5); 32 %5 = imad %4, %4, %4")
    assert code(run(rules, text))[0] == "32 %5 = load_const (0x0000001e = 30)"


def test_one_name_with_two_meanings_is_refused(tmp_path):
    for name, body in (("a", "iadd(a, a)"), ("b", "imul(a, a)")):
        (tmp_path / f"{name}.rw").write_text(f"op twice(a) = {body}\ntwice(a) => {body}\n")
    with pytest.raises(InputError, match="two meanings of `twice`"):
        Optimiser(tmp_path, check=False)


@pytest.mark.parametrize(
    ("rules", "blamed"),
    [
        (
            "there: isub(a, b) => iadd(a, ineg(b))\nback: iadd(a, ineg(b)) => isub(a, b)",
            "there back",
        ),
        ("grow: isub(a, b) => isub(inot(b), inot(a))", "grow"),
        ("same: isub(a, b) => isub(a, b)", "same"),
        ("split: isub(a, b) => iadd(isub(a, ineg(a)), isub(ineg(a), b))", "split"),
    ],
)
def test_a_loop_is_stopped_and_only_its_rules_are_named(rules, blamed):
    text = shader("32 %4 = load_const (0x0); 32 %5 = iadd %0, %4; 32 %6 = isub %5, %1")
    with pytest.raises(RulesLoop) as caught:
        optimiser(RULES + rules).apply(text)
    assert {line.split()[0] for line in caught.value.details} == set(blamed.split())


def test_rules_that_settle_only_outermost_first_are_no_loop():
    rules = """widen: inot(iand(a, 1)) => inot(umod(a, 2))
    narrow: umod(a, 2) => iand(a, 1)
    leave: inot(umod(a, 2)) => ior(inot(a), -2)"""
    text = shader("32 %4 = load_const (0x1); 32 %5 = iand %0, %4; 32 %6 = inot %5")
    result = optimiser(rules).apply(text, verify=True)
    assert result.fired["leave"] == 1 and " = ior " in result.text


def test_a_rewrite_that_travels_down_a_long_chain_is_no_loop():
    b = Builder()
    value = other = b.input()
    for _ in range(3000):
        value = b.imul(value, other)
    b.output(b.ineg(value))
    rules = "push: ineg(imul(imul(a, b) as m, c)) => imul(ineg(m), c)"
    assert optimiser(rules).apply(b.text()).fired["push"] == 2999


def test_a_chain_of_100000_instructions():
    chain = (f"32 %{n} = {'ushr' if n % 2 else 'iand'} %{n - 1}, %1" for n in range(5, 100_005))
    body = "\n".join(["32 %4 = inot %0", *chain, "32 %100005 = ixor %100004, %100004"])
    rules = "ixor(a, b) => iabs(a) if is_natural(a)\nixor(a, a) => 0"
    result = optimiser(rules).apply(shader(body))
    assert (result.before, result.after) == (100_002, 0)


def test_deep_nesting():
    opening = "".join(f"block b{n}: // preds: b{n - 1}\nif %0 {{\n" for n in range(1, 3000))
    body = f"block b0: // preds:\n1 %0 = @source\n{opening}" + "}\n" * 2999
    assert run("", function(body)).text == function(body)


@pytest.mark.shared
def test_the_library_verifies_on_the_corpus(corpus):
    engine = Optimiser("builtin:algebraic", options=["fuse_ffma32", "fuse_ffma16"], check=False)
    results = [engine.apply(p, verify=True) for p in sorted(corpus.glob("nir*/*.nir"))[::8]]
    assert sum(result.after for result in results) < 0.9 * sum(result.before for result in results)
