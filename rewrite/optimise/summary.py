"""What `rewrite apply` reports."""

from collections import Counter
from collections.abc import Sequence

from rewrite.optimise.driver import Outcome

_SHOWN_MISSES = 5  # for each reason


def counts(outcomes: Sequence[Outcome], verified: bool) -> str:
    rewrites = sum(outcome.fired.total() for outcome in outcomes)
    parts = [_some(rewrites, "rewrite")]
    for unit in dict.fromkeys(outcome.unit for outcome in outcomes):
        before = sum(outcome.before for outcome in outcomes if outcome.unit == unit)
        after = sum(outcome.after for outcome in outcomes if outcome.unit == unit)
        parts.append(f"{unit} {before} -> {after}")
    return ", ".join(parts + ["verified"] * verified)


def statistics(outcomes: Sequence[Outcome], labels: Sequence[str]) -> str:
    fired = _fired(outcomes)
    never = [label for label in dict.fromkeys(labels) if label not in fired]
    lines = ["", f"{_some(len(fired), 'rule')} fired:"]
    lines += [f"{count:>8}  {label}" for label, count in fired.most_common()]
    lines += ["", f"{_some(len(never), 'rule')} never fired:"]
    lines += [f"{0:>8}  {label}" for label in never]
    return "\n".join(lines)


def near_misses(outcomes: Sequence[Outcome], labels: Sequence[str]) -> str:
    fired = _fired(outcomes)
    lines = []
    for label in dict.fromkeys(labels):
        misses = [miss for o in outcomes for miss in o.near_misses if miss.rule == label]
        hits, close = _some(fired[label], "time"), _some(len(misses), "time")
        lines += ["", f"{label}: fired {hits}, nearly fired {close}"]
        if not misses and not fired[label]:
            blocked = [o.obstacles[label] for o in outcomes if label in o.obstacles]
            lines += [f"  it cannot fire: {reason}" for reason in dict.fromkeys(blocked)]
            if len(blocked) < len(outcomes):
                lines.append("  no instruction has the opcodes of its pattern")
        for reason, count in Counter(miss.reason for miss in misses).most_common():
            lines.append(f"  {reason} ({_some(count, 'time')})")
            shown = [miss for miss in misses if miss.reason == reason][:_SHOWN_MISSES]
            lines += [f"    {miss.span}: {miss.instruction}" for miss in shown]
    return "\n".join(lines)


def _fired(outcomes: Sequence[Outcome]) -> Counter[str]:
    fired: Counter[str] = Counter()
    for outcome in outcomes:
        fired.update(outcome.fired)
    return fired


def _some(count: int, noun: str) -> str:
    return f"{count} {noun}{'s' * (count != 1)}"
