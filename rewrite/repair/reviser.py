"""How one rule can be changed. Each format that rules are written in has its own way."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass

from rewrite.lang import syntax as s
from rewrite.lang.elaborate import revise
from rewrite.lang.parser import parse
from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule, Scope
from rewrite.prove.fingerprint import op_fingerprint
from rewrite.prove.verdict import Counterexample
from rewrite.repair.candidates import changes_against, helpers
from rewrite.repair.changes import Change, apply_changes
from rewrite.repair.repair import Repair
from rewrite.repair.text_edits import TextEdit, token_edits


class Reviser(ABC):
    """It only proposes. A method may raise `InputError` if a change does not fit the rule."""

    rule: Rule

    @abstractmethod
    def key(self) -> str:
        """All that its proposals depend on, besides the rule's meaning."""

    @abstractmethod
    def changes(
        self, example: Counterexample, tried: Rule, made: Mapping[str, Change]
    ) -> Iterator[Change]:
        """Those that might rule out a counterexample to `tried`, which has some `made`."""

    @abstractmethod
    def changed(self, changes: Collection[Change]) -> tuple[Rule, Repair]: ...

    @abstractmethod
    def read(self, repair: Repair) -> Rule | None:
        """What the user gets by following the advice."""

    @abstractmethod
    def text_edits(self, repair: Repair, text: str) -> list[TextEdit]:
        """The repair in the text of the rule's file. Empty if it has no place there."""


@dataclass
class LanguageReviser(Reviser):
    """For the rule language."""

    rule: Rule
    scope: Scope

    def key(self) -> str:
        usable = (op for form in self.rule.forms for op in helpers(self.scope, form.ir))
        return f"{statement_text(self.rule.decl)} {[*map(op_fingerprint, usable)]}"

    def changes(
        self, example: Counterexample, tried: Rule, made: Mapping[str, Change]
    ) -> Iterator[Change]:
        return changes_against(example, self.rule, tried, made, self.scope)

    def changed(self, changes: Collection[Change]) -> tuple[Rule, Repair]:
        decl, advice = apply_changes(self.rule.decl, changes)
        return revise(self.rule, decl, self.scope), Repair(advice, statement_text(decl))

    def read(self, repair: Repair) -> Rule | None:
        match parse(repair.rule, self.rule.span.file):
            case ([s.RuleDecl() as decl], []):
                return revise(self.rule, decl, self.scope)
        return None

    def text_edits(self, repair: Repair, text: str) -> list[TextEdit]:
        return token_edits(text, self.rule.span, statement_text(self.rule.decl), repair.rule)
