import pytest

from rewrite.core.modes import Mode
from rewrite.emit import python
from rewrite.errors import InputError
from rewrite.match.planner import make_plans
from rewrite.sources import load, load_text
from tests.match.toy import Toy, alu, const, matcher, show, var

a, b, c = var("a"), var("b"), var("c")


def test_it_fires_only_at_the_rules_sizes():
    run = matcher("iand(a, 0xffff) => a")
    roots = {n: alu("iand", var("a", n), const(0xFFFF % 2**n, bits=n)) for n in (1, 8, 16, 32, 64)}
    assert [n for n, root in roots.items() if run(root)] == [16, 32, 64]


def test_sizes_that_only_the_replacement_ties_are_compared():
    run = matcher("u2u(u2u(a)) => a")
    wide = alu("u2u", var("a", 16), bits=64)
    assert run(alu("u2u", wide, bits=16)) == "a"
    assert run(alu("u2u", wide, bits=32)) is None


def test_literals_match_by_their_bits_in_every_lane_that_is_read():
    run = matcher("fadd(a, -0.0) => a")
    pair = const(0x80000000, 0)
    assert run(alu("fadd", a, pair("x"))) == "a"
    assert run(alu("fadd", a, pair("y"))) is None
    assert run(alu("fadd", var("v", width=2), pair)) is None
    assert run(alu("fadd", const(0x8000, bits=16), var("h", 16))) == "h"


def test_swizzles_compose_through_lane_wise_instructions():
    run = matcher("isub(ineg(a), a) => ishl(ineg(a), 1)")
    v = var("v", width=2)
    assert run(alu("isub", alu("ineg", v)("yx"), v("yx"))) == "ishl@32(ineg@32(v.yx), 0x1@32)"
    assert run(alu("isub", alu("ineg", v)("yx"), v)) is None


def test_lanes_of_a_horizontal_result():
    run = matcher("pack_64_2x32_split(unpack_64_2x32(a).x, unpack_64_2x32(a).y) => a")
    halves = alu("unpack_64_2x32", var("a", 64))
    assert run(alu("pack_64_2x32_split", halves("x"), halves("y"))) == "a"
    assert run(alu("pack_64_2x32_split", halves("y"), halves("x"))) is None
    assert run(alu("pack_64_2x32_split", halves("xx"), halves("yy"))) is None


def test_a_horizontal_operand_must_be_read_in_order():
    run = matcher("fdot2(a, vec2(b, 0.0)) => fmul(a.x, b)")
    v, pair = var("v", width=3), alu("vec2", b, const(0))
    assert run(alu("fdot2", pair, v("zx"))) == "fmul@32(v.z, b)"
    assert run(alu("fdot2", pair("yx"), v("zx"))) is None


def test_swizzled_variables_in_a_pattern():
    v = var("v", width=3)
    run = matcher("isub(a.y, a.x) => a.y")
    assert run(alu("isub", v("y"), v("x"))) == "v.y"
    assert run(alu("isub", v("x"), v("y"))) is None
    assert run(alu("isub", v("y"), var("w", width=3)("x"))) is None
    run = matcher("fadd(fdot2(a, b), a.y) => a.x")
    assert run(alu("fadd", v("x"), alu("fdot2", v("zx"), v("yy")))) == "v.z"
    assert run(alu("fadd", v("z"), alu("fdot2", v("zx"), v("yy")))) is None


def test_a_swizzled_lane_wise_instruction():
    run = matcher("ineg(isub(a, b).y) => isub(b.y, a.y)")
    difference = alu("isub", var("v", width=3), var("w", width=3)("zxy"))
    assert run(alu("ineg", difference("y"))) == "isub@32(w.x, v.y)"
    assert run(alu("ineg", difference("x"))) is None
    assert run(alu("ineg", alu("isub", a, b))) is None


def test_a_guard_reads_single_lanes_of_a_vector_constant():
    run = matcher("fdot2(a, #b) => fmul(a.x, b.x) if feq(b.y, 0.0)")
    v = var("v", width=2)
    assert run(alu("fdot2", v, const(0, 7)("yx"))) == "fmul@32(v.x, 0x7)"
    assert run(alu("fdot2", v, const(0, 0x3F800000))) is None


def test_a_guard_is_computed_in_the_programs_float_mode():
    run = matcher("fmul(a, #b) => b if feq(b, 0.0)")
    root = alu("fmul", a, const(1))
    assert run(root) is None
    assert run(root, float_mode=Mode.parse("ftz16+ftz64")) is None
    assert run(root, float_mode=Mode.parse("ftz32")) == "0x1"


def test_a_guard_that_is_undefined_is_false():
    run = matcher("iadd(a, #b) => a if undefined_if(ieq(b, 3), ult(b, 9))")
    assert [run(alu("iadd", a, const(n))) for n in (2, 3)] == ["a", None]


def test_modifiers_flags_and_the_generation():
    run = matcher(
        "layer vop3\nv_add_f32(-v_mul_f32(a, b) as m, c) => v_fma_f32(-a, b, c)"
        " if not m.clamp and not m.omod and gfx >= 10.3",
        "vop3",
    )

    def root(**modifiers):
        return alu("v_add_f32", c, alu("neg", alu("v_mul_f32", alu("abs", a), b, **modifiers)))

    assert run(root()) == "v_fma_f32@32[keep_clamp,keep_omod](neg@32(abs(a)), b, c)"
    assert run(root(), generation=90) is None
    assert run(root(flags={"clamp"})) is None
    assert run(root(omod=2.0)) is None
    assert run(alu("v_add_f32", c, alu("v_mul_f32", a, b))) is None


def test_a_declined_replacement_is_followed_by_other_orders_and_then_other_rules():
    rules = load_text("one: iadd(a, b) => isub(a, ineg(b))\ntwo: iadd(a, b) => ior(a, b)").rules
    ir = Toy(accepts=lambda new: False)
    assert python.load(rules).passes["nir", "main"](ir, alu("iadd", a, b)) is None
    offers = ["isub@32(a, ineg@32(b))", "isub@32(b, ineg@32(a))", "ior@32(a, b)"]
    assert list(map(show, ir.offers)) == offers


def test_facts_are_asked_last_and_two_meanings_get_two_names():
    rules = [
        *load_text("fact small(a) = ult(a, 4)\niand(a, #b) => a if small(a) and ult(b, 9)").rules,
        *load_text("fact small(a) = ult(a, 8)\nior(a, 7) => 7 if small(a)").rules,
    ]
    loaded, ir = python.load(rules), Toy()
    for root in (alu("iand", a, const(9)), alu("ior", a, const(7))):
        loaded.passes["nir", "main"](ir, root)
    assert ir.asked == ["small#2"]
    assert "8" in loaded.facts["small#2"].text


def test_two_files_may_declare_one_opcode_but_not_in_two_ways():
    def rules(body, number):
        return load_text(f"op iabs(a) = {body}\nr{number}: iabs(iadd(a, {number})) => a").rules

    run = python.load(rules("ineg(a)", 1) + rules("ineg(a)", 2)).passes["nir", "main"]
    assert [run(Toy(), alu("iabs", alu("iadd", a, const(n)))) for n in (1, 2)] == ["r1", "r2"]
    with pytest.raises(InputError, match="two meanings of `iabs`"):
        python.load(rules("ineg(a)", 1) + rules("inot(a)", 2))


def test_rules_on_a_weak_opcode_give_way_to_a_file_that_declares_its_name():
    library = load_text("gone: ftan(fneg(a)) ~> fneg(ftan(a))\nstays: inot(inot(a)) => a").rules
    own = load_text("op ftan(a: float): float = fneg(a)\nmine: ftan(ftan(a)) => a").rules
    assert python.load(library).labels["nir", "main"] == ("gone", "stays")
    assert python.load(library + own).labels["nir", "main"] == ("stays", "mine")


def test_a_weak_opcodes_second_result_gives_way_with_it():
    library = load_text("layer vop3\ngone: s_sub_u32(a, a).scc => false").rules
    own = "op s_sub_u32(a: uint32, b: uint32): uint32 = iadd(a, b)\nmine: s_sub_u32(a, 0) => a"
    both = library + load_text(f"layer vop3\n{own}").rules
    assert python.load(both).labels["vop3", "main"] == ("mine",)


@pytest.mark.parametrize(
    "own",
    [
        "op s_and_b32(a: uint32, b: uint32): uint32 [format=sop2, scc] = ior(a, b)",
        "alias s_and_b32 = s_or_b32",
    ],
)
def test_a_name_that_a_file_took_has_no_built_in_second_result(own):
    with pytest.raises(InputError, match="only the built-in `s_and_b32` has"):
        load_text(f"layer vop3\n{own}\ns_and_b32(a, 0).scc => false")


def chain(length):
    text = "a0"
    for i in range(1, length + 1):
        text = f"iadd({text}, a{i})"
    return text


def test_every_commutative_operand_of_a_long_pattern_can_be_swapped():
    root = var("first")
    for i in range(18):
        root = alu("iadd", var(f"v{i}"), root)
    assert matcher(f"{chain(18)} => isub(a2, a18)")(root) == "isub@32(v1, v17)"


def test_swaps_that_an_opcode_settles_have_no_limit():
    text, root = "a", a
    for i in range(90):
        op = ("iadd", "ixor")[i % 2]
        text = f"{op}({text}, {i})"
        root = alu(op, *[root, const(i)][:: 1 if i % 3 else -1])
    assert matcher(f"{text} => a")(root) == "a"


def test_equal_operands_do_not_multiply_the_work():
    root = a
    for _ in range(20):
        root = alu("iadd", root, root)
    ir = Toy(accepts=lambda new: False)
    python.load(load_text(f"{chain(20)} => a0").rules).passes["nir", "main"](ir, root)
    assert 0 < len(ir.offers) <= 256


def test_too_many_open_swaps_are_refused_with_the_rules_place():
    with pytest.raises(InputError, match=r"(?s)30 commutative.*limit is 20.*<text>:2"):
        python.render(load_text(f"\n{chain(30)} => a0").rules)


@pytest.mark.parametrize(
    ("rule", "may_decline", "swaps"),
    [
        ("iadd(a, a) => ishl(a, 1)", True, 0),
        ("iadd(ineg(a), ineg(b)) => ineg(iadd(a, b))", True, 0),
        ("ineg(iadd(a, b)) => isub(ineg(a), b)", True, 1),
        ("ineg(iadd(a, b)) => isub(ineg(a), b)", False, 0),
        ("isub(iadd(a, b), a) => b", False, 1),
        ("iadd(ineg(a) as m, ineg(b)) => ineg(iadd(a, b)) if used_once(m)", False, 1),
    ],
)
def test_swaps_that_cannot_matter_are_skipped(rule, may_decline, swaps):
    (plan,) = make_plans(load_text(rule).rules, "nir", may_decline)
    assert len(plan.entries[0].order) == swaps


def test_near_misses_name_the_test_that_failed():
    rules = load_text("r: iadd(imul(a, #b) as m, a) => a if ult(b, 4) and used_once(m)").rules
    near_miss = python.load(rules, explain=["r"]).near_miss

    def why(factor, other=a, **more):
        return near_miss(Toy(), alu("iadd", other, alu("imul", factor, a, **more)), "r")

    assert near_miss(Toy(), alu("iadd", a, b), "r") is None
    assert why(b) == "`b` is a constant"
    assert why(const(1), other=c) == "each `a` is the same value"
    assert why(const(1), once=False) == "`used_once(m)`"
    assert why(const(5)) == "`ult(b, 4)`"
    assert why(const(1)) == ""


@pytest.mark.mesa
def test_mesas_table_compiles_and_matches(mesa_src):
    rules = load(mesa_src / "src/compiler/nir/nir_opt_algebraic.py").rules
    loaded = python.load(rules)
    assert sum(map(len, loaded.labels.values())) > 3300
    ir = Toy()
    assert next(iter(loaded.passes.values()))(ir, alu("iadd", const(0), a))
    assert show(ir.offers[-1]) == "a"
