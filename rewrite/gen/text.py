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


def render_template(filename: str, /, **names: object) -> str:
    with deep_recursion():
        text: str = _templates().get_template(filename).render(**names)
    return text


@cache
def _templates() -> TemplateLookup:
    return TemplateLookup([str(Path(__file__).with_name("templates"))], strict_undefined=True)
