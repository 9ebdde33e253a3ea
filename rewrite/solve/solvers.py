"""Asking z3 or Bitwuzla, within a budget of CPU time."""

from __future__ import annotations

import re
import threading
import time
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from fractions import Fraction
from functools import lru_cache
from typing import Any, NamedTuple

import z3

from rewrite.solve import clock, smt_bdd
from rewrite.solve.bdd import TooLarge
from rewrite.solve.smt import Query

# z3 counts its own work. A short try is limited by that count, which needs no clock.
_STEPS_PER_SECOND = 4_000_000
_SHORT = 0.25
_REMEMBERED = 20_000
# Decision diagrams get about as long as z3 takes to start. If both fail, a second short try gives
# them more. A long one does not, since it is also made for each case of a split.
_DIAGRAM_STEPS, _MORE_DIAGRAM_STEPS = 3000, 30_000
_SELDOM_SMALL = re.compile("bvugt|bvmul")  # floats and products


class Answer(NamedTuple):
    status: str  # sat, unsat or unknown
    model: dict[str, int | Fraction]


UNSAT, UNKNOWN = Answer("unsat", {}), Answer("unknown", {})
_answers: dict[str, Answer] = {}
_undecided: deque[str] = deque(maxlen=64)


def ask_z3(query: Query, seconds: float, tactic: str = "") -> Answer:
    """Small diagrams come first. `tactic` names a z3 tactic to use in its solver's place."""
    answer = UNKNOWN
    if query.logic == "QF_BV" and not _SELDOM_SMALL.search(query.text):
        is_retry = query.text in _undecided and seconds <= _SHORT and not clock.is_counting()
        answer = _by_diagrams(query.text, _MORE_DIAGRAM_STEPS if is_retry else _DIAGRAM_STEPS)
    if answer is UNKNOWN:
        answer = _by_z3(query, seconds, tactic)
    _undecided.extend([query.text] * (answer is UNKNOWN))
    return _widened(query, answer)


@lru_cache(maxsize=4096)
def _by_diagrams(text: str, steps: int) -> Answer:
    try:
        model = smt_bdd.model(text, steps)
    except TooLarge:
        return UNKNOWN
    return UNSAT if model is None else Answer("sat", {**model})


def _by_z3(query: Query, seconds: float, tactic: str) -> Answer:
    if clock.is_counting():
        steps = max(1, int(seconds * _STEPS_PER_SECOND))
        counted, used = _count_z3(query.text, query.logic, tactic, steps)
        clock.spend(used / _STEPS_PER_SECOND)
        return counted
    answer = _answers.get(query.text)
    if answer is None:
        answer = _run_z3(query, seconds, tactic)
        if answer is not UNKNOWN and len(_answers) < _REMEMBERED:
            _answers[query.text] = answer
    return answer


def _widened(query: Query, answer: Answer) -> Answer:
    model = answer.model
    wide = {name: widen(int(model[name])) for name, widen in query.widen.items() if name in model}
    return Answer(answer.status, model | wide) if wide else answer


@lru_cache(maxsize=2)
def _solver(text: str, logic: str, tactic: str) -> Any:
    """Kept, so that a longer try goes on from what a short one learned."""
    return _new_solver(text, logic, tactic)


def _new_solver(text: str, logic: str, tactic: str, context: Any = None) -> Any:
    if tactic or logic == "QF_BVFP":
        solver = z3.Tactic(tactic or "qffp", context).solver()
    else:
        # z3's solver for finite domains goes straight to SAT, and starts the fastest.
        solver = z3.SolverFor("QF_FD", context) if logic == "QF_BV" else z3.SimpleSolver(context)
    solver.from_string(text)
    return solver


def _run_z3(query: Query, seconds: float, tactic: str, is_retry: bool = False) -> Answer:
    solver = _solver(query.text, query.logic, tactic)
    if seconds <= _SHORT and query.logic == "QF_BV":
        solver.set("rlimit", max(1, int(seconds * _STEPS_PER_SECOND)))
        result = solver.check()
    else:
        solver.set("rlimit", 0)
        with interrupt_after(solver, seconds):
            result = solver.check()
    if result == z3.unknown and "sat.giveup" in solver.reason_unknown() and not is_retry:
        _solver.cache_clear()  # One that was stopped while it bit-blasted never recovers.
        return _run_z3(query, seconds, tactic, is_retry=True)
    return _answer(solver, result)


@lru_cache(maxsize=1024)
def _count_z3(text: str, logic: str, tactic: str, steps: int) -> tuple[Answer, int]:
    """The answer and the steps that it took. In a new context, earlier queries change neither."""
    solver = _new_solver(text, logic, tactic, z3.Context())
    solver.set("rlimit", steps)
    answer = _answer(solver, solver.check())
    return answer, getattr(solver.statistics(), "rlimit_count", 0)


def _answer(solver: Any, result: Any) -> Answer:
    if result != z3.sat:
        return UNSAT if result == z3.unsat else UNKNOWN
    model = solver.model()
    values = {each.name(): _value(model[each]) for each in model.decls() if not each.arity()}
    return Answer("sat", values)


def _value(value: Any) -> int | Fraction:
    if z3.is_bv_value(value):
        return int(value.as_long())
    if z3.is_algebraic_value(value):
        value = value.approx(30)
    return Fraction(value.as_fraction()) if z3.is_rational_value(value) else int(z3.is_true(value))


@contextmanager
def interrupt_after(solver: Any, seconds: float) -> Iterator[None]:
    """z3's own time limit is on the wall clock, so a busy machine would change verdicts."""
    deadline, done = time.process_time() + seconds, threading.Event()

    def watch() -> None:
        while not done.wait(max(deadline - time.process_time(), 0.01)):
            if time.process_time() >= deadline:
                solver.interrupt()

    watcher = threading.Thread(target=watch, daemon=True)
    watcher.start()
    try:
        yield
    finally:
        done.set()
        watcher.join()


def ask_bitwuzla(query: Query, seconds: float) -> Answer:
    import bitwuzla

    terms, options = bitwuzla.TermManager(), bitwuzla.Options()
    options.set(bitwuzla.Option.PRODUCE_MODELS, True)
    parser = bitwuzla.Parser(terms, options)
    parser.parse(f"(set-logic {query.logic}){query.text}", True, False)
    solver, deadline = parser.bitwuzla(), time.process_time() + seconds
    solver.configure_terminator(lambda: time.process_time() > deadline)
    result = solver.check_sat()
    if result != bitwuzla.Result.SAT:
        return UNSAT if result == bitwuzla.Result.UNSAT else UNKNOWN
    values = {term.symbol(): solver.get_value(term).value() for term in parser.get_declared_funs()}
    model: dict[str, int | Fraction] = {
        name: v if isinstance(v, bool) else int(v, 2) for name, v in values.items()
    }
    return _widened(query, Answer("sat", model))
