"""`--since`: the rules that are new, or whose text or meanings changed since a git revision."""

from __future__ import annotations

from collections import Counter
from collections.abc import Hashable, Sequence
from difflib import SequenceMatcher

from rewrite import sources
from rewrite.check.revision import at_revision, edited_among, folders_read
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
            before = sources.load(old_paths)
        except InputError as problem:
            cause = problem.diagnostics[0].message
            return RuleSet(notes=[f"every rule counts as new, since at {revision}: {cause}"])
        # `MESA_SRC`, or an absolute link or import, leads from the copy back to today's files.
        read = {path.resolve() for path in (*sources.files_read(before), *folders_read(old_paths))}
    if edited := edited_among(read, paths, revision):
        cause = f"{edited} has changed, and is reached by an absolute path"
        return RuleSet(notes=[f"every rule counts as new, since {cause}"])
    return before


def changed(rules: Sequence[Rule], before: RuleSet) -> list[Rule]:
    """A rule that only moved is the same. A second copy of one is new."""
    known = Counter(map(_key, [*before.rules, *declaration_rules(before)]))
    found = []
    for rule in rules:
        known[key := _key(rule)] -= 1
        if known[key] < 0:
            found.append(rule)
    return found


def reordered(rules: Sequence[Rule], before: RuleSet) -> list[Rule]:
    """The changed rules, and at least one of each two in a pass that have changed places."""
    found: list[Rule] = []
    for name in dict.fromkeys(rule.pass_name for rule in rules):
        old, new = ([r for r in side if r.pass_name == name] for side in (before.rules, rules))
        matcher = SequenceMatcher(None, [*map(_key, old)], [*map(_key, new)], autojunk=False)
        for tag, _, _, start, stop in matcher.get_opcodes():
            found += new[start:stop] if tag != "equal" else []
    return found


def _key(rule: Rule) -> Hashable:
    return rule.pass_name, statement_text(rule.decl), rule.marks, fingerprint(rule, _ANY)
