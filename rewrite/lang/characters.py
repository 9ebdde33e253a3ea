"""Characters that come with text pasted from a web page, a PDF or a word processor."""

from __future__ import annotations

import unicodedata

# What each stands for, where Unicode's own normalisation does not say.
_MEANT = {
    character: meant
    for characters, meant in (
        ("\N{MINUS SIGN}\N{MODIFIER LETTER MINUS SIGN}\N{HEAVY MINUS SIGN}", "-"),
        ("\N{RIGHTWARDS SQUIGGLE ARROW}\N{RIGHTWARDS WAVE ARROW}", "~>"),
        ("\N{TILDE OPERATOR}\N{SMALL TILDE}", "~"),
        ("\N{DOUBLE LOW-9 QUOTATION MARK}\N{DOUBLE PRIME}", '"'),
        ("\N{GREATER-THAN OR EQUAL TO}\N{GREATER-THAN OR SLANTED EQUAL TO}", ">="),
        ("\N{LESS-THAN OR EQUAL TO}\N{LESS-THAN OR SLANTED EQUAL TO}", "<="),
        ("\N{NOT EQUAL TO}", "!="),
        ("\N{NOT SIGN}", "not"),
        ("\N{LOGICAL AND}", "and"),
        ("\N{LOGICAL OR}", "or"),
        ("\N{INFINITY}", "inf"),
        ("\N{DIVIDES}\N{BROKEN BAR}", "|"),
    )
    for character in characters
}
_MEANT_BY_CATEGORY = {"Pd": "-", "Pi": '"', "Pf": '"'}  # dashes, and quotes that open and close


def foreign_character(text: str) -> tuple[str, str] | None:
    """The first character that is not ASCII, described, and what to do about it."""
    character = next((c for c in text if not c.isascii()), None)
    if character is None:
        return None
    name, category = unicodedata.name(character, ""), unicodedata.category(character)
    described = f"U+{ord(character):04X} {name}".rstrip()
    if category == "Cf":
        return f"invisible character ({described})", "delete it"
    if character.isspace():
        return f"special space ({described})", "write a plain space"
    if character.isprintable():
        described = f"`{character}` ({described})"
    meant = _MEANT.get(character) or _MEANT_BY_CATEGORY.get(category)
    if not meant and "ARROW" in name:
        meant = "=>"
    meant = meant or unicodedata.normalize("NFKC", character)
    if meant.isascii() and meant.strip():
        return described, f"write `{meant}`"
    return described, "outside comments and the paths of imports, rule files are ASCII"
