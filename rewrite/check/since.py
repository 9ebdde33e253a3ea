"""`--since`: the rules that are new, or whose text or meanings changed since a git revision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence

from rewrite import sources
from rewrite.check.revision import at_revision
from rewrite.errors import InputError
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule, RuleSet
from rewrite.prove.fingerprint import fingerprint
from rewrite.prove.verdict import Settings
from rewrite.spec.declarations import declaration_rules

_ANY = Settings()  # They are the same on both sides.


def load_at(paths: Sequence[str], revision: str) -> RuleSet:
    """Empty, with a note, if the files had errors then: a change may be what mends them."""
    with at_revision(paths, revision) as old_paths:
        try:
            return sources.load(old_paths)
        except InputError as problem:
            cause = problem.diagnostics[0].message
            return RuleSet(notes=[f"every rule counts as new, since at {revision}: {cause}"])


def changed(rules: Sequence[Rule], before: RuleSet) -> list[Rule]:
    """A rule that only moved is the same. A second copy of one is new."""
    known = Counter(map(_key, [*before.rules, *declaration_rules(before)]))
    found = []
    for rule in rules:
        known[key := _key(rule)] -= 1
        if known[key] < 0:
            found.append(rule)
    return found


def _key(rule: Rule) -> Hashable:
    return rule.pass_name, statement_text(rule.decl), rule.marks, fingerprint(rule, _ANY)
