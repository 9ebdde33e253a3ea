"""`rewrite apply` for Python programs: the driver of `optimise`, with the dialects' readers."""

from __future__ import annotations

import os
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache
from os import PathLike
from pathlib import Path

from rewrite import sources
from rewrite.check.runner import require_proved
from rewrite.core.modes import Mode
from rewrite.dialects.amd.engine import AcoProgram
from rewrite.dialects.nir.drivers import options_set
from rewrite.dialects.nir.engine.shader import NirShader
from rewrite.errors import Diagnostic, InputError, Span, did_you_mean, error
from rewrite.lang.rules import Rule, RuleSet
from rewrite.match.meanings import (
    check_declarations,
    declared_instructions,
    folding_contested,
    without_hidden,
)
from rewrite.optimise import dumps
from rewrite.optimise.driver import Driver, Outcome, chosen_passes, labels_named
from rewrite.optimise.problems import Caveat
from rewrite.optimise.shader import PRESERVABLE, Release, Shader, Target
from rewrite.spec.declarations import declaration_rules

READERS = (NirShader, AcoProgram)
_USUAL_STAGE = "MESA_SHADER_FRAGMENT"  # for a dump that names none
_STAGE = re.compile(r"\bshader:\s+(MESA_SHADER_\w+)")
_GEN = "`rewrite gen` makes a matcher to run in your own compiler"


@dataclass(frozen=True)
class Optimised:
    """A rewritten dump."""

    text: str
    shaders: tuple[Outcome, ...]  # what happened to each
    warnings: tuple[Caveat, ...] = ()  # what the dump leaves open, and how it was read

    @property
    def fired(self) -> Counter[str]:
        """How often each rule fired, by its label."""
        return sum((outcome.fired for outcome in self.shaders), Counter())

    @property
    def before(self) -> int:
        """ALU lanes for NIR, and VALU instructions for ACO."""
        return sum(outcome.before for outcome in self.shaders)

    @property
    def after(self) -> int:
        return sum(outcome.after for outcome in self.shaders)


class Optimiser:
    """Rules, proved and compiled once, to run on any number of NIR or ACO dumps."""

    def __init__(
        self,
        rules: RuleSet | Iterable[str | PathLike[str]] | str | PathLike[str],
        *,
        passes: Sequence[str] = (),
        options: Iterable[str] = (),
        driver: str | None = None,
        gfx: str | float | None = None,
        mode: str | None = None,
        mesa: str | float | None = None,
        preserve: Iterable[str] | None = None,
        check: bool | Callable[[Sequence[Rule]], list[Rule]] = True,
        why: Iterable[str] = (),
    ) -> None:
        """The arguments are those of `rewrite apply`; `check=False` is `--no-check`.

        `check` may also be a function that stands in for `require_proved`, to prove with other
        settings. Raises `InputError` for bad input, and `NotProved` if a rule is not proved.
        """
        rule_set = rules if isinstance(rules, RuleSet) else sources.load(rules)
        passes, why = _names("passes", passes), _names("why", why)
        if not (callable(check) or check in (True, False, None)):
            raise error("`check` must be true, false or a function")
        ops = declared_instructions(rule_set.scopes.values())
        float_mode = None if mode is None else Mode.parse(str(mode))
        generation = parse_generation(gfx)
        given = _options(_names("options", options), rule_set)
        declared = [each for scope in rule_set.scopes.values() for each in scope.options.values()]

        @cache
        def options_for(stage: str) -> frozenset[str]:
            if driver is None:
                return given
            return given | options_set(driver, generation, declared, stage)

        self._options_for = options_for
        target = Target(
            options_for(_USUAL_STAGE),
            generation,
            float_mode,
            ops,
            _release(mesa),
            _preserved(preserve),
        )
        readable = _readable(without_hidden(rule_set.rules, rule_set.scopes.values()))
        self._unread = [r for r in rule_set.rules if any(not f.ir.is_builtin for f in r.forms)]
        names = chosen_passes(readable, passes)
        chosen = [rule for rule in readable if rule.pass_name in names]
        check_declarations(chosen, rule_set.scopes.values())
        for name in why:  # A slip should not wait for the proofs.
            labels_named(name, chosen)
        if check:
            swaps = [rule for rule in declaration_rules(rule_set) if rule.forms[0].ir.is_builtin]
            require = check if callable(check) else require_proved
            chosen = require([*chosen, *swaps])[: len(chosen)]
        self.driver = Driver(
            folding_contested(chosen, rule_set.scopes.values()), target, passes, why
        )

    def apply(
        self,
        dump: str | PathLike[str],
        *,
        verify: bool = False,
        trace: Callable[[str], None] | None = None,
        clean_up: bool = False,
    ) -> Optimised:
        """Rewrite a dump: its text if given a string, or else the file at a path.

        Raises `InputError` for a damaged dump, `RulesLoop` if the rules never stop, and `Mismatch`
        if `verify` finds a difference. `trace` is given a line for each rewrite.
        """
        if trace and not callable(trace):
            raise error("`trace` must be a function, such as `print`")
        read = self.read(dump)
        warnings = self._warnings(read)
        done = [
            self._driver_for(each).run(each, read.file, verify, trace, clean_up)
            for each in read.shaders
        ]
        return Optimised(read.text(), tuple(done), warnings)

    def read(self, dump: str | PathLike[str], file: str = "<text>") -> dumps.Dump:
        """A dump's shaders, each with the options that hold for its stage."""
        read = _read(dump, file, self.driver.target)
        for shader in read.shaders:
            if isinstance(shader, NirShader) and isinstance(first := shader.parts[0], str):
                stage = found[1] if (found := _STAGE.search(first)) else _USUAL_STAGE
                shader.target = replace(shader.target, options=self._options_for(stage))
        return read

    def _driver_for(self, shader: Shader) -> Driver:
        """`verify` reads the result again, which may have lost the lines that show its release."""
        driver = copy(self.driver)
        driver.target = replace(driver.target, mode=shader.mode, preserve=PRESERVABLE)
        return driver

    def _warnings(self, dump: dumps.Dump) -> tuple[Caveat, ...]:
        """Raises `Unusable` if the only code that the rules are for could not be read."""
        layers = {shader.layer for shader in dump.shaders}
        caveats = list(dump.caveats)
        if dump.unusable and dump.unusable.layer not in layers:
            has_rules = bool(self.driver.labels(dump.unusable.layer))
            if not layers or (has_rules and not any(map(self.driver.labels, layers))):
                raise dump.unusable
            caveats += [dump.unusable.caveat] * has_rules
        ruled = dict.fromkeys(layer for layer, _ in self.driver.matcher.passes)
        others = [layer for layer in ruled if layer not in layers and self.driver.labels(layer)]
        if others and not any(map(self.driver.labels, layers)):
            message = f"the rules are for {others[0]}, and the dump is {', '.join(sorted(layers))}"
            hint = "`layer` in a rule file says where its rules run: nir on NIR, vop3 on ACO's code"
            caveats.append(Caveat(message, Span(dump.file), hint))
        for rule in self._unread:
            caveats.append(Caveat(f"{_no_reader(rule)}, so its rules are not run", rule.span, _GEN))
        first = {caveat.message: caveat for caveat in reversed(caveats)}
        return tuple(sorted(first.values(), key=lambda caveat: caveat.span))


def _readable(rules: Sequence[Rule]) -> list[Rule]:
    """The rules without their forms on users' layers. It is an error if that leaves none."""
    kept = []
    for rule in rules:
        forms = tuple(form for form in rule.forms if form.ir.is_builtin)
        if len(forms) == len(rule.forms):
            kept.append(rule)
        elif forms:
            layers = tuple(dict.fromkeys(form.layer for form in forms))
            kept.append(replace(rule, forms=forms, layers=layers))
    if rules and not kept:
        message = f"{_no_reader(rules[0])}; it reads NIR and ACO dumps"
        raise InputError(Diagnostic(message, rules[0].span, _GEN, rules[0].source_line))
    return kept


def _no_reader(rule: Rule) -> str:
    return f"`apply` has no reader for the {rule.layers[-1]} layer"


def read_dump(text: str, file: str, target: Target) -> dumps.Dump:
    return dumps.read_dump(text, file, target, READERS)


def _read(dump: str | PathLike[str], file: str, target: Target) -> dumps.Dump:
    if isinstance(dump, PathLike):
        return dumps.read_file(Path(dump), target, READERS)
    if not isinstance(dump, str):
        raise error(f"a dump is a `str` of text or a `Path`, not `{type(dump).__name__}`")
    if "\n" not in dump and os.path.isfile(dump):
        raise error("a string is read as the text of a dump", hint=f"pass Path({dump!r})")
    return read_dump(dump, file, target)


def _names(keyword: str, given: Iterable[str] | None) -> list[str]:
    """A mapping is refused, since `{"fast": False}` would turn `fast` on."""
    if given is None:
        return []
    is_list = isinstance(given, Iterable) and not isinstance(given, str | Mapping)
    names = list(given) if is_list else [given]
    if not all(isinstance(name, str) for name in names):
        raise error(f"`{keyword}` must be a name, or a list of names")
    return list(map(str, names))


def _options(given: Sequence[str], rule_set: RuleSet) -> frozenset[str]:
    known = {name for scope in rule_set.scopes.values() for name in scope.options}
    names = [name.strip().removeprefix("option.") for text in given for name in text.split(",")]
    for name in names:
        if name not in known:
            raise error(f"the rules declare no option `{name}`", hint=did_you_mean(name, known))
    return frozenset(names)


def _release(mesa: str | float | None) -> Release | None:
    if mesa is None:
        return None
    found = re.fullmatch(r"(?:mesa[ -]?)?(\d\d)(?:\.(\d)(?:[.\-~+ ].*)?)?", str(mesa).lower())
    # The minor releases of these years differ in what they print.
    if not found or (found[2] is None and found[1] in ("23", "24", "26")):
        raise error(f"`{mesa}` is not a release of Mesa", hint="write it as 22.3, 25.0.7 or 26.1")
    return int(found[1]), int(found[2] or 0)


def _preserved(given: Iterable[str] | None) -> frozenset[str] | None:
    if given is None:
        return None
    names = frozenset(
        name.strip() for text in _names("preserve", given) for name in text.split(",")
    )
    if names == {"none"}:
        return frozenset()
    if unknown := sorted(names - PRESERVABLE):
        raise error(f"`{unknown[0]}` cannot be preserved", hint="give none, or some of sz,inf,nan")
    return names


def parse_generation(gfx: str | float | None) -> int | None:
    if gfx is None:
        return None
    major, _, minor = str(gfx).lower().removeprefix("gfx").replace("_", ".").partition(".")
    if not (major + minor).isdecimal() or not 0 < len(major) < 3 or len(minor) > 1:
        raise error(f"`{gfx}` is not an AMD generation", hint="write it as 9, 10.3 or 11")
    return int(major) * 10 + int(minor or 0)
