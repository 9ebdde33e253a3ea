"""What a report says about a counterexample and the earlier rules of its pass."""

from __future__ import annotations

from rewrite.check.site import Site
from rewrite.lang import guards as g
from rewrite.lang.rules import Form
from rewrite.lang.show import term_text
from rewrite.lang.terms import instructions
from rewrite.report.results import Result


def reach_notes(result: Result) -> list[str]:
    reach, example = result.reach, result.verdict.counterexample
    if not reach or not example:
        return []
    first = reach.taken_by.label if reach.taken_by else "an earlier rule"
    if reach.status == "shadowed":
        return [f"no counterexample reaches this rule: {first} takes this one first"]
    if reach.status == "unknown":
        verb = "takes" if reach.taken_by else "may take"
        return [f"{first} {verb} this counterexample first, and none was found that gets past"]
    needs = _needs(reach.site, result.rule.forms[example.form]) if reach.site else []
    return [f"it gets past the earlier rules if {' and '.join(needs)}"] if needs else []


def _needs(site: Site, form: Form) -> list[str]:
    """Those that the rule does not ask for itself."""
    atoms, calls = list(g.atoms(form.guard)), instructions(form.pattern)
    options = {atom.option.name for atom in atoms if isinstance(atom, g.OptionIs)}
    constants = {atom.var.name for atom in atoms if isinstance(atom, g.IsConst)}
    counted = {atom.call for atom in atoms if isinstance(atom, g.UsedOnce)}
    shared = [calls[index] for index in site.shared if calls[index] not in counted]
    return [
        *(f"`{n}` is {'on' if on else 'off'}" for n, on in site.options if n not in options),
        *(f"`{name}` is a constant" for name in site.constants if name not in constants),
        *(f"`{term_text(call)}` has another reader" for call in shared),
        *(f"`{name}` has {value:#x} in another lane" for name, value in site.second_lane),
    ]
