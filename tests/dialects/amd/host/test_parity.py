"""The C++ pass against the Python matcher, on programs that ACO builds and validates."""

from collections import Counter

import pytest

from rewrite.dialects.amd.generations import GENERATIONS
from tests.dialects.amd.host.engines import differences
from tests.dialects.amd.host.random_programs import Generator, forms_for

pytestmark = pytest.mark.mesa


def run_both(engines, programs):
    results = engines.run(*programs)
    for program, result in zip(programs, results, strict=True):
        engines.compare(program, result)
    return results


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_every_pattern(amd, gfx):
    forms = forms_for(amd.rules, gfx)
    programs = []
    for start in range(0, len(forms), 4):
        generator = Generator(start, gfx)
        for form in forms[start : start + 4]:
            generator.add_pattern(form)
        programs.append(generator.program)
    fired = sum((result.fired for result in run_both(amd, programs)), Counter())
    # Guards, modes and surroundings are random too, so many of the rules must hold back.
    assert len(fired) > len(forms) // 3


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_random_programs(amd, gfx):
    forms = forms_for(amd.rules, gfx)
    programs = []
    for seed in range(60):
        generator = Generator(f"mixed {seed}", gfx)
        for _ in range(4):
            generator.add_pattern(generator.random.choice(forms))
            generator.add_instruction()
        programs.append(generator.program)
    assert sum(result.fired.total() for result in run_both(amd, programs)) > len(programs)


@pytest.mark.parametrize("gfx", GENERATIONS)
def test_encoding_keeps_every_bit(amd, gfx):
    """Instructions are encoded again to take in constants and copies. No licence excuses that."""
    programs = []
    for seed in range(40):
        generator = Generator(f"encoding {seed}", gfx)
        for _ in range(3):
            generator.add_instruction()
        programs.append(generator.program)
    checked = 0
    for program, result in zip(programs, amd.run(*programs), strict=True):
        if result.changed and not result.fired:
            assert not differences(program, result.before, result.after), result.before
            checked += 1
    assert checked > len(programs) // 2
