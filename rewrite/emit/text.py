"""What all targets share: templates, and making users' text harmless in generated code."""

from __future__ import annotations

import re
import textwrap
from functools import cache
from pathlib import Path, PurePath

from mako.lookup import TemplateLookup

from rewrite.lang.printer import statement_text
from rewrite.lang.rules import Rule
from rewrite.match.planner import deep_recursion

_QUOTE_WIDTH = 96
# Where two characters would open or close a C comment, or start a trigraph.
_JOINTS = re.compile(r"(?<=\*)(?=/)|(?<=/)(?=\*)|(?<=\?)(?=\?)")
# Of C and of C++ together, since a header may be read by both.
_KEYWORDS = """
    alignas alignof and and_eq asm auto bitand bitor bool break case catch char char8_t char16_t
    char32_t class co_await co_return co_yield compl concept const const_cast consteval constexpr
    constinit continue decltype default delete do double dynamic_cast else enum explicit export
    extern false float for friend goto if inline int long mutable namespace new noexcept not not_eq
    nullptr operator or or_eq private protected public register reinterpret_cast requires restrict
    return short signed sizeof static static_assert static_cast struct switch template this
    thread_local throw true try typedef typeid typename typeof typeof_unqual union unsigned using
    virtual void volatile wchar_t while xor xor_eq
"""
# What the compiler keeps for itself, and the macros and types that all generated files rely on.
_TAKEN = r"_[_A-Z]\w*|u?int\d+_t|size_t|assert|errno|linux|unix|std(in|out|err)|FILE|NULL|UNUSED"
_RESERVED = re.compile("|".join([*_KEYWORDS.split(), _TAKEN]))


def comment(text: str) -> str:
    """One line of printable ASCII that can end neither a `//`, a `/* */` nor a `#` comment."""
    plain = re.sub(r"[^ -\[\]-~]", lambda found: f"<U+{ord(found[0]):04X}>", text)
    return _JOINTS.sub(" ", plain)


def quote(rule: Rule) -> list[str]:
    """Comment lines that say where the rule is, and then the rule.

    The file's folder is left out, so that the output does not depend on where it is built.
    """
    lines = [comment(f"{PurePath(rule.span.file).name}:{rule.span.line}")]
    text = comment(" ".join(statement_text(rule.decl).split()))
    return lines + textwrap.wrap(
        text, _QUOTE_WIDTH, subsequent_indent="    ", break_long_words=False, break_on_hyphens=False
    )


def c_string(text: str) -> str:
    """A C string literal that holds the text as UTF-8."""
    safe = (
        chr(byte) if 32 <= byte < 127 and byte not in b'"\\?' else f"\\{byte:03o}"
        for byte in text.encode(errors="backslashreplace")
    )
    return f'"{"".join(safe)}"'


def identifier(text: str) -> str:
    """ASCII letters, digits and underscores, with no digit first. It may be a keyword."""
    name = re.sub(r"[^A-Za-z0-9]+", "_", text).strip("_")
    return name if name[:1].isalpha() else f"n{name}"


def is_c_name(name: str) -> bool:
    """Whether generated C or C++ can declare something of this name."""
    return name.isascii() and name.isidentifier() and not _RESERVED.fullmatch(name)


def runtime(filename: str) -> str:
    return (Path(__file__).with_name("runtime") / filename).read_text("ascii")


def render_template(filename: str, /, **names: object) -> str:
    with deep_recursion():
        text: str = _templates().get_template(filename).render(**names)
    return text


@cache
def _templates() -> TemplateLookup:
    return TemplateLookup([str(Path(__file__).with_name("templates"))], strict_undefined=True)
