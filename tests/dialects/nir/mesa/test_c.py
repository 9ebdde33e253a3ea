"""The reading of C, against a real compiler whose sanitiser traps on undefined behaviour."""

import re
import subprocess
from pathlib import Path

import numpy as np
import pytest

from rewrite.core import vector
from rewrite.core.graph import ordered
from rewrite.dialects.nir.mesa.c.library import library
from rewrite.dialects.nir.mesa.c.machine import Machine
from rewrite.dialects.nir.mesa.c.syntax import Unreadable
from rewrite.dialects.nir.mesa.c.terms import Terms
from rewrite.dialects.nir.mesa.c.unit import Program
from rewrite.lang.literals import encode

SAMPLES = Path(__file__).with_name("c_samples.c")
NAMES = re.findall(r"^SAMPLE\((\w+)\)", SAMPLES.read_text(), re.MULTILINE)
HEADERS = "math setjmp signal stdbool stdint stdio string strings"
DRIVER = """
static sigjmp_buf back;
static void trapped(int signal) { siglongjmp(back, 1); }
int main(void)
{
   static u64 (*const samples[])(u64, u64) = {%s};
   static u64 pair[2], out[2];
   static unsigned i;
   struct sigaction action = {.sa_handler = trapped, .sa_flags = SA_NODEFER};
   sigaction(SIGILL, &action, 0), sigaction(SIGTRAP, &action, 0), sigaction(SIGFPE, &action, 0);
   while (fread(pair, sizeof pair, 1, stdin)) {
      for (i = 0; i < sizeof samples / sizeof *samples; i++) {
         out[1] = 1;
         if (!sigsetjmp(back, 0))
            out[0] = samples[i](pair[0], pair[1]), out[1] = 0;
         fwrite(out, sizeof out, 1, stdout);
      }
   }
}
"""


def operands():
    floats = [
        0.0,
        0.5,
        1.0,
        2.5,
        128.0,
        129.0,
        2.0**31,
        2.0**31 + 1,
        2.0**32,
        2.0**63,
        1e-40,
        1e999,
    ]
    centres = [encode(s * x, bits) for x in floats for s in (1, -1) for bits in (32, 64)]
    centres += [s << n for n in (0, 5, 7, 16, 31, 32, 63) for s in (1, -1)]
    special = np.array([(c + d) % 2**64 for c in centres for d in (-1, 0, 1)], np.uint64)
    rng = np.random.default_rng(0)
    shape = (2, 6000)
    noise = rng.integers(0, 2**64, shape, dtype=np.uint64)
    kinds = [rng.choice(special, shape), noise, noise % np.uint64(40), -(noise % np.uint64(1200))]
    return np.choose(rng.integers(0, 6, shape) % 4, kinds)


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    """For each sample, its results and where it trapped."""
    folder = tmp_path_factory.mktemp("c")
    includes = "".join(f"#include <{name}.h>\n" for name in HEADERS.split())
    samples = ", ".join(f"sample_{name}" for name in NAMES)
    (folder / "main.c").write_text(f'{includes}#include "{SAMPLES}"\n{DRIVER % samples}')
    traps = ("-fsanitize=undefined,float-cast-overflow", "-fsanitize-undefined-trap-on-error")
    command = ["cc", "-w", "-ffp-contract=off", *traps, "main.c", "-lm", "-o", "main"]
    subprocess.run(command, cwd=folder, check=True)
    out = subprocess.check_output([folder / "main"], input=operands().T.tobytes())
    return dict(
        zip(
            NAMES,
            np.frombuffer(out, np.uint64).reshape(-1, len(NAMES), 2).T.swapaxes(0, 1),
            strict=True,
        )
    )


def unit_of(text):
    return Program([], [], "").unit(Path("sample.c"), text)


@pytest.fixture(scope="module")
def unit():
    return unit_of(SAMPLES.read_text())


def run(unit, name):
    graph = Terms()
    machine = Machine(graph, library)
    result = machine.call(unit.function(name), [graph.input(each, 64) for each in "ab"])
    roots = [graph.to_bits(result), graph.any(*machine.undefined, *machine.overflows)]
    nans = {f"nan:{bits}": np.zeros(1, np.uint64) for bits in (32, 64)}
    a, b = operands()
    values = vector.run_ordered(ordered(roots), {"a": a, "b": b, **nans}, {})
    return [np.broadcast_to(values[root], a.shape) for root in roots]


@pytest.mark.parametrize("name", NAMES)
def test_values_and_undefined_behaviour_are_the_compilers(unit, compiled, name):
    values, undefined = run(unit, f"sample_{name}")
    theirs, trapped = compiled[name]
    wrong = (undefined != trapped) | (trapped == 0) & (values != theirs)
    assert [list(map(hex, pair)) for pair in operands().T[wrong][:3]] == []
    assert not trapped.all()


def function(body, above=""):
    return unit_of(f"{above}\nuint64_t f(uint64_t a, uint64_t b) {{ {body} }}")


@pytest.mark.parametrize(
    "body",
    ["int x; if (a & 1) x = 1; return x;", "if (a & 1) return 1;", "assert(a & 1); return 1;"],
)
def test_what_the_sanitiser_misses_is_undefined_too(body):
    assert (run(function(body), "f")[1] == 1 - operands()[0] % 2).all()


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        ("goto end; end: return a;", "goto"),
        ('__asm__("nop"); return a;', "asm"),
        ("while (a != b) a += 3; return a;", "loop in it may run more than 128"),
        ("for (;;) a++;", "more than 20000 statements"),
        ("return a ? f(a - 1, b) : b;", "recurses"),
        ("static int calls; return calls++;", "the variable `calls`"),
        ("return tan(a);", "calls `tan`"),
        ("return (long double)a / 3;", "no integer, `float` or `double`"),
        ("return missing(a);", "clang says of `f`: call to undeclared function"),
        ("broken x = {a}; return x.y;", "clang says of `"),
        ("return a++ + a++;", "unsequenced"),
        ("return a ?: b;", "libclang does not show"),
        ("int x[2][2] = {1, 2, 3, 4}; return x[1][0];", "initialiser"),
        ("int x[4] = {[2] = 1}; return x[2];", "libclang does not show"),
        ("switch (a) { case 1 ... 5: return 1; } return 0;", "range of cases"),
        ("switch (a) { case 1: if (b) { case 2: return 1; } } return 0;", "`case` inside"),
        ("return (uint64_t)&a % 16;", "pointer as a number"),
    ],
)
def test_what_has_no_model_is_refused(body, reason):
    with pytest.raises(Unreadable, match=reason):
        run(function(body, "typedef struct { unknown_t y; } broken; double tan(double);"), "f")


ABOVE = """
#define SCALE 3
enum { LIMIT = 9 };
typedef int word;
typedef struct { word x; } cell;
struct box { cell c; };
static const int steps[] = {1, 2};
static int inner(struct box p) { return p.c.x * SCALE + steps[1]; }
static int outer(int x) { return x < LIMIT ? inner((struct box){{x}}) : 0; }
static int unused(void) { return 5; }
"""


@pytest.mark.parametrize(
    ("old", "new", "is_noticed"),
    [
        ("SCALE 3", "SCALE 4", True),
        ("= 9", "= 8", True),
        ("int word", "short word", True),
        ("word x;", "word x : 8;", True),
        ("{1, 2}", "{1, 3}", True),
        ("p.c.x * SCALE", "p.c.x / SCALE", True),
        ("return 5", "return error", False),
        ("p.c.x * SCALE", "p.c.x /* scaled */\n  * SCALE", False),
    ],
)
def test_a_digest_covers_all_that_a_function_uses(old, new, is_noticed):
    before, after = (
        function("return outer(a);", text) for text in (ABOVE, ABOVE.replace(old, new))
    )
    assert (before.digest("f") != after.digest("f")) == is_noticed
