"""`layer`, `enum` and `modifier` declarations to their records."""

from __future__ import annotations

import re
from collections.abc import Iterable

from rewrite.errors import Span, did_you_mean, error
from rewrite.lang import syntax as s
from rewrite.lang.guards import LICENCES
from rewrite.lang.layers import ENUMERATION_BITS, Enumeration, Layer, Modifier
from rewrite.lang.terms import ANY_SIZE

TYPE = re.compile(r"(int|uint|float|bool)([1-9][0-9]{0,2})?(?:x([1-9][0-9]{0,2}))?")
OP_ATTRIBUTES = ("commutative", "boolean", "convert", "internal", "opaque", "capped", "cost")
# On a built-in layer of hardware instructions. Its dialect reads them.
ENCODING_ATTRIBUTES = (
    *("format", "since", "until", "opsel", "packed"),
    *("scc", "carry", "one_scalar", "no_dpp"),
)
OWN_OP_ATTRIBUTES = (*OP_ATTRIBUTES, "modifier", "nonstrict", "freeze")
_LAYER_ATTRIBUTES = ("poison", "undef", "float_modes")


def make_layer(decl: s.LayerDecl, is_builtin: bool = False) -> Layer:
    attributes = {attribute.name: attribute.value for attribute in decl.attributes}
    for name, value, span in () if is_builtin else decl.attributes:
        if name not in _LAYER_ATTRIBUTES or value:
            hint = (
                did_you_mean(name, _LAYER_ATTRIBUTES) or "it can have poison, undef and float_modes"
            )
            raise error(f"a layer has no attribute `{name}{'=' * bool(value)}{value}`", span, hint)
    return Layer(
        decl.name,
        read_sizes(decl.sizes, decl.span),
        decl.span,
        is_builtin,
        has_poison="poison" in attributes,
        has_undef="undef" in attributes,
        has_modes="float_modes" in attributes,
        has_signalling_nans="signalling_nans" in attributes,
        shared_mode=frozenset({16, 64} if "shared_mode" in attributes else ()),
        lowers=attributes.get("lowers", ""),
    )


def read_sizes(texts: Iterable[str], span: Span) -> frozenset[int]:
    return frozenset(size for text in texts for size in _range(text, span))


def _range(text: str, span: Span) -> range:
    low, _, high = text.partition("..")
    sizes = range(int(low), int(high or low) + 1) if low.isdigit() else range(0)
    if not sizes or not ANY_SIZE.issuperset(sizes):
        hint = f"write sizes from 1 to {max(ANY_SIZE)}, or ranges such as `8..16`"
        raise error(f"`{text}` is not a size or a range of sizes", span, hint)
    return sizes


def make_choice(decl: s.Choice) -> Enumeration | Modifier:
    kind, name, values, span = decl
    if len(set(values)) < len(values):
        raise error(f"`{name}` lists a value twice", span)
    if len(values) >= 1 << ENUMERATION_BITS:
        raise error(f"`{name}` has more than {(1 << ENUMERATION_BITS) - 1} values, the limit", span)
    if kind == "modifier":
        if len(values) == 1:
            hint = "the first means that it is not set; without any, it is on or off"
            raise error("a modifier needs two values or more", span, hint)
        check_flag_name(name, decl, (*LICENCES, *OWN_OP_ATTRIBUTES, "primitive", "packed"))
        return Modifier(name, values)
    if not values or not all(value.isidentifier() for value in values):
        raise error("an enumeration is a list of names", span, f"write `enum {name} = eq, ne`")
    if TYPE.fullmatch(name):
        raise error(f"`{name}` is a type already", span, "use another name")
    return Enumeration(name, values)


def check_flag_name(name: str, decl: s.Choice | s.Clause, taken: tuple[str, ...]) -> None:
    if name in taken or name.startswith("keep_"):
        raise error(f"`{name}` has a meaning of its own", decl.span, "use another name")
