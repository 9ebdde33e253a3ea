"""`gen --target cpp` and `--target rust`, as someone who links them sees them."""

import re

import pytest

from tests.emit import compilers
from tests.emit.compilers import MATCHER, TARGETS

LAYER = """layer toy sizes 8, 32
op add(a: int, b: int): int [commutative] = a + b
op unused(a: int): int = a
    flag spare promises a != 0
op fadd(a: float, b: float): float = a + b
op less(a: float, b: float): bool1 = a < b
"""
RULES = LAYER + "add_zero: add(a, 0) => a\nnever: add(a, 1) => add(1, a)\n"
# A value is a number: 0 is the constant 0, 1 is unknown, and 2 is their sum.
HOSTS = {
    "cpp": """
        #include "matcher.h"
        #include <cstdio>
        #include <cstdlib>
        using namespace rewrite;
        void *operator new(size_t) { abort(); }
        struct Host {
            using Value = unsigned;
            Op opcode(Value v) { return v == 2 ? Op::add : v ? Op::unused : Op::constant; }
            Value operand(Value, unsigned index) { return index; }
            unsigned bits(Value) { return 32; }
            Word constant(Value) { return 0; }
            Value literal(Value, Type, Word) { return 3; }
            Value build(Value, Op, Type, Flags flags, std::initializer_list<Value>) {
                return 4 + flags.has(Flag::spare);
            }
            bool replace(Value, Value with, std::initializer_list<Value>) { return with == 1; }
        };
        int main() {
            Host host;
            for (unsigned root : {2, 1, 2})
                if (const char *name = run_main(host, root))
                    puts(name);
        #ifdef REWRITE_COUNT
            print_counts_main(stdout);
        #endif
        }
    """,
    "rust": """
        mod rules { include!("matcher.rs"); }
        use rules::{Flag, Flags, Op, Type, Word};
        struct Ir;
        impl rules::Host for Ir {
            type Value = u32;
            fn opcode(&self, v: u32) -> Op { [Op::Constant, Op::Unused, Op::Add][v as usize] }
            fn operand(&self, _: u32, index: u32) -> u32 { index }
            fn bits(&self, _: u32) -> u32 { 32 }
            fn constant(&self, _: u32) -> Word { 0 }
            fn literal(&mut self, _: u32, _: Type, _: Word) -> u32 { 3 }
            fn build(&mut self, _: u32, _: Op, _: Type, flags: Flags, _: &[u32]) -> u32 {
                4 + flags.has(Flag::Spare) as u32
            }
            fn replace(&mut self, _: u32, with: u32, _: &[u32]) -> bool { with == 1 }
        }
        fn main() {
            for name in [2, 1, 2].into_iter().filter_map(|root| rules::run_main(&mut Ir, root)) {
                println!("{name}");
            }
            if option_env!("REWRITE_COUNT").is_some() {
                rules::print_counts_main(&mut std::io::stdout()).unwrap();
            }
        }
    """,
}
EMPTY_MAIN = {
    "cpp": '#include "matcher.h"\nint main() {}\n',
    "rust": "mod matcher;\nfn main() {}\n",
}


@pytest.fixture
def gen(cli, tmp_path):
    def run(target, text, *options, file="rules.rw"):
        (tmp_path / file).write_text(text)
        output = tmp_path / MATCHER[target]
        result = cli("gen", tmp_path / file, "--target", target, "-o", output, "-j1", *options)
        assert result.exit_code == 0, result.stderr
        return output.read_text("ascii")

    return run


@pytest.mark.parametrize("target", TARGETS)
def test_a_host_needs_only_the_methods_that_the_rules_use(target, gen, tmp_path):
    text = gen(target, RULES)
    ran = compilers.run(target, tmp_path, HOSTS[target])
    assert (ran.stdout, ran.stderr) == ("add_zero\n" * 2, "")
    assert re.search(r"// rules.rw:7\n *// add_zero: add\(a, 0\) => a\n.*\n?.*rule_add_zero", text)
    assert not re.search(r"\b(unsafe|extern|Vec|Box|String|malloc|vector)\b", text)


@pytest.mark.parametrize("target", TARGETS)
def test_tracing_and_counting(target, gen, tmp_path):
    gen(target, RULES)
    switches = {"REWRITE_TRACE": "1", "REWRITE_COUNT": "1"}
    options = [f"-D{name}" for name in switches] if target == "cpp" else []
    ran = compilers.run(target, tmp_path, HOSTS[target], *options, **switches)
    assert ran.stderr == "add_zero\n" * 2
    assert ran.stdout == "add_zero\n" * 2 + "2 add_zero\n0 never\n"


@pytest.mark.parametrize(
    ("target", "missing", "message"),
    [
        ("cpp", "unsigned bits", "the host needs `unsigned bits(Value value)`"),
        ("cpp", "Value literal", "the host needs `Value literal(Value root, Type of, Word bits)`"),
        pytest.param("rust", "fn bits", "missing: `bits`", marks=compilers.NO_RUSTC),
    ],
)
def test_a_missing_method_is_one_plain_error(target, missing, message, gen, tmp_path):
    gen(target, RULES)
    built = compilers.build(target, tmp_path, re.sub(f"{missing}.*", "", HOSTS[target]))
    (error,) = re.findall(r"error(?:\[\w+\])?: (?!aborting).*", built.stderr)
    assert message in error


def test_a_missing_value_type_is_named(gen, tmp_path):
    gen("cpp", RULES)
    main = '#include "matcher.h"\nint main() { struct {} host; rewrite::run_main(host, 0); }'
    built = compilers.build("cpp", tmp_path, main)
    assert "the host needs the type `Value`" in re.search("error.*", built.stderr)[0]


def test_two_headers_stand_side_by_side(gen, tmp_path):
    (tmp_path / "other.h").write_text(gen("cpp", "ineg(ineg(a)) => a", "--name", "other"))
    gen("cpp", RULES)
    compilers.run("cpp", tmp_path, '#include "other.h"\n#include "other.h"\n' + HOSTS["cpp"])


@pytest.mark.parametrize("target", TARGETS)
def test_odd_rule_sets_compile(target, gen, tmp_path):
    flags = "".join(f" flag f{n} promises a != 0\n" for n in range(70))
    text = f"""iadd(a, 0) => a
        pass late
        iadd(a, #c) => a if c != c
        layer other sizes 1..128
        enum cond = yes
        op iadd(a: int, b: int): int = a - b
        {flags}
        op test(cc: cond, a: int): int = a
        iadd[f69](a, #c) => iadd[f69](a, c + 0) if c >> (bits(a) - 1) == 0
        test(yes, a) => a
        layer third sizes 8
        enum cond = no, yes
        op test(cc: cond, a: int): int = a
        test(yes, a) => a
    """
    file = 'a"*\\\n?\u202e${x}\r*.rw'
    source = gen(target, text, "--no-check", file=file)
    assert {*re.findall(r"\brun_[a-z]+_[a-z]+", source)} == {
        f"run_{name}" for name in ("nir_main", "nir_late", "other_late", "third_late")
    }
    compilers.run(target, tmp_path, EMPTY_MAIN[target])


def test_a_new_constant_has_the_type_that_its_reader_declares(gen):
    text = gen(
        "cpp", LAYER + "less(fadd(a, 1.0), b) => less(fadd(a, 1.0), b)\n" + RULES[len(LAYER) :]
    )
    assert re.findall(r"(literal|build)\(x, (?:Op::\w+, )?make_type\((.*?)\)", text) == [
        ("literal", "32, 0, true"),
        ("build", "32, 0, true"),
        ("build", "1, 0, false"),
        ("literal", "x_bits, 0, false"),
        ("build", "x_bits, 0, false"),
    ]


def test_a_replacement_cannot_read_its_root(cli, tmp_path):
    (tmp_path / "r.rw").write_text(LAYER + "add(a, b) as root => add(root, 0)")
    result = cli("gen", tmp_path / "r.rw", "--target=cpp", "--no-check")
    assert result.exit_code == 2 and "reads the instruction that it replaces" in result.stderr


def test_a_shared_question_is_asked_once(gen):
    text = gen("cpp", LAYER + "add(a, 0) => a\nadd(a, 1) => a\nadd(a, 2) => a", "--no-check")
    assert text.count("host.constant(") == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--target=cpp", "--name=std"], "reserved in C++"),
        (["--target=cpp", "--name=class"], "reserved in C++"),
        (["--target=python", "--vector-constants"], "is for --target cpp"),
        (["--target=rust", "--explain"], "is for --target python"),
    ],
)
def test_bad_options(options, message, cli, tmp_path):
    (tmp_path / "r.rw").write_text(RULES)
    result = cli("gen", tmp_path / "r.rw", "--no-check", *options)
    assert result.exit_code == 2 and message in result.stderr
